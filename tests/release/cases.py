"""What is asked of a release when it is recorded, and of every later commit. Only released public names appear here."""

import inspect
import io
from contextlib import redirect_stdout
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.spatial.distance import chebyshev
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.kernel_approximation import RBFSampler
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import exactcp
from exactcp import ConformalAnomalyDetector as Detector
from exactcp import FullConformalClassifier as FullClassifier
from exactcp import FullConformalRegressor as FullRegressor
from exactcp import InductiveConformalClassifier as SplitClassifier
from exactcp import InductiveConformalRegressor as SplitRegressor
from exactcp import metrics, plots
from exactcp.measures import KDE, KNN, LSSVM, MEASURES, Bootstrap, KNNResidual, RidgeResidual, SimplifiedKNN

HERE = Path(__file__).parent
FIRST, SECOND, LATEST = HERE / "d7df52e", HERE / "991f66d", HERE / "bcadeea"
MODULES = ["exactcp", "exactcp.measures", "exactcp.metrics", "exactcp.plots"]

# Made-up plants, with no two alike, so that no result hangs on rounding.
TRAIN, NEW = (pd.read_csv(HERE / name, float_precision="round_trip") for name in ("train.csv", "new.csv"))
FEATURES = ["length", "width", "height"]
X, X_NEW = TRAIN[FEATURES].to_numpy(), NEW[FEATURES].to_numpy()
SPECIES, WEIGHT = TRAIN["species"].to_numpy(dtype=object), TRAIN["weight"].to_numpy()
CODES = np.unique(SPECIES, return_inverse=True)[1] * 10 - 10
LEVELS = [0.6, 0.8]
# Made-up visits of 150 patients, one a day. They are enough for a pilot.
VISITS = pd.read_csv(HERE / "visits.csv", float_precision="round_trip")

CLASSIFYING = {
    "knn": KNN(3),
    "knn-cosine": KNN(3, "cosine"),
    "knn-manhattan": KNN(3, "manhattan"),
    "knn-function": KNN(3, chebyshev),
    "simplified_knn": SimplifiedKNN(3),
    "kde": KDE(0.8),
    "lssvm": LSSVM(),
    "lssvm-rbf": LSSVM(0.5, True, "rbf", 0.3),
    "lssvm-function": LSSVM(feature_map=np.square),
    "lssvm-sklearn-map": LSSVM(feature_map=RBFSampler(n_components=8, random_state=0)),
    "bootstrap-sklearn": Bootstrap(None, 2),
    "bootstrap-sklearn-bayes": Bootstrap(GaussianNB(), 2),
}
REGRESSING = {
    "knn_residual": KNNResidual(3),
    "knn_residual-cosine": KNNResidual(3, "cosine"),
    "ridge_residual": RidgeResidual(),
    "ridge_residual-poly": RidgeResidual(2.0, False, "poly", 0.1),
    "ridge_residual-sklearn-map": RidgeResidual(feature_map=StandardScaler()),
}


def _fitting(kind, measure, y, rows=X, **settings):
    return lambda: kind(measure, random_state=1, **settings).fit(rows, y)


def _updated(estimator, y):
    return lambda: estimator.fit(X[:30], y[:30]).partial_fit(X[30:], y[30:]).forget([0, 7, 40])


def _calibrated(estimator, y):
    return lambda: estimator.fit(X[:24], y[:24]).calibrate(X[24:], y[24:])


def _estimators():
    """Yield names and functions that build. With `sklearn` in its name, a case holds objects of that library."""
    for name, measure in CLASSIFYING.items():
        yield f"full-{name}", _fitting(FullClassifier, measure, CODES)
        yield f"split-{name}", _fitting(SplitClassifier, measure, SPECIES)
        if name in ("knn", "simplified_knn", "kde", "lssvm", "bootstrap-sklearn"):
            yield f"standard-{name}", _fitting(FullClassifier, measure, CODES[:12], X[:12], algorithm="standard")
        if name in ("knn", "kde", "lssvm-function"):
            yield f"full-smoothed-{name}", _fitting(FullClassifier, measure, SPECIES, smoothed=True)
            yield f"full-mondrian-{name}", _fitting(FullClassifier, measure, SPECIES, mondrian=True)
            yield f"split-both-{name}", _fitting(SplitClassifier, measure, CODES, mondrian=True, smoothed=True)
            yield f"updated-{name}", _updated(FullClassifier(measure, smoothed=True, random_state=2), SPECIES)
    for name, measure in REGRESSING.items():
        yield f"full-{name}", _fitting(FullRegressor, measure, WEIGHT)
        yield f"split-{name}", _fitting(SplitRegressor, measure, WEIGHT)
        if name in MEASURES:
            yield f"standard-{name}", _fitting(FullRegressor, measure, WEIGHT, algorithm="standard")
            yield f"updated-{name}", _updated(FullRegressor(measure), WEIGHT)
    for name in "simplified_knn", "kde":
        yield f"anomalies-{name}", _fitting(Detector, CLASSIFYING[name], None, confidence_level=0.8)
        yield f"anomalies-standard-{name}", _fitting(Detector, CLASSIFYING[name], None, algorithm="standard")
    yield "anomalies-updated", _updated(Detector(SimplifiedKNN(), smoothed=True, random_state=3), CODES)
    # These were pickled with measure=None, which then stood for these measures.
    for kind, measure, y in [
        (FullClassifier, KNN(), SPECIES),
        (SplitClassifier, KNN(), CODES > 0),
        (FullRegressor, KNNResidual(), WEIGHT),
        (Detector, SimplifiedKNN(), None),
        (SplitRegressor, KNNResidual(), WEIGHT),
    ]:
        yield f"frame-{kind.__name__}", _fitting(kind, measure, y, TRAIN[FEATURES])
    yield "declared-class", lambda: FullClassifier(KNN(3)).partial_fit(X, CODES, classes=[-10, 0, 10, 20])
    yield "calibrated-classifier", _calibrated(SplitClassifier(KNN(3), None), SPECIES)
    yield "calibrated-regressor", _calibrated(SplitRegressor(RidgeResidual(), None), WEIGHT)
    yield "counted-calibration", _fitting(SplitRegressor, KNNResidual(3), WEIGHT, calibration_size=20)


ESTIMATORS = dict(_estimators())


def _search():
    return GridSearchCV(FullClassifier(KNN(), random_state=0), {"measure__k": [1, 5]}, cv=2).fit(X, SPECIES)


# Objects stored before they can predict, or around an estimator: how to build each, and to get results from it.
STORED = {
    "unfitted": (lambda: FullClassifier(KDE(2.0), "optimized", True), lambda model: answers(model.fit(X, SPECIES))),
    "uncalibrated-classifier": (
        lambda: SplitClassifier(LSSVM(), None, random_state=0).fit(X[:24], SPECIES[:24]),
        lambda model: answers(model.calibrate(X[24:], SPECIES[24:])),
    ),
    "uncalibrated-regressor": (
        lambda: SplitRegressor(KNNResidual(3), None).fit(X[:24], WEIGHT[:24]),
        lambda model: answers(model.calibrate(X[24:], WEIGHT[24:])),
    ),
    "to-recalibrate": (
        _fitting(SplitClassifier, KNN(3), CODES[:30], X[:30], smoothed=True),
        lambda model: answers(model.calibrate(X[30:], CODES[30:])),
    ),
    "to-update": (
        lambda: FullClassifier(KNN(3), smoothed=True, random_state=0).partial_fit(X[:30], CODES[:30], classes=[20]),
        lambda model: answers(model.partial_fit(X[30:], CODES[30:]).forget([1, 2])),
    ),
    # Nothing but the stored object knows what these drew at random.
    "unseeded": (lambda: SplitClassifier(KNN(3), smoothed=True).fit(X, CODES), lambda model: answers(model)),
    "unseeded-sklearn-map": (
        lambda: FullClassifier(LSSVM(feature_map=RBFSampler(n_components=8))).fit(X, CODES),
        lambda model: answers(model),
    ),
    "unseeded-sklearn-map-split": (
        lambda: SplitRegressor(RidgeResidual(feature_map=RBFSampler(n_components=8))).fit(X, WEIGHT),
        lambda model: answers(model),
    ),
    "sklearn-pipeline": (
        lambda: make_pipeline(StandardScaler(), FullRegressor(RidgeResidual())).fit(X, WEIGHT),
        lambda pipeline: {"interval": pipeline[-1].predict_interval(pipeline[:-1].transform(X_NEW))},
    ),
    "sklearn-search": (_search, lambda search: answers(search.best_estimator_)),
    "dictionary": (
        lambda: {
            "model": FullClassifier(KNN(3)).fit(X, CODES),
            "last": FullClassifier(KNN()).fit(X, CODES).predict_all(X),
        },
        lambda held: {**answers(held["model"]), "last": held["last"].p},
    ),
}


def answers(estimator):
    """Return what each public method and attribute of a fitted estimator gives."""
    rows = NEW[FEATURES] if hasattr(estimator, "feature_names_in_") else X_NEW
    if isinstance(estimator.measure_, Bootstrap) and hasattr(estimator, "algorithm"):
        return {"p": estimator.predict_p(rows[:1])}  # each call refits
    names = ["n_features_in_", "feature_names_in_", "n_examples_", "n_calibration_", "classes_", "offset_"]
    found = {name: getattr(estimator, name) for name in names if hasattr(estimator, name)}
    found |= {"measure_": type(estimator.measure_).__name__, "predict": estimator.predict(rows)}
    if is_regressor(estimator):
        return found | {
            "p": estimator.predict_p(rows, NEW["weight"]),
            "interval": estimator.predict_interval(rows),
            "intervals": estimator.predict_interval(rows, LEVELS),
            "region": estimator.predict_region(rows, 0.8),
            "score": estimator.score(rows, NEW["weight"]),
        }
    found |= {"p": estimator.predict_p(rows), "p_tau": estimator.predict_p(rows, np.linspace(0, 1, len(rows)))}
    if is_classifier(estimator):
        return found | {
            "sets": estimator.predict_set(rows, LEVELS),
            "confidence": estimator.predict_confidence(rows),
            "credibility": estimator.predict_credibility(rows),
            "all": tuple(estimator.predict_all(rows, 0.6, True)),
        }
    return found | {
        "score_samples": estimator.score_samples(rows),
        "decision_function": estimator.decision_function(rows),
        "batch": estimator.predict_batch(rows, 0.6),
    }


def function_results():
    classifier, regressor = ESTIMATORS["full-mondrian-knn"](), ESTIMATORS["full-ridge_residual"]()
    p, sets, intervals = classifier.predict_p(X_NEW), classifier.predict_set(X_NEW), regressor.predict_interval(X_NEW)
    y, weight, classes = NEW["species"], NEW["weight"], classifier.classes_
    calibration = plots.plot_calibration(y, p, classes, label="a", ax=Figure().subplots())
    sizes = plots.plot_set_sizes(sets, ax=Figure().subplots())
    drawn = plots.plot_intervals(intervals, weight, ax=Figure().subplots())
    return {
        "p_values_by_k": exactcp.p_values_by_k(X, SPECIES, X_NEW, [1, 4]),
        "p_values_by_k, simplified": exactcp.p_values_by_k(X, CODES, X_NEW, [2], SimplifiedKNN(metric="cosine"), 2),
        "coverage": [metrics.coverage(y, sets, classes), metrics.coverage(y, sets, classes, average=False)],
        "coverage_by_class": metrics.coverage_by_class(y, sets, classes),
        "error_rates": metrics.error_rates(y, p, LEVELS, classes),
        "set_size": [metrics.set_size(sets), metrics.set_size(sets, average=False)],
        "fuzziness": [metrics.fuzziness(p), metrics.fuzziness(p, average=False)],
        "interval_coverage": metrics.interval_coverage(weight, intervals, average=False),
        "interval_width": [metrics.interval_width(intervals), metrics.interval_width(intervals, average=False)],
        "welch_test": [metrics.welch_test(X[:, 0], X[:, 1], way)._asdict() for way in ("less", "two-sided")],
        "plot_calibration": [line.get_xydata() for line in calibration.lines if line.get_label() == "a"],
        "plot_set_sizes": [bar.get_height() for bar in sizes.patches],
        "plot_intervals": [part.get_segments() for part in drawn.collections if hasattr(part, "get_segments")],
        "MEASURES": {name: kind.__name__ for name, kind in MEASURES.items()},
    }


def signatures():
    """Return the parameters of each public function, class and method, as lists of (name, kind, default)."""
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            thing = getattr(module, name)
            found[f"{module.__name__}.{name}"] = _parameters(thing) if callable(thing) else []
            if isinstance(thing, type) and issubclass(thing, BaseEstimator):
                for method, function in inspect.getmembers(thing, inspect.isfunction):
                    if not method.startswith("_") and function.__module__.startswith("exactcp"):
                        found[f"{module.__name__}.{name}.{method}"] = _parameters(function)
    return found


def _parameters(function):
    return [
        [parameter.name, parameter.kind.name, None if parameter.default is parameter.empty else repr(parameter.default)]
        for parameter in inspect.signature(function).parameters.values()
    ]


_CLASSES = "predict train.csv new.csv --target species --ignore weight --keep id"
_NUMBERS = "predict train.csv new.csv --target weight --ignore species --ignore id"
_VISITS = "predict visits.csv later.csv --target cost"
_KNN, _RIDGE = "--measure knn --raw", "--measure ridge_residual"
_PLANTS = f"--target species --ignore id --ignore weight {_KNN}"
# The manual defines what these write.
DEFINED_COMMANDS = [
    f"{_CLASSES} {_KNN}",
    f"{_CLASSES} {_KNN} --level 0.6 --non-empty --cores 1",
    f"{_CLASSES} {_KNN} --mondrian --param k=3 --param metric=cosine",
    f"{_CLASSES} {_KNN} -o out.csv",
    f"{_CLASSES} --measure kde --param bandwidth=0.5 --raw",
    f"{_CLASSES} --measure lssvm --param fit_intercept=true --param kernel=rbf --param gamma=none --raw",
    f"{_NUMBERS} --measure knn_residual --raw --task regression --level 0.8 --output out.csv",
    f"{_NUMBERS} {_RIDGE} --param rho=0.1 --quantiles 0.25,0.75 --raw",
    f"{_NUMBERS} {_RIDGE} --log-target",
    f"{_NUMBERS} {_RIDGE} --target-range 0, --log1p-target",
    f"predict train.tsv new.parquet --target species --keep id --keep weight {_KNN}",
    f"predict commas.csv new-commas.csv {_PLANTS} --decimal , --encoding cp1252",
    f"predict book.xlsx book.xlsx {_PLANTS} --sheet known --sheet new",
    f"predict codes.csv new.csv --target code --task classification {_KNN}",
]
# These choose or draw something, so a later release owes only their columns and rows.
OTHER_COMMANDS = [
    _CLASSES,
    f"{_CLASSES} --measure bootstrap --param n_estimators=2 --seed 4",
    f"{_CLASSES} --measure forest",
    f"{_CLASSES} --measure auto --probabilities --select fern --false-discovery-rate 0.3",
    _NUMBERS,
    f"{_NUMBERS} --above 5",
    f"{_VISITS} {_RIDGE} --cluster patient --keep visit_id",
    f"{_VISITS} {_RIDGE} --time day",
    f"{_VISITS} {_RIDGE} --ignore day --shift --group ward",
]


def write_tables(folder):
    TRAIN.to_csv(folder / "train.csv", index=False)
    NEW.to_csv(folder / "new.csv", index=False)
    TRAIN.to_csv(folder / "train.tsv", index=False, sep="\t")
    NEW.to_parquet(folder / "new.parquet")
    accented = TRAIN.replace({"fern": "fougère"})
    accented.to_csv(folder / "commas.csv", index=False, sep=";", decimal=",", encoding="cp1252")
    NEW.to_csv(folder / "new-commas.csv", index=False, sep=";", decimal=",")
    TRAIN[FEATURES].assign(code=CODES).to_csv(folder / "codes.csv", index=False)
    visits = {
        "visits": VISITS[:120],
        "shuffled": VISITS[:120].sort_values("dose"),
        "first-visits": VISITS[:120].drop_duplicates("patient"),
        "later": VISITS[120:140],
    }
    for name, table in visits.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    with pd.ExcelWriter(folder / "book.xlsx") as book:
        NEW.to_excel(book, sheet_name="new", index=False)
        TRAIN.to_excel(book, sheet_name="known", index=False)


def command_output(command):
    """Return what the command writes, when run in a folder that has the tables."""
    (script,) = {script.load() for script in entry_points(group="console_scripts", name="exactcp")}
    with redirect_stdout(io.TextIOWrapper(io.BytesIO(), encoding="utf-8")) as output:
        assert script(command.split()) == 0
        output.flush()
    return (Path("out.csv").read_bytes() if "out.csv" in command else output.buffer.getvalue()).decode()


def plain(value):
    """Return results as JSON holds them. An array keeps its kind of values, and its shape."""
    if isinstance(value, np.ndarray):
        return {"kind": value.dtype.kind, "values": value.tolist()}
    if isinstance(value, dict):
        return {name: plain(part) for name, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    return value.item() if isinstance(value, np.generic) else value

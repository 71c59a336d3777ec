import re
import warnings
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import beta
from sklearn import config_context
from sklearn.datasets import load_diabetes, load_iris
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from exactcp import FullConformalClassifier, FullConformalRegressor, InductiveConformalRegressor, evaluate, metrics
from exactcp._cli import main
from exactcp._evaluation.folds import cross_validate, draw_folds
from exactcp.measures import KNN, LSSVM, ClassificationMeasure, KNNResidual, RidgeResidual

IRIS = load_iris(return_X_y=True)
DIABETES = load_diabetes(return_X_y=True)


def test_the_frame_equals_a_plain_loop():
    X, y = DIABETES
    found = evaluate(FullConformalRegressor(RidgeResidual()), X, y, 0.8)
    for method, kind in [("full CP", FullConformalRegressor), ("split CP", InductiveConformalRegressor)]:
        intervals = np.empty((len(y), 2))
        for train, test in draw_folds(len(y)):
            model = kind(RidgeResidual(), random_state=0).fit(X[train], y[train])
            intervals[test] = model.predict_interval(X[test], 0.8)
        row, hits = found.loc["RidgeResidual", method], metrics.interval_coverage(y, intervals, average=False).sum()
        assert row.coverage == hits / 442
        assert row.mean_size == pytest.approx(metrics.interval_width(intervals))
        assert row.coverage_low == pytest.approx(beta.ppf(0.025, hits, 442 - hits + 1))
        assert row.coverage_high == pytest.approx(beta.ppf(0.975, hits + 1, 442 - hits))


def test_coverage_by_width_equals_a_plain_loop():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    X, y = X[:100], y[:100]
    intervals = np.empty((100, 2))
    for train, test in draw_folds(100):
        intervals[test] = FullConformalRegressor(RidgeResidual()).fit(X[train], y[train]).predict_interval(X[test])
    parts = np.split(np.argsort(np.ptp(intervals, axis=1)), 5)
    found = evaluate(FullConformalRegressor(RidgeResidual()), X, y).filter(like="coverage_size_").iloc[0]
    np.testing.assert_allclose(found, [metrics.interval_coverage(y[part], intervals[part]) for part in parts])


def test_several_models_meet_the_same_folds_and_stay_unfitted():
    models = {"near": FullConformalClassifier(KNN(3)), "linear": FullConformalClassifier(LSSVM())}
    together = evaluate(models, *IRIS).drop(columns="seconds")
    alone = evaluate(models["linear"], *IRIS).drop(columns="seconds")
    pd.testing.assert_frame_equal(together.loc["linear"], alone.loc["LSSVM"])
    assert not hasattr(models["near"], "classes_")
    assert models["near"].random_state is None


@pytest.mark.slow
@pytest.mark.parametrize("as_rows", [np.ndarray.tolist, pd.DataFrame, pl.DataFrame])
def test_any_kind_of_rows_gives_the_arrays_result(as_rows):
    X, y = IRIS
    found, expected = (evaluate(FullConformalClassifier(), rows, list(y)) for rows in (as_rows(X), X))
    assert found.mean_size.equals(expected.mean_size)


def test_a_pipeline_in_a_search_is_fitted_whole():
    X, y = IRIS
    pipeline = make_pipeline(FunctionTransformer(lambda rows: rows[:, :2]), FullConformalClassifier(KNN()))
    search = GridSearchCV(pipeline, {"fullconformalclassifier__measure__k": [3]}, cv=2)
    found, expected = evaluate(search, X, y), evaluate(FullConformalClassifier(KNN(3)), X[:, :2], y)
    pd.testing.assert_frame_equal(found.drop(columns="seconds"), expected.drop(columns="seconds")[:2])


def test_a_split_model_is_listed_once():
    assert evaluate(InductiveConformalRegressor(), *DIABETES).index.tolist() == [("AutoResidual", "split CP")]


@pytest.mark.parametrize(("n", "cap", "sizes"), [(11, None, [3, 2, 2, 2, 2]), (100, 30, [20, 10]), (10**5, 9, [9])])
def test_the_cap_limits_the_rows_predicted_and_the_fits(n, cap, sizes):
    folds = draw_folds(n, max_rows=cap)
    assert [len(fold.test) for fold in folds] == sizes
    assert len(np.unique(np.concatenate([fold.test for fold in folds]))) == sum(sizes)
    for fold in folds:
        assert np.array_equal(np.sort(np.concatenate(fold)), np.arange(n))


@pytest.mark.slow
def test_a_label_that_training_lacks_is_a_miss_and_shifts_no_column():
    X, y = IRIS
    y = np.r_[["a, seen once"], np.array(["b", "c", "d"])[y[1:]]]
    outcome = cross_validate(FullConformalClassifier(), X, y, draw_folds(150), 0.9)
    assert outcome.rows[outcome.unseen].tolist() == [0]
    assert not outcome.covered[outcome.unseen].any()
    assert outcome.covered.mean() > 0.85
    with pytest.warns(UserWarning, match="For 1 of the held-out rows no training row"):
        evaluate(FullConformalClassifier(), X, y)


def test_split_cp_that_cannot_run_is_left_out_with_a_warning():
    class FifteenthNearest(ClassificationMeasure):
        def score(self, X, y, x, label):
            return np.partition(np.abs(X - x).sum(axis=1), 14)[14]

    with pytest.warns(UserWarning, match="Split CP with FifteenthNearest is left out.*Within fold 1"):
        found = evaluate(FullConformalClassifier(FifteenthNearest()), IRIS[0][::6], IRIS[1][::6])
    assert found.index.tolist() == [("FifteenthNearest", "full CP")]


def test_groups_reach_the_model():
    rng = np.random.default_rng(0)
    noisy = np.arange(400) < 120
    X, y = rng.normal(size=(400, 1)), rng.normal(size=400) * np.where(noisy, 30, 1)
    model = FullConformalRegressor(RidgeResidual())
    plain, grouped = (evaluate(model, X, y, groups=groups).median_size for groups in (None, noisy))
    assert (grouped < plain / 3).all()


@pytest.mark.slow
@pytest.mark.parametrize(("task", "measure"), [("labels", "Auto"), ("quantities", "AutoResidual")])
def test_no_model_means_auto_on_the_raw_frame(task, measure):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=60), "kind": rng.choice(["a", "b", None], 60)}, index=np.arange(60)[::-1])
    y = X.x + 0.1 * rng.normal(size=60)
    found = evaluate(None, X, y > 0 if task == "labels" else y, folds=3).loc[measure, "full CP"]
    assert found.coverage_high > 0.9
    assert found.mean_size < 1.3


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"model": Ridge()}, "conformal classifier or regressor"),
        ({"model": {}}, "at least one"),
        ({"model": {"a": FullConformalClassifier(), "b": FullConformalRegressor()}}, "either classifiers"),
        ({"model": None, "y": np.arange(150) % 30}, "classes or quantities"),
        ({"y": IRIS[1][1:]}, "one value for each of the 150 rows"),
        ({"y": np.r_[IRIS[1][1:], np.nan]}, "gap at position 149"),
        ({"y": np.ma.masked_equal(IRIS[1], 2)}, "gap at position 100"),
        ({"y": ["a"] * 149 + [np.nan]}, "gap at position 149"),
        ({"X": np.r_[IRIS[0][1:], [[np.nan] * 4]]}, "NaN|gap"),
        ({"confidence_level": 90}, "between 0 and 1"),
        ({"folds": 1}, "folds"),
        ({"folds": 151}, "the table has 150"),
        ({"max_rows": 0}, "most rows"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(ValueError, match=message):
        evaluate(**{"model": FullConformalClassifier(KNN()), "X": IRIS[0], "y": IRIS[1], **changes})


def panel():
    rng, person = np.random.default_rng(0), np.arange(1200) // 6
    X = pd.DataFrame({"id": person, "x": rng.normal(size=200)[person] + 1e-4 * rng.normal(size=1200)})
    return X, rng.normal(size=200)[person] + 0.1 * rng.normal(size=1200)


@pytest.mark.slow
@pytest.mark.parametrize("as_rows", [pd.DataFrame, pl.from_pandas])
@pytest.mark.parametrize(
    ("kind", "method"), [(FullConformalRegressor, "full CP"), (InductiveConformalRegressor, "split CP")]
)
def test_an_id_that_repeats_is_found_and_new_ones_are_tried(as_rows, kind, method):
    X, y = panel()
    coverage = evaluate(kind(KNNResidual(2), encode=True), as_rows(X), y).droplevel(0).coverage
    assert coverage[f"{method}, new ids"] > 0.85 > coverage[f"{method}, new ids without clusters"]


@pytest.mark.slow
@pytest.mark.parametrize("written", [lambda months: months, lambda months: months.strftime("%Y-%m")])
def test_python_and_the_command_find_the_same_id_and_date(written, tmp_path, capsys):
    X, y = panel()
    X["month"], y = written(pd.date_range("1900-01-01", periods=1200, freq="MS")), y * np.geomspace(1, 9, 1200)
    X = X.assign(id="p" + X.id.astype(str))[["id", "month", "x"]]
    found = evaluate(FullConformalRegressor(RidgeResidual(), encode=True), X, y, max_rows=80).droplevel(0)
    X.assign(y=y).to_csv(table := tmp_path / "table.csv", index=False)
    assert main(["evaluate", str(table), "--target", "y", "--measure", "ridge_residual", "--max-rows", "80"]) == 0
    lines = [re.split(r"  +", line) for line in capsys.readouterr().out.splitlines() if line.startswith("ridge")]
    assert [line[1] for line in lines] == found.index.drop("full CP, new ids without clusters").tolist()
    assert found.index[0] == "forecast" and found.coverage["full CP, later rows"] < 0.7
    assert [f"{share:.1%}" for share in found.coverage[:2]] == [line[2] for line in lines[:2]]


@pytest.mark.parametrize("kind", [FullConformalRegressor, InductiveConformalRegressor])
def test_a_prediction_warns_of_new_values_of_a_repeating_id(kind):
    X, y = panel()
    model = kind(KNNResidual(2)).fit(X[:600], y[:600])
    with pytest.warns(UserWarning, match="values of 'id', and 6 of these 12 rows have a new one"):
        model.predict_interval(X[594:606])
    with warnings.catch_warnings(action="error"):
        model.predict_interval(X[:600])
        kind(KNNResidual(2)).fit(X[:600], y[:600], clusters=X.id[:600]).predict_interval(X[600:])
        kind(KNNResidual(2)).fit(X[:600:6], y[:600:6]).predict_interval(X[600:])


def test_weights_reach_the_model_and_weigh_the_figures():
    rng = np.random.default_rng(0)
    noisy = np.arange(1000) < 300
    X, y, weights = rng.normal(size=(1000, 1)), rng.normal(size=1000) * np.where(noisy, 10, 1), noisy + 1e-3
    model = FullConformalRegressor(RidgeResidual())
    plain, weighted = (evaluate(model, X, y, weights=each).iloc[0] for each in (None, weights))
    assert weighted.coverage == pytest.approx(0.9, abs=0.02) and weighted.mean_size > 1.4 * plain.mean_size
    assert weighted.coverage_low < plain.coverage_low - 0.01
    with config_context(enable_metadata_routing=True):
        scorer, model = metrics.interval_width_scorer(weights=True), model.set_fit_request(weights=True)
        folds = [tuple(fold) for fold in draw_folds(1000)]
        scores = cross_val_score(model, X, y, scoring=scorer, cv=folds, params={"weights": weights})
    assert -scores.mean() == pytest.approx(weighted.mean_size, rel=0.01)


def test_sample_weight_is_refused_with_advice():
    (X, y), model = DIABETES, FullConformalRegressor(RidgeResidual())
    split = InductiveConformalRegressor()
    for call in (
        model.fit,
        model.partial_fit,
        split.fit,
        split.calibrate,
        partial(evaluate, model),
        partial(metrics.interval_width_scorer(), model),
    ):
        with pytest.raises(TypeError, match="pass `weights`"):
            call(X, y, sample_weight=np.ones(len(y)))


def test_counts_are_quantities():
    rng = np.random.default_rng(0)
    found = evaluate(None, rng.normal(size=(900, 1)), rng.poisson(rng.uniform(1, 25, 900)), max_rows=20)
    assert found.index[0][0] == "AutoResidual"

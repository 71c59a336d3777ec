"""Our time over a baseline's, and its range over the rounds."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import pandas as pd

from exactcp_studies.labels import measure_label


class Ratio(NamedTuple):
    """The summed times of `ours` over those of `baseline`, all of one measure on one kind of data."""

    data: str
    measure: str
    work: str
    ours: list[str]
    against: str
    baseline: list[str]  # empty for the quickest of `LIBRARIES`
    baseline_measure: str | None = None  # where the baseline is another of our measures


LIBRARIES = {"plain_predict": "scikit-learn", "intelex_predict": "scikit-learn-intelex", "faiss_predict": "faiss"}

# How a row names its data. Any other goes by its own name.
_DATA_NAMES = {
    **dict.fromkeys(["synthetic", "updates", "file", "small", "groups"], ""),
    **dict.fromkeys(["raw", "start"], "raw table"),
    "large_tables": "large tables",
    "threshold": "ames just too small for a pilot",
    "workers": "diamonds",
    "many_classes": "many classes",
    "large_k": "k = n/10",
    "small_classes": "classes of k examples",
}

_FASTEST: tuple[str, list[str]] = "the fastest k-NN's prediction", []
_PLAIN = "scikit-learn's k-NN prediction", ["plain_predict"]
_PREDICT = "predict", ["predict"]
_WHOLE = "fit and predict", ["fit", "predict"]
_TO_SETS = "fit and predict", ["fit", "predict_set"]
_IN_BATCH = "a row of a batch", ["row_in_batch"]
_ALONE = "a row alone", ["one_row"]
_PRODUCTS = "a float32 product for every pair (est.)", ["fit_products", "predict_products"]
_BOOTSTRAP_ROW = "a row of the paper's forest", ["predict"]
_FIRST = "the command's first answer", ["first"], "the same call later", ["later"]
_LATER = "a later answer", ["later"], "importing pandas and scikit-learn", ["imports"]
_BOOSTERS = "three LightGBM models of 500 trees"
_BOOSTERS_PREDICT = f"the predictions of {_BOOSTERS}"
_EXPLAINED = "predict with explanations", ["explained"], "the same without", ["frame"]
_ANSWERS = [
    ("a batch", ["predict"], _BOOSTERS_PREDICT, ["boosting_predict"]),
    (*_ALONE, _BOOSTERS_PREDICT, ["boosting_row"]),
    ("three quantiles", ["quantiles"], "an interval", ["predict"]),
    _EXPLAINED,
]
_PROBABILITIES = "probabilities", ["probabilities"], "sets", ["predict_set"]
_FROM_SCRATCH = "fit and predict", ["whole"]
RATIOS = [
    Ratio("large_tables", "auto_residual", *_FROM_SCRATCH, _BOOSTERS, ["boosting"]),
    Ratio("large_tables", "auto", *_FROM_SCRATCH, "a LightGBM classifier of 500 trees", ["boosting"]),
    *(Ratio(table, "auto_residual", *answer) for answer in _ANSWERS for table in ("diamonds", "ames")),
    Ratio("threshold", "auto_residual", *_EXPLAINED),
    Ratio("threshold", "auto_residual", *_PREDICT, "the same with one more example", ["pilot_predict"]),
    Ratio("workers", "auto_residual", "Parquet on two Dask workers", ["two_workers"], "one worker", ["one_worker"]),
    Ratio("raw", "auto_residual", *_FROM_SCRATCH, _BOOSTERS, ["boosting"]),
    *(Ratio("start", measure, *call) for measure in ("auto_residual", "auto") for call in (_FIRST, _LATER)),
    Ratio("many_classes", "auto", *_PREDICT, "the same with a tenth of the classes", ["fewer_predict"]),
    Ratio("mnist", "knn", *_WHOLE, *_FASTEST),
    Ratio("mnist", "knn", *_WHOLE, *_PLAIN),
    Ratio("synthetic", "knn", *_PREDICT, *_FASTEST),
    Ratio("synthetic", "knn", *_PREDICT, *_PLAIN),
    Ratio("synthetic", "knn", "fit", ["fit"], "scikit-learn's kneighbors()", ["plain_search"]),
    Ratio("embeddings", "knn", *_PREDICT, *_FASTEST),
    Ratio("large_k", "knn", *_PREDICT, "scikit-learn's, with that k", ["plain_predict"]),
    Ratio("small_classes", "knn", "fit", ["fit"], "the same with one more example a class", ["larger_fit"]),
    Ratio("updates", "knn", "add a row", ["partial_fit"], "predicting a row", ["one_row"]),
    Ratio("updates", "knn", "forget a row", ["forget"], "predicting a row", ["one_row"]),
    Ratio("synthetic", "kde", *_PREDICT, *_PLAIN),
    Ratio("synthetic", "lssvm", *_PREDICT, *_PLAIN),
    Ratio("synthetic", "knn_regression", *_PREDICT, *_PLAIN),
    Ratio("synthetic", "ridge_regression", *_PREDICT, *_PLAIN),
    Ratio("synthetic", "random_forest", "a row", ["predict"], "a tree for each class and sample (est.)", ["tree_fits"]),
    Ratio("synthetic", "forest", *_IN_BATCH, *_BOOTSTRAP_ROW, "random_forest"),
    Ratio("synthetic", "forest", *_ALONE, *_BOOTSTRAP_ROW, "random_forest"),
    Ratio("synthetic", "forest_residual", *_IN_BATCH, "a row of our forest for classes", _IN_BATCH[1], "forest"),
    Ratio("mnist", "forest", *_WHOLE, "fitting scikit-learn's forest", ["plain_fit"]),
    Ratio("file", "lssvm", "the command on CSV", ["predict_csv"], "reading it with pandas", ["read_csv"]),
    Ratio("file", "lssvm", "the command on Parquet", ["predict_parquet"], "reading it with pandas", ["read_parquet"]),
    Ratio("small", "knn", *_IN_BATCH, "online-cp", ["online_row"]),
    Ratio("small", "knn", *_ALONE, "online-cp", ["online_row"]),
    Ratio("synthetic", "knn", *_TO_SETS, "MAPIE's split k-NN", ["MAPIE split"]),
    Ratio("synthetic", "knn", *_TO_SETS, "crepes' split k-NN", ["crepes split"]),
    Ratio("synthetic", "knn", *_WHOLE, *_PRODUCTS),
    Ratio("mnist", "knn", *_WHOLE, *_PRODUCTS),
]


def ratios(times: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each ratio whose times were taken, and for each measure with threads, groups and weights.

    A ratio is that of the two sides' medians, over the rounds in which both ran. `lowest` and `highest` are the
    extremes of those rounds' own ratios. Over several tables, a side's time in a round is their geometric mean.
    """
    threads = times["threads"].max()
    threaded = f"fit and predict on {threads} threads", ["threaded_fit", "threaded_predict"]
    by_threads = [
        Ratio("synthetic", measure, *threaded, "one thread", _WHOLE[1])
        for measure in times["measure"].unique()
        if threads > 1
    ]
    by_groups = [
        Ratio("groups", measure, f"predict with {given}", [side], "the same without", ["predict"])
        for given, side in [("groups", "grouped_predict"), ("weights", "weighted_predict")]
        for measure in times.loc[times["data"] == "groups", "measure"].unique()
    ]
    by_classes = [
        Ratio(data, "auto", *_PROBABILITIES) for data in times.loc[times["work"] == "probabilities", "data"].unique()
    ]
    return pd.DataFrame(_measured([*RATIOS, *by_classes, *by_threads, *by_groups], times))


def data_label(data: str, *sizes: int) -> str:
    if data == "mnist":
        return "MNIST"
    name, size = _DATA_NAMES.get(data, data), "n = " + " and ".join(f"{n:,}" for n in sizes)
    return f"{name}, {size}" if name else size


def _measured(wanted: list[Ratio], times: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for each in wanted:
        mine, theirs = (
            times[(times["data"] == each.data) & (times["measure"] == measure)]
            for measure in (each.measure, each.baseline_measure or each.measure)
        )
        against, baseline = each.against, each.baseline
        if not baseline:
            libraries = theirs[theirs["work"].isin(LIBRARIES)].groupby("work")["seconds"].median()
            if len(libraries) < 2:
                continue
            against, baseline = f"{against} ({LIBRARIES[libraries.idxmin()]})", [libraries.idxmin()]
        rounds = pd.DataFrame({"ours": _by_round(mine, each.ours), "theirs": _by_round(theirs, baseline)}).dropna()
        if rounds.empty:
            continue
        medians, by_round = rounds.median(), rounds["ours"] / rounds["theirs"]
        sizes = mine["examples"].unique()
        yield {
            "work": f"{measure_label(each.measure)}, {data_label(each.data, *sizes)}, {each.work}",
            "against": against,
            "seconds": medians["ours"],
            "baseline_seconds": medians["theirs"],
            "ratio": medians["ours"] / medians["theirs"],
            "lowest": by_round.min(),
            "highest": by_round.max(),
            "rounds": len(rounds),
        }


def _by_round(times: pd.DataFrame, works: list[str]) -> pd.Series:
    """The works' summed time, in each round that has them all."""
    means = times.pivot_table("seconds", "round", "work", aggfunc=_geometric_mean)
    return means.reindex(columns=works).sum(axis=1, skipna=False)


def _geometric_mean(seconds: pd.Series) -> float:
    """Unlike SciPy's, which goes through logarithms, this leaves a lone time as it is."""
    return seconds.prod() ** (1 / len(seconds))

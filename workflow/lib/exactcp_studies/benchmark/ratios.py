"""Our time over a baseline's, beside the targets that we set ourselves."""

from collections.abc import Iterator
from math import nan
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
    baseline: list[str]
    must: float = nan
    aim: float = nan
    baseline_measure: str | None = None  # where the baseline is another of our measures


_PLAIN = "plain k-NN's prediction", ["plain_predict"]
_WHOLE = "fit and predict", ["fit", "predict"]
_PRODUCTS = "a float32 product for every pair (est.)"
_BOOTSTRAP_ROW = "a row of the paper's forest", ["predict"]
RATIOS = [
    Ratio("mnist", "knn", *_WHOLE, *_PLAIN, 1.2, 0.5),
    Ratio("synthetic", "knn", "predict", ["predict"], *_PLAIN, 1.0, 0.4),
    Ratio("synthetic", "knn", "fit", ["fit"], "plain kneighbors()", ["plain_search"], 0.3, 0.12),
    Ratio("synthetic", "kde", "predict", ["predict"], *_PLAIN, 2.5, 1.0),
    Ratio("synthetic", "lssvm", "predict", ["predict"], *_PLAIN, 1.5, 0.2),
    Ratio("synthetic", "knn_regression", "predict", ["predict"], *_PLAIN, 2.0, 1.0),
    Ratio("synthetic", "random_forest", "a row", ["predict"], "classes × B′ tree fits (est.)", ["tree_fits"], 1.0),
    Ratio(
        "synthetic", "forest", "a row of a batch", ["row_in_batch"], *_BOOTSTRAP_ROW, 1 / 500, 1 / 5000, "random_forest"
    ),
    Ratio("synthetic", "forest", "a row alone", ["one_row"], *_BOOTSTRAP_ROW, 1 / 500, 1 / 5000, "random_forest"),
    Ratio("mnist", "forest", *_WHOLE, "fitting scikit-learn's forest", ["plain_fit"], 30, 5),
    Ratio("small", "knn", "a row of a batch", ["row_in_batch"], "online-cp", ["online_row"], 1e-4),
    Ratio("small", "knn", "a row alone", ["one_row"], "online-cp", ["online_row"], aim=1e-4),
    Ratio("synthetic", "knn", "fit and predict", ["exactcp full"], "MAPIE's split k-NN", ["MAPIE split"]),
    Ratio("synthetic", "knn", "fit and predict", ["exactcp full"], "crepes' split k-NN", ["crepes split"]),
    Ratio("synthetic", "knn", *_WHOLE, _PRODUCTS, ["fit_products", "predict_products"]),
    Ratio("mnist", "knn", *_WHOLE, _PRODUCTS, ["fit_products", "predict_products"]),
]


def ratios(speed: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each ratio whose times were taken, and for each measure's gain from threads."""
    threads = speed["threads"].max()
    threaded = f"fit and predict on {threads} threads", ["threaded_fit", "threaded_predict"]
    # The targets, 1.6 and 1.9 times as fast, are for two threads.
    limits = (1 / 1.6, 1 / 1.9) if threads == 2 else ()
    by_threads = [
        Ratio("synthetic", measure, *threaded, "one thread", _WHOLE[1], *limits)
        for measure in speed["measure"].unique()
        if threads > 1
    ]
    return pd.DataFrame(_measured([*RATIOS, *by_threads], speed))


def _measured(wanted: list[Ratio], speed: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for each in wanted:
        times, theirs = (
            speed[(speed["data"] == each.data) & (speed["measure"] == measure)].set_index("work")
            for measure in (each.measure, each.baseline_measure or each.measure)
        )
        if times.empty or theirs.empty:
            continue
        ours, baseline = times.loc[each.ours, "seconds"].sum(), theirs.loc[each.baseline, "seconds"].sum()
        data = "MNIST" if each.data == "mnist" else f"n = {times['examples'].iloc[0]:,}"
        yield {
            "work": f"{measure_label(each.measure)}, {data}, {each.work}",
            "against": each.against,
            "seconds": ours,
            "baseline_seconds": baseline,
            "ratio": ours / baseline,
            "must": each.must,
            "aim": each.aim,
            "verdict": verdict(ours / baseline, each.must, each.aim),
        }


def verdict(ratio: float, must: float, aim: float) -> str:
    """Either target may be NaN, for none."""
    if ratio > must:
        return "MISSED"
    if ratio > aim:
        return "aim missed" if pd.isna(must) else "met; aim missed"
    if ratio <= aim:
        return "aim met"
    return "" if pd.isna(must) else "met"

"""Exact full CP with no settings: the default measure, the forest alone, and k-NN."""

from dataclasses import replace
from functools import partial
from typing import Any

from numpy.typing import NDArray

from exactcp import FullConformalClassifier, FullConformalRegressor
from exactcp.measures import MEASURES
from exactcp_studies.efficiency.data import Split
from exactcp_studies.efficiency.trial import LEVEL, Method, run_methods


def methods(task: str, only_auto: bool = False) -> dict[str, Method]:
    suffix = "_residual" if task == "regression" else ""
    auto = {"Auto": Method(partial(_full, f"auto{suffix}"), reads_raw_table=True)}
    others = {
        "Forest": Method(partial(_full, f"forest{suffix}"), reads_raw_table=True),
        "k-NN": Method(partial(_full, f"knn{suffix}")),
    }
    return auto if only_auto else auto | others


def warm_up(chosen: dict[str, Method], split: Split) -> None:
    """Compile the loops, or load them from the cache, before any clock runs."""
    few = replace(split, X_train=split.X_train[:2000], y_train=split.y_train[:2000])
    run_methods(chosen, replace(few, X_test=split.X_test[:8], y_test=split.y_test[:8]))


def _full(measure: str, split: Split) -> NDArray[Any]:
    kind = FullConformalRegressor if split.task == "regression" else FullConformalClassifier
    model: Any = kind(MEASURES[measure](), random_state=split.seed).fit(split.X_train, split.y_train)
    return (model.predict_interval if split.task == "regression" else model.predict_set)(split.X_test, LEVEL)

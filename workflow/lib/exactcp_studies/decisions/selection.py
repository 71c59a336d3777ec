"""`select` beside split selection on LightGBM: how many of the wanted rows each finds, and how many it gets wrong."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from numpy.typing import NDArray
from scipy.stats import false_discovery_control

from exactcp import FullConformalClassifier, FullConformalRegressor
from exactcp_studies.decisions.selection_summary import OURS, RATE
from exactcp_studies.efficiency.data import Split, load_table
from exactcp_studies.efficiency.peers import lightgbm
from exactcp_studies.efficiency.trial import encoded

CALIBRATION_SHARES = (0.3, 0.5)


class Goal(NamedTuple):
    name: str
    keyword: str  # of `select`
    value: Any

    def are_hits(self, y: NDArray[Any]) -> NDArray[np.bool_]:
        return {"above": np.greater, "below": np.less, "label": np.equal}[self.keyword](y, self.value)


def goals(split: Split) -> list[Goal]:
    """They follow from the whole table, and so are the same for every split and method."""
    y = load_table(split.table)[1]
    if split.task == "regression":
        return [Goal("top quarter", "above", np.quantile(y, 0.75)), Goal("lower half", "below", np.median(y))]
    first, second = pd.Series(y).value_counts().index[:2]
    return [Goal("commonest label", "label", first), Goal("second label", "label", second)]


def split_selection(promise: NDArray[np.float64], are_hits: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Jin and Candès (2023), with their clipped score. `promise` has the calibration rows first, and then the new."""
    nulls, new = np.sort(promise[: len(are_hits)][~are_hits]), promise[len(are_hits) :]
    p = (1 + len(nulls) - nulls.searchsorted(new)) / (len(are_hits) + 1)
    # An adjusted p-value that equals the rate may be rounded to just above it.
    return false_discovery_control(p) <= RATE * (1 + 1e-12)


def _peers(numbers: Split, goal: Goal) -> Iterator[tuple[str, NDArray[np.bool_]]]:
    X, y, hits = numbers.X_train, numbers.y_train, goal.are_hits(numbers.y_train)
    for share in CALIBRATION_SHARES:
        n_fitted = round(len(y) * (1 - share))
        pool, model = np.vstack([X[n_fitted:], numbers.X_test]), lightgbm(numbers)
        classifier = LGBMClassifier(**model.get_params()).fit(X[:n_fitted], hits[:n_fitted])
        promises = {"classifier": np.asarray(classifier.predict_proba(pool))[:, 1]}
        if numbers.task == "regression":
            side = 1 if goal.keyword == "above" else -1
            promises["regressor"] = side * model.fit(X[:n_fitted], y[:n_fitted]).predict(pool)
        for name, promise in promises.items():
            yield f"LightGBM {name}, {share:.0%} to calibrate", split_selection(promise, hits[n_fitted:])


def trials(split: Split) -> Iterator[dict[str, Any]]:
    kind = FullConformalRegressor if split.task == "regression" else FullConformalClassifier
    model: Any = kind(random_state=split.seed).fit(split.X_train, split.y_train)
    about, numbers = {"table": split.table, "n": len(split.y_train), "split": split.number}, encoded(split)
    for goal in goals(split):
        # A label that no training row has cannot be asked for.
        can_ask = goal.keyword != "label" or goal.value in split.y_train
        ours, hits = np.zeros(len(split.y_test), bool), goal.are_hits(split.y_test)
        if can_ask:
            ours = model.select(split.X_test, **{goal.keyword: goal.value}, false_discovery_rate=RATE)
        for method, chosen in [(OURS, ours), *_peers(numbers, goal)]:
            counts = {"hits": hits.sum(), "selected": chosen.sum(), "found": (chosen & hits).sum()}
            yield {**about, "goal": goal.name, "method": method, **counts}

"""Several estimators on the same folds, each beside split CP with its measure, and the frame that sums them up."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from exactcp._checks import warn
from exactcp._estimators.inductive import InductiveEstimator
from exactcp._estimators.inductive_classifier import InductiveConformalClassifier
from exactcp._estimators.inductive_regressor import InductiveConformalRegressor
from exactcp._evaluation.by_size import coverage_by_size
from exactcp._evaluation.chance import coverage_interval, fall_short
from exactcp._evaluation.folds import Fold, Outcome, cross_validate
from exactcp._unwrap import innermost, with_innermost

FULL, SPLIT, ADAPTIVE, FORECAST = "full CP", "split CP", "adaptive CP", "forecast"

# By the measure's name and the method.
Outcomes = dict[tuple[str, str], Outcome]


def compare(
    estimators: Mapping[str, Any], X: Any, y: np.ndarray, folds: list[Fold], level: float, **options: Any
) -> Outcomes:
    """Cross-validate each estimator, and split CP beside each full one. `options` are those of `cross_validate`."""
    outcomes = {}
    for_split: dict[str, Any] = options | {"details": set(options.get("details", ())) - {"importances"}}
    for name, estimator in estimators.items():
        if method_of(estimator) == SPLIT:
            outcomes[name, SPLIT] = cross_validate(estimator, X, y, folds, level, **options)
            continue
        outcomes[name, FULL] = cross_validate(estimator, X, y, folds, level, **options)
        try:
            with warnings.catch_warnings():
                # Half of the rows may be too few for the level. That shows in the sizes, and is not the user's doing.
                warnings.simplefilter("ignore", UserWarning)
                outcomes[name, SPLIT] = cross_validate(_as_split(estimator), X, y, folds, level, **for_split)
        except ValueError as error:
            warn(f"Split CP with {name} is left out, as it fails on half of the rows: {error}")
    if unseen := next(iter(outcomes.values())).unseen.sum():
        warn(
            f"For {unseen:,} of the held-out rows no training row had the same label. Each counts as a miss, "
            "as a new row of a class never seen would be."
        )
    return outcomes


def method_of(estimator: Any) -> str:
    return SPLIT if isinstance(innermost(estimator), InductiveEstimator) else FULL


def _as_split(estimator: Any) -> Any:
    split = InductiveConformalRegressor() if is_regressor(estimator) else InductiveConformalClassifier()
    settings = innermost(estimator).get_params(deep=False)
    split.set_params(**{name: settings[name] for name in settings.keys() & split.get_params(deep=False)})
    return with_innermost(estimator, split)


def summarise(outcomes: Outcomes) -> pd.DataFrame:
    rows = []
    for outcome in outcomes.values():
        low, high = coverage_interval(outcome.coverage * len(outcome.rows), len(outcome.rows), outcome.worth)
        rows.append(
            {
                "coverage": outcome.coverage,
                "coverage_low": low,
                "coverage_high": high,
                "mean_size": outcome.mean_size,
                "median_size": outcome.median_size,
                "rows": len(outcome.rows),
                "seconds": outcome.seconds,
                **coverage_by_size(outcome),
            }
        )
    return pd.DataFrame(rows, index=pd.MultiIndex.from_tuples(outcomes, names=["measure", "method"]))


def recommend(outcomes: Outcomes, level: float, judged_by: str = FULL) -> str:
    """Return the measure with the least mean size under a method. One that covers too little comes last."""
    full = {name: outcome for (name, method), outcome in outcomes.items() if method == judged_by}
    first = next(iter(full.values()))
    short = fall_short([each.covered.sum() for each in full.values()], len(first.rows), level, first.worth)
    ranks = {name: (is_short, full[name].size.mean()) for name, is_short in zip(full, short, strict=True)}
    return min(ranks, key=ranks.__getitem__)

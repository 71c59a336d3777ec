"""From an entry of the config's `measures` section to a measure, and to the estimators that use it."""

from collections.abc import Mapping
from typing import Any

from exactcp import (
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
)
from exactcp.measures import MEASURES

FULL = {"classification": FullConformalClassifier, "regression": FullConformalRegressor}
INDUCTIVE = {"classification": InductiveConformalClassifier, "regression": InductiveConformalRegressor}


def build_measure(entry: Mapping[str, Any]) -> Any:
    """Return the measure that an entry such as `{"type": "knn", "k": 15}` describes."""
    settings = dict(entry)
    kind = settings.pop("type")
    if kind not in MEASURES:
        raise ValueError(f"Unknown measure type {kind!r}; choose from {', '.join(MEASURES)}.")
    return MEASURES[kind](**settings)


def build_estimator(measure: Any, variant: str, **options: Any) -> Any:
    """Return an unfitted "standard", "optimized" or "icp" estimator for the measure's task."""
    if variant == "icp":
        return INDUCTIVE[measure.task](measure, **options)
    return FULL[measure.task](measure, algorithm=variant, **options)

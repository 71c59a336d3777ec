"""The conformal estimator inside an unfitted Pipeline or search."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline


def innermost(model: Any) -> Any:
    if isinstance(model, Pipeline):
        return innermost(model[-1])
    return innermost(model.estimator) if hasattr(model, "refit") else model


def with_innermost(model: Any, estimator: Any) -> Any:
    """Return a copy of the wrappers around another estimator."""
    if isinstance(model, Pipeline):
        return clone(model).set_params(**{model.steps[-1][0]: with_innermost(model[-1], estimator)})
    if hasattr(model, "refit"):
        return clone(model).set_params(estimator=with_innermost(model.estimator, estimator))
    return estimator

"""Reach a conformal estimator through the scikit-learn objects around it."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import sklearn
from sklearn import get_config
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from exactcp._frames.by_name import picked_by_name

_TAKING_ROWS = ("predict", "score", "select", "decision_function", "calibrate", "partial_fit")


def unwrap(model: Any) -> Any:
    """Return the conformal estimator at the end of a fitted `Pipeline` or search, taking rows as `model` does.

    scikit-learn's wrappers pass on `predict`, but not `predict_set` or `predict_interval`. The result has those and all
    other methods that take rows, and sends the rows through the fitted steps first. It also has the estimator's fitted
    attributes, such as `classes_`. It is a view: `calibrate`, `partial_fit` and `forget` change `model`.

    Parameters
    ----------
    model : estimator
        A fitted `Pipeline`, a search such as `GridSearchCV`, any nesting of those, or a conformal estimator.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from exactcp import FullConformalClassifier
    >>> X, y = load_wine(return_X_y=True)
    >>> pipeline = make_pipeline(StandardScaler(), FullConformalClassifier()).fit(X[1:], y[1:])
    >>> unwrap(pipeline).predict_set(X[:1])
    array([[ True, False, False]])
    """
    steps = []
    while not hasattr(type(model), "predict_p") and not isinstance(model, _Transformed):
        if isinstance(model, sklearn.pipeline.Pipeline):
            # What cannot transform is "passthrough", or a sampler that acts only in a fit.
            steps += [step for _, step in model.steps[:-1] if hasattr(step, "transform")]
            model = model[-1]
        elif isinstance(model, FrozenEstimator):
            model = model.estimator
        elif hasattr(model, "refit"):
            check_is_fitted(model)
            if not hasattr(model, "best_estimator_"):
                raise ValueError(f"This {type(model).__name__} kept no estimator. Fit it with refit=True.")
            model = model.best_estimator_
        else:
            raise ValueError(f"model must be a conformal estimator, or a Pipeline or search around one; got {model!r}.")
    return _Transformed(steps, model) if steps else model


def estimator_of(unwrapped: Any) -> Any:
    """Return the conformal estimator in a result of `unwrap`."""
    return unwrapped._estimator if isinstance(unwrapped, _Transformed) else unwrapped


def transformed(unwrapped: Any, X: Any) -> Any:
    """Return rows as that estimator gets them."""
    for step in unwrapped._steps if isinstance(unwrapped, _Transformed) else []:
        X = step.transform(X)
    return X


class _Transformed:
    def __init__(self, steps: list[Any], estimator: Any) -> None:
        self._steps, self._estimator = steps, estimator

    def __repr__(self) -> str:
        return " → ".join(map(repr, [*self._steps, self._estimator]))

    def __dir__(self) -> list[str]:
        return [name for name in dir(self._estimator) if _is_passed_on(name)]

    def __getattr__(self, name: str) -> Any:
        if not _is_passed_on(name):
            raise AttributeError(f"The result of unwrap has no {name!r}. Use the pipeline itself for that.")
        if name == "forget":
            return lambda indices: self._or_self(self._estimator.forget(indices))
        found = getattr(self._estimator, name)
        if name == "predict_frame":
            return self._with_index(found)
        return self._after_steps(found) if name.startswith(_TAKING_ROWS) else found

    def _after_steps(self, method: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(method)
        def call(X: Any, *args: Any, **kwargs: Any) -> Any:
            return self._or_self(method(transformed(self, X), *args, **kwargs))

        return call

    def _with_index(self, predict_frame: Callable[..., Any]) -> Callable[..., Any]:
        """It is the first step that knows the names of the columns, and the steps may drop the index."""

        @wraps(predict_frame)
        def call(X: Any, *args: Any, **kwargs: Any) -> Any:
            names = getattr(self._steps[0], "feature_names_in_", None)
            rows, index = picked_by_name(X, names, takes_anything=True)
            frame = predict_frame([] if rows is None else transformed(self, rows), *args, **kwargs)
            return frame if index is None else frame.set_axis(index)

        return call

    def _or_self(self, result: Any) -> Any:
        return self if result is self._estimator else result


def _is_passed_on(name: str) -> bool:
    return name.startswith((*_TAKING_ROWS, "forget")) or (name.endswith("_") and not name.startswith("_"))


def innermost(model: Any) -> Any:
    """Return the conformal estimator in wrappers that need not be fitted."""
    if isinstance(model, sklearn.pipeline.Pipeline):
        return innermost(model[-1])
    return innermost(model.estimator) if hasattr(model, "refit") else model


def fitted_copy(model: Any, X: Any, y: Any, **about: Any) -> Any:
    """Return `unwrap` of a fitted copy. Those of the keywords that are not None are for its conformal estimator."""
    prefix, inner = "", model
    while not get_config()["enable_metadata_routing"] and inner is not innermost(inner):
        is_pipeline = isinstance(inner, sklearn.pipeline.Pipeline)
        prefix, inner = (f"{prefix}{inner.steps[-1][0]}__", inner[-1]) if is_pipeline else (prefix, inner.estimator)
    return unwrap(clone(model).fit(X, y, **{prefix + name: each for name, each in about.items() if each is not None}))


def with_innermost(model: Any, estimator: Any) -> Any:
    """Return a copy of the wrappers around another estimator."""
    if isinstance(model, sklearn.pipeline.Pipeline):
        return clone(model).set_params(**{model.steps[-1][0]: with_innermost(model[-1], estimator)})
    if hasattr(model, "refit"):
        return clone(model).set_params(estimator=with_innermost(model.estimator, estimator))
    return estimator

"""Fitted models that are not scikit-learn's, and plain functions. They are asked, and never fitted or copied."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from exactcp._frames.rows import count_rows, own_rows, unmasked

# The first of these that a model has is the one that is asked.
METHODS = {
    "regressor": ("predict", "__call__"),
    "classifier": ("predict_proba", "decision_function", "predict", "__call__"),
}


def unfrozen(model: Any) -> Any:
    return unfrozen(model.estimator) if isinstance(model, FrozenEstimator) else model


def is_foreign(model: Any) -> bool:
    model = unfrozen(model)
    return model is not None and not (hasattr(model, "__sklearn_tags__") and hasattr(model, "fit"))


def is_fixed(model: Any) -> bool:
    return isinstance(model, FrozenEstimator) or is_foreign(model)


def method_of(model: Any, kind: str) -> str | None:
    return next((name for name in METHODS[kind] if callable(getattr(model, name, None))), None)


@dataclass(frozen=True)
class Foreign:
    model: Any
    method: Any

    def predict(self, X: Any) -> Any:
        _check_column_order(self.model, X)
        # A copy, since a function may add or drop columns in place.
        return getattr(self.model, self.method)(own_rows(X))


def _check_column_order(model: Any, X: Any) -> None:
    """A LightGBM booster knows the names of its columns, with _ for a space, but takes them by position."""
    if not callable(getattr(model, "feature_name", None)):
        return
    known = list(model.feature_name())
    given = [str(name).replace(" ", "_") for name in getattr(X, "columns", ())]
    if given != known and sorted(given) == sorted(known):
        raise ValueError(f"The model has learnt from the columns {known}, but X has them in the order {given}.")


def as_columns(answers: Any, X: Any, name: str) -> np.ndarray:
    """Return what the model of this name has said of X, with a row for each row of X."""
    n = count_rows(X)
    values = np.asarray(unmasked(answers))
    if values.dtype == object:
        values = np.array(values.tolist())
    # The answer for a single row may have been squeezed.
    if values.shape == (n,) or (n == 1 and values.ndim < 2):
        return values.reshape(n, -1)
    if values.ndim != 2 or len(values) != n:
        raise ValueError(
            f"{name} must give an answer for each row that it is passed, but for {n:,} row(s) it gave "
            f"{type(answers).__name__} of the shape {values.shape}."
        )
    return values

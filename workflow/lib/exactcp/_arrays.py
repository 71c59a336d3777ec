"""Names for the array types that the package passes around, and two ways to sort rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
# Rows to take exact distances between: float64, or uint8 on both sides.
Points = NDArray[Any]


def rows_as_bytes(X: np.ndarray) -> NDArray[np.void]:
    """View each row as one value, which sorts far faster than a row of numbers."""
    return np.ascontiguousarray(X).view(np.dtype((np.void, X.shape[1] * X.itemsize))).ravel()


def class_members(y: Ints, n_classes: int) -> list[Ints]:
    """Return the positions of each class."""
    return np.split(np.argsort(y, kind="stable"), np.cumsum(np.bincount(y, minlength=n_classes))[:-1])


def weighted_mean(values: np.ndarray, weights: Floats | None) -> float:
    """A value of the weight 0 does not count, even if it is infinite."""
    if weights is None:
        return float(values.mean())
    return float(np.average(values[weights > 0], weights=weights[weights > 0]))

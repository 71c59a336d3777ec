"""Fitting, learning and forgetting, as the three estimators of full conformal prediction share them."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from exactcp._arrays import Floats, Ints
from exactcp._estimators.base import ConformalEstimator


class FullEstimator(ConformalEstimator):
    _standard_model: ClassVar[Any]

    algorithm: str

    def _fit(self, X: ArrayLike, y: ArrayLike | None) -> None:
        if self.algorithm not in ("optimized", "standard"):
            raise ValueError(f"algorithm must be 'optimized' or 'standard'; got {self.algorithm!r}.")
        self._take_settings()
        rows = self._rows(X, reset=True, copy=True)
        self._become(rows, self._read_targets(y, len(rows)), None)

    def _learn(self, X: ArrayLike, y: ArrayLike | None) -> None:
        if not self.__sklearn_is_fitted__():
            self._fit(X, y)
            return
        rows = self._rows(X)
        # Encoding the new rows alone lets an error name the row as the caller counts it.
        self._encode(rows)
        targets = self._joined(self._y, self._read_targets(y, len(rows)))
        self._become(np.concatenate([self._X, rows]), targets, np.arange(len(self._X)))

    def _joined(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.concatenate([old, new])

    def forget(self, indices: ArrayLike) -> Self:
        """Remove training examples. The results are then those of a fresh fit on the rest.

        Parameters
        ----------
        indices : int or array-like of int
            Positions in the current training order, from 0. Later examples move up.
        """
        check_is_fitted(self)
        positions, n = np.atleast_1d(indices), len(self._X)
        if positions.size == 0:
            return self
        if positions.ndim != 1 or positions.dtype.kind not in "iu":
            raise ValueError(f"indices must be whole numbers: positions in the training order; got {indices!r}.")
        if positions.min() < 0 or positions.max() >= n:
            raise ValueError(f"indices must lie from 0 to {n - 1}; got {positions.min()} to {positions.max()}.")
        kept = np.delete(np.arange(n), positions)
        if len(kept) == 0:
            raise ValueError("indices name every example, but at least one must stay.")
        with self._all_or_nothing():
            self._become(self._X.take(kept, axis=0), self._y[kept], kept)
        return self

    def _become(self, X: Floats, y: np.ndarray, kept: Ints | None) -> None:
        """Make these the examples. They start with the present ones at `kept`, unless that is None."""
        points = self._encoded(X)
        bag = self._make_bag(points, y)
        # A transformer that learns from the rows has just moved every point, which no update can follow.
        if kept is not None and (points is X or np.array_equal(points[: len(kept)], self._bag.X[kept])):
            self._model = self._model.updated(bag, kept, self._threads)
        elif self.algorithm == "standard":
            self._model = self._standard_model(self.measure_, bag)
        else:
            self._model = self.measure_._optimized(bag, self._threads)
        self._X: Floats = X
        self._y: np.ndarray = y
        self._bag: Any = bag
        self.n_examples_ = len(X)

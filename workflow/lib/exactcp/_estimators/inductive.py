"""Fitting and calibrating, as the two inductive estimators share them."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from exactcp._arrays import Floats
from exactcp._estimators.base import ConformalEstimator


class InductiveEstimator(ConformalEstimator):
    _calibrated_model: ClassVar[Any]

    calibration_size: float | int | None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit on a random part of the examples and calibrate on the rest. With `calibration_size=None`, fit on all."""
        with self._all_or_nothing():
            self._take_settings()
            rows = self._rows(X, reset=True)
            targets = self._read_targets(y, len(rows))
            held_out = self._calibration_count(len(rows))
            order = np.random.default_rng(self._seed).permutation(len(rows))
            calibration, fitting = np.sort(order[:held_out]), np.sort(order[held_out:])
            self._y, self._model = targets[fitting], None
            self._fit_measure(self._encoded(rows[fitting]), targets)
            self.n_calibration_ = 0
            if held_out:
                self._calibrate(rows[calibration], targets[calibration])
        return self

    def calibrate(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Score calibration examples, which must be none of those fitted on. They replace any earlier ones."""
        check_is_fitted(self)
        with self._all_or_nothing():
            rows = self._rows(X)
            self._calibrate(rows, self._read_targets(y, len(rows)))
        return self

    def _calibration_count(self, n: int) -> int:
        size = self.calibration_size
        if size is None:
            return 0
        if n < 2:
            raise ValueError("X has 1 sample, but fitting and calibration need one each.")
        if isinstance(size, Integral) and not isinstance(size, bool) and 0 < int(size) < n:
            return int(size)
        if isinstance(size, Real) and 0 < float(size) < 1:
            return min(max(round(float(size) * n), 1), n - 1)
        raise ValueError(
            f"calibration_size must be a share between 0 and 1, a count from 1 to {n - 1}, or None; got {size!r}."
        )

    def _fit_measure(self, points: Floats, all_targets: np.ndarray) -> None:
        """Fit on the examples set aside for that. `all_targets` includes the calibration examples' too."""
        self._bag = self._make_bag(points, self._y)
        self._fitted_measure = self.measure_._inductive(self._bag, self._threads)

    def _calibrate(self, rows: Floats, y: np.ndarray) -> None:
        self._model = self._calibrated_model(
            self.measure_, self._bag, self._fitted_measure, self._encode(rows), y, self._threads
        )
        self.n_calibration_ = len(rows)

    def _check_ready(self) -> None:
        super()._check_ready()
        if self._model is None:
            raise NotFittedError("With calibration_size=None, call calibrate(X, y) before predicting.")

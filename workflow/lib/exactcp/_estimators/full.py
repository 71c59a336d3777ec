"""Fitting, learning and forgetting, as the three estimators of full conformal prediction share them."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Bools, Ints
from exactcp._checks import refusing_sample_weight
from exactcp._estimators.base import ConformalEstimator, advise_on, fitted_of
from exactcp._estimators.examples import About
from exactcp._estimators.full_fit import FullFit
from exactcp._estimators.holding import taking_turns
from exactcp._estimators.settings import Settings


class FullEstimator(ConformalEstimator):
    __metadata_request__partial_fit: ClassVar = {"groups": False}

    algorithm: str
    _state: FullFit

    @property
    def n_examples_(self) -> int:
        return fitted_of(self).n_examples

    @property
    def ranked_(self) -> Bools:
        """Which examples a new row is ranked among. A pilot, clusters and copies leave some out."""
        return fitted_of(self).draw.is_ranked

    @refusing_sample_weight
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
    ) -> Self:
        """Learn the examples, in place of any earlier ones.

        With `groups`, the level holds within each group. With `clusters`, such as a patient for each row, it holds for
        a row of a new cluster. With `weights`, such as those of `shift_weights`, an example counts that much in
        ``p = (w + Σ w_i·[α_i ≥ α]) / (w + Σ w_i)``, and the rows to predict need their weights w too.
        """
        return self._fit(X, y, About(groups, weights, clusters))

    def forget(self, indices: ArrayLike) -> Self:
        """Remove training examples. The results are then those of a fresh fit on the rest, given any pilot.

        Parameters
        ----------
        indices : int or array-like of int
            Positions in the current training order, from 0. Later examples move up.
        """
        with taking_turns(self):
            positions = _checked_positions(indices, self.n_examples_)
            if len(positions):
                self._state = self._state.forget(positions, self._threads)
        return self

    def _settings(self) -> Settings:
        if self.algorithm not in ("optimized", "standard"):
            raise ValueError(f"algorithm must be 'optimized' or 'standard'; got {self.algorithm!r}.")
        return super()._settings()

    def _fit(self, X: Any, y: Any, about: About, declared: Any = None) -> Self:
        with taking_turns(self):
            settings = self._settings()
            columns, examples = settings.first_examples(X, y, about)
            fitted = FullFit.of(settings, columns, examples, self._threads, declared)
            advise_on(fitted)
            self._state = fitted
        return self

    def _learn(self, X: Any, y: Any, about: About, declared: Any = None) -> Self:
        with taking_turns(self):
            if not self.__sklearn_is_fitted__():
                return self._fit(X, y, about, declared)
            columns, new = self._state.read_more(X, y, about)
            self._state = self._state.learn(columns, new, self._threads, declared)
        return self


def _checked_positions(indices: ArrayLike, n: int) -> Ints:
    positions = np.atleast_1d(indices)
    if positions.size == 0:
        return np.arange(0)
    if positions.ndim != 1 or positions.dtype.kind not in "iu":
        raise ValueError(f"indices must be whole numbers: positions in the training order; got {indices!r}.")
    if positions.min() < 0 or positions.max() >= n:
        raise ValueError(f"indices must lie from 0 to {n - 1}; got {positions.min()} to {positions.max()}.")
    if len(positions) >= n and len(np.unique(positions)) == n:
        raise ValueError("indices name every example, but at least one must stay.")
    return positions

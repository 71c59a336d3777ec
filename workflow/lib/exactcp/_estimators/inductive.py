"""Fitting and calibrating, as the two inductive estimators share them."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from exactcp._checks import refusing_sample_weight
from exactcp._estimators.base import ConformalEstimator, advise_on, fitted_of
from exactcp._estimators.examples import About
from exactcp._estimators.holding import taking_turns
from exactcp._estimators.split_fit import SplitFit


class InductiveEstimator(ConformalEstimator):
    calibration_size: float | int | None
    _state: SplitFit

    @property
    def n_calibration_(self) -> int:
        strata = fitted_of(self).strata
        return 0 if strata is None else len(strata.y)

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
        """Fit on a random part of the examples and calibrate on the rest. With `calibration_size=None`, fit on all.

        `groups`, `weights` and `clusters` are as for the full estimators, but whole clusters are set aside, and each
        calibration row weighs 1 / (its cluster's size). A `FrozenEstimator`, a function or a model that is not
        scikit-learn's needs no fit, so all of the examples calibrate it. It must not have learnt from them.
        """
        with taking_turns(self):
            settings = self._settings()
            columns, examples = settings.first_examples(X, y, About(groups, weights, clusters))
            if self._needs_no_fit() and self.calibration_size is not None:
                fitted = SplitFit.uncalibrated(settings, columns, examples, self._threads)
                fitted = fitted.calibrated(examples, self._threads)
            else:
                fitted = SplitFit.of(settings, columns, examples, self.calibration_size, self._threads)
            advise_on(fitted)
            self._state = fitted
        return self

    @refusing_sample_weight
    def calibrate(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
    ) -> Self:
        """Score calibration examples, which must be none of those fitted on. They replace any earlier ones."""
        with taking_turns(self):
            if self._needs_no_fit() and not self.__sklearn_is_fitted__():
                self.fit(X, y, groups, weights=weights, clusters=clusters)
            fitted = fitted_of(self)
            columns, examples = fitted.settings.more_examples(fitted.columns, X, y, About(groups, weights, clusters))
            known, new = fitted.examples.clusters, examples.clusters
            if known is not None and not self._needs_no_fit() and (new is None or np.isin(new, known).any()):
                raise ValueError("The measure was fitted on clusters, so pass clusters too, and none of those.")
            # Taking all rows copies them, so that the caller's array is not kept.
            examples = examples.take(np.arange(len(examples.y)))
            self._state = fitted.with_columns(columns, self._threads).calibrated(examples, self._threads)
        return self

    def _needs_no_fit(self) -> bool:
        return getattr(self.measure, "_is_frozen", False) and not self.encode

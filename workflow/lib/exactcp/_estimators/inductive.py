"""Fitting and calibrating, as the two inductive estimators share them."""

from dataclasses import replace
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from exactcp._checks import refusing_sample_weight
from exactcp._conformal.bag import Bag
from exactcp._estimators.base import ConformalEstimator
from exactcp._estimators.clusters import check_several, in_random_order
from exactcp._estimators.labels import check_some_weight
from exactcp._estimators.state import About, Examples, State
from exactcp._frames.columns import Columns
from exactcp._recent import Recent


class InductiveEstimator(ConformalEstimator):
    calibration_size: float | int | None

    @property
    def n_calibration_(self) -> int:
        strata = self._fitted().strata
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
        calibration row weighs 1 / (its cluster's size). A model in a `FrozenEstimator` needs no fit, so all of the
        examples calibrate it.
        """
        with self._writing():
            settings = self._settings()
            columns, examples = self._first_examples(settings, X, y, About(groups, weights, clusters))
            if self._needs_no_fit() and self.calibration_size is not None:
                self._state = self._calibrated(self._uncalibrated(settings, columns, examples, None), examples)
                return self
            seen, n_given = None, len(examples.y)
            if examples.clusters is not None:
                units = in_random_order(examples.clusters, settings.seed)
            else:
                members, seen = settings.without_copies(self._bag(settings, columns, examples), examples)
                examples = examples if members is None else examples.take(members)
                units = np.argsort(np.random.default_rng(settings.seed).permutation(len(examples.y)))
            is_held_out = units < self._calibration_count(units.max() + 1)
            state = self._uncalibrated(settings, columns, examples.take(np.flatnonzero(~is_held_out)), examples.y)
            state = replace(state, seen=seen)
            self._advise(state, n_given - len(examples.y))
            self._state = (
                self._calibrated(state, examples.take(np.flatnonzero(is_held_out))) if is_held_out.any() else state
            )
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
        with self._writing():
            if self._needs_no_fit() and not self.__sklearn_is_fitted__():
                self.fit(X, y, groups, weights=weights, clusters=clusters)
            state = self._fitted()
            columns, examples = self._more_examples(state.columns, X, y, About(groups, weights, clusters))
            known, new = state.examples.clusters, examples.clusters
            if known is not None and not self._needs_no_fit() and (new is None or np.isin(new, known).any()):
                raise ValueError("The measure was fitted on clusters, so pass clusters too, and none of those.")
            state = self._with_columns(state, columns)
            # Taking all rows copies them, so that the caller's array is not kept.
            state = self._calibrated(state, examples.take(np.arange(len(examples.y))))
            self._state = state if state.seen is None else state.with_seen_again(state.seen.twin_weight)
        return self

    def _with_columns(self, state: State, columns: Columns) -> State:
        # The measure has learnt nothing of a column that was empty, so that stays unused.
        return state if columns is state.columns else replace(state, columns=replace(state.columns, keys=columns.keys))

    def _needs_no_fit(self) -> bool:
        return getattr(self.measure, "_is_frozen", False) and not self.encode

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

    def _calibrated(self, state: State, examples: Examples) -> State:
        bag = self._bag(state.settings, state.columns, examples, state.bag.classes)
        self._check_compared(state.settings, bag)
        model = self._calibrated_model(state, bag._replace(X=state.encoder(bag.X)))
        check_some_weight(weights := examples.weights)
        if examples.clusters is not None:
            # Each cluster weighs as much as the new row, which stands for its own (Lee, Barber and Willett, 2023).
            _, numbers, sizes = np.unique(examples.clusters, return_inverse=True, return_counts=True)
            check_several(len(sizes))
            weights = (1.0 if weights is None else weights) / sizes[numbers]
        strata = state.settings.strata(bag, examples.groups, weights)
        return replace(state, model=model, strata=strata, calibration=examples, recent=Recent())

    def _calibrated_model(self, state: State, calibration: Bag) -> Any:
        raise NotImplementedError

"""Fitting, learning and forgetting, as the three estimators of full conformal prediction share them."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Bools
from exactcp._estimators.base import ConformalEstimator
from exactcp._estimators.fitting import Fit, fit_full
from exactcp._estimators.state import Examples, Settings, State
from exactcp._frames.columns import Columns
from exactcp._pilot.draw import Roles


class FullEstimator(ConformalEstimator):
    __metadata_request__partial_fit: ClassVar = {"groups": False}

    algorithm: str

    @property
    def n_examples_(self) -> int:
        return len(self._fitted().examples.y)

    @property
    def ranked_(self) -> Bools:
        """Which examples a new row is ranked among. Those are all, unless `Auto` has drawn a pilot."""
        roles = self._fitted().roles
        return np.ones(self.n_examples_, bool) if roles is None else ~roles.in_pilot

    def _fit(self, X: Any, y: Any, groups: Any, declared: Any = None) -> Self:
        if self.algorithm not in ("optimized", "standard"):
            raise ValueError(f"algorithm must be 'optimized' or 'standard'; got {self.algorithm!r}.")
        with self._writing():
            settings = self._settings()
            state = self._state_of(settings, *self._first_examples(settings, X, y, groups), declared)
            self._advise(state)
            self._state = state
        return self

    def _learn(self, X: Any, y: Any, groups: Any, declared: Any = None) -> Self:
        with self._writing():
            if not self.__sklearn_is_fitted__():
                return self._fit(X, y, groups, declared)
            state = self._state
            old, (columns, new) = state.examples, self._read_more(X, y, groups)
            examples = old.followed_by(new, self._joined(old.y, new.y))
            self._update(columns, examples, np.arange(len(old.y)), state.declared if declared is None else declared)
        return self

    def _read_more(self, X: Any, y: Any, groups: Any) -> tuple[Columns, Examples]:
        columns, new = self._more_examples(self._state.columns, X, y, groups)
        # Encoding the new rows alone lets an error name the row as the caller counts it.
        self._state.encoder(new.X)
        return columns, new

    def _joined(self, old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.concatenate([old, new])

    def forget(self, indices: ArrayLike) -> Self:
        """Remove training examples. The results are then those of a fresh fit on the rest, given any pilot.

        Parameters
        ----------
        indices : int or array-like of int
            Positions in the current training order, from 0. Later examples move up.
        """
        with self._writing():
            positions, n = np.atleast_1d(indices), self.n_examples_
            if positions.size == 0:
                return self
            if positions.ndim != 1 or positions.dtype.kind not in "iu":
                raise ValueError(f"indices must be whole numbers: positions in the training order; got {indices!r}.")
            if positions.min() < 0 or positions.max() >= n:
                raise ValueError(f"indices must lie from 0 to {n - 1}; got {positions.min()} to {positions.max()}.")
            kept = np.delete(np.arange(n), positions)
            if len(kept) == 0:
                raise ValueError("indices name every example, but at least one must stay.")
            self._update(self._state.columns, self._state.examples.take(kept), kept, self._state.declared)
        return self

    def _update(self, columns: Columns, examples: Examples, kept: np.ndarray, declared: Any) -> None:
        """Make these the examples. They start with the present ones at `kept`."""
        old = self._state
        roles = old.roles and old.roles.updated(kept, len(examples.y))
        self._state = self._state_of(old.settings, columns, examples, declared, roles, old, kept)

    def _with_columns(self, state: State, columns: Columns) -> State:
        if columns is state.columns:
            return state
        if np.array_equal(columns.categorical, state.columns.categorical):  # type: ignore[arg-type]
            return replace(state, columns=columns)
        return self._state_of(state.settings, columns, state.examples, state.declared, state.roles)

    def _state_of(
        self,
        settings: Settings,
        columns: Columns,
        examples: Examples,
        declared: Any,
        roles: Roles | None = None,
        old: State | None = None,
        kept: Any = None,
    ) -> State:
        columns = columns.with_categories_of(examples.X)
        bag = self._bag(settings, columns, examples, declared)
        self._check_compared(settings, bag)
        if roles := settings.roles(bag, examples.groups, roles):
            bag = bag._replace(in_pilot=roles.in_pilot)
        # No update can follow a change in what the old rows' cells mean.
        previous = Fit(old.encoder, old.bag, old.model) if old and old.columns.means_the_same(columns) else None
        fit = fit_full(settings, bag, self._threads, previous, kept)
        return State(
            settings, columns, examples, *fit, settings.strata(bag, examples.groups, roles), declared, roles=roles
        )

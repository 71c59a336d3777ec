"""Fitting, learning and forgetting, as the three estimators of full conformal prediction share them."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Bools, Ints
from exactcp._checks import refusing_sample_weight
from exactcp._conformal.bag import Bag
from exactcp._estimators.base import ConformalEstimator
from exactcp._estimators.clusters import draw_from_clusters, in_random_order
from exactcp._estimators.fitting import Fit, fit_full
from exactcp._estimators.labels import check_some_weight
from exactcp._estimators.state import About, Examples, Settings, State
from exactcp._frames.columns import Columns
from exactcp._frames.rows import take_rows
from exactcp._pilot.draw import Roles


class FullEstimator(ConformalEstimator):
    __metadata_request__partial_fit: ClassVar = {"groups": False}

    algorithm: str

    @property
    def n_examples_(self) -> int:
        return len(self._fitted().examples.y)

    @property
    def ranked_(self) -> Bools:
        """Which examples a new row is ranked among. A pilot, clusters and copies leave some out."""
        state, ranked = self._fitted(), np.zeros(self.n_examples_, bool)
        ranked[slice(None) if state.members is None else state.members] = ~state.roles.in_pilot if state.roles else True
        return ranked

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

    def _fit(self, X: Any, y: Any, about: About, declared: Any = None) -> Self:
        if self.algorithm not in ("optimized", "standard"):
            raise ValueError(f"algorithm must be 'optimized' or 'standard'; got {self.algorithm!r}.")
        with self._writing():
            settings = self._settings()
            state = self._state_of(settings, *self._first_examples(settings, X, y, about), declared)
            self._advise(state, state.n_copies)
            self._state = state
        return self

    def _learn(self, X: Any, y: Any, about: About, declared: Any = None) -> Self:
        with self._writing():
            if not self.__sklearn_is_fitted__():
                return self._fit(X, y, about, declared)
            state = self._state
            old, (columns, new) = state.examples, self._read_more(X, y, about)
            examples = old.followed_by(new, self._joined(old.y, new.y))
            self._update(columns, examples, np.arange(len(old.y)), state.declared if declared is None else declared)
        return self

    def _read_more(self, X: Any, y: Any, about: About) -> tuple[Columns, Examples]:
        columns, new = self._more_examples(self._state.columns, X, y, about)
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
        if len(kept) < len(old.examples.y):
            # Nothing may be left of a forgotten example, and the command keeps ids and categories.
            columns = replace(columns, of_command=None)
        self._state = self._state_of(old.settings, columns, examples, declared, None, old, kept)

    def _with_columns(self, state: State, columns: Columns) -> State:
        if columns is state.columns:
            return state
        if np.array_equal(columns.categorical, state.columns.categorical):  # type: ignore[arg-type]
            return replace(state, columns=columns)
        fit = partial(self._state_of, state.settings, columns, state.examples, state.declared, state.roles)
        refitted = state.recent.get(columns.kinds, fit)
        columns = replace(columns, categories=refitted.columns.categories)
        return replace(state, columns=columns, encoder=refitted.encoder, bag=refitted.bag, model=refitted.model)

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
        check_some_weight(examples.weights)
        members: Ints | None
        seen, has_clusters = None, examples.clusters is not None
        if examples.clusters is not None:
            bag = bag._replace(clusters=in_random_order(examples.clusters, settings.seed))
            members, roles, is_marked = draw_from_clusters(bag, settings.measure._pilot_from < np.inf)
        else:
            members, seen = settings.without_copies(bag, examples)
        bag, ranked = (bag, examples) if members is None else (_part(bag, members), examples.take(members))
        kept = None if old is None or has_clusters else _kept_in_bag(old, members, kept, len(examples.y))
        if not has_clusters:
            if old and old.roles and kept is not None:
                roles = old.roles.updated(kept, len(bag.y))
            roles, is_marked = settings.roles(bag, ranked, roles), True
        if roles and is_marked:
            bag = bag._replace(in_pilot=roles.in_pilot)
        # No update can follow a change in what the old rows' cells mean.
        previous = None
        if old and kept is not None and old.columns.means_the_same(columns):
            previous = Fit(old.encoder, old.bag, old.model)
        fit = fit_full(settings, bag, self._threads, previous, kept)
        strata = settings.strata(bag, ranked.groups, ranked.weights, roles)
        return State(settings, columns, examples, *fit, strata, declared, roles=roles, members=members, seen=seen)


def _part(bag: Bag, members: Ints) -> Bag:
    clusters = None if bag.clusters is None else bag.clusters[members]
    return bag._replace(X=take_rows(bag.X, members), y=bag.y[members], clusters=clusters)


def _kept_in_bag(old: State, members: Ints | None, kept: Ints, n: int) -> Ints | None:
    """Turn the examples that are kept into places in the old bag, or return None if no update leads to the new bag."""
    if old.members is None and members is None:
        return kept
    before = np.arange(len(old.examples.y)) if old.members is None else old.members
    now = np.arange(n) if members is None else members
    staying = kept[now[now < len(kept)]]
    is_update = np.isin(staying, before).all() and len(staying) in (len(before), len(now))
    return before.searchsorted(staying) if is_update else None

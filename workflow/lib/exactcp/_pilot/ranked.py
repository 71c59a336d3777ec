"""The ranked examples as each other's neighbours, and what a test row changes among them.

Besides its neighbours in the pilot, a row is kriged from the ranked examples that are strictly nearer than the
(m + 1)-th nearest of them. That rule needs no order to break ties. A test row that is nearer to an example than its
m-th makes that one the (m + 1)-th, so the example drops its last neighbours and gains the test row. Only about m
examples change, and the test row is a guest in the kriging of each. No weight depends on a target.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.strata import cumulative
from exactcp._jit.threads import blocks
from exactcp._pilot.kriging import ABSENT, Guests, Points, krige, krige_with_guests
from exactcp._pilot.learners import Learners
from exactcp._pilot.neighbours import Near, Strips, are_others, squares_between

_MOST_NEIGHBOURS = 12
# More ranked examples than this are a small share of a table. They serve as no neighbours, which bounds a row's cost.
_MOST_EXAMPLES = 8192


class Weights(NamedTuple):
    """Of each row's neighbours, which are numbered through the pilot and then the ranked examples. A spare has none."""

    neighbours: Ints
    weights: Floats

    def of(self, values: Floats) -> Floats:
        return (self.weights * values[self.neighbours]).sum(axis=1)


class Moves(NamedTuple):
    """Pairs of a test row and an example that it changes, by test row. `ends` bounds each row's pairs."""

    ends: Ints
    rows: Ints
    examples: Ints
    others: Weights
    of_row: Floats  # the test row's weight

    def by(self, row: int) -> Self:
        """Return those of one test row."""
        pairs = slice(self.ends[row], self.ends[row + 1])
        others = Weights(self.others.neighbours[pairs], self.others.weights[pairs])
        ends = np.array([0, len(others.weights)])
        return type(self)(ends, self.rows[pairs] - row, self.examples[pairs], others, self.of_row[pairs])


class RankedRows:
    """The optimized form."""

    def __init__(
        self,
        learners: Learners,
        points: Floats,
        neighbours: Ints,
        as_neighbours: bool,
        old: Any = None,
        kept: Any = None,
    ) -> None:
        """The first examples may be those at `kept` among the `old` ones. Only what that changes is worked out."""
        n = len(points)
        self.n_pilot = len(learners.points)
        self.covariance = learners.covariance
        self.neighbours = neighbours
        self.k = learners.k
        self.m = 0
        if as_neighbours and n <= _MOST_EXAMPLES:
            # Together, they reach about as far as the neighbours in the pilot.
            self.m = min(math.ceil(self.k * n / self.n_pilot), _MOST_NEIGHBOURS)
        self.points = Points(learners.points, more=points[: n if self.m else 0])

        self.least = np.empty((n, self.m + 1))
        self.nearest = np.empty((n, self.m + 1), np.int64)
        weights = np.empty((n, self.k + self.m))
        is_due = np.ones(n, bool)
        if old is not None and old.m == self.m and len(kept):
            self._take_over(old, kept)
            weights[: len(kept)] = old.own.weights[kept]
            is_due[: len(kept)] = self._are_changed(len(kept), points[len(kept) :])

        due = np.flatnonzero(is_due)
        for block in blocks(len(due), 256):
            weights[due[block]] = self._solve(due[block], points[due[block]])
        self.own = Weights(self._lists(neighbours, self.least, self.nearest), weights)

    @cached_property
    def strips(self) -> Strips:
        return Strips.of(self.points.more)

    def __getstate__(self) -> dict[str, Any]:
        """The processor that opens a pickle may have vectors of another width."""
        return {name: value for name, value in vars(self).items() if name != "strips"}

    def _take_over(self, old: Self, kept: Ints) -> None:
        """Copy what the first examples had. A neighbour that is gone becomes −1."""
        places = np.full(len(old.least), -1)
        places[kept] = np.arange(len(kept))
        self.least[: len(kept)] = old.least[kept]
        self.nearest[: len(kept)] = places[old.nearest[kept]]

    def _solve(self, examples: Ints, points: Floats) -> Floats:
        """Find some examples' nearest ranked ones, and return their weights."""
        near = self.strips.near(points, self.m + 2)
        is_other = are_others(near.nearest, examples)
        self.least[examples] = near.least[is_other].reshape(len(examples), -1)
        self.nearest[examples] = near.nearest[is_other].reshape(len(examples), -1)
        lists = self._lists(self.neighbours[examples], self.least[examples], self.nearest[examples])
        return krige(self.points, lists, points, self.covariance)[0]

    def _are_changed(self, n_kept: int, new: Floats) -> Bools:
        """Return which examples have lost one of their nearest, or have a new one as near as the last of those."""
        changed = (self.nearest[:n_kept].min(axis=1) < 0) & (self.m > 0)
        reaches = np.append(np.nextafter(self.least[:n_kept, -1], np.inf), np.zeros(len(new)))
        for rows in blocks(len(new), 256):
            changed[self.strips.near(new[rows], 1, reaches).reached] = True
        return changed

    def _lists(self, neighbours: Ints, least: Floats, nearest: Ints) -> Ints:
        """Return the neighbours in the pilot, and then the ranked ones that are strictly nearer than the last."""
        ranked = np.where(least[:, :-1] < least[:, -1:], self.n_pilot + nearest[:, :-1], ABSENT)
        return np.hstack([neighbours, ranked])

    def near(self, points: Floats) -> Near:
        """Return some test rows' nearest examples, and those that they change."""
        mth, beyond = self.least[:, self.m - 1], self.least[:, self.m]
        # A test row that ties with the m-th drives that out, if no other has, and stays out itself.
        return self.strips.near(points, self.m + 1, reaches=np.where(mth < beyond, np.nextafter(mth, np.inf), mth))

    def weights(self, near: Near, neighbours: Ints) -> Weights:
        """Return those of some test rows."""
        lists = self._lists(neighbours, near.least, near.nearest)
        return Weights(lists, krige(self.points, lists, near.queries, self.covariance)[0])

    def moves(self, near: Near) -> Moves:
        points, rows, examples = near.queries, near.rows, near.reached
        enters = squares_between(points[rows], self.points.more[examples]) < self.least[examples, self.m - 1]

        hosts, places, counts = np.unique(examples, return_inverse=True, return_counts=True)
        staying = self._lists(self.neighbours[hosts], self.least[hosts, : self.m], self.nearest[hosts, : self.m])
        by_host = np.argsort(examples, kind="stable")
        guests = Guests(Points.of(points), np.where(enters, rows, ABSENT)[by_host], cumulative(counts))
        weights, _ = krige_with_guests(self.points, staying, self.points.more[hosts], guests, self.covariance)
        weights = weights[np.argsort(by_host)]

        others = Weights(staying[places], weights[:, :-1])
        return Moves(near.ends, rows, examples, others, weights[:, -1])


class RefittedRows(RankedRows):
    """The definition: the test row joins, and every row finds its neighbours and solves for its weights afresh."""

    def _solved(self, points: Floats, point: Floats, neighbours: Ints, own: int) -> tuple[Ints, Floats]:
        """`points` end with the ranked ones, among which this one has the place `own`."""
        squares = squares_between(points[self.n_pilot :], point)
        squares[own] = np.inf
        members = np.append(neighbours, self.n_pilot + np.flatnonzero(squares < np.sort(squares)[self.m]))
        k = len(members)
        near = np.vstack([points[members], point])
        covariances = self.covariance.at(np.linalg.norm(near[:, None] - near, axis=2))
        system = np.ones((k + 1, k + 1))
        system[:k, :k] = covariances[:k, :k] + self.covariance.nugget * np.eye(k)
        system[k, k] = 0
        weights = np.linalg.solve(system, np.append(covariances[k, :k], 1))[:k]
        spare = self.k + self.m - k
        return np.append(members, np.full(spare, ABSENT)), np.append(weights, np.zeros(spare))

    def weights(self, near: Near, neighbours: Ints) -> Weights:
        rows = zip(near.queries, neighbours, strict=True)
        found = [self._solved(np.vstack([*self.points, point]), point, own, -1) for point, own in rows]
        return Weights(*map(np.array, zip(*found, strict=True)))

    def near(self, points: Floats) -> Near:
        n = len(self.points.more)
        rows, examples = np.arange(len(points)).repeat(n), np.tile(np.arange(n), len(points))
        return super().near(points)._replace(rows=rows, reached=examples)

    def moves(self, near: Near) -> Moves:
        if not self.m:
            return super().moves(near)
        joined, found = np.vstack([*self.points, near.queries[0]]), []
        for row, example in zip(near.rows, near.reached, strict=True):
            joined[-1] = near.queries[row]
            found.append(self._solved(joined, self.points.more[example], self.neighbours[example], example))
        members, weights = map(np.array, zip(*found, strict=True))
        is_row = members == len(joined) - 1
        others = Weights(np.where(is_row, ABSENT, members), weights * ~is_row)
        return Moves(near.ends, near.rows, near.reached, others, (weights * is_row).sum(axis=1))

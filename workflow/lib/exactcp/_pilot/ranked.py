"""The ranked examples as each other's neighbours, and what a test row changes among them.

Besides its neighbours in the pilot, a row is kriged from the ranked examples that are strictly nearer than the
(m + 1)-th nearest of them. That rule needs no order to break ties. A test row that is nearer to an example than its
m-th makes that one the (m + 1)-th, so the example drops its last neighbours and gains the test row. Only about m
examples change, each by one row of its factor. No weight depends on a target.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._jit.compiler import bare_kernel, int64, kernel
from exactcp._jit.threads import blocks
from exactcp._pilot.kriging import blank_factors, fill_covariances, fill_next_row, fill_weights, krige
from exactcp._pilot.learners import Learners
from exactcp._pilot.metric import Covariance
from exactcp._pilot.neighbours import fill_squares, keep_nearest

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


@bare_kernel
def _fill_all_squares(coordinates: Floats, points: Floats, squares: Floats) -> None:
    for row in range(len(points)):
        fill_squares(coordinates, int64(0), points[row], squares[row])


def _squares(coordinates: Floats, points: Floats) -> Floats:
    squares = np.empty((len(points), coordinates.shape[1]))
    _fill_all_squares(coordinates, points, squares)
    return squares


@bare_kernel
def _keep_all_nearest(squares: Floats, least: Floats, nearest: Ints) -> None:
    for row in range(len(squares)):
        keep_nearest(squares[row], int64(0), least[row], nearest[row])


def _nearest(squares: Floats, k: int) -> tuple[Floats, Ints]:
    least = np.full((len(squares), k), np.inf)
    nearest = np.zeros((len(squares), k), np.int64)
    _keep_all_nearest(squares, least, nearest)
    return least, nearest


@kernel
def _fill_moved(
    points: Floats,
    covariance: Covariance,
    factors: Floats,
    of_factors: Ints,
    examples: Ints,
    tests: Floats,
    enters: Bools,
    found: Weights,
) -> None:
    """For each pair, fill in the weights of the neighbours that stay and, in the last place, that of the test row."""
    width = found.weights.shape[1]
    covariances, last, even = np.empty(width), np.empty(width), np.empty(width)
    alone = np.empty(1, np.int64)
    for pair in range(len(examples)):
        members = found.neighbours[pair]
        weights = found.weights[pair]
        factor = factors[of_factors[pair]]
        own = points[examples[pair]]
        size = int64(0)
        while members[size] >= 0:
            size += 1
        # The last row is worked out anew in either case: for the test row, or for the last neighbour that stays.
        if enters[pair]:
            source = tests
            alone[0] = pair
        else:
            size -= 1
            source = points
            alone[0] = members[size]
        fill_covariances(points, members[:size], source[alone[0]], covariance, covariances)
        fill_next_row(factor, covariances, covariance.nugget, last[: size + 1])
        fill_covariances(points, members[:size], own, covariance, covariances)
        fill_covariances(source, alone, own, covariance, covariances[size:])
        fill_weights(factor, last[: size + 1], covariances, weights, even)
        if enters[pair]:
            weights[size], weights[-1] = 0, weights[size]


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
        self.points = np.vstack([learners.points, points]) if self.m else learners.points
        self.coordinates = points[: n if self.m else 0].T.copy()

        # Each factor is an array of its own, so that an update shares those that stay.
        self.factors = np.empty(n, object)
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

    def _take_over(self, old: Self, kept: Ints) -> None:
        """Copy what the first examples had. A neighbour that is gone becomes −1."""
        places = np.full(len(old.least), -1)
        places[kept] = np.arange(len(kept))
        self.factors[: len(kept)] = old.factors[kept]
        self.least[: len(kept)] = old.least[kept]
        self.nearest[: len(kept)] = places[old.nearest[kept]]

    def _solve(self, examples: Ints, points: Floats) -> Floats:
        """Find some examples' nearest ranked ones and their factors, and return their weights."""
        squares = _squares(self.coordinates, points)
        if self.m:
            squares[np.arange(len(examples)), examples] = np.inf
        least, nearest = _nearest(squares, self.m + 1)
        self.least[examples] = least
        self.nearest[examples] = nearest

        factors = blank_factors(len(examples) if self.m else 1, self.k + self.m)
        lists = self._lists(self.neighbours[examples], least, nearest)
        weights, _ = krige(self.points, lists, points, self.covariance, factors)
        if self.m:
            self.factors[examples] = np.fromiter(map(np.copy, factors), object)
        return weights

    def _are_changed(self, n_kept: int, new: Floats) -> Bools:
        """Return which examples have lost one of their nearest, or have a new one as near as the last of those."""
        changed = (self.nearest[:n_kept].min(axis=1) < 0) & (self.m > 0)
        for rows in blocks(len(new) if self.m else 0, 256):
            changed |= (_squares(self.coordinates, new[rows])[:, :n_kept] <= self.least[:n_kept, -1]).any(axis=0)
        return changed

    def _lists(self, neighbours: Ints, least: Floats, nearest: Ints, last: int = -1) -> Ints:
        """Return the neighbours in the pilot, and then the ranked ones that are strictly nearer than the `last`."""
        ranked = np.where(least[:, :-1] < least[:, [last]], self.n_pilot + nearest[:, :-1], -1)
        return np.hstack([neighbours, ranked])

    def weights(self, points: Floats, neighbours: Ints) -> Weights:
        """Return those of some test rows."""
        least, nearest = _nearest(_squares(self.coordinates, points), self.m + 1)
        lists = self._lists(neighbours, least, nearest)
        weights, _ = krige(self.points, lists, points, self.covariance, blank_factors(1, lists.shape[1]))
        return Weights(lists, weights)

    def moves(self, points: Floats) -> Moves:
        squares = _squares(self.coordinates, points)
        mth, beyond = self.least[: squares.shape[1], [self.m - 1, self.m]].T
        # A test row that ties with the m-th drives that out, if no other has, and stays out itself.
        reach = np.where(mth < beyond, np.nextafter(mth, np.inf), mth)
        rows, examples = np.divmod(np.flatnonzero(squares < reach), max(len(mth), 1))
        # The neighbours that a test row does not drive out. Their last place is always spare.
        staying = self._lists(self.neighbours[examples], self.least[examples], self.nearest[examples], last=self.m - 1)
        found = Weights(staying, np.empty(staying.shape))
        distinct, places = np.unique(examples, return_inverse=True)
        factors = np.array(self.factors[distinct].tolist(), ndmin=2)
        enters = squares[rows, examples] < mth[examples]
        _fill_moved(self.points, self.covariance, factors, places, self.n_pilot + examples, points[rows], enters, found)
        of_row = found.weights[:, -1].copy()
        found.weights[:, -1] = 0
        return Moves(rows.searchsorted(np.arange(len(points) + 1)), rows, examples, found, of_row)


class RefittedRows(RankedRows):
    """The definition: the test row joins, and every row finds its neighbours and solves for its weights afresh."""

    def _solved(self, points: Floats, point: Floats, neighbours: Ints, own: int) -> tuple[Ints, Floats]:
        """`points` end with the ranked ones, among which this one has the place `own`."""
        squares = _squares(points[self.n_pilot :].T.copy(), point[None])[0]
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
        return np.append(members, np.full(spare, -1)), np.append(weights, np.zeros(spare))

    def weights(self, points: Floats, neighbours: Ints) -> Weights:
        rows = zip(points, neighbours, strict=True)
        found = [self._solved(np.vstack([self.points, point]), point, near, -1) for point, near in rows]
        return Weights(*map(np.array, zip(*found, strict=True)))

    def moves(self, points: Floats) -> Moves:
        n = self.coordinates.shape[1]
        if not n:
            return super().moves(points)
        found = []
        for point in points:
            joined = np.vstack([self.points, point])
            found += [self._solved(joined, joined[self.n_pilot + i], self.neighbours[i], i) for i in range(n)]
        members, weights = map(np.array, zip(*found, strict=True))
        rows, examples = np.divmod(np.arange(len(found)), n)
        is_row = members == len(self.points)
        others = Weights(np.where(is_row, -1, members), weights * ~is_row)
        return Moves(n * np.arange(len(points) + 1), rows, examples, others, (weights * is_row).sum(axis=1))

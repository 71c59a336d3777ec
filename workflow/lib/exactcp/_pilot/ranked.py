"""The ranked examples as each other's neighbours, and what a test row changes among them.

Besides its neighbours in the pilot, a row is kriged from the ranked examples that are strictly nearer than the
(m + 1)-th nearest of them. That rule needs no order to break ties. A test row that is nearer to an example than its
m-th makes that one the (m + 1)-th, so the example drops its last neighbours and gains the test row. Only about m
examples change, each by one row of its factor. No weight depends on a target.
"""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._jit.compiler import int64, kernel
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


@kernel
def _squares(coordinates: Floats, points: Floats) -> Floats:
    squares = np.empty((len(points), coordinates.shape[1]))
    for row in range(len(points)):
        fill_squares(coordinates, int64(0), points[row], squares[row])
    return squares


@kernel
def _nearest(squares: Floats, k: int) -> tuple[Floats, Ints]:
    least, nearest = np.full((len(squares), k), np.inf), np.zeros((len(squares), k), np.int64)
    for row in range(len(squares)):
        keep_nearest(squares[row], int64(0), least[row], nearest[row])
    return least, nearest


@kernel
def _fill_moved(
    points: Floats,
    covariance: Covariance,
    factors: Floats,
    examples: Ints,
    tests: Floats,
    enters: Bools,
    found: Weights,
) -> None:
    """For each pair, fill in the weights of the neighbours that stay and, in the last place, that of the test row."""
    width, first = found.weights.shape[1], len(points) - len(factors)
    covariances, last, even = np.empty(width), np.empty(width), np.empty(width)
    for pair in range(len(examples)):
        members, weights, factor = found.neighbours[pair], found.weights[pair], factors[examples[pair]]
        size, own = int64(0), points[first + examples[pair]]
        while members[size] >= 0:
            size += 1
        # The last row is worked out anew in either case: for the test row, or for the last neighbour that stays.
        size, added = (size, tests[pair]) if enters[pair] else (size - 1, points[members[size - 1]])
        fill_covariances(points, members[:size], added, covariance, covariances)
        fill_next_row(factor, covariances, covariance.nugget, last[: size + 1])
        fill_covariances(points, members[:size], own, covariance, covariances)
        fill_covariances(added.reshape(1, -1), np.zeros(1, np.int64), own, covariance, covariances[size:])
        fill_weights(factor, last[: size + 1], covariances, weights, even)
        if enters[pair]:
            weights[size], weights[-1] = 0, weights[size]


class RankedRows:
    """The optimized form."""

    def __init__(self, learners: Learners, points: Floats, neighbours: Ints, as_neighbours: bool) -> None:
        n, self.n_pilot, self.covariance = len(points), len(learners.points), learners.covariance
        self.k, as_neighbours = learners.k, as_neighbours and n <= _MOST_EXAMPLES
        # Together, they reach about as far as the neighbours in the pilot.
        self.m = min(-(-self.k * n // self.n_pilot), _MOST_NEIGHBOURS) if as_neighbours else 0
        self.points = np.vstack([learners.points, points]) if self.m else learners.points
        self.coordinates = points[: n if self.m else 0].T.copy()
        self.factors = blank_factors(n if self.m else 1, self.k + self.m)

        def of_block(rows: slice) -> tuple[Floats, Ints, Floats, Ints]:
            squares = _squares(self.coordinates, points[rows])
            np.fill_diagonal(squares[:, rows], np.inf)
            least, nearest = _nearest(squares, self.m + 1)
            lists = self._lists(neighbours[rows], least, nearest)
            factors = self.factors[rows] if self.m else self.factors
            weights, _ = krige(self.points, lists, points[rows], self.covariance, factors)
            return least, lists, weights, self._lists(neighbours[rows], least, nearest, last=self.m - 1)

        #: `staying` has each example's neighbours that a test row does not drive out. Its last place is always spare.
        self.least, lists, weights, self.staying = map(np.concatenate, zip(*map(of_block, blocks(n, 256)), strict=True))
        self.own = Weights(lists, weights)

    def _lists(self, neighbours: Ints, least: Floats, nearest: Ints, last: int = -1) -> Ints:
        return np.hstack([neighbours, np.where(least[:, :-1] < least[:, [last]], self.n_pilot + nearest[:, :-1], -1)])

    def weights(self, points: Floats, neighbours: Ints) -> Weights:
        """Return those of some test rows."""
        lists = self._lists(neighbours, *_nearest(_squares(self.coordinates, points), self.m + 1))
        return Weights(lists, krige(self.points, lists, points, self.covariance, blank_factors(1, lists.shape[1]))[0])

    def moves(self, points: Floats) -> Moves:
        squares = _squares(self.coordinates, points)
        mth, beyond = self.least[: squares.shape[1], [self.m - 1, self.m]].T
        # A test row that ties with the m-th drives that out, if no other has, and stays out itself.
        reach = np.where(mth < beyond, np.nextafter(mth, np.inf), mth)
        rows, examples = np.divmod(np.flatnonzero(squares < reach), max(len(mth), 1))
        found = Weights(self.staying[examples], np.empty((len(rows), self.staying.shape[1])))
        enters = squares[rows, examples] < mth[examples]
        _fill_moved(self.points, self.covariance, self.factors, examples, points[rows], enters, found)
        of_row, found.weights[:, -1] = found.weights[:, -1].copy(), 0
        return Moves(rows.searchsorted(np.arange(len(points) + 1)), rows, examples, found, of_row)


class RefittedRows(RankedRows):
    """The definition: the test row joins, and every row finds its neighbours and solves for its weights afresh."""

    def _solved(self, points: Floats, point: Floats, neighbours: Ints, own: int) -> tuple[Ints, Floats]:
        """`points` end with the ranked ones, among which this one has the place `own`."""
        squares = _squares(points[self.n_pilot :].T.copy(), point[None])[0]
        squares[own] = np.inf
        members = np.append(neighbours, self.n_pilot + np.flatnonzero(squares < np.sort(squares)[self.m]))
        near, k = np.vstack([points[members], point]), len(members)
        covariances = self.covariance.at(np.linalg.norm(near[:, None] - near, axis=2))
        system = np.ones((k + 1, k + 1))
        system[:k, :k], system[k, k] = covariances[:k, :k] + self.covariance.nugget * np.eye(k), 0
        weights, spare = np.linalg.solve(system, np.append(covariances[k, :k], 1))[:k], self.k + self.m - k
        return np.append(members, np.full(spare, -1)), np.append(weights, np.zeros(spare))

    def weights(self, points: Floats, neighbours: Ints) -> Weights:
        rows = zip(points, neighbours, strict=True)
        found = [self._solved(np.vstack([self.points, point]), point, near, -1) for point, near in rows]
        return Weights(*map(np.array, zip(*found, strict=True)))

    def moves(self, points: Floats) -> Moves:
        if not (n := self.coordinates.shape[1]):
            return super().moves(points)
        joined, of_pilot = (np.vstack([self.points, point]) for point in points), self.staying[:, : self.k]
        found = [self._solved(each, each[self.n_pilot + i], of_pilot[i], i) for each in joined for i in range(n)]
        members, weights = map(np.array, zip(*found, strict=True))
        is_row, (rows, examples) = members == len(self.points), np.divmod(np.arange(len(found)), n)
        others = Weights(np.where(is_row, -1, members), weights * ~is_row)
        return Moves(n * np.arange(len(points) + 1), rows, examples, others, (weights * is_row).sum(axis=1))

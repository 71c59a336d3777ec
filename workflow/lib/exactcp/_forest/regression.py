"""The forest's three forms for regression.

An example's out-of-bag trees and twins give the mean of the four moments of `votes`. The first two make its prediction,
known + weight·t, which is a line in the candidate target t. The last two give the variance of the bins around it. Its
score is its absolute residual over its *spread*: that standard deviation, plus a constant. The spread depends on t
only through its bin, so within a bin every score is a line.
"""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import Predictor, RegressionModel
from exactcp._conformal.p_values import Reference
from exactcp._conformal.refits import Refits
from exactcp._conformal.regions import Targets, centre_targets
from exactcp._conformal.stretches import Stretch, regions_in
from exactcp._forest.bins import HEIGHTS, LEAST_SPREAD, SQUARES, Grid, Piece, grid_with, piece_at, pieces_of
from exactcp._forest.far_targets import FarTargets
from exactcp._forest.forest import CodedBag, Forest, Rooms, Rows
from exactcp._forest.twins import added, divisors, pooled
from exactcp._forest.votes import TARGET, TEST, deviations
from exactcp._jit.threads import map_threads, stream_threads

_BOUNDED_FROM = 8000  # examples. Among fewer, a row changes too much for the bounds to pay.
_ANYWHERE = -np.inf, np.inf
_TEST_MOMENTS = np.column_stack([0.0 * HEIGHTS, np.ones(len(HEIGHTS)), HEIGHTS, SQUARES])


def centred_targets(y: Floats) -> Targets:
    return centre_targets(y, shift=True, tolerance=1e-10)


def _stretches(pieces: list[Piece], means: Floats, targets: Targets, order: Ints) -> list[Stretch]:
    """Turn the mean moments on each piece, of the examples and last of the test row, into their scores."""
    spreads = deviations(means)
    spreads += LEAST_SPREAD * (spreads.take(order, axis=1).sum(axis=1) + spreads[:, -1])[:, None] / spreads.shape[1]
    predictions, weights = means[:, -1, TARGET], means[:, :-1, TEST]
    # Past the clip, leaves see a constant in place of the candidate.
    clipped = np.array([piece.clipped for piece in pieces], float) - targets.offset
    moves = np.isnan(clipped)
    residuals = targets.values - means[:, :-1, TARGET] - weights * np.where(moves, predictions, clipped)[:, None]
    parts = zip(predictions.tolist(), residuals, weights * (-1.0 * moves)[:, None], spreads, strict=True)
    return [Stretch(*part, piece.low, piece.high) for part, piece in zip(parts, pieces, strict=True)]


class Means:
    """The forest of one grid. With `has_test_row`, the last example's target counts only through its bin."""

    def __init__(
        self,
        examples: CodedBag,
        y: Floats,
        grid: Grid,
        offset: float,
        n_jobs: int,
        has_test_row: bool = False,
        old: Forest | None = None,
        kept: Ints | None = None,
    ) -> None:
        self.examples, self.unit, bins = examples, float(examples.n_out_of_bag), grid.bins(y)
        self.forest = Forest(examples, bins, 0, n_jobs, old, kept)
        self.values = np.clip(y, *grid.limits()) - offset
        self.moments = np.column_stack([self.values, np.zeros(len(y)), HEIGHTS[bins], SQUARES[bins]])
        if has_test_row:
            self.values[-1], self.moments[-1, [TARGET, TEST]] = 0, (0, 1)
        self.votes = self.forest.left_out_votes(4, self.values, len(y) - 1 if has_test_row else -1)
        self.twin_sums, self.n_twins = examples.twins.sums(self.moments), examples.twins.numbers[:, None]
        self.divisors = divisors(self.n_twins, self.unit)
        # A tree without examples votes the mean of all others.
        self.empty, self.total = self.forest.empty_trees(), self.moments[examples.twins.order].sum(axis=0)

    def left_out(self) -> Floats:
        others = (self.total - self.moments) / max(len(self.moments) - 1, 1)
        return pooled(self.votes + self.empty.sum() * others, self.unit, self.twin_sums, self.n_twins)

    def of_rows(self, rows: Rows, n_jobs: int) -> Floats:
        """Return each row's mean moments among the trees that lack it, and its twins."""
        votes = self.forest.votes_for(rows.codes, rows.lacks, n_jobs, self.values)
        votes += rows.lacks[:, self.empty].sum(axis=1, keepdims=True) * (self.total / len(self.moments))
        twin_sums, n_twins = np.zeros_like(votes), np.zeros((len(votes), 1))
        for row in self.examples.twins.shared(rows.keys):
            twins = self.examples.twins.of(rows.keys[row])
            twin_sums[row], n_twins[row] = self.moments[twins].sum(axis=0), len(twins)
        return pooled(votes, float(rows.lacks[0].sum()), twin_sums, n_twins)

    def joined(self, rooms: Rooms, rows: Rows, row: int, own: Floats, bins: slice) -> Floats:
        """Return what `left_out` becomes once a row, whose means are `own`, has joined at each of these bins."""
        means = self.forest.joined_votes(rooms, rows, row, self.votes, bins, self.values)
        votes, twins = means[:, :-1], self.examples.twins.of(rows.keys[row])
        test = _TEST_MOMENTS[bins, None]
        if n_empty := np.count_nonzero(self.empty & rows.lacks[row]):
            votes += n_empty * (self.total - self.moments + test) / len(self.moments)
        of_twins = pooled(votes[:, twins], self.unit, self.twin_sums[twins] + test, len(twins))
        votes += added(self.twin_sums, self.unit)
        votes /= self.divisors
        votes[:, twins], means[:, -1] = of_twins, own
        return means


def _central_grid(y: Floats) -> Grid:
    """Return the grid for predictions without a candidate: that of a candidate at the median."""
    ascending = np.sort(y)
    return grid_with(ascending, float(ascending[len(y) // 2]))


class InductiveMeans(Predictor):
    def __init__(self, bag: Bag, n_trees: int, n_jobs: int) -> None:
        self.targets, self.examples = centred_targets(bag.y), CodedBag(bag, n_trees, n_jobs)
        self.means = Means(self.examples, bag.y, _central_grid(bag.y), self.targets.offset, n_jobs)
        self.least_spread = LEAST_SPREAD * deviations(self.means.left_out())[self.examples.twins.order].mean()

    def centred(self, X: Floats, n_jobs: int) -> Floats:
        return self._of_all_trees(X, n_jobs)[:, TARGET]

    def spreads(self, X: Floats, n_jobs: int) -> Floats:
        return deviations(self._of_all_trees(X, n_jobs)) + self.least_spread

    def left_out(self) -> tuple[Floats, Floats]:
        """Return the examples' own residuals and spreads, from their out-of-bag trees and twins."""
        means = self.means.left_out()
        return self.targets.values - means[:, TARGET], deviations(means) + self.least_spread

    def _of_all_trees(self, X: Floats, n_jobs: int) -> Floats:
        rows = self.examples.read(X, n_jobs)
        return self.means.of_rows(rows._replace(lacks=np.ones_like(rows.lacks)), n_jobs)


class ForestRegression(RegressionModel):
    def __init__(self, bag: Bag, n_trees: int) -> None:
        self.bag, self.n_trees, self.targets = bag, n_trees, centred_targets(bag.y)
        self.ascending = np.sort(bag.y)
        self.pieces = pieces_of(self.ascending)

    def _central(self, n_jobs: int) -> Means:
        examples = CodedBag(self.bag, self.n_trees, n_jobs)
        return Means(examples, self.bag.y, _central_grid(self.bag.y), self.targets.offset, n_jobs)

    @property
    def left_out(self) -> Floats:
        """The examples' targets less their out-of-bag predictions, with no test row in the bag."""
        return self.targets.values - self._central(1).left_out()[:, TARGET]

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        means = self._central(n_jobs)
        return means.of_rows(means.examples.read(X, n_jobs), n_jobs)[:, TARGET] + self.targets.offset

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[Iterable[Stretch]]:
        ends = [_ANYWHERE] * len(X) if at is None else [(target, target) for target in at]
        return self.stretches_between(X, ends, n_jobs)

    @abstractmethod
    def stretches_between(self, X: Floats, ends: list[tuple[float, float]], n_jobs: int) -> Iterator[list[Stretch]]:
        """Yield for each row the stretches that hold a candidate from its first end to its second."""

    def _pieces_between(self, low: float, high: float) -> list[Piece]:
        return [piece for piece in self.pieces if piece.low <= high and low < piece.high]


class RegrownRegression(ForestRegression):
    """The definition: for each test row and piece, the whole forest is grown on the bag with a candidate from it."""

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        return type(self)(bag, self.n_trees)

    def stretches_between(self, X: Floats, ends: list[tuple[float, float]], n_jobs: int) -> Iterator[list[Stretch]]:
        for x, (low, high) in zip(X, ends, strict=True):
            yield [self._regrown(x, piece, max(piece.low, low), n_jobs) for piece in self._pieces_between(low, high)]

    def refits(self, x: Floats) -> Refits:
        return Refits(lambda i, _: self._regrown(x, self.pieces[i], self.pieces[i].low, 1), len(self.pieces), 1)

    def _regrown(self, x: Floats, piece: Piece, candidate: float, n_jobs: int) -> Stretch:
        joined = self.bag._replace(X=np.vstack([self.bag.X, x]), y=np.append(self.bag.y, candidate))
        piece = piece_at(self.ascending, candidate)._replace(low=piece.low, high=piece.high)
        examples = CodedBag(joined, self.n_trees, n_jobs)
        means = Means(examples, joined.y, piece.grid, self.targets.offset, n_jobs, has_test_row=True).left_out()
        order = examples.twins.order
        return _stretches([piece], means[None], self.targets, order[order < len(self.bag.y)])[0]


def _by_grid(pieces: list[Piece]) -> list[tuple[Grid, list[Piece]]]:
    return [(grid, list(run)) for grid, run in groupby(pieces, lambda piece: piece.grid)]


class _Asked(NamedTuple):
    """Some test rows, with their own mean moments on each grid."""

    rooms: Rooms
    rows: Rows
    own: dict[Grid, Floats]


class JoinedRegression(ForestRegression):
    """The optimized form: a forest for each grid that a candidate can lead to, which each test row joins."""

    def __init__(
        self, bag: Bag, n_trees: int, n_jobs: int, old: dict[Grid, Means] | None = None, kept: Ints | None = None
    ) -> None:
        super().__init__(bag, n_trees)
        self.examples, self.means = CodedBag(bag, n_trees, n_jobs), {}
        for grid in dict.fromkeys(piece.grid for piece in self.pieces):
            before = old[grid].forest if old and grid in old else None
            self.means[grid] = Means(self.examples, bag.y, grid, self.targets.offset, n_jobs, old=before, kept=kept)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        return type(self)(bag, self.n_trees, n_jobs, self.means, kept)

    def _central(self, n_jobs: int) -> Means:
        return self.means[_central_grid(self.bag.y)]

    def stretches_between(self, X: Floats, ends: list[tuple[float, float]], n_jobs: int) -> Iterator[list[Stretch]]:
        def of_row(row: int) -> list[Stretch]:
            return self._joined(asked, row, self._pieces_between(*ends[row]))

        asked = self._ask(X, n_jobs)
        return stream_threads(of_row, range(len(X)), n_jobs)

    def regions(self, X: Floats, thresholds: Ints, reference: Reference, n_jobs: int) -> list[Sequence[Floats]]:
        rooms, rows, own = asked = self._ask(X, n_jobs)
        far, runs = self._far_targets, _by_grid(self.pieces)

        def of_row(row: int) -> list[Floats]:
            stratum, threshold = reference.stratum(row), thresholds[row].max()
            pieces: list[Piece] = []
            for grid, run in runs:
                about = rooms.room, rows, row, own[grid][row], stratum, threshold
                pieces += far[grid].trim(run, *about) if grid in far else run
            return regions_in(self._joined(asked, row, pieces), thresholds[row], self.targets, stratum)

        return [*map_threads(of_row, range(len(X)), n_jobs)]

    @cached_property
    def _far_targets(self) -> dict[Grid, FarTargets]:
        return {
            grid: FarTargets(each.forest, each.values, self.targets, each.left_out(), 1 / each.divisors[:, 0])
            for grid, each in self.means.items()
            if len(self.bag.y) >= _BOUNDED_FROM and not each.empty.any()
        }

    def _ask(self, X: Floats, n_jobs: int) -> _Asked:
        rows = self.examples.read(X, n_jobs)
        own = {grid: means.of_rows(rows, n_jobs) for grid, means in self.means.items()}
        return _Asked(Rooms(self._central(n_jobs).forest.table), rows, own)

    def _joined(self, asked: _Asked, row: int, wanted: list[Piece]) -> list[Stretch]:
        stretches = []
        for grid, pieces in _by_grid(wanted):
            bins = np.array([piece.bin for piece in pieces])
            layers = slice(int(bins.min()), int(bins.max()) + 1)
            means = self.means[grid].joined(asked.rooms, asked.rows, row, asked.own[grid][row], layers)
            # Most often each layer has one piece, and a copy would double the largest array of a row.
            if (np.diff(bins) != 1).any():
                means = means[bins - layers.start]
            stretches += _stretches(pieces, means, self.targets, self.examples.twins.order)
        return stretches

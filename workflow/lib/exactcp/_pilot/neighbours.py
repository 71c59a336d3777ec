"""Nearby rows. Among the pilot any fixed rule will do, so the search there looks in the nearest few cells only."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.strata import cumulative
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.simd import DOUBLE_LANES, aligned
from exactcp._jit.threads import blocks
from exactcp._jit.vectors import LANES, as_bits, load, load_short, lowest_bit, maximum, splat, store, where
from exactcp._pilot.metric import squared_distances

_MOST_SCANNED = 2500
_AXES_A_CHECK = 6


def squares_between(first: Floats, second: Floats) -> Floats:
    """Return squared distances with the bits that a search finds, which are the same either way round."""
    return np.cumsum((first - second) ** 2, axis=-1)[..., -1]


@inline_kernel
def _squares(strip: Floats, point: Floats, limits: Any) -> Any:
    """Return the squared distances to a strip's points. They only grow, so it stops once all reach the limits."""
    squares = splat(0.0)
    for axis in range(len(point)):
        step = load(strip, axis * DOUBLE_LANES) - point[axis]
        squares = squares + step * step
        if axis % _AXES_A_CHECK == _AXES_A_CHECK - 1 and not as_bits(squares < limits):
            break
    return squares


class _Lists(NamedTuple):
    """The k nearest points of each query so far. A list ascends from the place 1, and has a vector's room to spare."""

    k: int
    least: Floats
    nearest: Ints
    squares: Floats  # of the strip in hand

    @classmethod
    def blank(cls, n: int, k: int) -> Self:
        least = np.full((n, k + LANES), np.inf)
        least[:, 0] = 0
        return cls(k, least, np.zeros(least.shape, np.int64), np.empty(DOUBLE_LANES))


@inline_kernel
def _merge(squares: Any, numbers: Ints, size: int, lists: _Lists, row: int) -> None:
    """Put the first `size` points of a strip into a query's list. Among equals, the earlier stays ahead."""
    least, nearest = lists.least[row], lists.nearest[row]
    lanes = as_bits(squares < least[lists.k]) & ((1 << size) - 1)
    if lanes:
        store(lists.squares, 0, squares)
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        square = lists.squares[lane]
        first = (lists.k - 1) // LANES * LANES
        while first >= 0:
            before, own = load_short(least, first), load_short(least, first + 1)
            entering = where(before > square, load_short(nearest, first), numbers[lane])
            store(nearest, first + 1, where(own > square, entering, load_short(nearest, first + 1)))
            store(least, first + 1, where(own > square, maximum(before, square), own))
            first -= LANES


@bare_kernel
def _scan_all(strips: "Strips", reaches: Floats, queries: Floats, lists: _Lists, reached: Ints) -> None:
    """Fill the lists, and set a bit for each point whose reach holds the query. A strip stays in the cache for all."""
    for strip in range(len(strips.sizes)):
        reach = load(reaches, strip * DOUBLE_LANES)
        for row in range(len(queries)):
            squares = _squares(strips.coordinates[strip], queries[row], maximum(reach, lists.least[row, lists.k]))
            reached[strip, row] = as_bits(squares < reach)
            _merge(squares, strips.numbers[strip], strips.sizes[strip], lists, row)


@bare_kernel
def _scan_cells(strips: "Strips", visits: Ints, queries: Floats, lists: _Lists) -> None:
    for row in range(len(queries)):
        left = _MOST_SCANNED
        for cell in visits[row]:
            strip = strips.ends[cell]
            while left > 0 and strip < strips.ends[cell + 1]:
                squares = _squares(strips.coordinates[strip], queries[row], splat(lists.least[row, lists.k]))
                _merge(squares, strips.numbers[strip], min(strips.sizes[strip], left), lists, row)
                left -= strips.sizes[strip]
                strip += 1


class Near(NamedTuple):
    """What lies near some queries."""

    queries: Floats
    # Each one's k least squares and their points, or infinity and 0 where there are too few.
    least: Floats
    nearest: Ints
    # The pairs of a query and a point whose reach is more than their square, by query.
    rows: Ints
    reached: Ints

    @property
    def ends(self) -> Ints:
        """They bound each query's pairs."""
        return self.rows.searchsorted(np.arange(len(self.queries) + 1))


class Strips(NamedTuple):
    """Points in cells, each of which keeps its own in their order. A strip is one vector's worth of them."""

    coordinates: Floats  # (strips, axes, lanes)
    numbers: Ints  # (strips, lanes)
    sizes: Ints  # of the strips
    ends: Ints  # of each cell's strips

    @classmethod
    def of(cls, points: Floats, cells: Ints | None = None) -> Self:
        """By default all are in one cell."""
        cells = np.zeros(len(points), np.int64) if cells is None else cells
        counts = np.bincount(cells, minlength=1)
        ends = cumulative(-(-counts // DOUBLE_LANES))
        spare_before = DOUBLE_LANES * ends[:-1] - cumulative(counts)[:-1]
        slots = np.empty(len(points), np.int64)
        slots[np.argsort(cells, kind="stable")] = np.arange(len(points)) + spare_before.repeat(counts)
        strips, lanes = np.divmod(slots, DOUBLE_LANES)

        coordinates = aligned((ends[-1], points.shape[1], DOUBLE_LANES))
        coordinates[:] = np.inf
        coordinates[strips, :, lanes] = points
        numbers = np.zeros((ends[-1], DOUBLE_LANES), np.int64)
        numbers[strips, lanes] = np.arange(len(points))
        return cls(coordinates, numbers, np.bincount(strips), ends)

    def near(self, queries: Floats, k: int, reaches: Floats | None = None) -> Near:
        lists = _Lists.blank(len(queries), k)
        reaches = np.zeros(self.numbers.shape) if reaches is None else reaches[self.numbers]
        bits = np.empty((len(self.sizes), len(queries)), np.int64)
        _scan_all(self, reaches, queries, lists, bits)
        rows, strips = np.nonzero(bits.T != 0)
        octets = bits[strips, rows, None].astype("<u4").view(np.uint8)
        places, lanes = np.nonzero(np.unpackbits(octets, axis=1, bitorder="little"))
        least, nearest = lists.least[:, 1 : k + 1], lists.nearest[:, 1 : k + 1]
        return Near(queries, least, nearest, rows[places], self.numbers[strips[places], lanes])


def are_others(lists: Ints, own: Ints) -> np.ndarray:
    """Tell which places of each list stay once it has lost its own point or, if it lacks that, its last."""
    is_own = lists == own[:, None]
    is_own[:, -1] = True
    return np.arange(lists.shape[1]) != is_own.argmax(axis=1)[:, None]


class Cells:
    """The pilot's points, which come in random order, each in the cell of the nearest of the first √n."""

    def __init__(self, points: Floats) -> None:
        centres = points[: math.isqrt(len(points))]
        nearest = [squared_distances(points[rows], centres).argmin(axis=1) for rows in blocks(len(points), 256)]
        used, cells = np.unique(np.concatenate(nearest), return_inverse=True)
        self.n_cells = len(used)
        self.centres = Strips.of(centres[used])
        self.strips = Strips.of(points, cells)

    def nearest(self, queries: Floats, k: int) -> Ints:
        visits = self.centres.near(queries, min(k, self.n_cells)).nearest.copy()
        lists = _Lists.blank(len(queries), k)
        _scan_cells(self.strips, visits, queries, lists)
        return lists.nearest[:, 1 : k + 1].copy()

    def nearest_others(self, points: Floats, k: int) -> Ints:
        """Return the lists of the first points of the pilot, each without itself."""
        lists = self.nearest(points, k + 1)
        return lists[are_others(lists, np.arange(len(points)))].reshape(-1, k)

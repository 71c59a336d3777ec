"""Nearby rows. Among the pilot any fixed rule will do, so the search there looks in the nearest few cells only."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.simd import DOUBLE_LANES, aligned
from exactcp._jit.threads import blocks
from exactcp._jit.vectors import as_bits, load, lowest_bit, maximum, splat, store, where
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


@inline_kernel
def _insert(square: float, number: int, k: int, least: Floats, nearest: Ints) -> None:
    """Put a point into a list, which ascends from the place 1. Among equals, the earlier stays ahead."""
    for first in range((k - 1) // DOUBLE_LANES * DOUBLE_LANES, -1, -DOUBLE_LANES):
        before, own = load(least, first), load(least, first + 1)
        entering = where(before > square, load(nearest, first), number)
        store(nearest, first + 1, where(own > square, entering, load(nearest, first + 1)))
        store(least, first + 1, where(own > square, maximum(before, square), own))


@bare_kernel
def _fill_nearest(strips: "Strips", queries: Floats, visits: Ints, most: int, found: Any, room: Any) -> None:
    squares, least, nearest = room
    k = found[0].shape[1]
    for row in range(len(queries)):
        for place in range(1, len(least)):
            least[place], nearest[place] = np.inf, 0
        left = most
        for cell in visits[row]:
            for strip in range(strips.ends[cell], strips.ends[cell + 1]):
                size = min(strips.sizes[strip], left)
                if size == 0:
                    break
                left -= size
                of_strip = _squares(strips.coordinates[strip], queries[row], least[k])
                store(squares, 0, of_strip)
                lanes = as_bits(of_strip < least[k]) & ((1 << size) - 1)
                while lanes:
                    lane = lowest_bit(lanes)
                    lanes &= lanes - 1
                    _insert(squares[lane], strips.numbers[strip, lane], k, least, nearest)
        for place in range(k):
            found[0][row, place], found[1][row, place] = least[place + 1], nearest[place + 1]


@bare_kernel
def _fill_within(coordinates: Floats, reaches: Floats, queries: Floats, lanes: Ints) -> None:
    for strip in range(len(coordinates)):
        limits = load(reaches, strip * DOUBLE_LANES)
        for row in range(len(queries)):
            lanes[row, strip] = as_bits(_squares(coordinates[strip], queries[row], limits) < limits)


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
        ends = np.append(0, np.cumsum(-(-counts // DOUBLE_LANES)))
        spare_before = DOUBLE_LANES * ends[:-1] - (np.cumsum(counts) - counts)
        strips, lanes = np.divmod(np.arange(len(points)) + spare_before.repeat(counts), DOUBLE_LANES)

        order = np.argsort(cells, kind="stable")
        coordinates = aligned((ends[-1], points.shape[1], DOUBLE_LANES))
        coordinates[:] = np.inf
        coordinates[strips, :, lanes] = points[order]
        numbers = np.zeros((ends[-1], DOUBLE_LANES), np.int64)
        numbers[strips, lanes] = order
        return cls(coordinates, numbers, np.bincount(strips), ends)

    def nearest(self, queries: Floats, k: int, visits: Ints | None = None) -> tuple[Floats, Ints]:
        """Return the k least squares of each query and their points, or infinity and 0 where there are too few.

        With `visits`, a query looks at a limited number of points, in those cells in turn.
        """
        most = self.numbers.size if visits is None else _MOST_SCANNED
        visits = np.zeros((len(queries), 1), np.int64) if visits is None else visits
        found = np.empty((len(queries), k)), np.empty((len(queries), k), np.int64)
        room = np.empty(DOUBLE_LANES), np.zeros(k + DOUBLE_LANES), np.zeros(k + DOUBLE_LANES, np.int64)
        _fill_nearest(self, queries, visits, most, found, room)
        return found

    def within(self, queries: Floats, reaches: Floats) -> tuple[Ints, Ints]:
        """Return the pairs of a query and a point whose square is below that point's reach, by query."""
        lanes = np.empty((len(queries), len(self.sizes)), np.int64)
        _fill_within(self.coordinates, reaches[self.numbers], queries, lanes)
        rows, strips = np.nonzero(lanes)
        places, lanes = np.nonzero(lanes[rows, strips, None] >> np.arange(DOUBLE_LANES) & 1)
        return rows[places], self.numbers[strips[places], lanes]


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
        _, visits = self.centres.nearest(queries, min(k, self.n_cells))
        return self.strips.nearest(queries, k, visits)[1]

    def nearest_others(self, points: Floats, k: int) -> Ints:
        """Return the lists of the first points of the pilot, each without itself."""
        lists = self.nearest(points, k + 1)
        return lists[are_others(lists, np.arange(len(points)))].reshape(-1, k)

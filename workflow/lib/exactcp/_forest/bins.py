"""The grid that rounds a target to a *target bin*, as a function of the bag with the candidate target in it.

Cuts see only bins, so the trees stand still while the candidate moves within one. The grid's step is the smallest
power of two that puts the bag's lowest and highest tenth within CORE cells of the median's cell. Bins are single
cells near the median, and wider further out. Leaves average the true targets, clipped far from the median so that a
wild one cannot spoil its neighbours' predictions.

Everything is rounded, so most candidates lead to the same grid, and each grid needs one forest.
"""

from itertools import pairwise
from math import frexp, inf, ldexp, nextafter
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import int64, kernel

CORE = 4
CLIP = 64  # cells on either side of the median's
_EDGES = np.array([-8, -5, -3, -2, -1, 0, 1, 2, 3, 4, 6, 9])  # the first cell of each bin but the lowest
HEIGHTS = np.array([-24, -14, -9, -6, -4, -2, 0, 2, 4, 6, 9, 14, 24], np.int32)  # in half cells from the median's
# What a bin adds to the mean square, from which spreads are taken. Beside its squared height, that is the variance
# that a wide bin hides, and a tenth more, because a forest's predictions fall short of targets far from the median.
SQUARES = np.round(1.1 * HEIGHTS**2 + [36, 3, 1, 0, 0, 0, 0, 0, 0, 0, 1, 3, 36]).astype(np.int32)
IN_A_CELL = 2**2 / 12  # the variance that rounding hides, as heights count half cells
LEAST_SPREAD = 0.25  # of the mean standard deviation
_MIDDLE = len(HEIGHTS) // 2
_FEWEST = 7  # below this, no order statistics are safe from a single candidate
_FAR = 1e200  # beyond every clip, as targets are at most 1e100


class Grid(NamedTuple):
    """Cells of width `step`, of which the median's starts at `origin`.

    The step is 0 where nearly all targets equal `origin`: the bins are then below, at and above it. It is infinite in
    a bag too small for a grid, which has one bin.
    """

    origin: float
    step: float

    def bins(self, y: Floats) -> Ints:
        if self.step == inf:
            return np.full(np.shape(y), _MIDDLE)
        if self.step == 0:
            return _MIDDLE + np.sign(y - self.origin).astype(np.intp)
        return (self.origin + _EDGES * self.step).searchsorted(y, "right")

    def limits(self) -> tuple[float, float]:
        """Return what targets are clipped to."""
        if self.step in (0, inf):
            return -inf, inf
        return self.origin - CLIP * self.step, self.origin + (CLIP + 1) * self.step


class Piece(NamedTuple):
    """The candidates t with low ≤ t < high, which share a grid, a bin, and the value they are clipped to, if any."""

    low: float
    high: float
    grid: Grid
    bin: int
    clipped: float | None


@kernel
def _ranked(ascending: Floats, candidate: float, rank: int) -> float:
    """Return the value of this rank once the candidate has joined."""
    below = ascending[rank - 1] if rank else -inf
    return max(below, min(candidate, ascending[rank] if rank < len(ascending) else inf))


@kernel
def _grid(ascending: Floats, candidate: float) -> tuple[float, float]:
    size = len(ascending) + 1
    if size < _FEWEST:
        return 0.0, inf
    tail = max(size // 10, 1 if size < 11 else 2)
    low, high = _ranked(ascending, candidate, tail), _ranked(ascending, candidate, size - 1 - tail)
    median, ties = _ranked(ascending, candidate, size // 2), 0
    for value in ascending:
        ties += value == median
    # With one tie fewer than it takes for low = high, the candidate could still bring them arbitrarily close.
    if ties + (candidate == median) >= size - 2 * tail - 1:
        return median, 0.0
    step = ldexp(1.0, max(frexp(high - low)[1] - 5, -1022))
    while max(np.floor(high / step) - np.floor(median / step), np.floor(median / step) - np.floor(low / step)) > CORE:
        step *= 2
    return np.floor(median / step) * step + 0.0, step


def grid_with(ascending: Floats, candidate: float) -> Grid:
    """Return the grid of these targets and one more."""
    return piece_at(ascending, candidate).grid


@kernel
def _place(ascending: Floats, candidate: float) -> tuple[float, float, int, int]:
    """Return a candidate's grid and bin, as `Grid` has them, and the side on which it is clipped, or 0."""
    origin, step = _grid(ascending, candidate)
    if step == 0 or step == inf:
        return origin, step, _MIDDLE + (step == 0) * int64(np.sign(candidate - origin)), 0
    bin = 0
    for edge in _EDGES:
        bin += origin + edge * step <= candidate
    return origin, step, bin, int64(candidate >= origin + (CLIP + 1) * step) - int64(candidate < origin - CLIP * step)


def piece_at(ascending: Floats, candidate: float) -> Piece:
    """Return the piece that holds only this candidate."""
    origin, step, bin, side = _place(ascending, float(candidate))
    grid = Grid(origin, step)
    return Piece(candidate, nextafter(candidate, inf), grid, bin, grid.limits()[side > 0] if side else None)


@kernel
def _end_of_piece(ascending: Floats, start: float, stop: float) -> float:
    """Bisect the floats, whose bits are in their order once the sign is taken out."""
    place, ends = _place(ascending, start), np.array([abs(start), abs(stop), 0.0])
    bits = ends.view(np.int64)
    inside, outside = (-bits[0] if start < 0 else bits[0]), (-bits[1] if stop < 0 else bits[1])
    while inside + 1 < outside:
        middle = (inside >> 1) + (outside >> 1) + (inside & outside & 1)
        bits[2] = abs(middle)
        if _place(ascending, -ends[2] if middle < 0 else ends[2]) == place:
            inside = middle
        else:
            outside = middle
    bits[2] = abs(outside)
    return -ends[2] if outside < 0 else ends[2]


def pieces_of(ascending: Floats) -> list[Piece]:
    """Cut the axis of candidates into pieces.

    Every order statistic rises with the candidate, so a piece is an interval, and bisection over the floats finds its
    end. The exception is a candidate that ties with the median, which is looked at alone.
    """
    medians = ascending[[(len(ascending) - 1) // 2, len(ascending) // 2]].tolist()
    ends = {-_FAR, *medians, *(nextafter(median, inf) for median in medians), _FAR}
    pieces: list[Piece] = []
    for start, stop in pairwise(sorted(ends)):
        while start < stop:
            piece, start = piece_at(ascending, start), _end_of_piece(ascending, start, stop)
            low = pieces.pop().low if pieces and pieces[-1][2:] == piece[2:] else piece.low
            pieces.append(piece._replace(low=low, high=start))
    pieces[0] = pieces[0]._replace(low=-inf)
    pieces[-1] = pieces[-1]._replace(high=inf)
    return pieces

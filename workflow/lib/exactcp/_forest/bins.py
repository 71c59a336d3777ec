"""The grid that rounds a target to a *target bin*, as a function of the bag with the candidate target in it.

Cuts see only bins, so the trees stand still while the candidate moves within one. The grid's step is the smallest
power of two that puts the bag's lowest and highest tenth within CORE cells of the median's cell. Bins are single
cells near the median, and wider further out. Leaves average the true targets, clipped far from the median so that a
wild one cannot spoil its neighbours' predictions.

Everything is rounded, so most candidates lead to the same grid, and each grid needs one forest.
"""

from itertools import pairwise
from math import floor, frexp, inf, ldexp, nextafter
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints

CORE = 4
CLIP = 64  # cells on either side of the median's
_EDGES = np.array([-8, -5, -3, -2, -1, 0, 1, 2, 3, 4, 6, 9])  # the first cell of each bin but the lowest
HEIGHTS = np.array([-24, -14, -9, -6, -4, -2, 0, 2, 4, 6, 9, 14, 24], np.int32)  # in half cells from the median's
# What a bin adds to the mean square, from which spreads are taken. Beside its squared height, that is the variance
# that a wide bin hides, and a tenth more, because a forest's predictions fall short of targets far from the median.
SQUARES = np.round(1.1 * HEIGHTS**2 + [36, 3, 1, 0, 0, 0, 0, 0, 0, 0, 1, 3, 36]).astype(np.int32)
_MIDDLE = len(HEIGHTS) // 2
_FEWEST = 7  # below this, no order statistics are safe from a single candidate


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


def grid_with(ascending: Floats, candidate: float) -> Grid:
    """Return the grid of these targets and one more."""
    size, position = len(ascending) + 1, int(ascending.searchsorted(candidate))
    if size < _FEWEST:
        return Grid(0.0, inf)

    def ranked(rank: int) -> float:
        return candidate if rank == position else float(ascending[rank - (rank > position)])

    tail = max(size // 10, 1 if size < 11 else 2)
    low, median, high = ranked(tail), ranked(size // 2), ranked(size - 1 - tail)
    # With one tie fewer than it takes for low = high, the candidate could still bring them arbitrarily close.
    ties = ascending.searchsorted(median, "right") - ascending.searchsorted(median) + (candidate == median)
    if ties >= size - 2 * tail - 1:
        return Grid(median, 0.0)
    step = ldexp(1.0, max(frexp(high - low)[1] - 5, -1022))
    while max(floor(high / step) - floor(median / step), floor(median / step) - floor(low / step)) > CORE:
        step *= 2
    return Grid(floor(median / step) * step, step)


def piece_at(ascending: Floats, candidate: float) -> Piece:
    """Return the piece that holds only this candidate."""
    grid = grid_with(ascending, candidate)
    least, most = grid.limits()
    clipped = least if candidate < least else most if candidate >= most else None
    return Piece(candidate, nextafter(candidate, inf), grid, int(grid.bins(np.asarray(candidate))), clipped)


def pieces_of(ascending: Floats) -> list[Piece]:
    """Cut the axis of candidates into pieces.

    Every order statistic rises with the candidate, so a piece is an interval, and bisection over the floats finds its
    end. The exception is a candidate that ties with the median, which is looked at alone.
    """
    medians = ascending[[(len(ascending) - 1) // 2, len(ascending) // 2]].tolist()
    ends = {-_FAR, *medians, *(nextafter(median, inf) for median in medians), _FAR}
    pieces: list[Piece] = []
    for start, stop in pairwise(sorted(map(_rank_of_float, ends))):
        while start < stop:
            piece, inside, outside = piece_at(ascending, _float_of_rank(start)), start, stop
            while outside - inside > 1:
                middle = (inside + outside) // 2
                if piece_at(ascending, _float_of_rank(middle))[2:] == piece[2:]:
                    inside = middle
                else:
                    outside = middle
            low = pieces.pop().low if pieces and pieces[-1][2:] == piece[2:] else piece.low
            pieces.append(piece._replace(low=low, high=_float_of_rank(outside)))
            start = outside
    pieces[0] = pieces[0]._replace(low=-inf)
    pieces[-1] = pieces[-1]._replace(high=inf)
    return pieces


_FAR = 1e200  # beyond every clip, as targets are at most 1e100


def _rank_of_float(value: float) -> int:
    bits = int(np.float64(abs(value)).view(np.int64))
    return -bits if value < 0 else bits


def _float_of_rank(rank: int) -> float:
    size = float(np.int64(abs(rank)).view(np.float64))
    return -size if rank < 0 else size

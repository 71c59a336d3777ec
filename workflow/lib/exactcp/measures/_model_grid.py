"""Round regression targets to a grid, so that a model need be fitted only once for all candidates in a cell.

A learnt grid is a function of the bag *with the candidate in it*. Targets are clipped to two order statistics, which
one candidate can move only as far as their neighbours, and the step is the smallest power of two that spans them in few
enough cells. All of that is decided by floor(t / half a step), which is exact, so the cells' ends are exact too.
"""

from math import floor, frexp, inf, ldexp, nextafter
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats

_FEWEST = 7  # in a smaller bag, every order statistic is at the mercy of the candidate
_FINEST = -1020  # the exponent below which half a step is no longer a normal float


class Rounding(NamedTuple):
    """To the nearest multiple of `step`, from `least` to `most`. With a step of 0 those two are equal."""

    step: float
    least: float
    most: float

    def __call__(self, y: Floats) -> Floats:
        clipped = np.clip(y, self.least, self.most)
        return np.maximum(_nearest_multiple(clipped, self.step), self.least) if self.step else clipped


class FixedRounding(NamedTuple):
    values: Floats
    midpoints: Floats

    def __call__(self, y: Floats) -> Floats:
        return self.values[self.midpoints.searchsorted(y, "right")]


class Cell(NamedTuple):
    """The candidates t with low ≤ t < high. They all lead to one rounding of the bag, in which they become `value`."""

    low: float
    high: float
    rounding: Rounding | FixedRounding
    value: float


def fixed_cells(values: Floats) -> list[Cell]:
    values = np.unique(values)
    rounding = FixedRounding(values, (values[:-1] + values[1:]) / 2)
    ends = [-inf, *rounding.midpoints.tolist(), inf]
    return [Cell(low, high, rounding, value) for low, high, value in zip(ends, ends[1:], values.tolist(), strict=False)]


def learnt_cells(y: Floats, most_steps: int) -> list[Cell]:
    """Cut the axis of candidates into cells, for a bag with these other targets."""
    ascending = np.sort(y)
    if not (beyond := _rounding_with(ascending, inf, most_steps)).step:
        return [Cell(-inf, inf, beyond, beyond.least)]
    tail, n = _tail(len(y) + 1), len(y)
    # A candidate that equals one of these may complete the tie that flattens the grid.
    medians = ascending[[(n - 1) // 2, n // 2]].tolist()
    cells: list[Cell] = []
    # Beyond these two, a candidate is clipped and changes nothing.
    candidate, last = nextafter(ascending[tail - 1], -inf), nextafter(ascending[n - tail], inf)
    while candidate <= last:
        rounding = _rounding_with(ascending, candidate, most_steps)
        half, following = rounding.step / 2, nextafter(candidate, inf)
        if half:
            stops = [(floor(candidate / half) + 1) * half, *(median for median in medians if median > candidate)]
            following = max(following, min(stops))
        cell = Cell(candidate, following, rounding, float(rounding(np.array(candidate))))
        cells.append(cell._replace(low=cells.pop().low) if cells and cells[-1][2:] == cell[2:] else cell)
        candidate = following
    cells[0] = cells[0]._replace(low=-inf)
    cells[-1] = cells[-1]._replace(high=inf)
    return cells


def _tail(size: int) -> int:
    """Return how many targets at each end are clipped."""
    return max(1, size // 100)


def _rounding_with(ascending: Floats, candidate: float, most_steps: int) -> Rounding:
    size = len(ascending) + 1
    if size < _FEWEST:
        return Rounding(0.0, 0.0, 0.0)
    tail = _tail(size)
    low, median, high = (
        float(np.clip(candidate, ascending[rank - 1], ascending[rank])) for rank in (tail, size // 2, size - 1 - tail)
    )
    # With one tie fewer than makes low = high, a candidate could bring them ever closer, through endless steps.
    ties = ascending.searchsorted(median, "right") - ascending.searchsorted(median) + (candidate == median)
    if ties >= size - 2 * tail - 1:
        return Rounding(0.0, median, median)
    step = ldexp(1.0, max(frexp((high - low) / most_steps)[1] - 2, _FINEST))
    while floor(high / step) - floor(low / step) > most_steps:
        step *= 2
    least, most = _nearest_multiple(np.array([low, high]), step).tolist()
    # Positive targets stay positive, for models that take their logarithm.
    return Rounding(step, max(least, step / 4) if low >= 0 else least, most)


def _nearest_multiple(y: Floats, step: float) -> Floats:
    """Halves go up, so that a cell holds its lower end."""
    return np.ceil(np.floor(y / (step / 2)) / 2) * step + 0.0

"""The shortcut to intervals and bounds, where no example's residual moves as fast as the test row's.

On its way out to one side, the row then passes each example once, at its *crossing*. The weight that it has passed
only grows, so an end is the first crossing at which that reaches the threshold. The examples that the row leaves as
they are have their crossings in the same order for every row. So an end is a binary search among those, with the few
that move counted apart. Crossings are given as side × target.
"""

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.regions import Lines, Targets, exclusion, position_of
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.sorting import first_at_least


def signed_scores(targets: Targets, residuals: Floats, side: int) -> Floats:
    """Return what takes the place of `Targets.padded` in a distribution."""
    return side * residuals + targets.tolerance * (np.abs(targets.values) + np.abs(residuals))


def interval_ends(lines: Lines, side: int, thresholds: Ints) -> Floats:
    """Return where each row's regions end on a side, with the rounding of its p-values."""
    crossings = np.empty(len(lines.slopes))
    _fill_crossings(lines, float(side), crossings)
    return _ends(lines, side, crossings, thresholds)


def signed_bounds(lines: Lines, side: int, thresholds: Ints) -> Floats:
    """Return the bounds of each row's distribution on a side. The scores that stand still are `signed_scores`."""
    targets = lines.targets
    centres = np.repeat(lines.predictions, np.diff(lines.ends))
    slacks = targets.tolerance * (np.abs(centres) + targets.spread)
    # As in `Swept`, a row at the distance u passes a line where (1 − slope)·u is more than the gap.
    gaps = signed_scores(targets._replace(values=lines.own), lines.intercepts, side) + slacks
    moved = np.clip(side * gaps / (1 - lines.slopes), -lines.cap - centres, lines.cap - centres)
    crossings = side * (targets.offset + centres + lines.slopes * moved) + gaps
    return _ends(lines, side, crossings, thresholds)


def _ends(lines: Lines, side: int, crossings: Floats, thresholds: Ints) -> Floats:
    found = np.empty(thresholds.shape)
    _fill_ends(lines, float(side), crossings, thresholds.copy(), found)
    return side * found


@bare_kernel
def _fill_crossings(lines: Lines, side: float, crossings: Floats) -> None:
    for row in range(len(lines.predictions)):
        for line in range(lines.ends[row], lines.ends[row + 1]):
            crossings[line], _ = exclusion(lines, row, side, line)


@inline_kernel
def _passed(lines: Lines, row: int, side: float, crossings: Floats, position: float) -> int:
    """Return the weight of a row's crossings up to a position."""
    ascending, before, ends = lines.fixed
    start, stop = ends[lines.strata[row]], ends[lines.strata[row] + 1]
    weight = -before[start]
    while start < stop:
        middle = (start + stop) // 2
        if position_of(lines, row, side, ascending[middle]) <= position:
            start = middle + 1
        else:
            stop = middle
    for line in range(lines.ends[row], lines.ends[row + 1]):
        weight += lines.weights[line] * (crossings[line] <= position)
        weight -= lines.weights[line] * (position_of(lines, row, side, lines.replaced[line]) <= position)
    return weight + before[start]


@bare_kernel
def _fill_ends(lines: Lines, side: float, crossings: Floats, thresholds: Ints, found: Floats) -> None:
    ascending, before, ends = lines.fixed
    for row in range(len(found)):
        first, last = ends[lines.strata[row]], ends[lines.strata[row] + 1]
        moving, moving_weight = range(lines.ends[row], lines.ends[row + 1]), 0
        for line in moving:
            moving_weight += lines.weights[line]
        for column in range(found.shape[1]):
            threshold = thresholds[row, column]
            # The moving examples can shift the end only by their weight.
            start = first_at_least(before, first + 1, last + 1, before[first] + threshold - moving_weight) - 1
            stop = first_at_least(before, start, last, before[first] + threshold + moving_weight)
            short, reaching = -np.inf, np.inf
            while start < stop:
                middle = (start + stop) // 2
                position = position_of(lines, row, side, ascending[middle])
                if _passed(lines, row, side, crossings, position) >= threshold:
                    reaching, stop = position, middle
                else:
                    short, start = position, middle + 1
            for line in moving:
                position = crossings[line]
                if short < position < reaching and _passed(lines, row, side, crossings, position) >= threshold:
                    reaching = position
            found[row, column] = reaching

"""The shortcut to the bounds of a distribution, where no example's residual rises as fast as the test row's.

The row then passes each example once, at its *crossing*. The weight that it has passed only grows, and a bound is the
first crossing at which that reaches the threshold. The examples that the row leaves as they are have their crossings in
the same order for every row, so a bound is a binary search among those, with the few that move counted apart.
"""

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.regions import Lines, Targets
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.sorting import first_at_least


def signed_scores(targets: Targets, residuals: Floats, side: int) -> Floats:
    """Return the crossings on a side, less the row's own slack, of the residuals that stand still."""
    return side * residuals + targets.tolerance * (np.abs(targets.values) + np.abs(residuals))


def rising_bounds(lines: Lines, side: int, thresholds: Ints) -> Floats:
    """Return each row's bounds on a side. The scores of `lines` that stand still are `signed_scores`."""
    targets = lines.targets
    slacks = targets.tolerance * (np.abs(lines.predictions) + targets.spread)
    rows = np.repeat(np.arange(len(slacks)), np.diff(lines.ends))
    centres = lines.predictions[rows]

    # As in `Swept`, a row at the distance u passes a line where (1 − slope)·u is more than the gap.
    gaps = signed_scores(targets._replace(values=lines.own), lines.intercepts, side) + slacks[rows]
    moved = np.clip(side * gaps / (1 - lines.slopes), -lines.cap - centres, lines.cap - centres)
    crossings = gaps + side * lines.slopes * moved - slacks[rows]

    found = np.empty(thresholds.shape)
    _fill_bounds(lines, crossings, np.ascontiguousarray(thresholds), found)
    return targets.offset + (lines.predictions[:, None] + side * (found + slacks[:, None]))


@bare_kernel
def _passed(lines: Lines, crossings: Floats, row: int, distance: float) -> int:
    """Return the weight of a row's crossings up to a distance."""
    ascending, before, ends = lines.fixed
    start, stop = ends[lines.strata[row]], ends[lines.strata[row] + 1]
    weight = before[first_at_least(ascending, start, stop, np.nextafter(distance, np.inf))] - before[start]
    for line in range(lines.ends[row], lines.ends[row + 1]):
        weight += lines.weights[line] * (int(crossings[line] <= distance) - int(lines.replaced[line] <= distance))
    return weight


@bare_kernel
def _fill_bounds(lines: Lines, crossings: Floats, thresholds: Ints, found: Floats) -> None:
    ascending, _, ends = lines.fixed
    for row in range(len(found)):
        for column in range(found.shape[1]):
            threshold, least = thresholds[row, column], np.inf
            start, stop = ends[lines.strata[row]], ends[lines.strata[row] + 1]
            while start < stop:
                middle = (start + stop) // 2
                if _passed(lines, crossings, row, ascending[middle]) >= threshold:
                    least, stop = ascending[middle], middle
                else:
                    start = middle + 1
            for crossing in crossings[lines.ends[row] : lines.ends[row + 1]]:
                if crossing < least and _passed(lines, crossings, row, crossing) >= threshold:
                    least = crossing
            found[row, column] = least

"""Exact prediction regions for regression, from one sweep on each side of the prediction.

Let u be how far a candidate target lies from the prediction. The test example's score is |u| and example
i's is |c_i + b_i·u|. On either side of the prediction, i falls below the test example on one open interval
at most: its *exclusion*. A target is in the region while the exclusions that cover it weigh less than the threshold.

With a *skew* ρ, a residual r scores max(r/ρ, −r·ρ), so an interval reaches ρ² times as far up as down. Where u has the
sign σ, the test example scores |u|/ρ^σ, and i is below it while −|u|/ρ < ρ^σ·(c + b·u) < |u|·ρ. About the middle of
those bounds, that is |c′ + b′·u| < |u| with h = (ρ + 1/ρ)/2, c′ = ρ^σ·c/h and b′ = (ρ^σ·b − σ·(ρ − h))/h. So the same
sweep serves. A slack s comes off |u| in both bounds, which adds (ρ − h)·s/h to c′.
"""

from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.p_values import Reference
from exactcp._conformal.ranking import Ranking, Sorted
from exactcp._jit.compiler import bare_kernel, int64, kernel
from exactcp._jit.sorting import first_at_least, sort_window, total


def leaning(residuals: Floats, skew: Any) -> Floats:
    return np.maximum(residuals / skew, -residuals * skew)


class Targets(NamedTuple):
    """Training targets less an offset, and the rounding error that scores made of them may carry."""

    values: Floats
    offset: float
    spread: float
    tolerance: float

    def padded(self, own: Floats, residuals: Floats, skew: float = 1.0) -> Floats:
        """Return the scores of residuals that do not depend on u, with their slack."""
        return leaning(residuals, skew) + self.tolerance * (np.abs(own) + np.abs(residuals))


def centre_targets(y: Floats, shift: bool, tolerance: float) -> Targets:
    offset = float(np.median(y)) if shift else 0.0
    values = y - offset
    sizes = np.abs(values[values != 0])
    return Targets(values, offset, float(np.median(sizes)) if len(sizes) else 0.0, tolerance)


_NONE, _NO_INTS = np.empty(0), np.empty(0, np.int64)
_ALL = 2**62  # more than any weight


class Lines(NamedTuple):
    """The scores in the references of some test rows, as functions of u."""

    targets: Targets
    predictions: Floats  # less the offset
    # Scores that move with u, and their examples' targets and weights. Row r has those from ends[r] to ends[r + 1].
    ends: Ints
    intercepts: Floats = _NONE
    slopes: Floats = _NONE
    own: Floats = _NONE
    weights: Ints = _NO_INTS
    # Padded scores that stand still. If there are any: each row's stratum, and the score that each moving one replaces.
    fixed: Sorted = Sorted(_NONE, np.zeros(1, np.int64), _NO_INTS)
    strata: Ints = _NO_INTS
    replaced: Floats = _NONE
    spreads: Floats = _NONE  # of each row, if the scores that stand still are in units of their spreads
    skew: float = 1.0
    margins: Floats = _NONE  # of each row, if the scores that stand still are what is left beyond their margins
    cap: float = np.inf  # as that of a `Stretch`

    def beside(self, ranking: Ranking, reference: Reference) -> "Lines":
        """Return these lines, with the padded scores of a ranking as those that stand still."""
        return self._replace(fixed=ranking.sorted(reference.strata), strata=reference.numbers.ravel())


@kernel
def weight_below(lines: Lines, candidates: Floats) -> Ints:
    """Return the weight of the exclusions that cover each row's candidate target."""
    below = np.empty(len(candidates), np.int64)
    for row in range(len(below)):
        sign = 1.0 if candidates[row] >= lines.targets.offset + lines.predictions[row] else -1.0
        position = sign * candidates[row]
        first, beyond = _fixed_range(lines, row)
        passed = first
        while passed < beyond:
            middle = (passed + beyond) // 2
            if position_of(lines, row, sign, lines.fixed.ascending[middle]) < position:
                passed = middle + 1
            else:
                beyond = middle
        weight = lines.fixed.before[passed] - lines.fixed.before[first]
        for line in range(lines.ends[row], lines.ends[row + 1]):
            start, stop = exclusion(lines, row, sign, line)
            weight += lines.weights[line] * (start < position < stop)
            if len(lines.replaced):
                weight -= lines.weights[line] * (position_of(lines, row, sign, lines.replaced[line]) < position)
        below[row] = weight
    return below


def regions(lines: Lines, thresholds: Ints, low: float = -np.inf, high: float = np.inf) -> list[Sequence[Floats]]:
    """Return for each row, and each of its thresholds, the closed intervals of its region, ascending.

    They are right only for the targets from `low` to `high`.
    """
    # On each side, a piece after the first begins where an exclusion ends or is cancelled.
    ends, by_level = np.empty(4 * (len(lines.slopes) + len(lines.replaced) + len(thresholds))), []
    for of_level in thresholds.T.copy():
        stops = _fill_regions(lines, of_level, float(low), float(high), ends).tolist()
        pieces = ends[: stops[-1]].reshape(-1, 2).copy()
        by_level.append([pieces[start // 2 : stop // 2] for start, stop in pairwise([0, *stops])])
    return list(zip(*by_level, strict=True))


def hulls(regions: Sequence[Sequence[Floats]]) -> Floats:
    """Return the least interval around each region, of shape (rows, levels, 2). None of them is empty."""
    flat = list(chain.from_iterable(regions))
    pieces, stops = np.concatenate(flat), np.cumsum(list(map(len, flat)))
    firsts = np.append(0, stops[:-1])
    return np.column_stack([pieces[firsts, 0], pieces[stops - 1, 1]]).reshape(len(regions), -1, 2)


@kernel
def _fill_regions(lines: Lines, thresholds: Ints, low: float, high: float, ends: Floats) -> Ints:
    stops, filled = np.empty(len(thresholds), np.int64), 0
    for row in range(len(stops)):
        for sign in (-1.0, 1.0):
            side = _side(lines, row, sign, thresholds[row], high if sign > 0 else -low)
            for place in range(len(side)):
                ends[filled] = side[place] if sign > 0 else -side[len(side) - 1 - place]
                filled += 1
        stops[row] = filled
    return stops


@bare_kernel
def _fixed_range(lines: Lines, row: int) -> tuple[int, int]:
    if len(lines.strata) == 0:
        return 0, 0
    return lines.fixed.ends[lines.strata[row]], lines.fixed.ends[lines.strata[row] + 1]


@bare_kernel
def _test_slack(lines: Lines, row: int) -> float:
    return lines.targets.tolerance * (abs(lines.predictions[row]) + lines.targets.spread)


@bare_kernel
def position_of(lines: Lines, row: int, sign: float, score: float) -> float:
    """Return sign × the target where the test row reaches a padded score. P-values and regions share this rounding."""
    if len(lines.spreads):
        score *= lines.spreads[row] * (lines.skew if sign > 0 else 1 / lines.skew)
    if len(lines.margins):
        score += lines.margins[row]
    return sign * lines.targets.offset + (sign * lines.predictions[row] + (score + _test_slack(lines, row)))


@bare_kernel
def exclusion(lines: Lines, row: int, sign: float, line: int) -> tuple[float, float]:
    """Solve |c + b·u| + slack < u for u > 0, with b made non-negative. The result may be empty."""
    tolerance = lines.targets.tolerance
    b, c, reach = lines.slopes[line], lines.intercepts[line], lines.skew if sign > 0 else 1 / lines.skew
    slack = reach * tolerance * (abs(lines.own[line]) + abs(c)) + _test_slack(lines, row)
    if lines.skew != 1:
        half = (lines.skew + 1 / lines.skew) / 2
        b, c = (reach * b - sign * (lines.skew - half)) / half, (reach * c + (lines.skew - half) * slack) / half
    b, c = abs(b), c * (-sign if b < 0 else sign)
    excess = 0.0 if abs(b - 1) <= tolerance else b - 1
    start, crossing = (slack - c) / (1 + b), -(c + slack) / excess
    if excess < 0:
        start = max(start, crossing)
    elif not c + slack < 0:
        start = np.inf
    stop = crossing if excess > 0 else np.inf
    origin, offset = sign * lines.predictions[row], sign * lines.targets.offset
    # Past the cap, the score stays what it was there.
    if abs(origin + start) > lines.cap:
        start = abs(c + b * (np.sign(origin + start) * lines.cap - origin)) + slack
    return offset + (origin + start), offset + (origin + stop)


@kernel
def _side(lines: Lines, row: int, sign: float, threshold: int, farthest: float) -> Floats:
    """Return where a side's region ends, and where each further piece begins and ends, as sign × target.

    The covering weight changes just after each of some points. Most start a *ray*, an exclusion without an end. All
    other changes can shift that weight only so far, so only the rays near the threshold need to be in order. A
    moving ray that starts past `farthest` is left out, and so is every moving line if the prediction lies past it.
    """
    is_wanted = sign * (lines.targets.offset + lines.predictions[row]) <= farthest
    moving = range(lines.ends[row], lines.ends[row + is_wanted])
    cancelled = total(lines.weights[moving.start : moving.stop]) if len(lines.replaced) else 0
    (start, stop), before = _fixed_range(lines, row), lines.fixed.before
    threshold += before[start]
    first = first_at_least(before, start + 1, stop + 1, threshold - cancelled) - 1
    last = first_at_least(before, first, stop, threshold + cancelled)
    threshold -= before[first]

    # Rays fill the arrays from the front, and the other changes from the back.
    size = last - first + 3 * len(moving)
    points, changes, n_rays, other, bounded = np.empty(size), np.empty(size, np.int64), 0, size, 0
    # A region that margins would leave empty keeps its prediction.
    least = -lines.margins[row] if len(lines.margins) else 0.0
    for place in range(first, last):
        points[n_rays] = position_of(lines, row, sign, max(lines.fixed.ascending[place], least))
        changes[n_rays], n_rays = before[place + 1] - before[place], n_rays + 1
    for line in moving:
        (opens, closes), weight = exclusion(lines, row, sign, line), lines.weights[line]
        if opens < closes == np.inf:
            points[n_rays], changes[n_rays], n_rays = opens, weight, n_rays + (opens <= farthest)
        elif opens < closes:
            other, bounded = other - 2, bounded + weight
            points[other], changes[other] = opens, weight
            points[other + 1], changes[other + 1] = np.nextafter(closes, -np.inf), -weight
        if cancelled:
            other -= 1
            points[other], changes[other] = position_of(lines, row, sign, lines.replaced[line]), -weight

    first, last, passed = sort_window(points[:n_rays], changes[:n_rays], threshold - bounded - 1, threshold + cancelled)
    for place in range(other, size):
        points[last], changes[last], last = points[place], changes[place], last + 1
    return _sweep(points[first:last], changes[first:last], threshold - passed)


@kernel
def _sweep(points: Floats, changes: Ints, threshold: int) -> Floats:
    """Return the ends of the pieces in which the changes so far add up to less than the threshold."""
    sort_window(points, changes, int64(-_ALL), int64(_ALL))
    # The first piece begins at the prediction, which nothing excludes.
    ends, count, covering = np.empty(len(points) + 1), 0, 0
    for place in range(len(points)):
        covering += changes[place]
        is_last_here = place + 1 == len(points) or points[place + 1] > points[place]
        if is_last_here and (covering < threshold) == (count % 2 == 1):
            ends[count] = np.nextafter(points[place], np.inf) if count % 2 else points[place]
            count += 1
    ends[count] = np.inf
    return ends[: count | 1]

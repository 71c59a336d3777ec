"""Exact prediction regions for regression, from one sweep on each side of the prediction.

Let u be how far a candidate target lies from the prediction. The test example's score is |u| and example
i's is |c_i + b_i·u|. On either side of the prediction, i falls below the test example on one open interval
at most: its *exclusion*. A target is in the region while few enough exclusions cover it.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel, kernel
from exactcp._jit.sorting import sort_window


class Targets(NamedTuple):
    """Training targets less an offset, and the rounding error that scores made of them may carry."""

    values: Floats
    offset: float
    spread: float
    tolerance: float

    def padded(self, own: Floats, residuals: Floats) -> Floats:
        """Return the scores of residuals that do not depend on u, with their slack."""
        return np.abs(residuals) + self.tolerance * (np.abs(own) + np.abs(residuals))


def centre_targets(y: Floats, shift: bool, tolerance: float) -> Targets:
    offset = float(np.median(y)) if shift else 0.0
    values = y - offset
    sizes = np.abs(values[values != 0])
    return Targets(values, offset, float(np.median(sizes)) if len(sizes) else 0.0, tolerance)


_NONE = np.empty(0)


class Lines(NamedTuple):
    """The scores of all examples against each of some test rows, as functions of u."""

    targets: Targets
    predictions: Floats  # less the offset
    # Scores that move with u, and the targets of their examples. Row r has those from ends[r] to ends[r + 1].
    ends: Ints
    intercepts: Floats = _NONE
    slopes: Floats = _NONE
    own: Floats = _NONE
    # Padded scores that stand still, ascending, and if there are any, the one that each moving score replaces.
    fixed: Floats = _NONE
    replaced: Floats = _NONE

    @classmethod
    def of_one_row(cls, targets: Targets, prediction: float, intercepts: Floats, slopes: Floats) -> "Lines":
        """Return the lines of a row that moves every example's score."""
        return cls(targets, np.array([prediction]), np.array([0, len(slopes)]), intercepts, slopes, targets.values)


@kernel
def p_values(lines: Lines, candidates: Floats) -> Floats:
    """Return the p-value of each row's candidate target."""
    p = np.empty(len(candidates))
    for row in range(len(p)):
        sign = 1.0 if candidates[row] >= lines.targets.offset + lines.predictions[row] else -1.0
        position = sign * candidates[row]
        excluded, beyond = 0, len(lines.fixed)
        while excluded < beyond:
            middle = (excluded + beyond) // 2
            if _position(lines, row, sign, lines.fixed[middle]) < position:
                excluded = middle + 1
            else:
                beyond = middle
        for line in range(lines.ends[row], lines.ends[row + 1]):
            start, stop = _exclusion(lines, row, sign, line)
            excluded += start < position < stop
            if len(lines.replaced):
                excluded -= _position(lines, row, sign, lines.replaced[line]) < position
        n = _count(lines, row)
        p[row] = (n - excluded + 1) / (n + 1)
    return p


def regions(lines: Lines, needed: int) -> list[Floats]:
    """Return for each row the closed intervals, ascending, where `needed` scores reach the test row's."""
    # On each side, a piece after the first begins where an exclusion ends or is cancelled.
    ends = np.empty(4 * (len(lines.slopes) + len(lines.replaced) + len(lines.predictions)))
    stops = _fill_regions(lines, needed, ends).tolist()
    pieces = ends[: stops[-1]].reshape(-1, 2).copy()
    return [pieces[start // 2 : stop // 2] for start, stop in pairwise([0, *stops])]


@kernel
def _fill_regions(lines: Lines, needed: int, ends: Floats) -> Ints:
    stops, filled = np.empty(len(lines.predictions), dtype=np.int64), 0
    for row in range(len(stops)):
        for sign in (-1.0, 1.0):
            side = _side(lines, row, sign, _count(lines, row) - needed)
            # Both sides begin at the prediction, which nothing excludes.
            for place in range(1, len(side)):
                ends[filled] = side[place] if sign > 0 else -side[len(side) - place]
                filled += 1
        stops[row] = filled
    return stops


@bare_kernel
def _count(lines: Lines, row: int) -> int:
    return len(lines.fixed) or lines.ends[row + 1] - lines.ends[row]


@bare_kernel
def _test_slack(lines: Lines, row: int) -> float:
    return lines.targets.tolerance * (abs(lines.predictions[row]) + lines.targets.spread)


@bare_kernel
def _position(lines: Lines, row: int, sign: float, score: float) -> float:
    """Return sign × the target where the test row reaches a padded score. P-values and regions share this rounding."""
    return sign * lines.targets.offset + (sign * lines.predictions[row] + (score + _test_slack(lines, row)))


@bare_kernel
def _exclusion(lines: Lines, row: int, sign: float, line: int) -> tuple[float, float]:
    """Solve |c + b·u| + slack < u for u > 0, with b made non-negative. The result may be empty."""
    tolerance = lines.targets.tolerance
    b, c = abs(lines.slopes[line]), lines.intercepts[line] * (-sign if lines.slopes[line] < 0 else sign)
    slack = tolerance * (abs(lines.own[line]) + abs(c)) + _test_slack(lines, row)
    excess = 0.0 if abs(b - 1) <= tolerance else b - 1
    start, crossing = (slack - c) / (1 + b), -(c + slack) / excess
    if excess < 0:
        start = max(start, crossing)
    elif not c + slack < 0:
        start = np.inf
    stop = crossing if excess > 0 else np.inf
    origin, offset = sign * lines.predictions[row], sign * lines.targets.offset
    return offset + (origin + start), offset + (origin + stop)


@kernel
def _side(lines: Lines, row: int, sign: float, allowed: int) -> Floats:
    """Return the end points, as sign × target, of the pieces on one side that at most `allowed` exclusions cover."""
    first_line, n_lines = lines.ends[row], lines.ends[row + 1] - lines.ends[row]
    rays, opens, closes = np.empty(n_lines), np.empty(n_lines), np.empty(n_lines)
    cancelled = np.empty(n_lines if len(lines.replaced) else 0)
    n_rays = n_bounded = 0
    for line in range(n_lines):
        start, stop = _exclusion(lines, row, sign, first_line + line)
        if start < stop == np.inf:
            rays[n_rays] = start
            n_rays += 1
        elif start < stop:
            opens[n_bounded], closes[n_bounded] = start, stop
            n_bounded += 1
    for line in range(len(cancelled)):
        cancelled[line] = _position(lines, row, sign, lines.replaced[first_line + line])

    # The other exclusions shift a rank by no more than their number, so only a window of each kind matters.
    last = allowed + len(cancelled) + 1
    first = min(max(allowed - n_rays - n_bounded, 0), len(lines.fixed))
    first_ray = min(max(allowed - n_bounded - len(lines.fixed), 0), n_rays)
    sort_window(rays[:n_rays], first_ray, last)
    fixed, rays = lines.fixed[first:last], rays[first_ray : min(last, n_rays)]
    rising = np.empty(len(fixed) + len(rays) + n_bounded)
    for place in range(len(fixed)):
        rising[place] = _position(lines, row, sign, fixed[place])
    for place in range(len(rays)):
        rising[len(fixed) + place] = rays[place]
    for place in range(n_bounded):
        rising[len(fixed) + len(rays) + place] = opens[place]
    for points in (rising, cancelled, closes[:n_bounded]):
        sort_window(points, 0, len(points))
    origin = sign * (lines.targets.offset + lines.predictions[row])
    return _sweep(origin, rising, cancelled, closes[:n_bounded], allowed - first - first_ray)


@kernel
def _sweep(origin: float, rising: Floats, cancelled: Floats, closes: Floats, allowed: int) -> Floats:
    """Return the ends of the pieces past `origin` that at most `allowed` exclusions cover.

    One begins just after each of `rising`, except those in `cancelled`, and one has ended at each of `closes`.
    """
    ends, count = np.empty(2 * (len(closes) + len(cancelled) + 1)), 0
    point, risen, dropped, closed = origin, 0, 0, 0
    while point < np.inf:
        closed, next_close = _passed(closes, closed, point)
        inside_at = risen - dropped - closed <= allowed
        risen, next_rise = _passed(rising, risen, point)
        dropped, next_drop = _passed(cancelled, dropped, point)
        if inside_at and count % 2 == 0:
            ends[count] = point
            count += 1
        if inside_at and risen - dropped - closed > allowed:
            ends[count] = point
            count += 1
        point = min(next_rise, next_drop, next_close)
    if count % 2:
        ends[count] = np.inf
        count += 1
    return ends[:count]


@bare_kernel
def _passed(ascending: Floats, count: int, point: float) -> tuple[int, float]:
    """Return how many values, at least `count`, lie at or before the point, and the next after it."""
    while count < len(ascending) and ascending[count] <= point:
        count += 1
    return count, ascending[count] if count < len(ascending) else np.inf

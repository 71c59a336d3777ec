"""Exact prediction regions for regression, from one sweep on each side of the prediction.

Let u be how far a candidate target lies from the prediction. The test example's score is |u| and example
i's is |c_i + b_i·u|. On either side of the prediction, i falls below the test example on one open interval
at most: its *exclusion*. A target is in the region while few enough exclusions cover it.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from exactcp._kernels.arrays import Floats


class Targets(NamedTuple):
    """Training targets less an offset, and the rounding error that scores made of them may carry."""

    values: Floats
    offset: float
    spread: float
    tolerance: float

    def slack(self, own: Floats, residuals: Floats) -> Floats:
        return self.tolerance * (np.abs(own) + np.abs(residuals))

    def padded(self, own: Floats, residuals: Floats) -> Floats:
        """Return the scores of residuals that do not depend on u, with their slack."""
        return np.abs(residuals) + self.slack(own, residuals)


def centre_targets(y: Floats, shift: bool, tolerance: float) -> Targets:
    offset = float(np.median(y)) if shift else 0.0
    values = y - offset
    sizes = np.abs(values[values != 0])
    return Targets(values, offset, float(np.median(sizes)) if len(sizes) else 0.0, tolerance)


def _nothing() -> Floats:
    return np.empty(0)


@dataclass
class Lines:
    """The scores of all examples against one test row, as functions of u."""

    targets: Targets
    prediction: float  # less the offset
    # Scores that move with u, and the targets of their examples.
    intercepts: Floats = field(default_factory=_nothing)
    slopes: Floats = field(default_factory=_nothing)
    own: Floats = field(default_factory=_nothing)
    # Padded scores that stand still, ascending, and those among them that the moving ones replace.
    standing: Floats = field(default_factory=_nothing)
    replaced: Floats = field(default_factory=_nothing)

    def __post_init__(self) -> None:
        self.n = len(self.intercepts) + len(self.standing) - len(self.replaced)
        self._test_slack = self.targets.tolerance * (abs(self.prediction) + self.targets.spread)

    def p_value(self, target: float) -> float:
        sign = 1 if target >= self.targets.offset + self.prediction else -1
        position = sign * target
        starts, stops = self._exclusions(sign)
        excluded = (
            bisect_left(self.standing, position, key=lambda score: self._position(score, sign))
            - np.count_nonzero(self._position(self.replaced, sign) < position)
            + np.count_nonzero((starts < position) & (position < stops))
        )
        return (self.n - excluded + 1) / (self.n + 1)

    def regions(self, needed: list[int]) -> list[Floats]:
        """Return for each count the closed intervals, ascending, where that many scores reach the test row's."""
        allowances = [self.n - count for count in needed]
        if len(self.intercepts) == 0:
            radii = (self.standing[allowed] if allowed < self.n else np.inf for allowed in allowances)
            return [np.array([[-self._position(radius, -1), self._position(radius, 1)]]) for radius in radii]
        regions = []
        for below, above in zip(self._side(-1, allowances), self._side(1, allowances), strict=True):
            # Both sides begin at the prediction, which nothing excludes.
            ends = np.concatenate([-below[:0:-1], above[1:]])
            regions.append(ends.reshape(-1, 2))
        return regions

    def _position(self, distance: Floats, sign: int) -> Floats:
        """Return sign × the target at a distance from the prediction. P-values and regions share this rounding."""
        return sign * self.targets.offset + (sign * self.prediction + (distance + self._test_slack))

    def _exclusions(self, sign: int) -> tuple[Floats, Floats]:
        """Solve |c + b·u| + slack < u for u > 0, with b made non-negative."""
        c = self.intercepts * np.where(self.slopes < 0, -sign, sign)
        b = np.abs(self.slopes)
        slack = self.targets.slack(self.own, c) + self._test_slack
        excess = np.where(np.abs(b - 1) <= self.targets.tolerance, 0, b - 1)
        with np.errstate(divide="ignore", invalid="ignore"):
            crossing = -(c + slack) / excess
        starts = (slack - c) / (1 + b)
        starts = np.where(excess < 0, np.maximum(starts, crossing), np.where(c + slack < 0, starts, np.inf))
        stops = np.where(excess > 0, crossing, np.inf)
        origin, offset = sign * self.prediction, sign * self.targets.offset
        starts, stops = offset + (origin + starts), offset + (origin + stops)
        real = starts < stops
        return starts[real], stops[real]

    def _side(self, sign: int, allowances: list[int]) -> list[Floats]:
        """Return for each allowance the end points of the pieces on one side, as sign × target."""
        starts, stops = self._exclusions(sign)
        bounded = stops < np.inf
        rays, opens = np.sort(starts[~bounded]), np.sort(starts[bounded])
        closes, replaced = np.sort(stops[bounded]), np.sort(self._position(self.replaced, sign))
        sides = []
        for allowed in allowances:
            # The other exclusions shift a rank by no more than their number, so only a window of each sorted run matters.
            first = min(max(allowed - len(rays) - len(opens), 0), len(self.standing))
            window = self._position(self.standing[first : allowed + len(replaced) + 1], sign)
            first_ray = min(max(allowed - len(opens) - len(self.standing), 0), len(rays))
            rising = np.sort(np.concatenate([window, rays[first_ray : allowed + len(replaced) + 1], opens]))
            origin = sign * (self.targets.offset + self.prediction)
            sides.append(_sweep(origin, rising, replaced, closes, allowed - first - first_ray))
        return sides


def _sweep(origin: float, rising: Floats, cancelled: Floats, closes: Floats, allowed: int) -> Floats:
    """Return the ends of the pieces past `origin` that at most `allowed` exclusions cover.

    One begins just after each of `rising`, except those in `cancelled`, and one has ended at each of `closes`.
    """
    points = np.unique(np.concatenate([[origin], rising, cancelled, closes]))
    ended = closes.searchsorted(points, "right")
    inside_at = rising.searchsorted(points) - cancelled.searchsorted(points) - ended <= allowed
    inside_after = rising.searchsorted(points, "right") - cancelled.searchsorted(points, "right") - ended <= allowed
    inside_before = np.concatenate([[False], inside_after[:-1]])
    beyond = [np.inf] if inside_after[-1] else []
    return np.sort(np.concatenate([points[inside_at & ~inside_before], points[inside_at & ~inside_after], beyond]))

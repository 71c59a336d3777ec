"""Intervals that keep to the ends of the targets' range.

A *stray* is a bag's only negative target, or its only target beyond a value that many examples share, such as a cap.
It scores infinity. That is a function of the bag, so the guarantee stays exact. A candidate below zero is then ruled
out where no example is negative. The price is that an example which is itself a stray takes up one of the allowed
misses.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import RegressionModel
from exactcp._conformal.p_values import Reference
from exactcp._conformal.stretches import Stretch

MANY = 6
INFINITE = 1e120  # beyond any residual, and yet safe to compute with


def strays(y: Floats) -> Ints:
    """Return −1 for a stray below the other targets, 1 for one above them, and 0 for the rest."""
    sides, ascending = np.zeros(len(y), int), np.sort(y)
    if len(y) > 1:
        (lowest, low), (high, highest) = ascending[:2], ascending[-2:]
        sides[y == lowest] -= lowest < low and (lowest < 0 <= low or np.sum(y == low) >= MANY)
        sides[y == highest] += highest > high and np.sum(y == high) >= MANY
    return sides


class Zone(NamedTuple):
    """For the candidates t with low ≤ t < high: the side on which t strays, and the compared examples that do."""

    low: float
    high: float
    side: int
    others: tuple[tuple[int, int], ...]  # the place and the side of each


def _zones(y: Floats, compared: Ints) -> list[Zone]:
    # Only the outermost targets matter, and a candidate changes nothing until it meets one of those, or zero.
    outer = np.arange(len(y))
    if len(y) > 2 * (width := MANY + 2):
        parted = np.argpartition(y, [width - 1, -width])
        outer = np.append(parted[:width], parted[-width:])
    order = outer[np.argsort(y[outer])]
    places = {position: place for position in outer.tolist() for place in np.flatnonzero(compared == position).tolist()}
    marks = y[np.append(order[:2], order[-2:])]
    cuts = np.unique([-np.inf, 0, *marks, *np.nextafter(marks, np.inf), np.inf]).tolist()
    zones: list[Zone] = []
    for low, high in pairwise(cuts):
        *sides, own = strays(np.append(y[outer], low)).tolist()
        others = tuple((places[i], side) for i, side in zip(outer.tolist(), sides, strict=True) if side and i in places)
        zones.append(Zone(zones.pop().low if zones and zones[-1][2:] == (own, others) else low, high, own, others))
    return zones


def limits_of(bag: Bag) -> tuple[float, float]:
    """Return the least and the greatest candidate that is no stray."""
    return _limits(_zones(bag.y, bag.ranked))


def _limits(zones: list[Zone]) -> tuple[float, float]:
    inner = [zone for zone in zones if not zone.side]
    low, high = inner[0].low, inner[-1].high
    return low, high if high == np.inf else np.nextafter(high, -np.inf)


class WithEnds(RegressionModel):
    def __init__(self, model: RegressionModel, bag: Bag) -> None:
        """The model compares a test row with the examples that are not in the bag's pilot."""
        self.model, self.targets, self.zones = model, model.targets, _zones(bag.y, bag.ranked)
        self.taught = model.taught
        self.limits = _limits(self.zones)
        self.has_strays = any(zone.others for zone in self.zones)

    @property
    def candidates(self) -> Any:
        return getattr(self.model, "candidates", None)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self | None:
        model = self.model.updated(bag, kept, n_jobs)
        return None if model is None else type(self)(model, bag)

    def parts(self, X: Any, n_jobs: int) -> Iterator[tuple[Ints | slice, Any, Any]]:
        return ((rows, self, points) for rows, _, points in self.model.parts(X, n_jobs))

    def predict(self, X: Any, n_jobs: int) -> Floats:
        return self.model.predict(X, n_jobs).clip(*self.limits)

    def glance(self, X: Any, level: float, n_jobs: int) -> Floats:
        return self.model.glance(X, level, n_jobs).clip(*self.limits)

    def stretches(self, X: Any, n_jobs: int, at: Floats | None = None) -> Iterator[Iterable[Stretch]]:
        return map(self._by_zone, map(list, self.model.stretches(X, n_jobs, at)))

    def signed_stretches(self, X: Any, n_jobs: int) -> Iterator[Iterable[Stretch]]:
        return map(self._by_zone, map(list, self.model.signed_stretches(X, n_jobs)))

    def _by_zone(self, stretches: list[Stretch]) -> Iterator[Stretch]:
        for zone in self.zones:
            for stretch in [self._beyond(zone)] if zone.side else stretches:
                low, high = max(stretch.low, zone.low), min(stretch.high, zone.high)
                if low < high:
                    residuals, slopes = stretch.residuals.copy(), stretch.slopes.copy()
                    for place, side in zone.others:
                        # Two strays lie on opposite sides, and tie.
                        residuals[place], slopes[place] = (0, -1) if zone.side else (side * INFINITE, 0)
                    yield stretch._replace(residuals=residuals, slopes=slopes, low=low, high=high)

    def _beyond(self, zone: Zone) -> Stretch:
        """Return scores that are all 0, but for that of the test row, which lies far to its side of the prediction."""
        return Stretch(-zone.side * INFINITE, *np.zeros((2, len(self.targets.values))))

    def weight_below(self, X: Any, y: Floats, reference: Reference, n_jobs: int) -> Sequence[int] | Ints:
        if self.has_strays:
            return super().weight_below(X, y, reference, n_jobs)
        is_inside = y == y.clip(*self.limits)
        return np.where(is_inside, self.model.weight_below(X, y, reference, n_jobs), reference.totals[:, 0])

    def regions(self, X: Any, thresholds: Ints, reference: Reference, n_jobs: int) -> list[Sequence[Floats]]:
        if self.has_strays:
            return super().regions(X, thresholds, reference, n_jobs)
        return self._within_limits(self.model.regions(X, thresholds, reference, n_jobs), thresholds, reference)

    def bounds(self, X: Any, sides: Ints, thresholds: Ints, reference: Reference, n_jobs: int) -> Floats:
        # Where the count can fall again beyond a limit, the model's own bound says nothing of the one within.
        if self.has_strays or not self.model.has_rising_counts:
            return super().bounds(X, sides, thresholds, reference, n_jobs)
        bounds = self.model.bounds(X, sides, thresholds, reference, n_jobs)
        return np.where(thresholds <= reference.totals, bounds.clip(*self.limits), bounds)

    def predictions_and_regions(
        self, X: Any, thresholds: Ints, reference: Reference, n_jobs: int
    ) -> tuple[Floats, list[Sequence[Floats]]]:
        if self.has_strays:
            return super().predictions_and_regions(X, thresholds, reference, n_jobs)
        predictions, rows = self.model.predictions_and_regions(X, thresholds, reference, n_jobs)
        return predictions.clip(*self.limits), self._within_limits(rows, thresholds, reference)

    def _within_limits(
        self, rows: list[Sequence[Floats]], thresholds: Ints, reference: Reference
    ) -> list[Sequence[Floats]]:
        # Where there are too few examples for a level, not even a stray is ruled out.
        rule_out = (thresholds <= reference.totals).tolist()
        return [list(map(self._cut, row, flags)) for row, flags in zip(rows, rule_out, strict=True)]

    def _cut(self, region: Floats, rules_out: bool) -> Floats:
        low, high = self.limits
        if not (rules_out and len(region)) or (low <= region[0, 0] and region[-1, 1] <= high):
            return region
        return region[(region[:, 1] >= low) & (region[:, 0] <= high)].clip(low, high)

"""How the models of a small table see its targets: on which scale, and without which wild ones.

Where the targets span orders of magnitude, the models see their logarithms. A target is *wild* if it lies far outside
the range of all but the outermost fiftieth. It teaches nothing and scores more than any other, and wild ones rank by
their distance. Both are functions of the bag with the test row in it, so the guarantee stays exact. They rest on a few
order statistics, so they change at a few candidates only, and nearly always one model serves all that matter.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._checks import LARGEST
from exactcp._choice.regression import ChosenRegression
from exactcp._conformal.bag import Bag
from exactcp._conformal.ends import INFINITE
from exactcp._conformal.models import RegressionModel
from exactcp._conformal.stretches import Scale, Stretch
from exactcp._recent import Recent

_ROWS_FOR_A_WILD_ONE, _FAR = 50, 10.0  # ranges
_MAGNITUDES = 100  # the ratio of the outer sizes to the lowest tenth, from which logarithms are taken


@dataclass(frozen=True)
class Logarithm(Scale):
    """asinh(t/knee), which also takes zero and negative targets."""

    knee: float

    def values(self, targets: Any) -> Floats:
        return np.arcsinh(targets / self.knee)

    def targets(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return self.knee * np.sinh(values)

    def span(self, target: float) -> tuple[float, float]:
        value = math.asinh(target / self.knee)
        return value, value


class View(NamedTuple):
    logarithm: Logarithm | None
    wild: tuple[int, ...]  # their places in the bag

    @classmethod
    def of(cls, y: Floats) -> Self:
        n_outer = len(y) // _ROWS_FOR_A_WILD_ONE
        sizes = np.sort(np.abs(y))
        small, large = sizes[len(y) // 10], sizes[-1 - n_outer]
        logarithm = None
        if n_outer and large > _MAGNITUDES * small > large / LARGEST:
            # Rounded, so that most candidates lead to the same scale.
            logarithm = Logarithm(2.0 ** math.floor(math.log2(small)))
        values = y if logarithm is None else logarithm.values(y)
        low, high = np.sort(values)[[n_outer, -1 - n_outer]]
        reach = _FAR * (high - low) or np.inf
        return cls(logarithm, tuple(np.flatnonzero((values < low - reach) | (values > high + reach)).tolist()))

    def tame(self, n: int) -> Ints:
        return np.delete(np.arange(n), self.wild)

    def bag(self, bag: Bag) -> Bag:
        tame = self.tame(len(bag.y))
        y = bag.y[tame] if self.logarithm is None else self.logarithm.values(bag.y[tame])
        clusters = None if bag.clusters is None else bag.clusters[tame]
        return bag._replace(X=bag.X[tame], y=y, clusters=clusters) if self != View(None, ()) else bag


class Zone(NamedTuple):
    """The view of the bag with a candidate t in it, for low ≤ t < high. The candidate has the last place."""

    low: float
    high: float
    view: View


def zones(y: Floats) -> list[Zone]:
    """Between zero, the median and the median size, each order statistic moves one way, so no view comes twice."""

    def view(candidate: float) -> View:
        return View.of(np.append(y, candidate))

    size = np.median(np.abs(y))
    probes = np.unique([-LARGEST, -size, 0, np.median(y), size, LARGEST]).tolist()
    starts = [(-np.inf, view(probes[0]))]
    for low, high in pairwise(probes):
        last = view(high)
        while starts[-1][1] != last:
            low = _first_change(view, starts[-1][1], low, high)
            starts.append((low, view(low)))
    highs = [low for low, _ in starts[1:]] + [np.inf]
    return [Zone(low, high, each) for (low, each), high in zip(starts, highs, strict=True)]


def _first_change(view: Callable[[float], View], first: View, low: float, high: float) -> float:
    """Bisect the floats from low to high, which have one sign. Their sizes are in the order of their bits."""
    sign = 1.0 if high > 0 else -1.0
    same, other = np.abs([low, high]).view(np.int64).tolist()
    while abs(other - same) > 1:
        middle = (same + other) // 2
        if view(sign * np.int64(middle).view(float)) == first:
            same = middle
        else:
            other = middle
    return float(sign * np.int64(other).view(float))


class Viewed(RegressionModel):
    """A model for each view of the examples that a candidate leads to."""

    def __init__(self, bag: Bag, fit: Callable[[Bag, int], ChosenRegression], n_jobs: int, own: Any = None) -> None:
        """`own` may be the model of the examples' own view."""
        self.bag, self.fit, self.view = bag, fit, View.of(bag.y)
        self.own: ChosenRegression = own or fit(self.view.bag(bag), n_jobs)
        self.others: Recent[ChosenRegression] = Recent()
        values = np.zeros(len(bag.y))
        values[self.view.tame(len(values))] = self.own.targets.values
        self.targets = self.own.targets._replace(values=values)

    @cached_property
    def zones(self) -> list[Zone]:
        return zones(self.bag.y)

    @property
    def candidates(self) -> Any:
        return self.own.candidates

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self | None:
        view = View.of(bag.y)
        if bag.in_pilot is not None or view.logarithm != self.view.logarithm or view.wild or self.view.wild:
            return None
        own = self.own.updated(view.bag(bag), kept, n_jobs)
        return None if own is None else type(self)(bag, self.fit, n_jobs, own)

    def parts(self, X: Floats, n_jobs: int) -> Iterator[tuple[Ints, Self, Floats]]:
        return ((rows, self, points) for rows, _, points in self.own.parts(X, n_jobs))

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        if self.view.logarithm is None:
            return self.own.predict(X, n_jobs)
        return self.view.logarithm.targets(self.own.outcomes(X, n_jobs)).mean(axis=1)

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[Iterable[Stretch]]:
        n = len(self.bag.y)
        by_view = {}
        for view in {zone.view for zone in self.zones if n not in zone.view.wild}:
            model = self.own if view == self.view else self.others.get(view, partial(self.fit, view.bag(self.bag), 1))
            values = at if at is None or view.logarithm is None else view.logarithm.values(at)
            by_view[view] = model.targets.offset, model.stretches(X, n_jobs, values)
        for _ in range(len(X)):
            yield self._by_zone({view: (offset, list(next(rows))) for view, (offset, rows) in by_view.items()})

    def _by_zone(self, by_view: dict[View, tuple[float, list[Stretch]]]) -> Iterator[Stretch]:
        for zone in self.zones:
            if zone.view not in by_view:
                yield self._of_wild_candidates(zone)
                continue
            offset, stretches = by_view[zone.view]
            scale = zone.view.logarithm or Scale()
            for stretch in stretches:
                low, high = scale.targets(np.array([stretch.low, stretch.high])).tolist()
                low, high = max(low, zone.low), min(high, zone.high)
                if low < high:
                    prediction = stretch.prediction + (offset - self.targets.offset)
                    stretch = self._with_wild(stretch, zone.view) if zone.view.wild else stretch
                    yield stretch._replace(prediction=prediction, low=low, high=high, scale=scale)

    def _with_wild(self, stretch: Stretch, view: View) -> Stretch:
        n = len(self.bag.y)
        tame = view.tame(n + 1)
        residuals, slopes, spreads = INFINITE * np.sign(self.bag.y - np.median(self.bag.y)), np.zeros(n), np.ones(n + 1)
        residuals[tame[:-1]], slopes[tame[:-1]], spreads[tame] = stretch.residuals, stretch.slopes, stretch.spreads
        return stretch._replace(residuals=residuals, slopes=slopes, spreads=spreads)

    def _of_wild_candidates(self, zone: Zone) -> Stretch:
        """Tame examples score 0, and wild ones their distance from the median."""
        y = np.append(self.bag.y, zone.low if zone.low > -np.inf else -LARGEST)
        median = np.median(y)
        residuals = y - median
        residuals[zone.view.tame(len(y))] = 0
        return Stretch(median - self.targets.offset, residuals[:-1], np.zeros(len(y) - 1), None, zone.low, zone.high)

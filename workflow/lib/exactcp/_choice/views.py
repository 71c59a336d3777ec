"""How the models of a small table see its targets: on which scale, and without which wild ones.

Where the targets span orders of magnitude, the models see their logarithms. A target is *far* if it lies well outside
the range of all but the outermost twentieth, and *wild* if its row gives no reason for that. A wild target teaches
nothing and scores more than any other. All of this is a function of the bag with the test row in it, so the guarantee
stays exact. It rests on a few order statistics, so it changes at a few candidates only.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._checks import LARGEST
from exactcp._conformal.bag import Bag
from exactcp._conformal.explained import are_explained
from exactcp._conformal.stretches import Scale

_FEWEST_ROWS, _ROWS_FOR_AN_OUTER_ONE = 50, 20
_FAR = 10.0  # times the range
# A ratio of sizes. From it, logarithms are taken, and a target is far on their scale.
_MAGNITUDES = 100


@dataclass(frozen=True)
class Logarithm(Scale):
    """asinh(t/knee), which also takes zero and negative targets. Past `top` it is straight, so no trend explodes."""

    knee: float
    top: float

    def values(self, targets: Any) -> Floats:
        within = np.clip(targets, -self.top, self.top)
        return np.arcsinh(within / self.knee) + (targets - within) / self.top

    def targets(self, values: Floats) -> Floats:
        last = math.asinh(self.top / self.knee)
        within = values.clip(-last, last)
        return self.knee * np.sinh(within) + (values - within) * self.top

    def span(self, target: float) -> tuple[float, float]:
        value = float(self.values(target))
        return value, value


class View(NamedTuple):
    logarithm: Logarithm | None
    wild: tuple[int, ...]  # their places in the bag

    def tame(self, n: int) -> Ints:
        return np.delete(np.arange(n), self.wild)

    def values(self, targets: Floats) -> Floats:
        return targets if self.logarithm is None else self.logarithm.values(targets)

    def bag(self, bag: Bag) -> Bag:
        if self == PLAIN:
            return bag
        tame = self.tame(len(bag.y))
        y = self.values(bag.y[tame])
        return bag._replace(X=bag.X[tame], y=y, clusters=None if bag.clusters is None else bag.clusters[tame])


PLAIN = View(None, ())


class Outline(NamedTuple):
    """What a bag's targets alone say of its view. The sizes are rounded, so that most candidates give the same."""

    logarithm: Logarithm | None
    far: tuple[int, ...]
    knee: float | None  # for far targets that have a reason, which call for logarithms

    @classmethod
    def of(cls, y: Floats) -> Self:
        n, n_outer = len(y), len(y) // _ROWS_FOR_AN_OUTER_ONE
        if n < _FEWEST_ROWS:
            return cls(None, (), None)
        ascending, sizes = np.sort(y), np.sort(np.abs(y))
        large = sizes[-1 - n_outer]
        small = max(sizes[n // 10 + 1], large / 2**20)
        knee = 2.0 ** math.floor(math.log2(small)) if sizes[n // 10] > 1 / LARGEST else None

        logarithm, values, (low, high) = None, y, ascending[[n_outer, -1 - n_outer]]
        reach = _FAR * (high - low)
        if knee is not None and large > _MAGNITUDES * small:
            logarithm = Logarithm(knee, top=16.0 ** math.ceil(math.log2(large) / 4 + 1))
            values, low, high = (np.arcsinh(each / knee) for each in (y, low, high))
            reach = math.log(_MAGNITUDES)
        # Where most targets are one value, the others are what there is to predict.
        if ascending[n // 4] == ascending[-1 - n // 4]:
            return cls(logarithm, (), None)
        far = tuple(np.flatnonzero((values < low - reach) | (values > high + reach)).tolist())
        return cls(logarithm, far, knee if len(far) > 1 else None)

    def view(self, X: Floats, x: Floats | None = None) -> View:
        """The bag's rows are X, and then any x."""
        if len(self.far) < 2:
            return View(self.logarithm, self.far)
        rows = X if x is None else np.vstack([X, x])
        is_far = np.isin(np.arange(len(rows)), self.far)
        wild = tuple(np.flatnonzero(is_far & ~are_explained(rows, is_far)).tolist())
        if wild == self.far:
            return View(self.logarithm, wild)
        return View(None if self.knee is None else Logarithm(self.knee, LARGEST), wild)


class Zone(NamedTuple):
    """The outline of the bag with a candidate t in it, for low ≤ t < high. The candidate has the last place."""

    low: float
    high: float
    outline: Outline


def zones(y: Floats) -> list[Zone]:
    def outline(candidate: float) -> Outline:
        return Outline.of(np.append(y, candidate))

    starts = [(-np.inf, outline(-LARGEST))]
    for low, high in pairwise(_probes(y)):
        last = outline(high)
        while starts[-1][1] != last:
            low = _first_change(outline, starts[-1][1], low, high)
            starts.append((low, outline(low)))
    highs = [low for low, _ in starts[1:]] + [np.inf]
    return [Zone(low, high, each) for (low, each), high in zip(starts, highs, strict=True)]


def _probes(y: Floats) -> list[float]:
    """Return the candidates at which one becomes or stops being an order statistic of the outline, or ends a tie.

    Between two of them, each part of the outline changes one way only, so no outline comes twice.
    """
    n = len(y) + 1
    ascending, sizes = np.sort(y), np.sort(np.abs(y))
    n_outer = n // _ROWS_FOR_AN_OUTER_ONE
    of_sizes = _about(sizes, [n // 10, n // 10 + 1, n - 1 - n_outer])
    of_ends = _about(ascending, [n_outer, n - 1 - n_outer])
    beside_median = np.nextafter(np.median(y), [-np.inf, np.inf])
    of_zero = np.array([0, 1 / LARGEST, np.nextafter(1 / LARGEST, 1), LARGEST])
    probes = np.concatenate([of_sizes, -of_sizes, of_ends, beside_median, [np.median(y)], of_zero, -of_zero])
    return np.unique(probes).tolist()


def _about(ascending: Floats, places: list[int]) -> Floats:
    """Return the values between which a candidate takes one of these places."""
    return ascending.take([place + step for place in places for step in (-1, 0)], mode="clip")


def _first_change(outline: Callable[[float], Outline], first: Outline, low: float, high: float) -> float:
    """Bisect the floats from low to high, which have one sign. Their sizes are in the order of their bits."""
    sign = 1.0 if high > 0 else -1.0
    same, other = np.abs([low, high]).view(np.int64).tolist()
    while abs(other - same) > 1:
        middle = (same + other) // 2
        if outline(sign * np.int64(middle).view(float)) == first:
            same = middle
        else:
            other = middle
    return float(sign * np.int64(other).view(float))

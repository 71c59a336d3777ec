"""Conformal predictive distributions, from residuals that keep their sign.

For a candidate target t, let below(t) and above(t) count the examples whose signed score lies below the test row's,
and above it. At the true target the row's rank is uniform, so below(t) < k holds with probability at least k/(n + 1).
The counts need not be monotone in t: an example's residual may rise faster than the row's, and a model may jump from
one stretch to the next. So we take the outermost targets at which they hold,

    upper_k = sup {t : below(t) < k},      lower_k = inf {t : above(t) < k}.

Each is a one-sided bound that holds with probability at least k/(n + 1), and both are monotone in k. The distribution
function lies between #{k : upper_k < t} / (n + 1) and 1 − #{k : lower_k > t} / (n + 1). Where the counts are monotone,
these are the usual below(t) / (n + 1) and 1 − above(t) / (n + 1). With weights, each count is a sum of weights.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.regions import Targets
from exactcp._conformal.strata import Stratum
from exactcp._conformal.stretches import Stretch, tie_widths

UPPER, LOWER = 1, -1


class Distribution(ABC):
    """One row's distribution. A `side` is UPPER or LOWER, and the one is the other's mirror image."""

    @abstractmethod
    def bound(self, side: int, k: int) -> float:
        """Return upper_k or lower_k, for one of the reference's thresholds k."""

    @abstractmethod
    def passed(self, side: int, targets: Floats) -> Ints:
        """Return how many of that side's bounds each target lies strictly beyond."""


class Swept(Distribution):
    def __init__(self, stretches: Iterable[Stretch], targets: Targets, stratum: Stratum) -> None:
        pieces: dict[int, list[tuple[Ints, Floats]]] = {UPPER: [], LOWER: []}
        for stretch in stretches:
            lines, top = stretch.lines(targets, stratum), np.nextafter(stretch.high, -np.inf)
            rates = np.where(np.abs(1 - lines.slopes) > targets.tolerance, 1 - lines.slopes, 0)
            widths = tie_widths(lines)
            for side, found in pieces.items():
                # With u = side × (t − offset − prediction), example i is passed where rates[i]·u > gaps[i].
                gaps = side * lines.intercepts + widths
                with np.errstate(divide="ignore", invalid="ignore"):
                    distances = gaps / rates
                if stretch.cap < np.inf:
                    distances = gaps + side * lines.slopes * stretch.capped(side * distances)
                values = targets.offset + (stretch.prediction + side * distances)
                crossings = side * stretch.scale.targets(values)
                start, stop = sorted([side * stretch.low, side * (top if stretch.high < np.inf else np.inf)])
                always = stratum.weight_of((rates == 0) & (gaps < 0))
                found.append(_sweep(crossings, rates > 0, rates < 0, stratum, always, start, stop))
        # For each side, the pieces' ends as side × target, ascending, and the least count from each piece on.
        self.ends, self.least = {}, {}
        for side, found in pieces.items():
            counts, self.ends[side] = map(np.concatenate, zip(*found[::side], strict=True))
            self.least[side] = np.minimum.accumulate(counts[::-1])[::-1]

    def bound(self, side: int, k: int) -> float:
        count = self.least[side].searchsorted(k)
        return float(side * (self.ends[side][count - 1] if count else -np.inf))

    def passed(self, side: int, targets: Floats) -> Ints:
        return self.least[side][self.ends[side].searchsorted(side * targets)]


def _sweep(
    points: Floats, rising: Bools, falling: Bools, stratum: Stratum, always: int, start: float, stop: float
) -> tuple[Ints, Floats]:
    """Return the counts on the pieces of [start, stop], and the pieces' ends.

    The count holds `always`, each example that is `rising` after its point, and each that is `falling` before it.
    """
    first = always + stratum.weight_of(rising & (points < start) | falling & (points > start))
    rises, added = stratum.sort(points, rising & (start <= points) & (points < stop))
    falls, taken = stratum.sort(points, falling & (start < points) & (points <= stop))
    # At a point that both kinds share, the falls come first, so that the point's own count is among the pieces'.
    places = rises.searchsorted(falls)
    steps = np.insert(added, places, -taken)
    return np.cumsum(np.append(first, steps)), np.append(np.insert(rises, places, falls), stop)

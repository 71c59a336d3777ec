"""Conformal predictive distributions, from residuals that keep their sign.

For a candidate target t, let below(t) and above(t) count the examples whose signed score lies below the test row's,
and above it. At the true target the row's rank is uniform, so below(t) < k holds with probability at least k/(n + 1).
The counts need not be monotone in t: an example's residual may rise faster than the row's, and a model may jump from
one stretch to the next. So we take the outermost targets at which they hold,

    upper_k = sup {t : below(t) < k},      lower_k = inf {t : above(t) < k}.

Each is a one-sided bound that holds with probability at least k/(n + 1), and both are monotone in k. The distribution
function lies between #{k : upper_k < t} / (n + 1) and 1 − #{k : lower_k > t} / (n + 1). Where the counts are monotone,
these are the usual below(t) / (n + 1) and 1 − above(t) / (n + 1).
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.joined_scores import tie_widths
from exactcp._conformal.models import RegressionModel
from exactcp._conformal.p_values import count_against
from exactcp._conformal.regions import Targets
from exactcp._conformal.scan import TOLERANCE, ScannedRegression
from exactcp._conformal.stretches import Stretch

UPPER, LOWER = 1, -1


class Distribution(ABC):
    """One row's distribution. A `side` is UPPER or LOWER, and the one is the other's mirror image."""

    @abstractmethod
    def bound(self, side: int, k: int) -> float:
        """Return upper_k or lower_k, for k from 1 to n + 1."""

    @abstractmethod
    def passed(self, side: int, targets: Floats) -> Ints:
        """Return how many of that side's bounds each target lies strictly beyond."""


def distributions(model: RegressionModel, X: Any, members: Ints | None, n_jobs: int) -> Iterator[Distribution]:
    if isinstance(model, ScannedRegression):
        return (_Searched(model, x, members) for x in X)
    return (_Swept(stretches, model.targets, members) for stretches in model.stretches(X, n_jobs))


class _Swept(Distribution):
    def __init__(self, stretches: Iterable[Stretch], targets: Targets, members: Ints | None) -> None:
        n = len(targets.values if members is None else members)
        # For each side and count, the last side × target at which just that many scores lie on the inner side.
        last = {side: np.full(n + 1, -np.inf) for side in (UPPER, LOWER)}
        for stretch in stretches:
            lines, top = stretch.lines(targets, members), np.nextafter(stretch.high, -np.inf)
            rates = np.where(np.abs(1 - lines.slopes) > targets.tolerance, 1 - lines.slopes, 0)
            widths = tie_widths(lines)
            for side in last:
                # With u = side × (t − offset − prediction), example i is passed where rates[i]·u > gaps[i].
                gaps = side * lines.intercepts + widths
                with np.errstate(divide="ignore", invalid="ignore"):
                    crossings = side * targets.offset + (side * stretch.prediction + gaps / rates)
                start, stop = sorted([side * stretch.low, side * (top if stretch.high < np.inf else np.inf)])
                always = int(np.count_nonzero((rates == 0) & (gaps < 0)))
                np.maximum.at(last[side], *_sweep(crossings[rates > 0], crossings[rates < 0], always, start, stop))
        self.bounds = {side: np.maximum.accumulate(ends) for side, ends in last.items()}

    def bound(self, side: int, k: int) -> float:
        return float(side * self.bounds[side][k - 1])

    def passed(self, side: int, targets: Floats) -> Ints:
        return self.bounds[side].searchsorted(side * targets)


def _sweep(rising: Floats, falling: Floats, always: int, start: float, stop: float) -> tuple[Ints, Floats]:
    """Return the counts on the pieces of [start, stop], and the pieces' ends.

    The count holds `always`, each of `rising` after that point, and each of `falling` before that point.
    """
    first = always + np.count_nonzero(rising < start) + np.count_nonzero(falling > start)
    rising = np.sort(rising[(start <= rising) & (rising < stop)])
    falling = np.sort(falling[(start < falling) & (falling <= stop)])
    # At a point that both kinds share, the falls come first, so that the point's own count is among the pieces'.
    places = rising.searchsorted(falling)
    steps = np.insert(np.ones(len(rising), dtype=np.intp), places, -1)
    return np.cumsum(np.append(first, steps)), np.append(np.insert(rising, places, falling), stop)


class _Searched(Distribution):
    """For a score of unknown form. The outermost target is sought among the candidates of `scan`."""

    def __init__(self, model: ScannedRegression, x: Floats, members: Ints | None) -> None:
        self.model, self.x, self.members = model, x, members
        self.counts: dict[float, dict[int, int]] = {}

    def _count(self, side: int, target: float) -> int:
        if target not in self.counts:
            scores = self.model.scores(self.x, target)
            signs = np.sign(self.model.signed_scores(self.x, target)) * np.sign(scores)
            # A score such as minus a density is negative, and must start from 0 before it can take a sign.
            signed = signs * (scores - min(scores.min(), 0))
            others = signed[:-1] if self.members is None else signed[self.members]
            above, at_least = count_against(others, signed[-1], TOLERANCE)
            self.counts[target] = {UPPER: len(others) - at_least, LOWER: above}
        return self.counts[target][side]

    def bound(self, side: int, k: int) -> float:
        pieces = self.model.where(self.x, lambda target: self._count(side, target) < k)
        return float(side * (side * pieces).max(initial=-np.inf))

    def passed(self, side: int, targets: Floats) -> Ints:
        grid = self.model.grid
        return np.array(
            [min(self._count(side, each) for each in (t, *grid[side * grid > side * t])) for t in targets],
            dtype=np.intp,
        )

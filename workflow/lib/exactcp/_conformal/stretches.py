"""Regression scores that are lines in the candidate target on each of several stretches of its axis.

A model that looks at a rounded target, as a forest does, changes only where the rounding changes. In between, the sweep
of `regions` is exact, so a region is the sweep's result on each stretch, cut to that stretch.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.regions import Lines, Targets, p_values, regions


class Stretch(NamedTuple):
    """All scores for the candidate targets t with low ≤ t < high. A row's stretches cover every real number once.

    With u = t − offset − prediction, the test row scores |u| / spreads[-1], and example i scores
    |residuals[i] + slopes[i]·u| / spreads[i]. A residual keeps its sign: it is the target less the prediction.
    """

    prediction: float  # less the targets' offset
    residuals: Floats
    slopes: Floats
    spreads: Floats | None = None  # n + 1 positive numbers, or None for ones
    low: float = -np.inf
    high: float = np.inf

    def lines(self, targets: Targets, members: Ints | None = None) -> Lines:
        """Return the lines of the examples at `members`, or of all, in the units of the test row's residual."""
        chosen = slice(None) if members is None else members
        factor = 1.0 if self.spreads is None else self.spreads[-1] / self.spreads[:-1][chosen]
        intercepts, slopes, own = (part[chosen] * factor for part in (self.residuals, self.slopes, targets.values))
        return Lines(targets, np.array([self.prediction], float), np.array([0, len(slopes)]), intercepts, slopes, own)


def _holding(stretches: Iterable[Stretch], target: float) -> Stretch:
    return next(stretch for stretch in stretches if stretch.low <= target < stretch.high)


def own_score(stretches: Iterable[Stretch], target: float, targets: Targets) -> float:
    """Return the test row's score for this target."""
    stretch = _holding(stretches, target)
    residual = float(abs(target - targets.offset - stretch.prediction))
    return residual if stretch.spreads is None else residual / float(stretch.spreads[-1])


def p_value_in(stretches: Iterable[Stretch], target: float, targets: Targets, members: Ints | None) -> float:
    return float(p_values(_holding(stretches, target).lines(targets, members), np.array([target], float))[0])


def regions_in(
    stretches: Iterable[Stretch], needed: Sequence[int], targets: Targets, members: Ints | None
) -> list[Floats]:
    """Return for each count the closed intervals where that many scores reach the test row's. There may be none."""
    found: list[list[list[float]]] = [[] for _ in needed]
    for stretch in stretches:
        lines = stretch.lines(targets, members)
        for pieces, count in zip(found, needed, strict=True):
            for start, stop in regions(lines, count)[0].tolist():
                if start >= stretch.high or stop < stretch.low:
                    continue
                start, stop = max(start, stretch.low), min(stop, stretch.high)
                if pieces and pieces[-1][1] >= start:
                    pieces[-1][1] = stop
                else:
                    pieces.append([start, stop])
    return [np.reshape(pieces, (-1, 2)) for pieces in found]

"""Regression scores that are lines in the candidate target on each of several stretches of its axis.

A model that looks at a rounded target, as a forest does, changes only where the rounding changes. In between, the sweep
of `regions` is exact, so a region is the sweep's result on each stretch, cut to that stretch.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.regions import Lines, Targets, leaning, regions
from exactcp._conformal.strata import Stratum
from exactcp._conformal.ties import Tolerance


class Stretch(NamedTuple):
    """All scores for the candidate targets t with low ≤ t < high. A row's stretches cover every real number once.

    With u = t − offset − prediction, the test row scores |u| / spreads[-1], and example i scores
    |residuals[i] + slopes[i]·u| / spreads[i]. A residual keeps its sign: it is the target less the prediction. With a
    `skew`, `regions.leaning` takes the place of the absolute value.

    Scores without slopes, spreads or skew may have `margins`, which come off them. A score can then lie below the least
    that the test row can have. Its line is 0, which is right except at u = 0, where `always_below` counts it.
    """

    prediction: float  # less the targets' offset
    residuals: Floats
    slopes: Floats
    spreads: Floats | None = None  # n + 1 positive numbers, or None for ones
    low: float = -np.inf
    high: float = np.inf
    skew: float = 1.0
    margins: Floats | None = None  # n + 1 numbers

    def lines(self, targets: Targets, stratum: Stratum) -> Lines:
        """Return the lines of a stratum's examples, in the units of the test row's residual."""
        residuals = self.residuals
        if self.margins is not None:
            residuals = np.copysign((np.abs(residuals) + (self.margins[-1] - self.margins[:-1])).clip(0), residuals)
        parts = [part[stratum.members] for part in (residuals, self.slopes, targets.values)]
        if self.spreads is not None:
            factor = self.spreads[-1] / self.spreads[:-1][stratum.members]
            parts = [part * factor for part in parts]
        (intercepts, slopes, own), ends = map(np.ascontiguousarray, parts), np.array([0, len(stratum.weights)])
        prediction = np.array([self.prediction], float)
        return Lines(targets, prediction, ends, intercepts, slopes, own, stratum.weights, skew=self.skew)

    def always_below(self, targets: Targets, stratum: Stratum) -> int:
        """Return the weight of the scores that lie below the test row's at any target."""
        if self.margins is None:
            return 0
        scores, ties = self.scores_at(targets.offset + self.prediction, targets)
        return stratum.weight_of((scores[0, :-1] < -ties.absolute)[stratum.members])

    def scores_at(self, target: float, targets: Targets) -> tuple[Floats, Tolerance]:
        """Return all scores as an array (1, n + 1), in the same units, and how near each must be to tie."""
        lines = self.lines(targets, Stratum(slice(None), np.ones(len(self.slopes), np.int64)))
        u = target - targets.offset - self.prediction
        scores = leaning(np.append(lines.intercepts + lines.slopes * u, u), self.skew)
        if self.margins is not None:
            scores = np.abs(np.append(self.residuals, u)) + (self.margins[-1] - self.margins)
        return scores[None], Tolerance(0.0, tie_widths(lines))


def tie_widths(lines: Lines) -> Floats:
    """Return how far each line of one row may lie from the row's own score and still tie with it, as in `regions`."""
    sizes = np.abs(lines.own) + np.abs(lines.intercepts) + abs(lines.predictions[0]) + lines.targets.spread
    return lines.targets.tolerance * sizes


def holding(stretches: Iterable[Stretch], target: float) -> Stretch:
    return next(stretch for stretch in stretches if stretch.low <= target < stretch.high)


def regions_in(stretches: Iterable[Stretch], thresholds: Ints, targets: Targets, stratum: Stratum) -> list[Floats]:
    """Return the closed intervals of one row's region at each threshold. There may be none."""
    found: list[list[list[float]]] = [[] for _ in thresholds]
    for stretch in stretches:
        swept = regions(stretch.lines(targets, stratum), thresholds[None], stretch.low, stretch.high)[0]
        least = stretch.always_below(targets, stratum)
        for pieces, region, threshold in zip(found, swept, thresholds, strict=True):
            for start, stop in region.tolist() if least < threshold else []:
                if start >= stretch.high or stop < stretch.low:
                    continue
                start, stop = max(start, stretch.low), min(stop, stretch.high)
                if pieces and pieces[-1][1] >= start:
                    pieces[-1][1] = stop
                else:
                    pieces.append([start, stop])
    return [np.reshape(pieces, (-1, 2)) for pieces in found]

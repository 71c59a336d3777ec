"""Regression scores that are lines in the candidate target on each of several stretches of its axis.

A model that looks at a rounded target, as a forest does, changes only where the rounding changes. In between, the sweep
of `regions` is exact, so a region is the sweep's result on each stretch, cut to that stretch.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.regions import Lines, Targets, leaning, regions
from exactcp._conformal.strata import Stratum
from exactcp._conformal.ties import Tolerance


class Scale:
    """What a row's scores are lines in. By default that is the target itself.

    A model may put a *value* in its place, which rises with the target. A target that is likely by itself, such as a
    frequent zero, then takes up a whole span of values.
    """

    def targets(self, values: Floats) -> Floats:
        return values

    def span(self, target: float) -> tuple[float, float]:
        """Return the least value that reaches the target, and the greatest that does not pass it."""
        return target, target

    def nearest(self, target: float, value: float) -> float:
        """Return the value of a target's span that is nearest to this one."""
        least, greatest = self.span(target)
        return least if value < least else min(value, greatest)


class Stretch(NamedTuple):
    """All scores for the candidate targets t with low ≤ t < high. A row's stretches cover every real number once.

    With u = t − offset − prediction, the test row scores |u| / spreads[-1], and example i scores
    |residuals[i] + slopes[i]·u| / spreads[i]. A residual keeps its sign: it is the target less the prediction. With a
    `skew`, `regions.leaning` takes the place of the absolute value.

    Scores without slopes, spreads or skew may have `margins`, which come off them. A score can then lie below the least
    that the test row can have. Its line is 0, which is right except at u = 0, where `always_below` counts it.

    With a `scale`, t stands for a value in all of that but `low` and `high`. If it has spans, the slopes must lie
    between −1 and 1, with no spreads or skew, so that a p-value falls on both sides of the prediction. Such scores may
    have a `cap`: the examples' scores stop moving where |prediction + u| reaches it.
    """

    prediction: float  # less the targets' offset
    residuals: Floats
    slopes: Floats
    spreads: Floats | None = None  # n + 1 positive numbers, or None for ones
    low: float = -np.inf
    high: float = np.inf
    skew: float = 1.0
    margins: Floats | None = None  # n + 1 numbers
    scale: Scale = Scale()
    cap: float = np.inf

    def capped(self, u: Any) -> Any:
        """Return how much of u moves the examples' scores."""
        return np.clip(u, -self.cap - self.prediction, self.cap - self.prediction)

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
        return Lines(targets, prediction, ends, intercepts, slopes, own, stratum.weights, skew=self.skew, cap=self.cap)

    def always_below(self, targets: Targets, stratum: Stratum) -> int:
        """Return the weight of the scores that lie below the test row's at any target."""
        if self.margins is None:
            return 0
        scores, ties = self.scores_at(targets.offset + self.prediction, targets)
        return stratum.weight_of((scores[0, :-1] < -ties.absolute)[stratum.members])

    def scores_at(self, target: float, targets: Targets) -> tuple[Floats, Tolerance]:
        """Return all scores as an array (1, n + 1), in the same units, and how near each must be to tie."""
        lines = self.lines(targets, Stratum(slice(None), np.ones(len(self.slopes), np.int64)))
        u = self.scale.nearest(target, 0.0) - targets.offset - self.prediction
        scores = leaning(np.append(lines.intercepts + lines.slopes * self.capped(u), u), self.skew)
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
        (low, _), (_, high) = stretch.scale.span(stretch.low), stretch.scale.span(stretch.high)
        swept = regions(stretch.lines(targets, stratum), thresholds[None], low, high)[0]
        least = stretch.always_below(targets, stratum)
        for pieces, region, threshold in zip(found, swept, thresholds, strict=True):
            for start, stop in stretch.scale.targets(region).tolist() if least < threshold else []:
                if start >= stretch.high or stop < stretch.low:
                    continue
                start, stop = max(start, stretch.low), min(stop, stretch.high)
                if pieces and pieces[-1][1] >= start:
                    pieces[-1][1] = stop
                else:
                    pieces.append([start, stop])
    return [np.reshape(pieces, (-1, 2)) for pieces in found]

"""Regression with a score of which nothing is known, as a user's own measure has.

A p-value is exact. A region is found by trying candidate targets and bisecting wherever the verdict changes. Its
ends are good to a billionth of the targets' range, and a piece or a hole between two candidates can be missed.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial

import numpy as np
import scipy

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag, Joined
from exactcp._conformal.distributions import LOWER, UPPER, Distribution
from exactcp._conformal.models import RegressionModel
from exactcp._conformal.p_values import Reference
from exactcp._conformal.regions import Targets
from exactcp._conformal.standard import AllScores, Score, left_out_score, map_processes
from exactcp._conformal.stretches import Stretch
from exactcp._conformal.ties import Tolerance

TOLERANCE = Tolerance(relative=1e-12)
_PRECISION = 1e-9
# Candidates, in units of the targets' range from the lowest target: even steps, then out to a million ranges.
_FAR = 4.0 ** np.arange(1, 11)
_STEPS = np.concatenate([-_FAR[::-1], np.linspace(-1, 2, 49), 1 + _FAR])


class ScannedRegression(RegressionModel):
    def __init__(self, bag: Bag, score: Score) -> None:
        self.bag, self.score = bag, score
        self.unit = float(np.ptp(bag.y) or abs(bag.y[0]) or 1)
        self.grid = bag.y.min() + self.unit * _STEPS

    @abstractmethod
    def scores(self, x: Floats, target: float) -> Floats:
        """Return the examples' scores, and last the row's own, if its target were this."""

    @abstractmethod
    def signed_scores(self, x: Floats, target: float) -> Floats:
        """Return `scores`, negative for each example whose score would fall if its target rose."""

    def _signed(self, bag: Bag, x: Floats, target: float) -> float:
        step = 1e-6 * float(np.ptp(np.append(bag.y, target)) or abs(target) or 1)
        return self.score(bag, x, target) * np.sign(
            self.score(bag, x, target + step) - self.score(bag, x, target - step)
        )

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        raise NotImplementedError("A score of unknown form has no lines.")

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        return np.array([self._least_strange(x) for x in X])

    def _least_strange(self, x: Floats) -> float:
        own = partial(self.score, self.bag, x)
        best = int(np.argmin([own(target) for target in self.grid]))
        start, bounds = self.grid[best], self.grid[[max(best - 1, 0), min(best + 1, len(self.grid) - 1)]]
        options = {"xatol": _PRECISION * self.unit}
        step = scipy.optimize.minimize_scalar(lambda step: own(start + step), bounds=bounds - start, options=options).x
        return float(min(start, start + step, key=own))

    def scores_at(self, X: Floats, y: Floats, n_jobs: int) -> Iterator[tuple[Floats, Tolerance]]:
        return ((scores[None], TOLERANCE) for scores in map_processes(self.scores, zip(X, y, strict=True), n_jobs))

    def weight_below(self, X: Floats, y: Floats, reference: Reference, n_jobs: int) -> Ints:
        return (reference.totals - reference.tally(self.scores_at(X, y, n_jobs)).at_least)[:, 0]

    def regions(self, X: Floats, thresholds: Ints, reference: Reference, n_jobs: int) -> list[Sequence[Floats]]:
        tasks = [(x, thresholds[row], reference.take([row])) for row, x in enumerate(X)]
        return list(map_processes(self._regions, tasks, n_jobs))

    def _regions(self, x: Floats, thresholds: Ints, reference: Reference) -> list[Floats]:
        below = cache(lambda target: self.weight_below(x[None], np.array([target]), reference, 1)[0])
        return [self.where(x, lambda target, limit=limit: below(target) < limit) for limit in thresholds]  # type: ignore[misc]

    def distributions(self, X: Floats, reference: Reference, n_jobs: int) -> Iterator[Distribution]:
        return (_Searched(self, x, reference.take([row])) for row, x in enumerate(X))

    def where(self, x: Floats, holds: Callable[[float], bool]) -> Floats:
        """Return the intervals of targets on which a verdict holds. Their ends err on the outside."""
        candidates = np.union1d(self.grid, self._least_strange(x))
        inside = np.array([holds(target) for target in candidates])
        ends = [-np.inf] if inside[0] else []
        for place in np.flatnonzero(inside[:-1] != inside[1:]):
            inner, outer = candidates[[place, place + 1] if inside[place] else [place + 1, place]]
            while abs(outer - inner) > _PRECISION * self.unit and (middle := (inner + outer) / 2) not in (inner, outer):
                inner, outer = (middle, outer) if holds(middle) else (inner, middle)
            ends.append(outer)
        return np.reshape([*ends, np.inf] if inside[-1] else ends, (-1, 2))


class _Searched(Distribution):
    """For a score of unknown form. The outermost target is sought among the model's candidates."""

    def __init__(self, model: ScannedRegression, x: Floats, reference: Reference) -> None:
        self.model, self.x, self.reference = model, x, reference
        self.counts: dict[float, dict[int, int]] = {}

    def _count(self, side: int, target: float) -> int:
        if target not in self.counts:
            scores = self.model.scores(self.x, target)
            signs = np.sign(self.model.signed_scores(self.x, target)) * np.sign(scores)
            # A score such as minus a density is negative, and must start from 0 before it can take a sign.
            signed = signs * (scores - min(scores.min(), 0))
            _, above, at_least = self.reference.tally([(signed[None], TOLERANCE)])
            self.counts[target] = {UPPER: (self.reference.totals - at_least).item(), LOWER: above.item()}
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


class FullScan(ScannedRegression):
    def __init__(self, bag: Bag, score: Score, all_scores: AllScores | None = None) -> None:
        super().__init__(bag, score)
        self.all_scores, self.targets = all_scores, Targets(bag.y, 0.0, 0.0, 0.0)

    def scores(self, x: Floats, target: float) -> Floats:
        bag, places = Joined(self.bag, x).under(target)
        if self.all_scores is not None:
            return self.all_scores(bag)[places]
        return np.array([left_out_score(self.score, bag, i) for i in places])

    def signed_scores(self, x: Floats, target: float) -> Floats:
        bag, places = Joined(self.bag, x).under(target)
        return np.array([left_out_score(self._signed, bag, i) for i in places])


class InductiveScan(ScannedRegression):
    def __init__(self, bag: Bag, score: Score, X: Floats, y: Floats) -> None:
        super().__init__(bag, score)
        self.targets = Targets(y, 0.0, 0.0, 0.0)
        self.signed = np.array([self._signed(bag, x, target) for x, target in zip(X, y, strict=True)])
        self.calibration = np.array([score(bag, x, target) for x, target in zip(X, y, strict=True)])

    def scores(self, x: Floats, target: float) -> Floats:
        return np.append(self.calibration, self.score(self.bag, x, target))

    def signed_scores(self, x: Floats, target: float) -> Floats:
        return np.append(self.signed, self._signed(self.bag, x, target))

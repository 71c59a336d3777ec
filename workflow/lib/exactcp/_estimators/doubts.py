"""How a regressor's answers widen for rows with unfamiliar cells.

Such a row's *doubt* is a normal distribution about its prediction. The deviation is how far the donors' cells move that
prediction, times the degree to which the row is unfamiliar. Beyond the range, that is the examples' own slope, carried
on. Each answer is the wider of the measure's and the doubt's. So it keeps the guarantee for rows like the examples,
while for the others it is a judgement, and promises nothing.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.special import erf, erfinv, ndtr, ndtri

from exactcp._arrays import Floats, Ints
from exactcp._conformal.p_values import Reference
from exactcp._estimators.unfamiliar import N_DONORS, Familiar, Unfamiliar
from exactcp._jit.threads import blocks

# The wider of two stands for their sum. With this factor, the level 0.9 then covers 0.8 at worst, if both are normal.
_MARGIN = 1.25
_BLOCK_ROWS = 256


class Doubts(NamedTuple):
    """Of some rows of a query. The methods take the answers for all of its rows, and widen them in place."""

    rows: Ints
    centres: Floats  # as a column, like the next two
    deviations: Floats
    wholes: Floats  # the weight of each row's reference, with its own
    limits: tuple[float, float]

    @classmethod
    def of(
        cls,
        familiar: Familiar,
        found: Unfamiliar,
        points: Floats,
        predict: Callable[[Floats], Floats],
        reference: Reference,
        limits: tuple[float, float],
    ) -> Self:
        moves = np.empty(len(found.rows))
        for block in blocks(len(moves), _BLOCK_ROWS):
            of_donors = predict(familiar.with_donors(found, block)).reshape(-1, N_DONORS)
            moves[block] = np.sqrt(np.mean((of_donors - predict(found.anchors[block])[:, None]) ** 2, axis=1))
        rows = found.rows[moves > 0]
        deviations = (_MARGIN * found.degrees * moves)[moves > 0]
        centres = predict(points[rows])
        wholes = reference.totals[rows] + reference.own[rows, None]
        return cls(rows, centres[:, None], deviations[:, None], wholes, limits)

    def _scores(self, targets: Floats) -> Floats:
        return (targets[self.rows] - self.centres) / self.deviations

    def widen_p_values(self, weight_below: Ints, targets: Floats) -> None:
        chances = erf(np.abs(self._scores(targets[:, None])) / np.sqrt(2))
        of_doubts = np.floor(chances * self.wholes)[:, 0]
        own = weight_below[self.rows]
        is_inside = (targets == targets.clip(*self.limits))[self.rows]
        weight_below[self.rows] = np.where(is_inside & (of_doubts < own), of_doubts, own)

    def widen_regions(self, regions: list[Sequence[Floats]], thresholds: Ints) -> None:
        reaches = self.deviations * np.sqrt(2) * erfinv((thresholds[self.rows] / self.wholes).clip(0, 1))
        intervals = np.dstack([self.centres - reaches, self.centres + reaches]).clip(*self.limits)
        for row, by_level in zip(self.rows.tolist(), intervals, strict=True):
            regions[row] = list(map(_union, regions[row], by_level))

    def widen_bounds(self, ends: Floats, sides: Ints, thresholds: Ints) -> None:
        scores = ndtri((thresholds[self.rows] / self.wholes).clip(0, 1))
        of_doubts = (self.centres + sides * self.deviations * scores).clip(*self.limits)
        ends[self.rows] = sides * np.maximum(sides * ends[self.rows], sides * of_doubts)

    def widen_cdf(self, cdf: Floats, targets: Floats) -> None:
        """Take the value that is nearer to a half, which agrees with the outer of two quantiles."""
        own = cdf[self.rows]
        widened = np.median([own, ndtr(self._scores(targets)), np.full(own.shape, 0.5)], axis=0)
        low, high = self.limits
        cdf[self.rows] = np.where(((low <= targets) & (targets < high))[self.rows], widened, own)


def _union(region: Floats, interval: Floats) -> Floats:
    low, high = interval
    is_before, is_after = region[:, 1] < low, region[:, 0] > high
    merged = np.vstack([region[~is_before & ~is_after], interval])
    return np.vstack([region[is_before], [merged.min(), merged.max()], region[is_after]])

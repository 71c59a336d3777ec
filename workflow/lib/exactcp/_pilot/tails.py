"""From a row's quantiles on the learning scale to the knots of its shape."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exactcp._arrays import Floats
from exactcp._pilot.first_look import LearningScale
from exactcp._pilot.shapes import SCORES
from exactcp._pilot.storable import storable

_MEDIAN, _LAST_QUANTILES, _SIDES = len(SCORES) // 2, [1, -2], np.array([-1, 1])


@storable
@dataclass(frozen=True)
class Tails:
    """What sets the two outermost knots, whose slope goes on without end.

    An example that passes a flat tail has a huge score, and a steep tail makes an absurd bound of that. So a tail rises
    as the row's quantiles do on average from the median on, and at least half as fast as it would in a usual row.
    """

    reaches: Floats  # the mean distance from the median to the last quantile on each side, on the learning scale

    @classmethod
    def fit(cls, quantiles: Floats) -> Self:
        reaches = (quantiles[:, _LAST_QUANTILES] - quantiles[:, [_MEDIAN]]).mean(axis=0)
        return cls(reaches + 1e-7 * _SIDES)

    def knots(self, quantiles: Floats, scale: LearningScale) -> Floats:
        knots = np.maximum.accumulate(scale.back(quantiles), axis=1)
        medians, lasts = knots[:, [_MEDIAN]], knots[:, _LAST_QUANTILES]
        usual = scale.back(quantiles[:, [_MEDIAN]] + self.reaches)
        distances = np.maximum(np.abs(lasts - medians), np.abs(usual - medians) / 2)
        # A few bits more, so that the tails rise whatever the rounding.
        knots[:, [0, -1]] = lasts + _SIDES * (distances / (_MEDIAN - 1) + 4 * np.spacing(np.abs(lasts)))
        return knots

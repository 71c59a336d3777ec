"""Boosting as a trend."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exactcp._arrays import Floats
from exactcp._pilot.boosting import N_FOLDS, Boosted
from exactcp._pilot.storable import storable
from exactcp._pilot.trend import Fits, Inputs, Lesson, Trend


@storable
@dataclass(frozen=True)
class BoostedTrend(Trend):
    name = "boosting"
    gives_probabilities = True

    boosted: Boosted

    @classmethod
    def fit(cls, lesson: Lesson) -> tuple[Self, Fits]:
        left_out = lesson.boosted_fits[lesson.parts % N_FOLDS, np.arange(len(lesson.parts))]
        return cls(lesson.boosted), Fits(left_out, by_model=lesson.boosted_fits)

    def predict(self, rows: Inputs) -> Floats:
        return self.boosted.predict(rows.features).mean(axis=0)

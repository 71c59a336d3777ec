"""Rows of a series that the history lacks. With no past of their own, they are ranked among the other series."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats
from exactcp._checks import RowsWarning, warn
from exactcp._estimators.full_regressor import FullConformalRegressor
from exactcp._forecast.correction import Settings, about_own_rows
from exactcp._forecast.history import History, Points
from exactcp._forecast.pairs import known_ahead


class NewSeries(NamedTuple):
    history: History
    model: FullConformalRegressor

    @classmethod
    def fit(cls, history: History, settings: Settings) -> Self:
        """Each series gives one random row from its last turn of the longest cycle, or else its last row."""
        turn = max((cycle.period for cycle in history.clock.cycles), default=0)
        points = history.points
        is_recent = points.steps >= points.steps[history.last_rows][points.series] - turn
        counts = np.bincount(points.series[is_recent])
        rows = history.last_rows - np.random.default_rng(settings.seed).integers(counts)
        model = FullConformalRegressor(settings.measure, random_state=settings.seed, encode=True, copies="keep")
        with about_own_rows():
            return cls(history, model.fit(_features(history, points.take(rows)), history.y[rows]))

    def answers(self, later: Points, shares: Sequence[Fraction]) -> Floats:
        """Return the predictions, and then a column for each quantile."""
        message = (
            f"Some rows are of a series that the history lacks. They are answered from what its "
            f"{len(self.history.names):,} series were like of late, so their intervals are wide, or infinite if those "
            "are too few."
        )
        warn(RowsWarning(message, topic="new series"))
        features = _features(self.history, later)
        with about_own_rows():
            columns = [self.model.predict(features)]
            if shares:
                columns.append(self.model.predict_quantiles(features, np.array(shares, float)))
        return np.column_stack(columns)


def _features(history: History, points: Points) -> pd.DataFrame:
    return pd.DataFrame(known_ahead(history, points) or {"none": np.zeros(len(points.steps))})

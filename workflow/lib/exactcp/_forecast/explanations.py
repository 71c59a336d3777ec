"""What explains forecasts: the rows of the history, moved to the times that follow it."""

from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.levels import exact_significance
from exactcp._estimators.examples import About
from exactcp._estimators.explanations import unfamiliar_cells
from exactcp._estimators.settings import Settings
from exactcp._estimators.tasks import Regression
from exactcp._estimators.unfamiliar import Familiar
from exactcp._explain.explainer import Explainer, Trial
from exactcp._explain.stand_in import lenders
from exactcp._forecast.fit import ForecastFit
from exactcp._forecast.layout import as_frame
from exactcp._frames.columns import Columns
from exactcp._frames.derived import own_columns
from exactcp.measures import AutoResidual

_MOST_STEPS, _MOST_USUAL = 1000, 1000


class ForecastExplainer(Explainer):
    def __init__(self, fit: ForecastFit, n_jobs: int) -> None:
        self.fit, self.learnt = fit, fit.recent.get("explanations", dict)
        # The history is read as the default regressor reads a table.
        self.settings = Settings(Regression("ConformalForecaster"), AutoResidual(), fit.settings.seed)
        columns, self.bag = self._once("history", self._read_history)
        super().__init__(columns, None, fit.given.groups is not None, self.learnt, n_jobs)

    def _read_history(self) -> tuple[Columns, Bag]:
        layout, given = self.fit.layout, self.fit.given
        frame = given.frame.astype(dict.fromkeys(layout.series, "category")).rename(columns=str)
        columns, examples = self.settings.first_examples(frame, given.y, About())
        columns = columns.with_categories_of(examples.X)
        return columns, self.settings.bag(columns, examples)

    def _points(self, X: Any) -> Floats:
        frame = self.fit.layout.with_plain_times(as_frame(X)).rename(columns=str)
        columns, rows = self.columns.read(frame, self.settings.task.owner)
        return self.settings.seen_rows(replace(columns, kinds=self.columns.kinds), rows)

    def _timeless(self, points: Floats) -> Floats:
        """Every later row has a time that no example has, so that says nothing."""
        return np.where(own_columns(self.bag) == len(self.fit.layout.series), np.nan, points)

    def _judged(self, points: Floats) -> Floats:
        return super()._judged(self._timeless(points))

    def _ordinary(self) -> Bag:
        return self.bag._replace(X=self._judged(self.bag.X), categorical=self.columns.categorical)

    def _examples(self) -> tuple[Floats, Ints]:
        return self.bag.X, np.arange(len(self.bag.y))

    def _unfamiliar(self, points: Floats) -> Bools:
        familiar = self._once("familiar", lambda: Familiar(self.bag._replace(X=self._timeless(self.bag.X))))
        return unfamiliar_cells(familiar, points)

    @cached_property
    def _later_rows(self) -> pd.DataFrame:
        """Mixed rows of the series that have not ended long ago, at the times that were backtested."""
        history, layout, frame = self.fit.history, self.fit.layout, self.fit.given.frame
        reach = int(np.clip(self.fit.ranking().reach, 1, _MOST_STEPS))
        ends = history.points.steps[history.last_rows]
        is_current = ends[history.points.series] >= ends.max() - reach
        rng = np.random.default_rng(self.bag.seed)
        rows = lenders(rng.permutation(history.order[is_current]), 1 + len(layout.others), self.bag.seed)

        later = frame[layout.series].iloc[rows[:, 0]].reset_index(drop=True)
        later[layout.time] = rng.choice(history.clock.after(history.points.times, reach), len(rows))
        for place, name in enumerate(layout.others, 1):
            later[name] = frame[name].iloc[rows[:, place]].array
        return later

    def _mixed(self) -> Trial:
        return self._trial(self._later_rows)

    def _usual(self) -> Trial:
        return self._trial(self._later_rows.iloc[:_MOST_USUAL])

    def _trial(self, later: pd.DataFrame) -> Trial:
        def glance(level: float) -> Floats:
            tail = Fraction(exact_significance(level), 2)
            return self.fit.glance(later, [tail, 1 - tail], self.n_jobs)

        return Trial(self.bag._replace(X=self._points(later), y=None), glance)

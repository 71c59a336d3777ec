"""What explains forecasts: the rows of the history, moved to the times that follow it."""

from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._estimators.examples import About
from exactcp._estimators.explanations import unfamiliar_cells
from exactcp._estimators.settings import Settings
from exactcp._estimators.tasks import Regression
from exactcp._estimators.unfamiliar import Familiar
from exactcp._explain.explainer import Explainer, Trial
from exactcp._explain.stand_in import N_MIXED, SHARE_SWAPPED
from exactcp._forecast.fit import ForecastFit, ends_of
from exactcp._forecast.layout import as_frame
from exactcp._frames.columns import Columns
from exactcp._frames.derived import own_columns
from exactcp.measures import AutoResidual

_MOST_STEPS, _N_USUAL = 1000, 1000
_FEW_ROWS = 10  # whose range says so little that the margin around it is doubled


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
        return self.settings.quietly_seen(self.columns, frame)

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
        return unfamiliar_cells(familiar, points) | self._new_to_series(points)

    def _unusual_cells(self, points: Floats) -> Bools:
        return super()._unusual_cells(points) | (self._new_to_series(points) & self.can_find_unusual)

    def _new_to_series(self, points: Floats) -> Bools:
        """Mark a gap that the row's own series has never had, and a number far beyond its range."""

        def by_series(rows: Floats) -> pd.DataFrame:
            keys = np.nan_to_num(rows[:, : len(self.fit.layout.series)], nan=-1)
            return pd.DataFrame(self._judged(rows), pd.MultiIndex.from_arrays([np.zeros(len(rows)), *keys.T]))

        def learn() -> list[pd.DataFrame]:
            past = by_series(self.bag.X)
            levels = list(range(past.index.nlevels))
            cells = past.groupby(level=levels)
            return [cells.min(), cells.max(), cells.count(), past.isna().groupby(level=levels).sum()]

        later = by_series(points)
        keys = later.index if self.fit.layout.series else later.index.get_level_values(0)
        lows, highs, counts, n_gaps = (each.reindex(keys).to_numpy(float) for each in self._once("series", learn))
        cells = later.to_numpy()
        margins = (highs - lows) * (1 + _FEW_ROWS / counts.clip(1))
        are_far = (margins > 0) & ((cells < lows - margins) | (cells > highs + margins))
        return (are_far & ~np.asarray(self.columns.categorical)) | (np.isnan(cells) & (n_gaps == 0))

    def _leads(self, X: Any, level: float) -> Floats:
        return self.fit.leads(as_frame(X), ends_of(level), self.n_jobs)

    def _later_rows(self, n_rows: int, are_mixed: bool) -> pd.DataFrame:
        """Return recent rows of the series that have not ended long ago, at the times that were backtested."""
        history, layout, frame = self.fit.history, self.fit.layout, self.fit.given.frame
        reach = int(np.clip(self.fit.ranking().reach, 1, _MOST_STEPS))
        rng = np.random.default_rng(self.bag.seed)
        series = rng.choice(history.points.series[history.are_current(reach)[history.points.series]], n_rows)

        def drawn() -> Ints:
            return history.order[history.recent_rows(series, rng.random(n_rows))]

        rows = drawn()
        later = frame.iloc[rows].reset_index(drop=True)
        times = self._later_times(reach)
        # Near times are the more usual, and the stand-ins must learn all.
        chances = np.ones(len(times)) if are_mixed else 1 / np.arange(1, len(times) + 1)
        later[layout.time] = rng.choice(times, n_rows, p=chances / chances.sum())
        # Cells are lent within a series, since its models know nothing of another's.
        for name in layout.others if are_mixed else []:
            lenders = np.where(rng.random(n_rows) < SHARE_SWAPPED, drawn(), rows)
            later[name] = frame[name].iloc[lenders].array
        return later

    def _later_times(self, reach: int) -> np.ndarray:
        """Where all steps within the reach fall in closed hours, the first open one serves."""
        clock, past = self.fit.history.clock, self.fit.history.points.times
        times = clock.after(past, reach)
        return times if len(times) else clock.after(past, int(7 / clock.step) + 1)[:1]

    def _mixed(self) -> Trial:
        return self._trial(self._later_rows(N_MIXED, are_mixed=True))

    def _usual(self) -> Trial:
        return self._trial(self._later_rows(_N_USUAL, are_mixed=False))

    def _trial(self, later: pd.DataFrame) -> Trial:
        def glance(level: float) -> Floats:
            found = self.fit.glance(later, ends_of(level), self.n_jobs)
            # Each is made as narrow as a next row, since what the distance adds is known without a stand-in.
            centres = found[:, :1]
            return centres + (found - centres) / np.exp(self._leads(later, level))[:, None]

        return Trial(self.bag._replace(X=self._points(later), y=None), glance)

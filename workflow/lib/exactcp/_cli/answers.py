"""The answers that `predict` writes and `update` judges. Each row goes to the model that suits it."""

from argparse import Namespace
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._cli import shared
from exactcp._cli.example_names import ExampleNames
from exactcp._cli.model import TableModel
from exactcp._estimators.answer_frames import Layout
from exactcp._estimators.ids import ByIds
from exactcp._tabular import LoadedTable

_CELLS_PER_BATCH = 500_000


@dataclass(frozen=True)
class NewRows:
    """A table's rows, as those that are later than the training rows, and the others."""

    table: LoadedTable
    is_later: Bools

    @cached_property
    def later(self) -> LoadedTable:
        return self.table.take(np.flatnonzero(self.is_later))

    @cached_property
    def others(self) -> LoadedTable:
        return self.table.take(self.places_of_others)

    @cached_property
    def places_of_others(self) -> Ints:
        return np.flatnonzero(~self.is_later)


@dataclass(frozen=True)
class Answers:
    """The model has fitted all that these rows need."""

    model: TableModel
    new: NewRows
    layout: Layout
    options: Namespace
    weights: Floats | None = None  # of the rows that are not later
    example_names: ExampleNames | None = None  # if the answers are to be explained

    @property
    def explains(self) -> bool:
        return self.example_names is not None

    @property
    def largest_batch(self) -> int:
        return max(1, _CELLS_PER_BATCH // len(self.layout.names))

    def of(self, rows: slice) -> pd.DataFrame:
        frames = []
        if self.new.is_later[rows].any():
            frames.append(self.forecasts.loc[rows.start : rows.stop - 1])
        others = slice(*self.new.places_of_others.searchsorted([rows.start, rows.stop]))
        if others.stop > others.start:
            frames.append(self._of_others(others).set_axis(self.new.places_of_others[others]))
        frame = pd.concat(frames).sort_index()
        if self.example_names is not None:
            frame["similar"] = self.example_names.of(frame["similar"])
        return frame

    @cached_property
    def forecasts(self) -> pd.DataFrame:
        """Those of the later rows. They are made at once, so that a warning counts all that it concerns."""
        later, quantiles = self.new.later, self.layout.quantiles or None
        rows = self.model.history.to_forecast(later)
        frame = self.model.forecaster.predict_frame(
            rows, self.options.level, quantiles=quantiles, explain=self.explains, groups=later.groups
        )
        return frame.set_axis(np.flatnonzero(self.new.is_later))

    def _of_others(self, rows: slice) -> pd.DataFrame:
        table, layout, level = self.new.others, self.layout, self.options.level
        X = shared.features(table, self.options)[rows]
        ids, groups, weights = (
            None if each is None else each[rows] for each in (table.ids, table.groups, self.weights)
        )
        asked: dict[str, Any] = layout.options | {"explain": self.explains, "groups": groups}
        if self.model.stream is not None:
            return self.model.stream.predict_frame(X, **asked)
        if self._by_ids is None:
            return self.model.estimator.predict_frame(X, level, **asked, weights=weights)
        frame = self._by_ids.predict_frame(X, ids, level, layout, groups, weights)
        return self._by_ids.explained(X, ids, frame, level) if self.explains else frame

    @cached_property
    def _by_ids(self) -> ByIds | None:
        return self.model.by_ids()

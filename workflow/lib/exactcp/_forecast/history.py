"""The user's rows as series in time: which series each is of, its step, and its other columns."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._forecast.clock import Clock
from exactcp._forecast.layout import Layout
from exactcp._frames.categories import Categories
from exactcp._frames.cells import read_cells
from exactcp._frames.schema import CATEGORY, DATE, EMPTY
from exactcp._frames.timelines import time_values

_ALL_KEPT = 10_000  # rows of a series


class Points(NamedTuple):
    """Rows, each at a time of a series."""

    series: Ints  # −1 for one that the history lacks
    times: Floats
    steps: Floats
    cells: Floats  # of the other columns. Another date is counted from the row's own

    def take(self, rows: Any) -> "Points":
        return Points(*(each[rows] for each in self))


class History:
    """Its rows are sorted by series and time. The order in which they came leaves no trace."""

    def __init__(self, layout: Layout, frame: pd.DataFrame, y: Floats) -> None:
        self.layout = layout
        cells, keys = self._cells(frame)
        self.categories = {
            place: Categories(cells[:, place], keys) for place, kind in enumerate(self._kinds) if kind == CATEGORY
        }
        self.keys = keys
        names, times, cells = self._read(frame)
        self.names = names.unique().sort_values()
        series = self.names.get_indexer(names)
        order = np.lexsort([_scrambled(np.column_stack([times, y, cells])), times, series])
        gaps = np.diff(times[order])[np.diff(series[order]) == 0]
        self.clock = Clock.of(times, gaps, layout.kinds[layout.time] == DATE)
        #: Where each row stands in the frame.
        self.order = order[_are_kept(series[order])]
        series, times = series[self.order], times[self.order]
        self.points = Points(series, times, self.clock.steps(times), cells[self.order])
        self.y = y[self.order]
        #: Series k has the rows from starts[k] up to starts[k + 1].
        self.starts = series.searchsorted(np.arange(len(self.names) + 1))

    @property
    def _kinds(self) -> list[str]:
        return [self.layout.kinds[name] for name in (*self.layout.series, *self.layout.others)]

    @property
    def are_categories(self) -> list[bool]:
        """Of the other columns."""
        return [self.layout.kinds[name] == CATEGORY for name in self.layout.others]

    @property
    def last_rows(self) -> Ints:
        return self.starts[1:] - 1

    @cached_property
    def is_log(self) -> bool:
        """Whether most rows share their time with another of their series."""
        is_repeat = (np.diff(self.points.times) == 0) & (np.diff(self.points.series) == 0)
        return 3 * is_repeat.sum() > len(self.y)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        """The least and the greatest cell of each series, in each other column."""
        cells, firsts = self.points.cells, self.starts[:-1]
        return np.fmin.reduceat(cells, firsts), np.fmax.reduceat(cells, firsts)

    @cached_property
    def had_gaps(self) -> Bools:
        """For each series and each other column."""
        return np.logical_or.reduceat(np.isnan(self.points.cells), self.starts[:-1])

    @cached_property
    def _n_changes(self) -> Ints:
        return np.append(0, np.diff(self.y) != 0).cumsum()

    def are_current(self, reach: int) -> Bools:
        """Tell which series have not ended more than so many steps before the last."""
        ends = self.points.steps[self.last_rows]
        return ends >= ends.max() - reach

    def has_varied(self, rows: Ints) -> Bools:
        """Tell whether each row's series has had two values up to there. Until it has, its errors have no unit."""
        return self._n_changes[rows] > self._n_changes[self.starts[self.points.series[rows]]]

    def recent_rows(self, series: Ints, shares: Floats) -> Ints:
        """Return for each series the row that lies this share of the way back through its last third."""
        return self.last_rows[series] - (shares * np.diff(self.starts)[series] / 3).astype(np.intp)

    def read(self, frame: pd.DataFrame) -> Points:
        names, times, cells = self._read(frame)
        return Points(self.names.get_indexer(names), times, self.clock.steps(times), cells)

    def _cells(self, frame: pd.DataFrame) -> tuple[Floats, dict[float, str]]:
        table = frame[[*self.layout.series, *self.layout.others]]
        # A column that was empty has taught nothing.
        empty = [name for name in self.layout.others if self.layout.kinds[name] == EMPTY]
        return read_cells(table.assign(**dict.fromkeys(empty, np.nan)), self._kinds)

    def _read(self, frame: pd.DataFrame) -> tuple[pd.MultiIndex, Floats, Floats]:
        cells, keys = self._cells(frame)
        times = time_values(frame[self.layout.time])
        for place, categories in self.categories.items():
            cells[:, place] = categories.standard(cells[:, place], self.keys | keys)
        for place, kind in enumerate(self._kinds):
            if kind == DATE == self.layout.kinds[self.layout.time]:
                cells[:, place] -= times
        of_series, others = np.hsplit(cells, [len(self.layout.series)])
        names = pd.MultiIndex.from_arrays([np.zeros(len(frame)), *np.nan_to_num(of_series, nan=-1).T])
        return names, times, others


def _scrambled(rows: Floats) -> np.ndarray:
    """Return keys that shuffle the rows of a time, equal ones too. An order by their values would seem a trend."""
    keys = pd.util.hash_pandas_object(pd.DataFrame(rows + 0.0), index=False)
    n_before = keys.groupby(keys).cumcount().to_numpy(np.uint64)
    return pd.util.hash_array(keys.to_numpy() + n_before)


def _are_kept(series: Ints) -> Bools:
    """Thin out the past of a very long series: of the rows about k from its end, keep one in k/`_ALL_KEPT`."""
    from_end = series.searchsorted(series, "right") - np.arange(len(series))
    ticks = [np.floor(_ALL_KEPT * np.log(count)) for count in (from_end, from_end + 1)]
    return ticks[0] < ticks[1]

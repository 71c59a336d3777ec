"""The user's rows as series in time: which series each is of, its step, and its other columns."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._checks import check_magnitude
from exactcp._forecast.clock import Clock, as_dates
from exactcp._frames.categories import Categories
from exactcp._frames.cells import kind_of, kinds_of, read_cells
from exactcp._frames.rows import as_pandas
from exactcp._frames.schema import CATEGORY, DATE, EMPTY, NUMBER
from exactcp._frames.timelines import series_of, time_of, time_values

_ALL_KEPT = 10_000  # rows of a series


class Points(NamedTuple):
    """Rows, each at a time of a series."""

    series: Ints  # −1 for one that the history lacks
    times: Floats
    steps: Floats
    cells: Floats  # of the other columns. Another date is counted from the row's own

    def take(self, rows: Any) -> "Points":
        return Points(*(each[rows] for each in self))


@dataclass(frozen=True)
class Layout:
    """Which columns are what."""

    time: str
    series: list[str]
    others: list[str]
    kinds: dict[str, str]  # a column that names series counts as one of categories
    zone: str | None  # of the times

    @classmethod
    def of(cls, frame: pd.DataFrame, time: str | None, series: Any) -> Self:
        if frame.columns.has_duplicates:
            raise ValueError(f"X has the column {frame.columns[frame.columns.duplicated()][0]!r} more than once.")
        time = time_of(frame) if time is None else time
        if time is None:
            raise ValueError(
                "X has no column of dates or years without gaps. Name the time with time=, and if it is the index, "
                "call reset_index() first."
            )
        named = [series] if isinstance(series, str) else list(series or [])
        for name in time, *named:
            if name not in frame.columns:
                raise ValueError(f"X has no column {name!r}. It has {frame.columns.tolist()[:20]}.")
        if time in named:
            raise ValueError(f"{time!r} cannot be both the time and the series.")
        _check_time(frame[time], (DATE, NUMBER))
        named = series_of(frame, time) if series is None else list(dict.fromkeys(named))
        others = [name for name in frame.columns if name != time and name not in named]
        kinds = dict(zip(others, kinds_of(frame[others], [EMPTY] * len(others)), strict=True))
        kinds |= dict.fromkeys(named, CATEGORY) | {time: str(kind_of(frame[time]))}
        zone = getattr(frame[time].dtype, "tz", None)
        return cls(time, named, others, kinds, None if zone is None else str(zone))

    @property
    def names(self) -> list[str]:
        return [*self.series, self.time, *self.others]

    def with_plain_times(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the rows with their times as numbers, or as dates on the clock of the history's own zone."""
        column = frame[self.time]
        _check_time(column, (self.kinds[self.time],))
        if isinstance(column.dtype, pd.DatetimeTZDtype):
            if self.zone not in (None, str(column.dt.tz)):
                column = column.dt.tz_convert(self.zone)
            column = column.dt.tz_localize(None)
        if self.kinds[self.time] == DATE:
            column = as_dates(time_values(column))
        plain = frame[self.names].reset_index(drop=True)
        plain[self.time] = np.asarray(column)
        return plain


def _check_time(column: pd.Series, kinds: tuple[str, ...]) -> None:
    gaps = column.isna().to_numpy()
    if gaps.any():
        raise ValueError(
            f"The time {column.name!r} has a gap in {gaps.sum():,} row(s), first at position {gaps.argmax()}. "
            "Every row needs a time, so fill those in or leave them out."
        )
    if kind_of(column) not in kinds:
        raise ValueError(
            f"The time {column.name!r} must hold {' or '.join(f'{kind}s' for kind in kinds)}; got "
            f"{column.tolist()[:3]}. Convert text with pd.to_datetime."
        )
    check_magnitude(repr(column.name), time_values(column))


def as_frame(X: Any) -> pd.DataFrame:
    frame = as_pandas(X)
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"X must be a frame with a column for the time; got {type(X).__name__}.")
    if not len(frame):
        raise ValueError("X has no rows.")
    return frame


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
        order = np.lexsort([*cells.T, _scrambled(y), times, series])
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

    def has_varied(self, rows: Ints) -> Bools:
        """Tell whether each row's series has had two values up to there. Until it has, its errors have no unit."""
        n_changes = np.append(0, np.diff(self.y) != 0).cumsum()
        return n_changes[rows] > n_changes[self.starts[self.points.series[rows]]]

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


def _scrambled(y: Floats) -> np.ndarray:
    """Rows of one time need an order, but one by size would look like a trend."""
    return pd.util.hash_array(y + 0.0)


def _are_kept(series: Ints) -> Bools:
    """Thin out the past of a very long series: of the rows about k from its end, keep one in k/`_ALL_KEPT`."""
    from_end = series.searchsorted(series, "right") - np.arange(len(series))
    ticks = [np.floor(_ALL_KEPT * np.log(count)) for count in (from_end, from_end + 1)]
    return ticks[0] < ticks[1]

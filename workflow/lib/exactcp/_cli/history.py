"""The training rows as a forecaster takes them, and which new rows are later than those of their series."""

from argparse import Namespace
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._estimators.full_fit import FullFit
from exactcp._estimators.labels import group_numbers
from exactcp._estimators.source import Source
from exactcp._frames.ids import hashed_ids
from exactcp._frames.schema import CATEGORY, DATE, TEXT, Column, Schema
from exactcp._frames.timelines import series_of, time_of, time_values
from exactcp._frames.times import as_dates
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import listed, quoted
from exactcp._tabular.timeline import in_name_order, time_with_gaps

_TIMES_TO_KNOW_STRAY = 10


@dataclass(frozen=True)
class History:
    """It is the same whether it comes from a table or from a saved model, so both give the same forecasts."""

    cells: pd.DataFrame  # the features, and the columns that were read only as the time or the series
    y: Any
    groups: Any
    schema: Schema
    options: Namespace

    @classmethod
    def of_table(cls, table: LoadedTable, options: Namespace, hides_ids: bool = False) -> Self:
        """A saved model has only hashes of a series that is no feature. `hides_ids` makes the same of a table."""
        if table.task != "regression":
            return cls._empty(table, options)
        return cls(_cells_of_table(table, hides_ids), table.y, table.groups, table, options)._checked()

    @classmethod
    def of_model(cls, fitted: FullFit, source: Source, options: Namespace) -> Self:
        schema, examples = source.schema, fitted.examples
        if schema.task != "regression" or source.last_time is not None:
            return cls._empty(schema, options)
        features = [column for column in schema.columns if not column.left_out]
        cells = {
            column.name: _restored(column, numbers)
            for column, numbers in zip(features, examples.X.T, strict=True)
            if _may_serve(column)
        }
        if schema.time is not None and source.times is not None:
            times = pd.Series(_restored(schema.time, source.times))
            # A row that Python added has its time among the features, if anywhere.
            if any(column.name == schema.time.name and column.kind != CATEGORY for column in features):
                times = times.fillna(pd.Series(cells[schema.time.name]))
            cells[schema.time.name] = times
        for name, hashes in source.series.items():
            cells[name] = _named_by_hash(hashes)
        groups = None if schema.group is None else _spelt(schema.group, examples.groups).to_numpy()
        history = cls(in_name_order(cells), examples.y, groups, schema, options)
        # Gaps that came after the fit end the forecasts, but leave the file of use.
        return history if history.time_with_gaps else history._checked()

    @classmethod
    def _empty(cls, schema: Schema, options: Namespace) -> Self:
        """Classes and streams are not forecast."""
        return cls(pd.DataFrame(), None, None, schema, options)

    def _checked(self) -> Self:
        if (self.options.series or self.options.horizon) and self.time is None:
            raise ValueError(f"A forecast needs a time, but {self.why_no_time}.")
        return self

    @cached_property
    def time(self) -> str | None:
        if self.cells.empty:
            return None
        if self._named_time is None:
            return time_of(self.cells)
        return self._named_time if self.cells[self._named_time].notna().all() else None

    @property
    def _named_time(self) -> str | None:
        if self.cells.empty or not self.options.time or self.schema.time is None:
            return None
        return self.schema.time.name

    @cached_property
    def time_with_gaps(self) -> str | None:
        """A column that could be the time but for its gaps."""
        if self._named_time is not None:
            return self._named_time if self.time is None else None
        return None if self.cells.empty else time_with_gaps(self.cells)

    @property
    def end(self) -> str:
        return written_times(pd.Series([self.cells[self.time].max()]))[0]

    @cached_property
    def series(self) -> list[str]:
        return self.schema.series if self.options.series else series_of(self.cells, str(self.time))

    @cached_property
    def series_numbers(self) -> Ints:
        if not self.series:
            return np.zeros(len(self.cells), np.intp)
        return self.cells.groupby(self.series, dropna=False, observed=True, sort=False).ngroup().to_numpy()

    @property
    def n_series(self) -> int:
        return int(self.series_numbers.max()) + 1

    @cached_property
    def frame(self) -> pd.DataFrame:
        features = [column.name for column in self.schema.columns if not column.left_out and column.kind != TEXT]
        wanted = {*features, self.time, *self.series}
        return self.cells[[name for name in self.cells if name in wanted]]

    @property
    def why_no_time(self) -> str:
        name = self.time_with_gaps
        if name is None:
            return "no column of dates or years was found. Name the time with --time"
        n_gaps = self.cells[name].isna().sum()
        return f"{quoted(name)} has {n_gaps:,} gap(s) in the training rows. Fill them in or remove those rows"

    def are_later(self, new: LoadedTable) -> Bools:
        """Tell which rows are later than all rows of their series or, if that is new or not given, of the history."""
        cells = pd.DataFrame() if self.time is None else _cells_of_table(new, hides_ids=True)
        if self.time not in cells:
            return np.zeros(len(new.row_numbers), bool)
        old = time_values(self.cells[self.time])
        ends = np.full(len(cells), old.max())
        if self.series and all(name in cells for name in self.series):
            numbers = self.series_numbers_of(cells)
            ends = np.append(pd.Series(old).groupby(self.series_numbers).max(), old.max())[numbers]
        return time_values(cells[self.time]) > ends

    def n_later_by(self, new: LoadedTable, name: str) -> int:
        """Count the rows that are later than all of the history by a column that is not its time."""
        cells = _cells_of_table(new, hides_ids=True)
        return int(np.sum(time_values(cells[name]) > np.nanmax(time_values(self.cells[name])))) if name in cells else 0

    def series_numbers_of(self, rows: pd.DataFrame) -> Ints:
        """Return each row's number among `series_numbers`, or −1 for a new series."""
        both = pd.concat([self.cells[self.series], rows[self.series]])
        numbers = both.groupby(self.series, dropna=False, observed=True, sort=False).ngroup().to_numpy()
        of_rows = numbers[len(self.cells) :]
        return np.where(of_rows < self.n_series, of_rows, -1)

    @property
    def stray_end(self) -> bool:
        """Whether the last time lies farther from all others than those do from each other."""
        times = np.unique(time_values(self.cells[self.time]))
        return len(times) > _TIMES_TO_KNOW_STRAY and times[-1] - times[-2] > times[-2] - times[0]

    def to_forecast(self, new: LoadedTable) -> pd.DataFrame:
        """Return later rows with the columns of `frame`."""
        cells = _cells_of_table(new, hides_ids=True)
        missing = [name for name in self.series if name not in cells]
        if missing:
            raise ValueError(f"{new.source} has rows to forecast, but lacks {listed(missing)}, which names the series.")
        return cells[list(self.frame)]


def written_times(times: pd.Series) -> list[str]:
    """Return numbers without needless zeros, and dates as ISO writes them, in the coarsest unit that suits all."""
    if times.dtype.kind != "M":
        return [f"{number:.15g}" for number in times]
    dates = times.to_numpy()
    unit: Any = next(unit for unit in ("D", "s", "ms", "us") if (dates == dates.astype(f"M8[{unit}]")).all())
    return [text.replace("T", " ") for text in np.datetime_as_string(dates, unit=unit)]


def _may_serve(column: Column) -> bool:
    """Forecasts use no words, but a column that the user has called text may still name the series."""
    return not column.left_out and (column.kind != TEXT or column.asked_for)


def _cells_of_table(table: LoadedTable, hides_ids: bool) -> pd.DataFrame:
    cells: dict[str, Any] = {}
    for column in filter(_may_serve, table.columns):
        values = table.frame[column.name]
        if column.kind == CATEGORY:
            cells[column.name] = values
        elif column.kind == TEXT:
            cells[column.name] = _named_by_hash(group_numbers(values))
        else:
            cells[column.name] = _restored(column, time_values(values))
    if table.time is not None and table.times is not None:
        cells[table.time.name] = _restored(table.time, table.times)
    for name, texts in table.series_cells.items():
        hashes = hashed_ids(texts)
        first_spellings = texts.groupby(hashes).transform("first")
        cells[name] = _named_by_hash(hashes) if hides_ids else _categories(first_spellings)
    return in_name_order(cells)


def _restored(column: Column, numbers: Floats) -> Any:
    """Return the dates or categories that a fit keeps as numbers. All other kinds stay numbers."""
    if column.kind in (CATEGORY, TEXT):
        return _categories(_spelt(column, numbers))
    if column.kind == DATE:
        return as_dates(numbers)
    return numbers


def _spelt(column: Column, numbers: Any) -> pd.Series:
    """A text, or a category that was learnt in Python, has no known spelling, and goes by its number."""
    known = list(column.spellings)
    texts = dict(zip(group_numbers(pd.Series(known)).tolist(), known, strict=True))
    codes, distinct = pd.factorize(numbers)
    spellings = [texts.get(number, f"{number:.0f}") for number in distinct.tolist()]
    return pd.Series(np.array([*spellings, None], object)[codes])


def _named_by_hash(hashes: Floats) -> pd.Categorical:
    return _restored(Column("", CATEGORY), np.where(hashes >= 0, hashes, np.nan))


def _categories(texts: pd.Series) -> pd.Categorical:
    return pd.Categorical(texts.to_numpy(object, na_value=None))

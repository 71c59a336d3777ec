"""Reading a table's time and the names of its series, which need not be features."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Floats
from exactcp._frames.schema import Column
from exactcp._frames.timelines import series_of, time_of, time_values
from exactcp._tabular.columns import ColumnReader
from exactcp._tabular.dependence import id_cells
from exactcp._tabular.errors import Faults, TableError, quoted
from exactcp._tabular.files import FileOptions
from exactcp._tabular.header import name_order
from exactcp._tabular.kinds import ID
from exactcp._tabular.table import Table

_KINDS_OF_TIME = ("number", "date", "time")


@dataclass(frozen=True)
class TimeReader:
    table: Table
    options: FileOptions
    decimal: str | None

    def read(self, position: int, known: Column | None = None, may_have_gaps: bool = False) -> tuple[Column, Floats]:
        """Return how a column was read, and its numbers or days. A later table has the `known` kind of time."""
        column, values = self.cells(position, known)
        gaps = np.asarray(pd.isna(values))
        if gaps.any() and not may_have_gaps:
            problem = "is a gap, but every row needs a time"
            raise self.table.stray(position, gaps, problem, "Fill it in or remove the row.")
        return column, time_values(pd.Series(values))

    def cells(self, position: int, known: Column | None = None) -> tuple[Column, Any]:
        """Return how a column was read, and its values as those of a feature."""
        faults = Faults(self.table.source)
        reader = ColumnReader(self.table, self.options, faults, self.decimal)
        column = known or reader.describe(position)
        if column.kind not in _KINDS_OF_TIME:
            name = quoted(self.table.names[position])
            raise TableError(f"{self.table.source}: the time {name} must hold dates or numbers.")
        reader.read({position: column}, is_later=False)
        faults.check()
        return reader.columns[position], reader.values[position]


def read_timeline(
    reader: TimeReader,
    columns: Mapping[int, Column],
    values: Mapping[str, Any],
    aside: Collection[int],
    named_time: list[int],
    named_series: list[int],
) -> dict[str, Any]:
    """Return a training table's fields for its time and series, where those are named or are no features.

    They are looked for among the features, the ids that were left out, and the columns that were set `aside`.
    """
    table = reader.table
    features = {column.name: values[column.name] for column in columns.values() if not column.left_out}
    position = named_time[0] if named_time else _find_time(reader, features, aside)
    if position is None:
        return {}
    name = table.names[position]
    if position in named_series:
        raise TableError(f"{quoted(name)} is the time, so it cannot name the series.")

    fields: dict[str, Any] = {}
    if named_time or name not in features:
        fields["time"], fields["times"] = reader.read(position, may_have_gaps=not named_time)
        features[name] = fields["times"]

    ids = [place for place, column in columns.items() if column.left_out == ID]
    series = named_series or _find_series(table, features, {*ids, *aside} - {position}, name)
    positions = {table.names[place]: place for place in series}
    return fields | {"series": list(positions), "series_cells": series_cells(table, positions, features)}


def _find_time(reader: TimeReader, features: Mapping[str, Any], others: Collection[int]) -> int | None:
    cells = dict(features)
    for position in others:
        with suppress(TableError):
            cells[reader.table.names[position]] = reader.cells(position)[1]
    frame = in_name_order(cells)
    name = time_of(frame) or time_with_gaps(frame)
    return None if name is None else reader.table.find(name)


def _find_series(table: Table, features: Mapping[str, Any], others: Collection[int], time: str) -> list[int]:
    """Return those of the `others` that name the series, alone or beside features."""
    texts = {table.names[position]: id_cells(table, position) for position in others}
    # Most such columns number the rows, and a search is slow on a long table.
    repeating = {name: cells.astype("category") for name, cells in texts.items() if not cells.is_unique}
    if not repeating:
        return []
    frame = in_name_order({**features, **repeating})
    return table.require([name for name in series_of(frame[frame[time].notna()], time) if name in repeating])


def time_with_gaps(frame: pd.DataFrame) -> str | None:
    """Return a column that would be the time if it had no gaps."""
    for name in frame.columns[frame.isna().any()]:
        if time_of(frame[[name]].dropna()) is not None:
            return str(name)
    return None


def series_cells(table: Table, positions: Mapping[str, int], features: Collection[str]) -> dict[str, pd.Series]:
    """Return as text those columns of the series that are no features."""
    return {name: id_cells(table, position) for name, position in positions.items() if name not in features}


def in_name_order(cells: Mapping[str, Any]) -> pd.DataFrame:
    """Of two columns that would do, the choice must not depend on how the file was laid out."""
    return pd.DataFrame({name: cells[name] for name in sorted(cells, key=name_order)}, copy=False)

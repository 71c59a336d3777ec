"""Reading each column as its kind."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._frames.schema import TEXT, Column
from exactcp._tabular import numbers
from exactcp._tabular.categories import count_spellings, read_categories, read_texts
from exactcp._tabular.dates import read_dates
from exactcp._tabular.durations import read_times
from exactcp._tabular.errors import Faults
from exactcp._tabular.files import FileOptions
from exactcp._tabular.kinds import NO, YES, describe
from exactcp._tabular.table import Table, matching

_MEND_OR_CATEGORY = "Correct it, empty the cell, ignore the column or name it in the `category` option."
_MEND_NUMBER = "Correct it, or name the column in the `number` option, which reads every such cell as a gap."


class ColumnReader:
    """Reads the columns of one table together, since they share a decimal mark, and notes their faults."""

    def __init__(self, table: Table, options: FileOptions, faults: Faults, likely_decimal: str | None = None) -> None:
        self._table, self._options, self._faults = table, options, faults
        # Semicolons come from countries where 1.234 may be more than a thousand.
        self._usual = likely_decimal or (None if table.separator == ";" else ".")
        self._plain: dict[int, NDArray[np.float64] | None] = {}
        self.decimal = options.decimal
        self.target: int | None = None
        self.columns: dict[int, Column] = {}
        self.values: dict[int, Any] = {}

    def describe(self, position: int) -> Column:
        """Return the kind that a column's cells suggest."""
        values = None if position in self._table.categorical else self._plain_numbers(position)
        if values is None or np.isnan(values).all():
            return describe(self._table, position)
        return Column(self._table.names[position], "number")

    def read(self, columns: Mapping[int, Column], is_later: bool) -> None:
        """Fill `values` and `columns`, but for those at fault. A later table has the training table's columns."""
        self._read_numbers({position: column for position, column in columns.items() if column.kind == "number"})
        for position, column in columns.items():
            with self._faults.noted():
                if column.kind == "date":
                    dates, as_read = read_dates(self._table, position, self._options.dates, column)
                    self._keep(position, as_read, dates)
                elif column.kind == "time":
                    self._keep(position, column, read_times(self._table, position))
                elif column.kind == "yes/no":
                    self._read_answers(position, column)
                elif column.kind == TEXT:
                    self._keep(position, column, read_texts(self._table, position))
                elif column.kind == "category":
                    known = column.spellings if is_later else None
                    cells = read_categories(self._table, position, known, warns=not column.has_words)
                    self._keep(
                        position, column if is_later else replace(column, spellings=count_spellings(cells)), cells
                    )

    def _keep(self, position: int, column: Column, values: Any) -> None:
        self.columns[position], self.values[position] = replace(column, gaps=int(pd.isna(values).sum())), values

    def _plain_numbers(self, position: int) -> NDArray[np.float64] | None:
        if position not in self._plain:
            self._plain[position] = numbers.plain_numbers(self._table, position)
        return self._plain[position]

    def _read_numbers(self, columns: Mapping[int, Column]) -> None:
        table = self._table
        # A spreadsheet stores 12% as 0.12, but in a text file a bare 12 could be either.
        ready = {
            position: values
            for position, column in columns.items()
            if not (column.unit == "%" and table.separator) and (values := self._plain_numbers(position)) is not None
        }
        written = self._written({position: columns[position] for position in columns if position not in ready})
        has_commas = any(matching(text, ",").any() for text in written.values())
        if self.decimal == "." or (self.decimal is None and self._usual == "." and not has_commas):
            self.decimal = "."
        else:
            # A point may part thousands, so what looked plain is evidence too, and is read again.
            again = {position: columns[position] for position in ready if not table.stores_numbers(position)}
            written |= self._written({position: replace(column, unit="") for position, column in again.items()})
            written = dict(sorted(written.items()))
            with self._faults.noted():
                unsettled, written = written, {}
                self.decimal = self.decimal or numbers.decimal_mark(table, unsettled, self._usual)
                written = unsettled

        for position in (position for position in columns if position in written or position in ready):
            with self._faults.noted():
                values, unit = ready.get(position), columns[position].unit
                if position in written:
                    parsed = numbers.parse_numbers(table, position, written[position], self.decimal or ".")
                    values = parsed / 100 if unit == "%" and values is None else parsed
                assert values is not None
                if (wrong := np.isinf(values)).any():
                    raise table.stray(position, wrong, "is too large a number", numbers.MEND)
                self._keep(position, columns[position], values)

    def _written(self, columns: Mapping[int, Column]) -> dict[int, pa.ChunkedArray]:
        written = {}
        for position, column in columns.items():
            with self._faults.noted():
                advice = f"{_MEND_NUMBER} If it holds categories, name it in the `category` option."
                if position == self.target:
                    advice = "Correct it or remove the row."
                written[position] = numbers.written_numbers(self._table, position, column.unit, advice)
        return written

    def _read_answers(self, position: int, column: Column) -> None:
        words = pc.ascii_lower(self._table.filled(position))
        yes, no = (np.asarray(pc.is_in(words, pa.array(side))) for side in ([*YES, "1"], [*NO, "0"]))
        gap = np.asarray(words.is_null())
        if (wrong := ~(yes | no | gap)).any():
            raise self._table.stray(position, wrong, "is neither yes nor no", _MEND_OR_CATEGORY)
        self._keep(position, column, pd.arrays.BooleanArray(yes, gap) if gap.any() else yes)

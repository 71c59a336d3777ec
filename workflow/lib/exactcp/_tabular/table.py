"""A table of cells that remembers where in its file each one stands."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._tabular.errors import TableError, listed, quoted
from exactcp._tabular.header import name_key

BLANKS = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n", "?")
"""What marks a gap in any column, in lower case."""
GAPS = (*BLANKS, "none", "missing", "n.a.", ".", "..", "-", "--", "–", "—")
"""What marks a gap among numbers or dates. Among categories, "none" and "-" are answers."""
SPREADSHEET_ERRORS = ("#DIV/0!", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!", "#SPILL!", "#CALC!")

Cells = Mapping[int, pa.ChunkedArray]


@dataclass(frozen=True)
class Table:
    """Named columns, of text or of the type that the file gave them. A missing name is an empty string."""

    source: str
    names: list[str]
    row_numbers: NDArray[np.intp]
    load: Callable[[Collection[int]], Cells]
    """Returns the cells of some columns, by position. A column that nobody asks for can do no harm."""
    separator: str | None = None
    """What parted the cells, if the file was text."""
    index: Collection[int] = ()
    """The columns that the file declares to be row labels."""
    decimal: str = "."
    """The mark with which a stored number is written as text."""
    categorical: Collection[int] = ()
    """The columns that the file declares to be categories."""
    first_row: int = 1
    """The number of the row below the header, which may be empty."""
    columns: Cells = field(default_factory=dict)

    def having(self, columns: Collection[int]) -> "Table":
        """Return the table with these columns loaded."""
        table = replace(self, columns=self.load(columns))
        again = np.ones(len(self.row_numbers), bool)
        for position, cells in table.columns.items():
            again &= cells.type == pa.string() and np.asarray(pc.equal(table.text(position), self.names[position]))
            if not again.any():
                return table
        if len(columns) > 1:
            row = self.row_numbers[again.argmax()]
            raise TableError(f"{self.source}, row {row}: the header stands again. Make one table with one header.")
        return table

    def with_gaps(self, marks: Sequence[str]) -> "Table":
        """Return the table without the cells that are one of the `marks`. −999 is also −999.0."""
        pattern = rf"(?i)^({'|'.join(map(re.escape, marks))})([.,]0+)?$"
        columns = {
            position: pc.if_else(matching(self.text(position), pattern), None, cells) if marks else cells
            for position, cells in self.columns.items()
        }
        return replace(self, columns=columns)

    def where(self, rows: NDArray[np.bool_]) -> "Table":
        """Return the chosen rows of the loaded columns."""
        columns = {position: cells.filter(rows) for position, cells in self.columns.items()}
        return replace(self, columns=columns, row_numbers=self.row_numbers[rows])

    def text(self, column: int) -> pa.ChunkedArray:
        """Return a column as trimmed text, in which an empty cell is an empty string."""
        cells = self.columns[column]
        try:
            text = pc.utf8_trim_whitespace(cells.cast(pa.string())).fill_null("")
        except pa.ArrowException:
            raise TableError(f"{self.place(0, column)}: the column holds {cells.type}, which is not text.") from None
        return pc.replace_substring(text, ".", self.decimal) if self.stores_numbers(column) else text

    def filled(self, column: int, gaps: Sequence[str] = GAPS) -> pa.ChunkedArray:
        """Return a column as trimmed text, with null for each gap."""
        text = self.text(column)
        if (wrong := np.asarray(pc.is_in(text, pa.array(SPREADSHEET_ERRORS)))).any():
            raise self.stray(column, wrong, "is a spreadsheet error", "Correct it, or name it in the `gap` option.")
        return pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(gaps)), pa.scalar(None, pa.string()), text)

    def stores_numbers(self, column: int) -> bool:
        """Tell whether the file holds the column as numbers and not as text."""
        stored = self.columns[column].type
        return pa.types.is_integer(stored) or pa.types.is_floating(stored) or pa.types.is_decimal(stored)

    def find(self, name: str) -> int | None:
        """Return the position of a column: by its exact name, or else in any case and spacing."""
        alike = self._positions_by_key.get(name_key(name), [])
        found = [position for position in alike if self.names[position] == name] or alike
        if len(found) > 1:
            raise TableError(
                f"{self.source}: columns {found[0] + 1} and {found[1] + 1} both match the name "
                f"{quoted(name)}. Rename one."
            )
        return found[0] if found else None

    def require(self, names: Sequence[str], advice: str = "") -> list[int]:
        """Return the positions of columns that must all be there."""
        found = [self.find(name) for name in names]
        missing = [name for name, position in zip(names, found, strict=True) if position is None]
        if missing:
            present = listed([name for name in self.names if name])
            raise TableError(f"{self.source} has no column {listed(missing)}. It has {present}.{advice}")
        return [position for position in found if position is not None]

    def place(self, row: int, column: int) -> str:
        """Return the file, row and column of a cell, counted as a spreadsheet shows them."""
        name = quoted(self.names[column]) if self.names[column] else column + 1
        return f"{self.source}, row {self.row_numbers[row]}, column {name}"

    def stray(self, column: int, wrong: NDArray[np.bool_], problem: str, advice: str) -> TableError:
        """Return the error for the `wrong` cells of a column, which quotes the first."""
        row, others = int(np.argmax(wrong)), int(np.sum(wrong)) - 1
        cell = self.text(column)[row].as_py()
        more = f" (like {others:,} more in the column)" if others else ""
        return TableError(
            f"{self.place(row, column)}: {quoted(cell) if cell else 'the empty cell'} {problem}{more}. {advice}"
        )

    @cached_property
    def _positions_by_key(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(position)
        return positions


def matching(text: pa.ChunkedArray, pattern: str, gap: bool = False) -> NDArray[np.bool_]:
    """Tell which cells match a regular expression, with `gap` for those that are null."""
    return np.asarray(pc.match_substring_regex(text, pattern).fill_null(gap))

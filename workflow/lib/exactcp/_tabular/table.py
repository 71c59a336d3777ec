"""A table of text cells that remembers where in its file each one stands."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from exactcp._tabular.errors import TableError, listed, quoted
from exactcp._tabular.header import HEAD_ROWS, find_header, name_key
from exactcp._tabular.limits import check_size

_CELLS_PER_BATCH = 1_000_000
_NUMBER_LIKE = re.compile(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s*", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Named columns of trimmed text. An empty cell is an empty string, and so is a missing name."""

    source: str
    names: list[str]
    columns: list[pa.ChunkedArray]
    row_numbers: Sequence[int]
    separator: str | None = None
    """What parted the cells, if the file was text."""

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

    @cached_property
    def _positions_by_key(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position, name in enumerate(self.names):
            positions.setdefault(name_key(name), []).append(position)
        return positions


def table_from_rows(
    path: Path,
    source: str,
    rows: Iterator[list[str]],
    wanted: Sequence[str],
    separator: str | None = None,
) -> Table:
    """Build the table under the header that has the `wanted` names."""
    head = list(islice(rows, HEAD_ROWS))
    position, matches = find_header(head, wanted)
    if not head or _is_blank(head[position]):
        raise TableError(f"{source} is empty, at least in its first {HEAD_ROWS} rows.")
    names = [name.strip() for name in head[position]]
    while not names[-1]:
        names.pop()
    check_size(path, columns=len(names))
    # Numbers can be names, such as wavelengths, but then a wanted name stands among them.
    for number, row in enumerate(head[: position + (not matches)], start=1):
        if _is_data(row, len(names)):
            sought = f" that has {listed(wanted)}" if wanted else ""
            raise TableError(f"{source}, row {number}: numbers come before any row of column names{sought}.")

    row_numbers: list[int] = []

    def body() -> Iterator[list[str]]:
        for number, row in enumerate(chain(head[position + 1 :], rows), start=position + 2):
            check_size(path, rows=number, cells=len(row_numbers) * len(names))
            if _is_blank(row):
                continue
            # A workbook leaves out a row's last cells if they are empty; in text, one has gone missing.
            if not _is_blank(row[len(names) :]) or (len(row) < len(names) and separator):
                raise TableError(
                    f"{source}, row {number} has {len(row)} cell(s), starting {quoted(row[0])}, but the "
                    f"header in row {position + 1} names {len(names)} column(s)."
                )
            row_numbers.append(number)
            yield row[: len(names)] + [""] * (len(names) - len(row))

    columns = _pack(body(), len(names))
    return Table(source, names, columns, row_numbers, separator)


def _is_blank(cells: Iterable[str]) -> bool:
    return not any(map(str.strip, cells))


def _is_data(row: Sequence[str], width: int) -> bool:
    """Tell a row of the table from a title or a line such as 'Exported, 2024'."""
    numbers = sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in row)
    return numbers >= max(2, width - 1)


def _pack(rows: Iterator[list[str]], width: int) -> list[pa.ChunkedArray]:
    """Turn rows into columns, in batches, since a Python string takes ten times an Arrow one's room."""
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    while batch := list(islice(rows, _CELLS_PER_BATCH // width)):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pc.utf8_trim_whitespace(pa.array(cells, pa.string())))
    return [pa.chunked_array(column, pa.string()) for column in chunks]

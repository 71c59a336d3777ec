"""From the rows of a text file or a sheet to named columns."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._tabular.errors import TableError, listed, quoted
from exactcp._tabular.header import HEAD_ROWS, find_header, name_key
from exactcp._tabular.limits import check_size

_CELLS_PER_BATCH = 1_000_000
NUMBER_LIKE = re.compile(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s*", re.IGNORECASE)

Body = tuple[NDArray[np.intp], list[pa.ChunkedArray]]
"""The numbers of the rows that are not blank, and their cells as columns of text."""


def column_names(
    source: str, head: list[list[str]], wanted: Sequence[str], given: Sequence[Sequence[str]]
) -> tuple[list[str], int]:
    """Return the columns' names, and how many of the first rows, `head`, come before the data.

    `given` holds the lists of names that the user offers for a file without a header.
    """
    position, matches = find_header(head, given[0] if given else wanted)
    if not head or is_blank(head[position]):
        raise TableError(f"{source} is empty, at least in its first {HEAD_ROWS} rows.")
    names = _trimmed(head[position])
    check_size(source, columns=len(names))
    if given and not set(map(name_key, wanted or given[0])) <= set(map(name_key, names)):
        width = max(len(_trimmed(row)) for row in head)
        if fitting := [list(names) for names in given if len(names) == width]:
            return fitting[0], 0
        raise TableError(f"{source} has {width} column(s), but the `names` option names {len(given[0])}.")

    # Numbers can be names, such as wavelengths, but then a wanted name stands among them.
    early = [number for number, row in enumerate(head[: position + (not matches)], 1) if _is_data(row, len(names))]
    if early or (wanted and _is_like_the_rest(names, head[position + 1 :], matches > 0)):
        sought = f" that has {listed(wanted)}" if wanted and (early or not matches) else ""
        raise TableError(
            f"{source}, row {early[0] if early else position + 1}: data come before any row of column names{sought}. "
            "If the file has no header, give its columns' names with the `names` option."
        )
    return names, position + 1


def read_body(source: str, rows: Iterable[list[str]], width: int, skipped: int, needed: int | None = None) -> Body:
    """Pack the rows after the first `skipped` in batches, since a Python string takes ten times an Arrow one's room.

    A workbook leaves out a row's last cells if they are empty. Text, for which `needed` is given, may do so only if
    those are empty in all rows, and if some row has the `needed` number of cells. Otherwise a cell has gone missing.
    """

    def refuse(number: int, row: list[str]) -> TableError:
        return TableError(
            f"{source}, row {number} has {len(row)} cell(s), starting {quoted(row[0])}, but the "
            f"header{f' in row {skipped}' if skipped else ''} names {width} column(s)."
        )

    row_numbers: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in range(width)]
    first_of_length: dict[int, tuple[int, list[str]]] = {}
    numbered = islice(enumerate(rows, start=1), skipped, None)
    while True:
        batch, number = [], None
        for number, row in islice(numbered, _CELLS_PER_BATCH // width):
            check_size(source, rows=number, cells=len(row_numbers) * width)
            if is_blank(row):
                continue
            if not is_blank(row[width:]):
                raise refuse(number, row)
            first_of_length.setdefault(len(row), (number, row))
            row_numbers.append(number)
            batch.append(row[:width] + [""] * (width - len(row)))
        if number is None:
            break
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=False):
            column.append(pa.array(cells, pa.string()))
    columns = [pa.chunked_array(column, pa.string()) for column in chunks]
    if needed is not None and first_of_length:
        least = needed if max(first_of_length) < needed else _filled_width(columns)
        for length, (number, row) in first_of_length.items():
            if length < least:
                raise refuse(number, row)
    return np.array(row_numbers, np.intp), columns


def _filled_width(columns: list[pa.ChunkedArray]) -> int:
    """Return the number of columns, less the empty ones at the end."""
    width = len(columns)
    while width and pc.all(pc.equal(pc.utf8_trim_whitespace(columns[width - 1]), "")).as_py():
        width -= 1
    return width


def is_blank(cells: Iterable[str]) -> bool:
    return not any(map(str.strip, cells))


def _trimmed(row: Sequence[str]) -> list[str]:
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _is_data(row: Sequence[str], width: int) -> bool:
    """Tell a row of the table from a title or a line such as 'Exported, 2024'."""
    numbers = sum(bool(NUMBER_LIKE.fullmatch(cell)) for cell in row)
    return numbers >= max(2, width - 1)


def _is_like_the_rest(names: list[str], rows: list[list[str]], has_wanted: bool) -> bool:
    """Tell whether the supposed names are data: they are numbers, or stand again further down their columns."""
    numbers = {column for column, name in enumerate(names) if NUMBER_LIKE.fullmatch(name)}
    rows = [row for row in rows if _trimmed(row) != names]
    again = {i for row in rows for i, cell in enumerate(row[: len(names)]) if names[i] and cell.strip() == names[i]}
    if has_wanted:
        # The user may have given a label for the target's name. But a column spam can also hold the label spam.
        return len(numbers | again) == len(names) and len(again - numbers) > 1
    return 2 * len(numbers | again) >= len(names)

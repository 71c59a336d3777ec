"""Excel workbooks."""

import warnings
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

import openpyxl

from exactcp._tabular.errors import TableError, listed, quoted
from exactcp._tabular.header import HEAD_ROWS, find_header
from exactcp._tabular.limits import check_size
from exactcp._tabular.table import Table, table_from_rows

# openpyxl passes on whatever its zip and XML layers raise; XML errors are SyntaxErrors.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, ValueError)


def read_workbook(path: Path, wanted: Sequence[str], sheet: str | None, decimal: str) -> Table:
    """Read the named sheet, or the one visible sheet that has the `wanted` columns."""
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, n_bytes=sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings():
            # They are about styles and extensions that saving would lose, and nothing is saved.
            warnings.filterwarnings("ignore", module="openpyxl")
            with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
                chosen = _named_sheet(path, book, sheet) if sheet else _likeliest_sheet(path, book, wanted)
                source = f"{path}, sheet {quoted(chosen.title)}"
                return table_from_rows(path, source, _rows(path, chosen, decimal), wanted)
    except TableError:
        raise
    except _DAMAGE as error:
        raise TableError(f"{path} is damaged, has a password or is no xlsx workbook ({error}).") from None


def _named_sheet(path: Path, book: Any, name: str) -> Any:
    for sheet in book.worksheets:
        if sheet.title.casefold() == name.casefold():
            return sheet
    raise TableError(f"{path} has no sheet {quoted(name)}. It has {listed(book.sheetnames)}.")


def _likeliest_sheet(path: Path, book: Any, wanted: Sequence[str]) -> Any:
    matches = {}
    for sheet in book.worksheets:
        head = list(islice(_rows(path, sheet, "."), HEAD_ROWS))
        if sheet.sheet_state == "visible" and any(map(any, head)):
            matches[sheet.title] = find_header(head, wanted).matches
    if not matches:
        raise TableError(f"{path} is empty.")
    best = [title for title, count in matches.items() if count == max(matches.values())]
    if len(best) > 1 and (matches[best[0]] or not wanted):
        raise TableError(f"{path}: the sheets {listed(best)} all fit. Choose one with the `sheet` option.")
    return book[best[0]]


def _rows(path: Path, sheet: Any, decimal: str) -> Iterator[list[str]]:
    # Some programs record a wrong extent, which would cut the table short.
    sheet.reset_dimensions()
    n_cells = 0
    for row in sheet.iter_rows():
        n_cells += len(row)
        check_size(path, cells=n_cells)
        yield [_text(cell, decimal) for cell in row]


def _text(cell: Any, decimal: str) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and set(cell.number_format) == {"0"}:
        # The format 000 is how a sheet shows the code 007.
        return f"{value:0{len(cell.number_format)}d}"
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return str(value)

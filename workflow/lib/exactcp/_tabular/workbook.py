"""Excel workbooks."""

import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from itertools import chain, islice
from typing import IO, Any

import openpyxl
from openpyxl.utils import range_boundaries

from exactcp._tabular.errors import Faults, TableError, listed, quoted
from exactcp._tabular.header import HEAD_ROWS, find_header
from exactcp._tabular.limits import check_size
from exactcp._tabular.rows import column_names, read_body
from exactcp._tabular.table import Cells, Table

# openpyxl passes on whatever its zip and XML layers raise; XML errors are SyntaxErrors.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, ValueError)
# What openpyxl does not tell while it streams a sheet. It also reports fullCalcOnLoad where that is absent.
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_COMPUTE_ON_OPENING = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")


def read_workbook(
    path: str, file: IO[bytes], wanted: Sequence[str], given: Sequence[Sequence[str]], sheet: str | None, decimal: str
) -> Table:
    """Read the named sheet, or the one visible sheet that has the `wanted` columns."""
    try:
        with zipfile.ZipFile(file) as archive:
            check_size(path, n_bytes=sum(member.file_size for member in archive.infolist()))
            books = [archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml")]
        with warnings.catch_warnings():
            # They are about styles and extensions that saving would lose, and nothing is saved.
            warnings.filterwarnings("ignore", module="openpyxl")
            with closing(openpyxl.load_workbook(file, read_only=True, data_only=True)) as book:
                chosen = _named_sheet(path, book, sheet) if sheet else _likeliest_sheet(path, book, wanted)
                source = f"{path}, sheet {quoted(chosen.title)}"
                with chosen._get_source() as stream:
                    xml = stream.read()
                rows = _unmerged(_rows(path, chosen, decimal), _MERGED.findall(xml))
                head = list(islice(rows, HEAD_ROWS))
                names, skipped = column_names(source, head, wanted, given)
                row_numbers, columns = read_body(source, chain(head, rows), len(names), skipped, is_text=False)
                pending = any(map(_COMPUTE_ON_OPENING.search, books))
                uncomputed = _uncomputed(file, chosen, skipped, pending) if _FORMULA.search(xml) else {}
    except TableError:
        raise
    except _DAMAGE as error:
        raise TableError(f"{path} is damaged, has a password or is no xlsx workbook ({error}).") from None

    def load(used: Collection[int]) -> Cells:
        faults = Faults(source)
        for column in sorted(uncomputed.keys() & set(used)):
            with faults.noted():
                raise TableError(
                    f"{source}, row {uncomputed[column]}, column {quoted(names[column])}: the formula was never "
                    "computed. Open the workbook in a spreadsheet, recalculate it and save it."
                )
        faults.check()
        return {column: columns[column] for column in used}

    return Table(source, names, row_numbers, load, first_row=skipped + 1)


def _named_sheet(path: str, book: Any, name: str) -> Any:
    for sheet in book.worksheets:
        if sheet.title.casefold() == name.casefold():
            return sheet
    raise TableError(f"{path} has no sheet {quoted(name)}. It has {listed(book.sheetnames)}.")


def _likeliest_sheet(path: str, book: Any, wanted: Sequence[str]) -> Any:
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


def _rows(path: str, sheet: Any, decimal: str) -> Iterator[list[str]]:
    # Some programs record a wrong extent, which would cut the table short.
    sheet.reset_dimensions()
    n_cells = 0
    for row in sheet.iter_rows():
        n_cells += len(row)
        check_size(path, cells=n_cells)
        yield [_text(cell, decimal) for cell in row]


def _unmerged(rows: Iterator[list[str]], ranges: list[bytes]) -> Iterator[list[str]]:
    """Repeat a cell in each row that it is merged down over, where the file has nothing."""
    starts: dict[int, list[tuple[int, int]]] = {}
    for merged in ranges:
        left, top, _, bottom = range_boundaries(merged.decode())
        starts.setdefault(top, []).append((left - 1, bottom))
    running: list[tuple[int, int, str]] = []
    for number, row in enumerate(rows, start=1):
        running = [(column, bottom, text) for column, bottom, text in running if number <= bottom]
        for column, _, text in running if any(row) else ():
            row += [""] * (column + 1 - len(row))
            row[column] = text
        running += [(column, bottom, row[column]) for column, bottom in starts.get(number, ()) if column < len(row)]
        yield row


def _uncomputed(file: IO[bytes], sheet: Any, skipped: int, pending: bool) -> dict[int, int]:
    """Return, by column, the first row whose formula has no result.

    A program that cannot compute saves none, or saves zeros and leaves the computing `pending` until it is opened.
    """
    absent: dict[int, int] = {}
    first: dict[int, int] = {}
    computed = set()
    with closing(openpyxl.load_workbook(file, read_only=True)) as book:
        formulas = book[sheet.title]
        formulas.reset_dimensions()
        for rows in zip(formulas.iter_rows(skipped + 1), sheet.iter_rows(skipped + 1), strict=True):
            for column, (formula, result) in enumerate(zip(*rows, strict=True)):
                if formula.data_type == "f":
                    first.setdefault(column, formula.row)
                    if result.value:
                        computed.add(column)
                    elif result.value is None and result.data_type != "str":
                        absent.setdefault(column, formula.row)
    return absent | {column: row for column, row in first.items() if pending and column not in computed}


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

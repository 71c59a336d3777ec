"""The table in a workbook: its sheet, its header and its merged cells."""

import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from typing import IO

from python_calamine import CalamineError

from exactcp._tabular.errors import Faults, TableError, listed, quoted
from exactcp._tabular.header import HEAD_ROWS, find_header
from exactcp._tabular.rows import column_names, read_body
from exactcp._tabular.sheets import OtherBook, Xlsx, open_book
from exactcp._tabular.table import Cells, Table

# openpyxl passes on whatever its zip and XML layers raise; XML errors are SyntaxErrors.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, SyntaxError, TypeError, ValueError, CalamineError)


def read_workbook(
    path: str, file: IO[bytes], wanted: Sequence[str], given: Sequence[Sequence[str]], sheet: str | None, decimal: str
) -> Table:
    """Read the named sheet, or the one visible sheet that has the `wanted` columns."""
    try:
        with warnings.catch_warnings():
            # They are about styles and extensions that saving would lose, and nothing is saved.
            warnings.filterwarnings("ignore", module="openpyxl")
            book = open_book(path, file)
            title = _chosen_sheet(path, book, sheet, wanted)
            source = f"{path}, sheet {quoted(title)}"
            rows = _unmerged(book.rows(title, decimal), book.merged(title))
            head = list(islice(rows, HEAD_ROWS))
            names, skipped = column_names(source, head, wanted, given)
            row_numbers, columns = read_body(source, chain(head, rows), len(names), skipped)
            uncomputed = book.uncomputed(title, skipped) if isinstance(book, Xlsx) else {}
    except TableError:
        raise
    except _DAMAGE as error:
        raise TableError(f"{path} is damaged, has a password or is no workbook ({error}).") from None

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


def _chosen_sheet(path: str, book: Xlsx | OtherBook, name: str | None, wanted: Sequence[str]) -> str:
    if name:
        if named := [title for title in book.visible if title.casefold() == name.casefold()]:
            return named[0]
        raise TableError(f"{path} has no sheet {quoted(name)}. It has {listed(list(book.visible))}.")
    heads = {title: list(islice(book.rows(title, "."), HEAD_ROWS)) for title, shown in book.visible.items() if shown}
    matches = {title: find_header(head, wanted).matches for title, head in heads.items() if any(map(any, head))}
    if not matches:
        raise TableError(f"{path} is empty.")
    best = [title for title, count in matches.items() if count == max(matches.values())]
    if len(best) > 1 and (matches[best[0]] or not wanted):
        raise TableError(f"{path}: the sheets {listed(best)} all fit. Choose one with the `sheet` option.")
    return best[0]


def _unmerged(rows: Iterator[list[str]], ranges: list[tuple[int, int, int]]) -> Iterator[list[str]]:
    """Repeat a cell in each row that it is merged down over, where the file has nothing."""
    starts: dict[int, list[tuple[int, int]]] = {}
    for left, top, bottom in ranges:
        starts.setdefault(top, []).append((left - 1, bottom))
    running: list[tuple[int, int, str]] = []
    for number, row in enumerate(rows, start=1):
        running = [(column, bottom, text) for column, bottom, text in running if number <= bottom]
        for column, _, text in running if any(row) else ():
            row += [""] * (column + 1 - len(row))
            row[column] = text
        running += [(column, bottom, row[column]) for column, bottom in starts.get(number, ()) if column < len(row)]
        yield row

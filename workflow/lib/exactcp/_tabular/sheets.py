"""A workbook's cells as text. calamine reads every format, but only openpyxl tells of errors and formulas in xlsx."""

import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any

import openpyxl
from openpyxl.utils import range_boundaries
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from exactcp._tabular.limits import check_size
from exactcp._tabular.ods import Survey

# What openpyxl does not tell while it streams a sheet. It also reports fullCalcOnLoad where that is absent.
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")
_COMPUTE_ON_OPENING = re.compile(rb"""fullCalcOnLoad=["'](?:1|true)""")


def open_book(path: str, file: IO[bytes]) -> "Xlsx | OtherBook":
    survey = None
    if zipfile.is_zipfile(file):
        with zipfile.ZipFile(file) as archive:
            check_size(path, n_bytes=sum(member.file_size for member in archive.infolist()))
            if books := [archive.read(name) for name in archive.namelist() if name.endswith("workbook.xml")]:
                return Xlsx(path, file, pending=any(map(_COMPUTE_ON_OPENING.search, books)))
            with archive.open("content.xml") as content:
                survey = Survey(path, content)
    file.seek(0)
    return OtherBook(path, file, survey)


class Xlsx:
    def __init__(self, path: str, file: IO[bytes], pending: bool) -> None:
        self.path, self.file, self.pending = path, file, pending
        self.book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        self.visible = {sheet.title: sheet.sheet_state == "visible" for sheet in self.book.worksheets}

    def rows(self, title: str, decimal: str) -> Iterator[list[str]]:
        # Some programs record a wrong extent, which would cut the table short.
        self.book[title].reset_dimensions()
        n_cells = 0
        for row in self.book[title].iter_rows():
            check_size(self.path, cells=(n_cells := n_cells + len(row)))
            yield [_text(cell.value, decimal, cell) for cell in row]

    def merged(self, title: str) -> list[tuple[int, int, int]]:
        """Return the left column, top row and bottom row of each merged range, counted from 1."""
        ranges = (range_boundaries(cells.decode()) for cells in _MERGED.findall(self.book[title]._get_source().read()))
        return [(left, top, bottom) for left, top, _, bottom in ranges]

    def uncomputed(self, title: str, skipped: int) -> dict[int, int]:
        """Return, by column, the first row whose formula has no result.

        A program that cannot compute saves none, or saves zeros and leaves the computing pending until it is opened.
        """
        if not _FORMULA.search(self.book[title]._get_source().read()):
            return {}
        absent: dict[int, int] = {}
        first: dict[int, int] = {}
        computed, formulas = set(), openpyxl.load_workbook(self.file, read_only=True)[title]
        formulas.reset_dimensions()
        for rows in zip(formulas.iter_rows(skipped + 1), self.book[title].iter_rows(skipped + 1), strict=True):
            for column, (formula, result) in enumerate(zip(*rows, strict=True)):
                if formula.data_type == "f":
                    first.setdefault(column, formula.row)
                    if result.value:
                        computed.add(column)
                    elif result.value is None and result.data_type != "str":
                        absent.setdefault(column, formula.row)
        return absent | {column: row for column, row in first.items() if self.pending and column not in computed}


class OtherBook:
    def __init__(self, path: str, file: IO[bytes], survey: Survey | None) -> None:
        self.path, self.book, self.survey = path, CalamineWorkbook.from_filelike(file), survey
        self.visible = {sheet.name: sheet.visible == SheetVisibleEnum.Visible for sheet in self.book.sheets_metadata}

    def rows(self, title: str, decimal: str) -> Iterator[list[str]]:
        sheet = self.book.get_sheet_by_name(title)
        check_size(self.path, cells=sheet.total_height * sheet.total_width)
        rows = sheet.to_python(skip_empty_area=False)
        for row, column, text in self.survey.errors[title] if self.survey else ():
            rows[row - 1][column - 1] = text
        return ([_text(value, decimal) for value in row] for row in rows)

    def merged(self, title: str) -> list[tuple[int, int, int]]:
        if self.survey:
            return self.survey.merged[title]
        ranges = self.book.get_sheet_by_name(title).merged_cell_ranges or []
        return [(left + 1, top + 1, bottom + 1) for (top, left), (bottom, _) in ranges]


def _text(value: Any, decimal: str, cell: Any = None) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and cell and set(cell.number_format) == {"0"}:
        # The format 000 is how a sheet shows the code 007.
        return f"{value:0{len(cell.number_format)}d}"
    if isinstance(value, float):
        return repr(value).removesuffix(".0").replace(".", decimal)
    return "" if value is None else str(value)

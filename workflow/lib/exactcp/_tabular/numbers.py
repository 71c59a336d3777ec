"""Reading cells as numbers, with a decimal point or a decimal comma, and never by a guess."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._tabular.errors import TableError, quoted
from exactcp._tabular.table import Table

_OTHER_MARK = {".": ",", ",": "."}
_GAPS = " '’\u00a0\u202f\u2009"
_SIGN = "[-+−]?"


def _number_pattern(mark: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}{_GAPS}]\d{{3}})+)"
    return rf"^{_SIGN}({whole}([{mark}]\d*)?|[{mark}]\d+)([eE]{_SIGN}\d+)?$"


NUMBER = {mark: _number_pattern(mark) for mark in ".,"}
"""For each decimal mark, the pattern of a number. The other mark, or a gap, may part the thousands."""

# 1.234 and 1,234 are numbers under both marks, a thousand times apart.
_TWO_READINGS = {mark: rf"^{_SIGN}[1-9]\d{{0,2}}[{mark}]\d{{3}}$" for mark in ".,"}


def read_numbers(
    table: Table, columns: Sequence[int], decimal: str | None, likely_decimal: str | None = None
) -> tuple[NDArray[np.float64], str | None]:
    """Return the columns as a matrix, and their decimal mark unless nothing suggests one.

    Without `decimal` the cells settle it, or else `likely_decimal`, or else the file's format.
    """
    mark = decimal or _decimal_mark(table, columns, likely_decimal)
    matrix = np.empty((len(table.row_numbers), len(columns)))
    for position, column in enumerate(columns):
        matrix[:, position] = _read_column(table, column, mark or ".")
    return matrix, mark


class _Cells:
    """Several columns, searched as one."""

    def __init__(self, table: Table, columns: Sequence[int]) -> None:
        self._table, self._columns = table, columns
        chunks = [chunk for column in columns for chunk in table.columns[column].chunks]
        self._text = pa.chunked_array(chunks, pa.string())

    def first(self, pattern: str, unless: str | None = None) -> str | None:
        """Return the place and text of the first cell that matches `pattern` and not `unless`."""
        found = pc.match_substring_regex(self._text, pattern)
        if unless and pc.any(found).as_py():
            found = pc.and_not(found, pc.match_substring_regex(self._text, unless))
        index = pc.index(found, True).as_py()
        if index < 0:
            return None
        position, row = divmod(index, len(self._table.row_numbers))
        return f"{self._table.place(row, self._columns[position])}: {quoted(self._text[index].as_py())}"


def _decimal_mark(table: Table, columns: Sequence[int], likely: str | None) -> str | None:
    cells = _Cells(table, columns)
    # Semicolons come from countries where 1.234 may be more than a thousand.
    usual = likely or (None if table.separator == ";" else ".")
    if usual == "." and not cells.first(","):
        return "."
    proof = {mark: cells.first(NUMBER[mark], unless=NUMBER[other]) for mark, other in _OTHER_MARK.items()}
    if proof["."] and proof[","]:
        raise TableError(f"{proof[',']} has a decimal comma, but {proof['.']} has a decimal point. Use one throughout.")
    mark = "." if proof["."] else "," if proof[","] else usual
    for sign, pattern in _TWO_READINGS.items():
        if sign == mark or not (doubtful := cells.first(pattern)):
            continue
        # It parts thousands only in a file where some cell, such as 1,234.5, leaves no doubt of that.
        grouped = mark and cells.first(rf"^{_SIGN}\d{{1,3}}[{sign}]\d{{3}}[.,]\d+$")
        may_be_stored_number = sign == "." and table.separator is None
        if may_be_stored_number or not grouped:
            raise TableError(
                f"{doubtful} may be a decimal or a number in the thousands. "
                "Set the `decimal` option to the file's decimal mark, '.' or ','."
            )
    return mark


def _read_column(table: Table, column: int, mark: str) -> NDArray[np.float64]:
    text = table.columns[column]
    is_number = pc.match_substring_regex(text, NUMBER[mark])
    if not pc.all(is_number).as_py():
        lowered = pc.ascii_lower(text)
        if pc.all(pc.is_in(lowered, pa.array(["true", "false"]))).as_py():
            return pc.equal(lowered, "true").cast(pa.float64()).to_numpy()
        raise _not_a_number(table, pc.index(is_number, False).as_py(), column, mark)

    plain = pc.replace_substring_regex(text, f"[{_OTHER_MARK[mark]}{_GAPS}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, mark, "."), "−", "-")
    values = plain.cast(pa.float64()).to_numpy()
    if not np.isfinite(values).all():
        row = int(np.argmin(np.isfinite(values)))
        raise TableError(f"{table.place(row, column)}: {quoted(text[row].as_py())} is too large a number.")
    return values


def _not_a_number(table: Table, row: int, column: int, mark: str) -> TableError:
    cell = table.columns[column][row]
    if not cell.as_py():
        problem = "the cell is empty. Fill it in, remove the row or ignore the column"
    elif pc.match_substring_regex(cell, NUMBER[_OTHER_MARK[mark]]).as_py():
        problem = f"{quoted(cell.as_py())} is not a number with the decimal mark {mark!r}"
    else:
        problem = f"{quoted(cell.as_py())} is not a number. Correct it, remove the row or ignore the column"
    return TableError(f"{table.place(row, column)}: {problem}.")

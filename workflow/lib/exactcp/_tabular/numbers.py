"""Reading cells as numbers, with a decimal point or a decimal comma, and never by a guess."""

import warnings
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._tabular.errors import TableError, quoted
from exactcp._tabular.table import GAPS, Table, matching

_OTHER_MARK = {".": ",", ",": "."}
_SPACES = " \u00a0\u202f\u2009"
_GROUPING = "'’" + _SPACES
_SIGN = "[-+−]?"
_MANY_VALUES, _FIRST_CELLS = 20, 20
MEND = "Correct it, empty the cell or ignore the column."


def _number_pattern(mark: str) -> str:
    # The last form is India's: 1,23,456.
    whole = rf"(\d+|[1-9]\d{{0,2}}([{_OTHER_MARK[mark]}{_GROUPING}]\d{{3}})+"
    whole += r"|[1-9]\d?(,\d\d)+,\d{3})" if mark == "." else ")"
    return rf"^{_SIGN}({whole}([{mark}]\d*)?|[{mark}]\d+)([eE]{_SIGN}\d+)?$"


NUMBER = {mark: _number_pattern(mark) for mark in ".,"}
"""For each decimal mark, the pattern of a number. The other mark, or a space, may part the thousands."""
ANY_NUMBER = "|".join(NUMBER.values())

# 1.234 and 1,234 are numbers under both marks, a thousand times apart.
_TWO_READINGS = {mark: rf"^{_SIGN}[1-9]\d{{0,2}}[{mark}]\d{{3}}$" for mark in ".,"}
_WITH_UNIT = (
    rf"^\(?{_SIGN}(?P<before>\p{{Sc}}?)[{_SPACES}]*\(?{_SIGN}[\d.,{_GROUPING}]*\d"
    rf"(?P<after>[{_SPACES}]?[%\p{{Sc}}]|[{_SPACES}][\pL°][\pL/²³]*|)\)?$"
)


def plain_numbers(table: Table, column: int) -> NDArray[np.float64] | None:
    """Return a column that is stored as numbers, or written as programs write them, with NaN for gaps."""
    cells = table.columns[column]
    if pa.types.is_integer(cells.type) or cells.type == pa.float64():
        return np.asarray(cells.cast(pa.float64(), safe=False))
    if table.stores_numbers(column):
        # A float32 counts as the decimal that it shows, as it would in a CSV file of the same table.
        return np.asarray(cells.cast(pa.string()).cast(pa.float64()))
    for read in (lambda: cells.cast(pa.string())), (lambda: table.filled(column)):
        with suppress(pa.ArrowException):
            text = read()
            # Arrow words an error for every cell that is no number, so a few cells go first.
            text[:_FIRST_CELLS].cast(pa.float64())
            values = np.asarray(text.cast(pa.float64()))
            return None if np.isinf(values).any() else values
    return None


def common_unit(values: pa.Array) -> str:
    """Return the currency, percent sign or word that stands with the number in most of the distinct `values`."""
    parts = pc.extract_regex(values, _WITH_UNIT).drop_null()
    units = pc.utf8_trim(pc.binary_join_element_wise(*parts.flatten(), ""), _SPACES).value_counts().to_pylist()
    unit, count = max(((each["values"], each["counts"]) for each in units), key=lambda each: each[1], default=("", 0))
    # A few values such as "36 months" and "10+ years" are categories.
    is_word = unit[:1].isalpha() or unit[:1] == "°"
    return unit if 2 * count > len(values) and not (is_word and count <= _MANY_VALUES) else ""


def without_unit(text: pa.ChunkedArray, unit: str) -> pa.ChunkedArray:
    """Return the bare numbers. In accounts, ($5) and (5.00) are −5 and $- is 0, but a (5) alone may be a note."""
    if pc.any(pc.match_substring_regex(text, r"\(.*[\p{Sc}.,%].*\)$|^\p{Sc}.*\)$")).as_py():
        text = pc.replace_substring_regex(text, r"^(\p{Sc}?)\s*\((.*\d.*)\)$", r"-\1\2")
    if not unit:
        return text
    text = pc.replace_substring_regex(text, r"^(\p{Sc})\s*-$|^-\s*(\p{Sc})$", r"0\1\2")
    return pc.replace_substring_regex(text, rf"^({_SIGN})\Q{unit}\E[{_SPACES}]*|[{_SPACES}]?\Q{unit}\E$", r"\1")


def without_strays(table: Table, columns: Collection[int]) -> Table:
    """Return the table with a gap for each cell of these columns that is no number, with or without their unit."""
    cleaned = dict(table.columns)
    for column in (column for column in columns if not table.stores_numbers(column)):
        text = table.text(column)
        is_number = matching(without_unit(text, common_unit(text.unique())), ANY_NUMBER)
        if n_strays := np.count_nonzero(~is_number & ~np.asarray(pc.is_in(pc.ascii_lower(text), pa.array(GAPS)))):
            place = f"{table.source}, column {quoted(table.names[column])}"
            warnings.warn(f"{place}: {n_strays:,} cell(s) that are no numbers are read as gaps.", stacklevel=2)
        cleaned[column] = pc.if_else(is_number, text, None)
    return replace(table, columns=cleaned, categorical=set(table.categorical) - set(columns))


def decimal_mark(table: Table, written: Mapping[int, pa.ChunkedArray], usual: str | None) -> str | None:
    """Return the decimal mark of the `written` columns: the one that their cells prove, or else the `usual` one."""

    def first(pattern: str, unless: str | None = None) -> str | None:
        for column, text in written.items():
            found = matching(text, pattern)
            if unless and found.any():
                found = found & ~matching(text, unless)
            if found.any():
                row = int(np.argmax(found))
                return f"{table.place(row, column)}: {quoted(text[row].as_py())}"
        return None

    proof = {mark: first(NUMBER[mark], unless=NUMBER[other]) for mark, other in _OTHER_MARK.items()}
    if proof["."] and proof[","]:
        raise TableError(f"{proof[',']} has a decimal comma, but {proof['.']} has a decimal point. Use one throughout.")
    mark = "." if proof["."] else "," if proof[","] else usual
    for sign, pattern in _TWO_READINGS.items():
        if sign == mark or not (doubtful := first(pattern)):
            continue
        # It parts thousands only in a file where some cell, such as 1,234.5, leaves no doubt of that.
        grouped = mark and first(rf"^{_SIGN}\d{{1,3}}[{sign}]\d{{3}}[.,]\d+$")
        may_be_stored_number = sign == "." and table.separator is None
        if may_be_stored_number or not grouped:
            raise TableError(
                f"{doubtful} may be a decimal or a number in the thousands. "
                "Set the `decimal` option to the file's decimal mark, '.' or ','."
            )
    return mark


def written_numbers(table: Table, column: int, unit: str, advice: str) -> pa.ChunkedArray:
    """Return a column's cells without their unit, if each is a gap or a number under some decimal mark."""
    filled = table.filled(column)
    text = without_unit(filled, unit)
    if (wrong := ~matching(text, ANY_NUMBER, gap=True)).any():
        raise table.stray(column, wrong, "is not a number", advice)
    if unit == "%" and (wrong := ~matching(filled, "%", gap=True)).any():
        raise table.stray(column, wrong, "lacks the % that the column has elsewhere", MEND)
    return text


def parse_numbers(table: Table, column: int, text: pa.ChunkedArray, mark: str) -> NDArray[np.float64]:
    """Return what `written_numbers` gave as floats."""
    if (wrong := ~matching(text, NUMBER[mark], gap=True)).any():
        raise table.stray(column, wrong, f"is not a number with the decimal mark {mark!r}", MEND)
    plain = pc.replace_substring_regex(text, f"[{_OTHER_MARK[mark]}{_GROUPING}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, mark, "."), "−", "-")
    return np.asarray(plain.cast(pa.float64()))

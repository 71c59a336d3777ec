"""Text files, with commas, semicolons, tabs, bars or spaces between the cells."""

import codecs
import csv
import io
import re
import string
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice, takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from exactcp._tabular.errors import TableError, quoted
from exactcp._tabular.header import HEAD_ROWS, find_header, name_key
from exactcp._tabular.limits import check_size
from exactcp._tabular.rows import NUMBER_LIKE, Body, column_names, is_blank, read_body
from exactcp._tabular.table import GAPS, Table

_SEPARATORS = "\t;,|"
_BLOCK_BYTES = 1 << 22


def read_delimited(
    source: str, content: bytes, wanted: Sequence[str], given: Sequence[Sequence[str]], encoding: str
) -> Table:
    """Read a text table, with the separator under which its header and rows agree."""
    try:
        if codecs.lookup(encoding).name != "utf-8":
            content = content.decode(encoding).encode()
        return _read(source, content.removeprefix(codecs.BOM_UTF8), wanted, given)
    except UnicodeError:
        raise TableError(
            f"{source} is not {encoding} text. Save it as 'CSV UTF-8', or name its encoding with the "
            "`encoding` option (Excel on Windows often writes cp1252 or utf-16)."
        ) from None
    except LookupError:
        raise TableError(f"{quoted(encoding)} is not a known text encoding.") from None


def _read(source: str, content: bytes, wanted: Sequence[str], given: Sequence[Sequence[str]]) -> Table:
    content = _without_comments(content, wanted, has_header=not given)
    lines = list(islice(_lines(content), HEAD_ROWS))
    check_size(source, columns=max((line.count(s) for line in lines for s in _SEPARATORS), default=0))
    if not "".join(lines).strip(_SEPARATORS + string.whitespace):
        raise TableError(f"{source} is empty, at least in its first {HEAD_ROWS} rows.")
    separator = _separator(lines, wanted)
    head = list(islice(_rows(source, content, separator), HEAD_ROWS))
    names, skipped = column_names(source, head, wanted, given)
    data = [row for row in head[skipped:] if not is_blank(row)]
    if separator in " \t" and data and all(len(row) == len(names) + 1 and row[-1] for row in data):
        # R's write.table puts no name above its row labels.
        names.insert(0, "")

    keys = set(map(name_key, wanted))
    needed = max((count for count, name in enumerate(names, 1) if name_key(name) in keys), default=0)
    start = len("".join(lines[:skipped]).encode())
    row_numbers, columns = _read_regular(source, content, start, separator, len(names), skipped) or read_body(
        source, _checked_rows(source, content, separator, skipped), len(names), skipped, needed
    )
    return Table(
        source, names, row_numbers, lambda used: {i: columns[i] for i in used}, separator, first_row=skipped + 1
    )


def _without_comments(content: bytes, wanted: Sequence[str], has_header: bool) -> bytes:
    """Empty the first lines that start with #. The last may be the header, as `#,name` and `# of rooms,price` are."""
    marked = list(takewhile(lambda line: line.startswith("#" if has_header else "# "), _lines(content)))[:HEAD_ROWS]
    lines = list(islice(_lines(content), len(marked) + 1))
    rows = [re.split(f"[{_SEPARATORS}]", line.replace('"', "")) for line in lines]
    for position in range(len(marked) if has_header and len(rows) > 1 else 0):
        row, below = rows[position], rows[position + 1 :]
        is_named = find_header([row], wanted).matches > find_header(below, wanted).matches
        is_above_data = len(below) == 1 and any(map(NUMBER_LIKE.fullmatch, below[0]))
        if all(len(other) >= len(row) for other in below) and (
            is_named if wanted else is_above_data and len(row) == len(below[0])
        ):
            del marked[position:]
            break
    return b"\n" * len(marked) + content[len("".join(marked).encode()) :] if marked else content


def _read_regular(source: str, content: bytes, start: int, separator: str, width: int, skipped: int) -> Body | None:
    """Read the rows from byte `start` with pyarrow, if each is one line of `width` cells, strictly quoted.

    pyarrow is ten times as fast as the csv module, but it takes no ragged rows and lets stray quotation marks pass.
    """
    if separator == " ":
        return None
    if b'"' in content:
        cell = rf'("([^"\r\n]|"")*"|[^"\r\n{separator}]*)'
        whole = pa.array([content], pa.large_binary())
        if not pc.match_substring_regex(whole, rf"^{cell}([\r\n{separator}]{cell})*$")[0].as_py():
            return None
    schema = pa.schema((str(column), pa.string()) for column in range(width))
    batches, n_rows = [], 0
    try:
        for batch in pyarrow.csv.open_csv(
            pa.py_buffer(content).slice(start),
            pyarrow.csv.ReadOptions(column_names=schema.names, block_size=_BLOCK_BYTES, use_threads=False),
            pyarrow.csv.ParseOptions(delimiter=separator, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(column_types=schema),
        ):
            n_rows += len(batch)
            batches.append(batch)
            check_size(source, rows=skipped + n_rows, cells=(n_rows - 1) * width)
    except pa.ArrowInvalid:
        return None
    table = pa.Table.from_batches(batches, schema)
    filled = np.zeros(n_rows, bool)
    for cells in table.columns:
        filled |= np.asarray(pc.not_equal(pc.utf8_trim_whitespace(cells), ""))
        if filled.all():
            break
    else:
        table = table.filter(filled)
    return skipped + 1 + np.flatnonzero(filled), table.columns


def _lines(content: bytes) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8", newline="")


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _rows(source: str, content: bytes, separator: str) -> Iterator[list[str]]:
    rows_read = 0
    try:
        for row in _split(_lines(content), separator, strict=True):
            rows_read += 1
            yield row
    except csv.Error as error:
        cause = f"is not valid CSV ({error}). Look for a stray quotation mark"
        if "field limit" in str(error) and max(map(len, _lines(content))) > csv.field_size_limit():
            cause = f"has a cell that is over the limit of {csv.field_size_limit():,} characters"
        raise TableError(f"{source}, row {rows_read + 1} {cause}.") from None


def _checked_rows(source: str, content: bytes, separator: str, skipped: int) -> Iterator[list[str]]:
    """Yield all rows, and refuse one after the first `skipped` that two stray quotation marks have made of several."""
    for number, row in enumerate(_rows(source, content, separator), start=1):
        joined = "".join(row) if number > skipped else ""
        if ("\n" in joined or "\r" in joined) and any(_swallows_rows(row, i, separator) for i in range(len(row))):
            raise TableError(
                f"{source}, row {number}: a quotation mark opens a cell that runs on over the rows below. "
                'Remove the mark, or double it and put quotation marks around the cell: "5"" pipe".'
            )
        yield row


def _swallows_rows(row: list[str], column: int, separator: str) -> bool:
    """Tell whether a cell of several lines is the end of one row and the start of a later one."""
    lines = row[column].splitlines()
    if len(lines) < 2:
        return False
    first, last = (line.split(None if separator == " " else separator) for line in (lines[0], lines[-1] + "x"))
    above, below = row[:column] + first, last + row[column + 1 :]
    return len(above) == len(below) == len(row) and all(
        i == column
        or bool(NUMBER_LIKE.fullmatch(a)) == bool(NUMBER_LIKE.fullmatch(b))
        or {a.strip().lower(), b.strip().lower()} & set(GAPS)
        for i, (a, b) in enumerate(zip(above, below, strict=True))
    )


def _separator(lines: list[str], wanted: Sequence[str]) -> str:
    scores = {separator: _agreement(lines, separator, wanted) for separator in _SEPARATORS + " "}
    best = max(_SEPARATORS, key=scores.__getitem__)
    # Spaces stand inside cells too, so they part columns only where nothing else does.
    return " " if scores[" "] > scores[best] and scores[best][0] == 0 and scores[best][3] <= 1 else best


def _agreement(lines: list[str], separator: str, wanted: Sequence[str]) -> tuple[int, bool, int, int]:
    """Score a separator: by the wanted names it uncovers, then by the rows as long as the header."""
    try:
        rows = list(_split(lines, separator))
    except csv.Error:
        # Under the wrong separator a long line is one cell, and past the csv module's limit.
        return 0, False, 0, 0
    position, matches = find_header(rows, wanted)
    width = len(rows[position])
    alike = sum(len(row) == width for row in rows)
    return matches, matches > 0 or (width > 1 and (separator != " " or alike > 1)), alike, width

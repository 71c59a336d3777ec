"""CSV and TSV files."""

import codecs
import csv
import io
import string
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from exactcp._tabular import limits
from exactcp._tabular.errors import TableError, quoted
from exactcp._tabular.header import HEAD_ROWS, find_header
from exactcp._tabular.table import Table, table_from_rows

_SEPARATORS = "\t;,|"


def read_delimited(path: Path, wanted: Sequence[str], encoding: str) -> Table:
    """Read a text table, with the separator under which its header and rows agree."""
    # Read once, and with a bound, because the path may be a pipe.
    with path.open("rb") as file:
        content = file.read(limits.MAX_BYTES + 1)
    limits.check_size(
        path,
        n_bytes=len(content),
        rows=content.count(b"\n"),
        cells=max(content.count(separator.encode()) for separator in _SEPARATORS),
    )
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        head = list(islice(_lines(content, codec), HEAD_ROWS))
    except LookupError:
        raise TableError(f"{quoted(encoding)} is not a known text encoding.") from None
    except UnicodeError:
        raise _not_text(path, encoding) from None

    limits.check_size(path, columns=max((line.count(s) for line in head for s in _SEPARATORS), default=0))
    if not "".join(head).strip(_SEPARATORS + string.whitespace):
        raise TableError(f"{path} is empty, at least in its first {HEAD_ROWS} rows.")
    separator = max(_SEPARATORS, key=lambda separator: _agreement(head, separator, wanted))
    rows = _rows(path, _lines(content, codec), separator, encoding)
    return table_from_rows(path, str(path), rows, wanted, separator)


def _lines(content: bytes, codec: str) -> Iterator[str]:
    return io.TextIOWrapper(io.BytesIO(content), encoding=codec, newline="")


def _rows(path: Path, lines: Iterator[str], separator: str, encoding: str) -> Iterator[list[str]]:
    rows_read = 0
    try:
        for row in csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True):
            rows_read += 1
            yield row
    except csv.Error as error:
        raise TableError(
            f"{path}, row {rows_read + 1} is not valid CSV ({error}). Look for a stray quotation mark."
        ) from None
    except UnicodeError:
        raise _not_text(path, encoding) from None


def _agreement(lines: list[str], separator: str, wanted: Sequence[str]) -> tuple[int, ...]:
    """Score a separator: by the wanted names it uncovers, then by the rows as long as the header."""
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        # Under the wrong separator a long line is one cell, and past the csv module's limit.
        return ()
    position, matches = find_header(rows, wanted)
    width = len(rows[position])
    return matches, matches > 0 or width > 1, sum(len(row) == width for row in rows), width


def _not_text(path: Path, encoding: str) -> TableError:
    return TableError(
        f"{path} is not {encoding} text. Save it as 'CSV UTF-8', or name its encoding with the "
        "`encoding` option (Excel on Windows often writes cp1252 or utf-16)."
    )

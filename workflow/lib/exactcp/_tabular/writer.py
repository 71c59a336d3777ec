"""Writing CSV in which users' text stays text, and files that appear whole or not at all."""

import csv
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# A spreadsheet runs neither a signed number nor a bare sign.
_HARMLESS = re.compile(r"[-+](\d*[.,]?\d+([eE][-+]?\d+)?)?")


def as_cell(text: str) -> str:
    """Return `text` with an apostrophe before it if a spreadsheet would run it as a formula.

    >>> as_cell("=1+1"), as_cell("-1")
    ("'=1+1", '-1')
    """
    return "'" + text if _FORMULA.match(text) and not _HARMLESS.fullmatch(text) else text


def write_csv(file: TextIO, rows: Iterable[Sequence[object]]) -> None:
    """Write `rows`, with numbers at full precision and text through `as_cell`."""
    writer = csv.writer(file, lineterminator="\n")
    writer.writerows([as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Open a text file that takes the place of `path` only if the block ends without an error."""
    if path.exists() and not path.is_file():
        # A device or a pipe is written to, not replaced.
        with path.open("w", encoding="utf-8", newline="") as file:
            yield file
        return
    path = path.resolve()
    partial = path.with_name(f".exactcp-{os.getpid()}.partial")
    try:
        with partial.open("w", encoding="utf-8", newline="") as file:
            if path.exists():
                shutil.copymode(path, partial)
            yield file
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)

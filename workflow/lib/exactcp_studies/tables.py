"""Tables, each as CSV at full precision and as Markdown for reading."""

import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from exactcp._hooks import as_cell
from exactcp_studies.files import write_text
from exactcp_studies.formats import BLANK


def write_table(
    csv_path: str | Path,
    markdown_path: str | Path,
    values: pd.DataFrame,
    shown: pd.DataFrame,
    notes: Sequence[str] = (),
) -> None:
    """Write `values` as CSV, and `shown` with `notes` below it as Markdown. All text stays plain text."""
    safe_rows = [
        [as_cell(cell) if isinstance(cell, str) else cell for cell in row] for row in values.astype(object).to_numpy()
    ]
    cells = pd.DataFrame(safe_rows, columns=values.columns, dtype=object)
    write_text(csv_path, cells.to_csv(index=False, lineterminator="\n"))
    rows = [[_escape(BLANK if pd.isna(cell) else cell) for cell in row] for row in shown.to_numpy(object)]
    grid = tabulate(rows, [_escape(name) for name in shown.columns], "github", disable_numparse=True)
    write_text(markdown_path, "\n\n".join([grid, *map(_escape, notes)]) + "\n")


def read_markdown(path: str | Path) -> tuple[list[str], list[list[str]], list[str]]:
    """Return the header, rows and notes that `write_table` wrote."""
    grid, *notes = Path(path).read_text(encoding="utf-8").strip().split("\n\n")
    header, _, *rows = (
        [_unescape(cell.strip()) for cell in re.findall(r"((?:\\.|[^|\\])+)\|", line)] for line in grid.splitlines()
    )
    return header, rows, [_unescape(note) for note in notes]


def _escape(text: object) -> str:
    # An underscore inside a word is no markup.
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(str(text).split()))


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)

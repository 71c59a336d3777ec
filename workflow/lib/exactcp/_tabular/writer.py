"""Writing CSV in which users' text stays text, and files that appear whole or not at all."""

import io
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._files import written_whole
from exactcp._tabular.compression import packed

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
# A spreadsheet runs neither a signed number nor a bare sign.
_HARMLESS = r"[-+](\d*[.,]?\d+([eE][-+]?\d+)?)?"
# A spreadsheet that parts cells at semicolons or tabs starts a new one there, and after a line break.
_INNER_FORMULA = re.compile(rf'(?<=[;\t\r\n])(?=[ "]*[=+\-@])(?! *{_HARMLESS}(?:[;\t\r\n]|\Z))')
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')


def as_cell(text: str) -> str:
    """Return `text` with an apostrophe wherever a spreadsheet could start to run it as a formula.

    >>> as_cell("=1+1"), as_cell("-1"), as_cell("x;=1+1")
    ("'=1+1", '-1', "x;'=1+1")
    """
    return _marked(_INNER_FORMULA.sub("'", text))


def _marked(text: str) -> str:
    return "'" + text if _FORMULA.match(text) and not re.fullmatch(_HARMLESS, text) else text


def _field(text: str, starts_line: bool) -> str:
    """Return a cell as CSV. Only at the start of a line do its quotation marks count under every separator."""
    cell = _marked(text) if starts_line else as_cell(text)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) or _INNER_FORMULA.search(text) else cell


def write_header(file: TextIO, names: Sequence[str]) -> None:
    file.write(",".join(_field(name, position == 0) for position, name in enumerate(names)) + "\n")


def blocks_of(frame: pd.DataFrame) -> list[NDArray]:
    """Return a frame's columns as `write_rows` takes them, with floats that stand side by side as one matrix."""
    blocks = []
    for are_floats, run in groupby(frame.columns, key=lambda name: frame[name].dtype == np.float64):
        names = list(run)
        if are_floats:
            blocks.append(frame[names].to_numpy())
        else:
            blocks += [frame[name].to_numpy() for name in names]
    return blocks


def write_rows(file: TextIO, blocks: Sequence[NDArray | pa.Array], empty_before: NDArray | None = None) -> None:
    """Write `blocks` side by side: columns of text or integers, and matrices of floats. Rows may follow empty ones."""
    fields = []
    for block in blocks:
        if isinstance(block, np.ndarray) and block.ndim == 2:
            ends = np.arange(0, block.size + 1, block.shape[1], dtype=np.int32)
            fields.append(pc.binary_join(pa.ListArray.from_arrays(ends, _shortest(block.ravel())), ","))
        else:
            coded = pa.array(block).cast(pa.string()).dictionary_encode()
            distinct = [_field(text, not fields) for text in coded.dictionary.to_pylist()]
            fields.append(pa.array(distinct, pa.string()).take(coded.indices))
    lines = pc.binary_join_element_wise(*fields, ",")
    if empty_before is not None and empty_before.any():
        width = sum(block.shape[1] if np.ndim(block) == 2 else 1 for block in blocks)
        lines = pc.binary_join_element_wise(pc.binary_repeat("," * (width - 1) + "\n", empty_before), lines, "")
    file.write("\n".join(lines.to_pylist()) + "\n")


def _shortest(values: NDArray[np.float64]) -> pa.Array:
    """Return floats as `repr` writes them. Arrow is faster and finds the same digits, but lays some out otherwise."""
    coded = pa.array(values).dictionary_encode()
    distinct = np.asarray(coded.dictionary)
    odd = ~((np.abs(distinct) >= 1e-4) & (np.abs(distinct) < 1e9) & (distinct != np.rint(distinct)))
    by_python = pa.array(map(repr, distinct[odd].tolist()), pa.string())
    return pc.replace_with_mask(coded.dictionary.cast(pa.string()), odd, by_python).take(coded.indices)


@contextmanager
def replacing(path: Path, rows_of: Path | None = None) -> Iterator[TextIO]:
    """Open a text file, compressed as its name asks, that takes the place of `path` only if the block succeeds."""
    with (
        written_whole(path, rows_of) as file,
        # Each layer closes the one below it, and the file itself must stay open to be synced.
        open(file.fileno(), "wb", closefd=False) as borrowed,
        packed(borrowed, path) as stream,
        io.TextIOWrapper(stream, encoding="utf-8", newline="") as text,
    ):
        yield text

"""A raw table as one array of floats, with nothing learnt from it.

A gap is NaN, a boolean 0 or 1, and a date or a duration a number of days. A category is a hash of its text, so its
number is the same in every table, seen before or not. Two of a million categories share a number with probability 1e-4,
which would merge them and leave the guarantee as it is. A column with no values has no kind yet.
"""

import math
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from exactcp._arrays import Floats, Ints
from exactcp._checks import LARGEST
from exactcp._frames.rows import unmasked
from exactcp._frames.schema import CATEGORY, DATE, DURATION, EMPTY, NUMBER
from exactcp._frames.spellings import spelling_key
from exactcp._frames.times import are_plain_dates, in_days

_KINDS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "boolean"], NUMBER),
    **dict.fromkeys(["string", "bytes", "categorical", "interval"], CATEGORY),
    **dict.fromkeys(["date", "datetime", "datetime64", "period"], DATE),
    **dict.fromkeys(["timedelta", "timedelta64", "time"], DURATION),
}
_MANY_CELLS = 64  # from which a call to pandas pays


def as_table(X: Any) -> pd.DataFrame:
    if isinstance(X, pd.DataFrame):
        return X
    if sparse.issparse(X):
        raise TypeError("X is sparse, but a table must be dense. Use X.toarray(), or a Model that reads sparse rows.")
    cells = np.asarray(X := unmasked(X))
    if cells.ndim != 2:
        raise ValueError(f"X must be a table of rows and columns; got a {cells.ndim}D array. Reshape your data.")
    # NumPy would turn the numbers and gaps of a list into text.
    return pd.DataFrame(np.array(X, dtype=object) if cells.dtype.kind == "U" else cells, copy=False)


def kind_of(column: pd.Series) -> str | None:
    """Return what a column holds, which its type says, or None if it mixes kinds."""
    if _is_plain_number(column.dtype):
        return EMPTY if np.isnan(column.to_numpy()).all() else NUMBER
    if not len(column := column.dropna()):
        return EMPTY
    if isinstance(column.dtype, pd.ArrowDtype) and str(column.dtype).startswith("dictionary"):
        return CATEGORY
    held = pd.api.types.infer_dtype(column.astype(object) if isinstance(column.dtype, pd.ArrowDtype) else column)
    return DATE if held == "string" and are_plain_dates(column) else _KINDS.get(held)


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _is_numbers(table: pd.DataFrame) -> bool:
    return all(map(_is_plain_number, table.dtypes.tolist()))


def kinds_of(table: pd.DataFrame, known: Sequence[str]) -> tuple[str, ...]:
    """Return the kinds of the columns: those that are `known`, and for the empty ones what the table shows."""
    if EMPTY not in known:
        return tuple(known)
    if any(dtype.kind == "c" for dtype in table.dtypes):
        raise ValueError("Complex data not supported.")
    if _is_numbers(table):
        shown: Any = [EMPTY if is_empty else NUMBER for is_empty in table.isna().all()]
    else:
        shown = [kind == EMPTY and kind_of(column) for kind, (_, column) in zip(known, table.items(), strict=True)]
    kinds = [new if old == EMPTY else old for old, new in zip(known, shown, strict=True)]
    if mixed := [name for name, kind in zip(table.columns, kinds, strict=True) if kind is None]:
        raise ValueError(
            f"The columns {mixed} of X mix numbers with text or other objects. Convert each to numbers, or to text if "
            "it holds categories."
        )
    return tuple(kinds)


def category_texts(column: pd.Series | np.ndarray) -> tuple[Ints, list[str]]:
    """Return each cell's position among the distinct texts, with −1 for a gap, and those texts."""
    if isinstance(column.dtype, pd.ArrowDtype):
        column = column.astype(object)
    # For a series, pandas would build an index, which takes longer than a few rows do.
    if isinstance(column, pd.Series) and column.dtype.kind == "O":
        column = column.values
    # A row that is asked about alone would spend a sixth of its time on setting up hash tables.
    if len(column) == 1 and isinstance(column, np.ndarray) and isinstance(column[0], str):
        return np.zeros(1, np.intp), [str(column[0])]
    codes, values = pd.factorize(column)
    # A gap turns a column of whole numbers into floats, so 1.0 is the category 1.
    cells = np.asarray(values) if values.dtype.kind == "f" else values
    return codes, [str(int(cell) if pd.api.types.is_float(cell) and cell.is_integer() else cell) for cell in cells]


def hashed(texts: Iterable[str]) -> Floats:
    digests = b"".join(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in texts)
    return (np.frombuffer(digests, "<u8") >> 12).astype(float)


def distinct_numbers(cells: Floats) -> set[float]:
    """Return the different numbers among some cells, without the gaps."""
    fewer = cells if len(cells) < _MANY_CELLS else pd.unique(cells)
    return {number for number in fewer.tolist() if not math.isnan(number)}


def read_cells(table: pd.DataFrame, kinds: Sequence[str]) -> tuple[Floats, dict[float, str]]:
    """Return the table's numbers, and the spelling key of each number that stands for a category.

    Equal cells have equal bits, since rows are hashed and sorted by those.
    """
    cells, faults = np.full(table.shape, np.nan), []
    keys: dict[float, str] = {}
    # Taking a column out of a frame costs more than reading a few cells, so the usual ones go together.
    numbers, objects, others = _positions_by_type(table, kinds)
    cells[:, numbers] = _part(table, numbers).to_numpy(float)
    categories = dict(zip(objects, _part(table, objects).to_numpy().T, strict=True))
    for position, (name, column) in zip(others, _part(table, others).items(), strict=True):
        kind = kinds[position]
        if kind == CATEGORY:
            categories[position] = column
        elif (found := kind_of(column)) == kind != EMPTY:
            cells[:, position] = column.to_numpy(float, na_value=np.nan) if kind == NUMBER else in_days(column)
        elif found != EMPTY:
            faults.append(f"{name!r} held {kind}s in fit, but now has {column.dropna().tolist()[:3]}")
    for position, column in categories.items():
        codes, texts = category_texts(column)
        hashes = hashed(texts).tolist()
        cells[:, position] = np.array([*hashes, np.nan])[codes]
        keys.update(zip(hashes, map(spelling_key, texts), strict=True))
    if faults:
        raise ValueError(f"Columns of X have changed their kind: {'; '.join(faults)}.")
    if (beyond := (np.abs(cells) > LARGEST).any(axis=0)).any():
        raise ValueError(f"Input X contains infinity or values beyond ±{LARGEST:g}, in {list(table.columns[beyond])}.")
    cells += 0.0
    cells[np.isnan(cells)] = np.nan
    return cells, keys


def _positions_by_type(table: pd.DataFrame, kinds: Sequence[str]) -> tuple[list[int], list[int], list[int]]:
    """Return those of NumPy's numbers, of categories that are Python's objects, and of all other columns."""
    numbers, objects, others = [], [], []
    for position, (dtype, kind) in enumerate(zip(table.dtypes.tolist(), kinds, strict=True)):
        if kind in (NUMBER, EMPTY) and _is_plain_number(dtype):
            numbers.append(position)
        elif kind == CATEGORY and isinstance(dtype, np.dtypes.ObjectDType):
            objects.append(position)
        else:
            others.append(position)
    return numbers, objects, others


def _part(table: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
    return table if len(positions) == table.shape[1] else table.take(positions, axis=1)

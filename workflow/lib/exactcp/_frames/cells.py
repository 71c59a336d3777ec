"""A raw table as one array of floats, with nothing learnt from it.

A gap is NaN, a boolean 0 or 1, and a date or a duration a number of days. A category is a hash of its text, so its
number is the same in every table, seen before or not. Two of a million categories share a number with probability 1e-4,
which would merge them and leave the guarantee as it is.
"""

from collections.abc import Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from exactcp._arrays import Floats
from exactcp._checks import LARGEST
from exactcp._frames.rows import unmasked

NUMBER, CATEGORY, DATE, DURATION = "number", "category", "date", "duration"

_KINDS = {
    **dict.fromkeys(["integer", "floating", "mixed-integer-float", "decimal", "boolean"], NUMBER),
    **dict.fromkeys(["string", "bytes", "categorical", "interval", "period", "time", "empty"], CATEGORY),
    **dict.fromkeys(["date", "datetime", "datetime64"], DATE),
    **dict.fromkeys(["timedelta", "timedelta64"], DURATION),
}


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


def _kind(column: pd.Series) -> str | None:
    if column.dtype == object:
        column = column.dropna()
    return _KINDS.get(pd.api.types.infer_dtype(column))


def kinds_of(table: pd.DataFrame) -> tuple[str, ...]:
    """Return what each column holds, which its type says."""
    if any(dtype.kind == "c" for dtype in table.dtypes):
        raise ValueError("Complex data not supported.")
    kinds = [_kind(column) for _, column in table.items()]
    if mixed := [name for name, kind in zip(table.columns, kinds, strict=True) if kind is None]:
        raise ValueError(
            f"The columns {mixed} of X mix numbers with text or other objects. Convert each to numbers, or to text if "
            "it holds categories."
        )
    return tuple(map(str, kinds))


def category_numbers(column: pd.Series) -> Floats:
    codes, values = pd.factorize(column)
    # A gap turns a column of whole numbers into floats, so 1.0 is the category 1.
    texts = (str(int(value) if isinstance(value, float) and value.is_integer() else value) for value in values)
    digests = b"".join(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in texts)
    return np.append(np.frombuffer(digests, "<u8") >> 12, np.nan)[codes]


def _numbers(column: pd.Series, kind: str) -> Floats:
    if kind == CATEGORY:
        return category_numbers(column)
    if kind == NUMBER:
        return column.to_numpy(float, na_value=np.nan)
    times = pd.to_datetime(column, utc=True).dt.tz_localize(None) if kind == DATE else pd.to_timedelta(column)
    ticks = times.to_numpy().astype("M8[us]" if kind == DATE else "m8[us]")
    return np.where(np.isnat(ticks), np.nan, ticks.view(np.int64) / 86_400e6)


def read_cells(table: pd.DataFrame, kinds: Sequence[str]) -> Floats:
    """Return the table's numbers. Equal cells have equal bits, since rows are hashed and sorted by those."""
    cells, faults = np.full(table.shape, np.nan), []
    if set(kinds) == {NUMBER} and all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in table.dtypes):
        cells[:] = table.to_numpy(float)
    else:
        for position, ((name, column), kind) in enumerate(zip(table.items(), kinds, strict=True)):
            if kind == CATEGORY or _kind(column) == kind:
                cells[:, position] = _numbers(column, kind)
            elif column.notna().any():
                faults.append(f"{name!r} held {kind}s in fit, but now has {column.dropna().tolist()[:3]}")
    if faults:
        raise ValueError(
            f"Columns of X have changed their kind: {'; '.join(faults)}. If one was empty in fit, set its type there."
        )
    if (beyond := (np.abs(cells) > LARGEST).any(axis=0)).any():
        raise ValueError(f"Input X contains infinity or values beyond ±{LARGEST:g}, in {list(table.columns[beyond])}.")
    cells += 0.0
    cells[np.isnan(cells)] = np.nan
    return cells

"""A canonical order for rows of any kind: by a hash of what each holds, whatever its position or its column's type."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import pairwise
from math import prod
from numbers import Real
from typing import Any

import joblib
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from exactcp._arrays import Ints
from exactcp._frames.rows import as_pandas

Keys = NDArray[np.uint64]


def row_keys(X: Any) -> Keys:
    """Return 64 bits for each row, which are equal just where the rows are."""
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64, copy=True)
        X.sum_duplicates()
        X.eliminate_zeros()
        entries = np.column_stack([X.indices, X.data])
        contents: Iterator[bytes] = (entries[start:stop].tobytes() for start, stop in pairwise(X.indptr))
    else:
        X = as_pandas(X)
        is_numbers = all(isinstance(kind, np.dtype) and kind.kind in "biuf" for kind in _dtypes(X))
        cells = np.asarray(X) if is_numbers else np.asarray(X.astype(object))
        contents = map(_float_bytes if is_numbers else _cell_bytes, cells.reshape(len(cells), prod(cells.shape[1:])))
    return np.frombuffer(b"".join(blake2b(content, digest_size=8).digest() for content in contents), dtype="<u8")


def _dtypes(X: Any) -> list[Any]:
    return list(X.dtypes) if isinstance(X, pd.DataFrame) else [X.dtype]


def _float_bytes(row: Any) -> bytes:
    numbers = np.asarray(row, dtype="<f8") + 0.0
    return np.where(np.isnan(numbers), np.nan, numbers).tobytes()


def _cell_bytes(row: np.ndarray) -> bytes:
    cells = [_plain(cell) for cell in row]
    return _float_bytes(cells) if all(type(cell) is float for cell in cells) else ascii(cells).encode()


def _plain(cell: Any) -> Any:
    if isinstance(cell, str):
        return str(cell)
    if isinstance(cell, float | Real | np.bool_) and not isinstance(cell, np.timedelta64):
        return float(cell) + 0.0
    if pd.api.types.is_scalar(cell):
        return np.nan if pd.isna(cell) else [str(cell)]
    if isinstance(cell, dict):
        return sorted(ascii([_plain(key), _plain(value)]) for key, value in cell.items())
    if isinstance(cell, list | tuple | np.ndarray):
        return [_plain(item) for item in (cell.flat if isinstance(cell, np.ndarray) else cell)]
    # The last resort, since this hash of a pickle changes with the versions of libraries.
    return [joblib.hash(cell)]


def canonical_order(rows: Keys, outcomes: Keys, seed: int) -> Ints:
    """Return the examples in an order that looks shuffled, as a model's own unshuffled splits need."""
    return np.argsort(paired_keys(rows, outcomes ^ np.uint64(seed)), kind="stable")


def paired_keys(first: Keys, second: Keys) -> Keys:
    """Return keys that are equal just where both of these are."""
    return pd.util.hash_array(first ^ pd.util.hash_array(second))

"""A canonical order for rows of any kind: by a hash of what each holds, whatever its position or its column's type."""

from hashlib import blake2b
from itertools import pairwise
from numbers import Integral, Real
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
        contents = (entries[start:stop].tobytes() for start, stop in pairwise(X.indptr))
    else:
        X = as_pandas(X)
        cells = X.to_numpy(dtype=object) if isinstance(X, pd.DataFrame | pd.Series) else X.astype(object)
        contents = (ascii([_plain(cell) for cell in row]).encode() for row in cells.reshape(len(cells), -1))
    return np.frombuffer(b"".join(blake2b(content, digest_size=8).digest() for content in contents), dtype="<u8")


def _plain(cell: Any) -> Any:
    if isinstance(cell, str):
        return str(cell)
    if pd.isna(cell) is True:
        return None
    if isinstance(cell, Integral | np.bool_):
        return int(cell)
    if isinstance(cell, Real):
        return int(float(cell)) if float(cell).is_integer() else float(cell)
    return [str(cell) if pd.api.types.is_scalar(cell) else joblib.hash(cell)]


def canonical_order(rows: Keys, outcomes: Keys, seed: int) -> Ints:
    """Return the examples in an order that looks shuffled, as a model's own unshuffled splits need."""
    return np.argsort(_mixed(rows ^ _mixed(outcomes ^ np.uint64(seed))), kind="stable")


def _mixed(bits: Keys) -> Keys:
    return pd.util.hash_array(bits)

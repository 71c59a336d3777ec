"""Counting, picking and joining rows, whether they are an array, a sparse matrix or a frame of any library."""

from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from exactcp._arrays import Ints


def is_frame(X: Any) -> bool:
    if isinstance(X, np.ndarray):
        return False
    return nw.dependencies.is_into_dataframe(X) or nw.dependencies.is_into_series(X)


def _wrapped(X: Any) -> Any:
    return nw.from_native(X, eager_only=True, allow_series=True)


def as_pandas(X: Any) -> Any:
    """Return a frame or a series of polars or Arrow as one of pandas, and anything else as it is."""
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError("A lazy frame has no rows yet. Call its collect() first.")
    return _wrapped(X).to_pandas() if is_frame(X) and not isinstance(X, pd.DataFrame | pd.Series) else X


def unmasked(values: Any) -> Any:
    """Return a masked array, or a list of them, with a missing value in each masked place."""
    if isinstance(values, list | tuple) and any(isinstance(row, np.ma.MaskedArray) for row in values):
        values = np.ma.array(values)
    if not isinstance(values, np.ma.MaskedArray):
        return values
    if not np.ma.is_masked(values):
        return values.data
    return np.where(values.mask, np.nan, values.data if values.dtype.kind in "biuf" else values.data.astype(object))


def own_rows(X: Any) -> Any:
    """Return a copy of rows of any kind, in a form that the other functions here take."""
    if sparse.issparse(X):
        return X.tocsr(copy=True)
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.reset_index(drop=True).copy()
    if nw.dependencies.is_into_series(X) or nw.dependencies.is_polars_lazyframe(X):
        return as_pandas(X)
    if is_frame(X):
        return X
    rows = np.array(X := unmasked(X))
    if rows.ndim == 0:
        raise ValueError(f"X must hold rows, as an array, a list or a frame does; got {X!r}.")
    # NumPy would turn the numbers and gaps of a list into text.
    return np.array(X, dtype=object) if rows.dtype.kind == "U" else rows


def count_rows(X: Any) -> int:
    return X.shape[0]


def take_rows(X: Any, positions: Ints) -> Any:
    if isinstance(X, pd.DataFrame | pd.Series):
        return X.iloc[positions].reset_index(drop=True)
    return _wrapped(X)[np.asarray(positions)].to_native() if is_frame(X) else X[positions]


def column_names(frame: Any) -> list[Any]:
    return list(frame.columns) if isinstance(frame, pd.DataFrame) else _wrapped(frame).columns


def has_columns(X: Any, names: Any) -> bool:
    """Tell whether X is a pandas frame with just these columns, in this order."""
    return isinstance(X, pd.DataFrame) and names is not None and X.columns.tolist() == list(names)


def columns_named(frame: Any, names: list[str]) -> Any:
    return frame[names] if isinstance(frame, pd.DataFrame) else _wrapped(frame).select(names).to_native()


def without_column(X: Any, position: int) -> Any:
    return X.drop(columns=X.columns[position]) if isinstance(X, pd.DataFrame) else np.delete(X, position, axis=1)


def column_of(X: Any, position: int) -> pd.Series:
    return as_pandas(X).iloc[:, position] if is_frame(X) else pd.Series(X[:, position])


def join_rows(first: Any, second: Any) -> Any:
    """Return the rows of both, as the same kind of object as `first`."""
    if sparse.issparse(first):
        return sparse.vstack([first, type(first)(second)], format="csr")
    if isinstance(first, pd.DataFrame):
        return _join_pandas(first, pd.DataFrame(as_pandas(second)).set_axis(first.columns, axis=1))
    if isinstance(first, pd.Series):
        return pd.concat([first, pd.Series(second, name=first.name)], ignore_index=True)
    if is_frame(first):
        if type(second) is type(first) and _wrapped(second).schema == _wrapped(first).schema:
            return nw.concat([_wrapped(first), _wrapped(second)]).to_native()
        joined = join_rows(as_pandas(first), second)
        return nw.from_arrow(joined, backend=nw.get_native_namespace(first)).to_native()
    return _join_arrays(first, second.toarray() if sparse.issparse(second) else np.asarray(second))


def _join_arrays(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if first.dtype != np.float64 or second.dtype != np.float64:
        return np.concatenate([first, second])
    # Rows that grow one at a time ask for the same room again and again, so that the allocator can reuse it. Fresh
    # pages from the system cost several times the copy.
    n = len(first) + len(second)
    step = 1 << max(n.bit_length() - 7, 0)
    return np.concatenate([first, second], out=np.empty((-(-n // step) * step, *first.shape[1:]))[:n])


def _join_pandas(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    joined = pd.concat([first, second], ignore_index=True)
    # Categories that differ come out as plain values.
    lost = [name for name in first.select_dtypes("category") if joined[name].dtype != "category"]
    return joined.astype(dict.fromkeys(lost, "category")) if lost else joined

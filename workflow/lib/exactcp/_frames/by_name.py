"""Rows as a caller has them at hand: a frame with more columns than are needed, a list of dicts, or none at all."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from exactcp._frames.rows import column_names, columns_named, has_columns, is_frame


def picked_by_name(X: Any, names: Any, takes_anything: bool) -> tuple[Any, pd.Index | None]:
    """Return the named columns of X, or None if it has no rows, and its index if it has one or is empty.

    Without `names`, or if X has none of its own, its columns are taken as they are. A model that `takes_anything`
    may then read dicts by itself.
    """
    if isinstance(X, Mapping):
        raise ValueError("X is a single dict. Pass a list with a dict for each row, or a frame.")
    has_dicts = isinstance(X, list | tuple) and any(isinstance(row, Mapping) for row in X)
    if has_dicts and not (takes_anything and names is None):
        X = _frame_of_dicts(X, names)
    index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
    if _has_no_rows(X):
        return None, pd.RangeIndex(0) if index is None else index
    if names is None or not is_frame(X) or len(X.shape) != 2 or has_columns(X, names):
        return X, index

    given = pd.Index(column_names(X))
    if not any(isinstance(name, str) for name in given):
        return X, index
    missing = [name for name in names if name not in given]
    if missing:
        raise ValueError(f"X lacks the column(s) {missing}, which the examples have. It has {given.tolist()[:20]}.")
    repeated = given[given.duplicated()]
    twice = [name for name in names if name in repeated]
    if twice:
        raise ValueError(f"X has the column(s) {twice} more than once, so it is not clear which is meant.")
    return columns_named(X, list(names)), index


def _frame_of_dicts(rows: Any, names: Any) -> Any:
    """A key that some rows lack is a gap in those."""
    if not all(isinstance(row, Mapping) for row in rows):
        raise ValueError("X mixes dicts with other rows. Give every row as a dict.")
    if names is None:
        raise ValueError("X is a list of dicts, but the examples' columns had no names. Fit on a frame, or pass lists.")
    return pd.DataFrame([dict(row) for row in rows])


def _has_no_rows(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return len(X) == 0
    return getattr(X, "shape", ())[:1] == (0,)

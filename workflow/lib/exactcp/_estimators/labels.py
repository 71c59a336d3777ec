"""What comes with each row, checked: class labels, groups and clusters of any type, and weights."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import type_of_target

from exactcp._arrays import Floats, Ints
from exactcp._checks import LARGEST
from exactcp._frames.cells import category_texts, hashed, kind_of
from exactcp._frames.rows import as_pandas, unmasked
from exactcp._frames.schema import NUMBER


def read_column(y: Any) -> np.ndarray:
    """Return labels or targets as an array of their own type, in which every missing value is still missing."""
    # scikit-learn's checks are slow beside an update by one row, and pass such an array anyway.
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf":
        return np.ascontiguousarray(y)
    y = unmasked(as_pandas(y))
    if isinstance(y, list | tuple):
        objects = np.array(y, dtype=object)
        y = objects if pd.isna(objects).any() else _exactly(objects)
    elif isinstance(y, pd.DataFrame | pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        # scikit-learn would turn pandas' own integers and booleans into floats.
        y = np.asarray(y)
    return column_or_1d(y, warn=True)


def _exactly(objects: np.ndarray) -> np.ndarray:
    """Return objects in NumPy's type for them, unless that would round whole numbers, as it does 2⁶³ beside −1."""
    typed = np.array(objects.tolist())
    return objects if typed.dtype.kind == "f" and pd.api.types.infer_dtype(objects.ravel()) == "integer" else typed


def check_labels(y: np.ndarray) -> np.ndarray:
    """Return a copy of the labels. Numbers and booleans held as objects get their own type back."""
    if pd.isna(y).any() or (y.dtype.kind == "f" and np.isinf(y).any()):
        raise ValueError("Input y contains NaN, infinity or another missing label.")
    if y.dtype == object and pd.api.types.infer_dtype(y) != "string":
        if any(isinstance(label, str) for label in y):
            raise ValueError("y mixes text with other labels, which cannot be sorted. Use one kind.")
        y = _exactly(y)
    if y.dtype.kind in "fc" and type_of_target(y, input_name="y") == "continuous":
        raise ValueError("Unknown label type: y is continuous. Use a conformal regressor, or turn y into labels.")
    return y.copy()


def join_labels(old: np.ndarray, new: np.ndarray) -> np.ndarray:
    if len(old) == 0 or len(new) == 0:
        return new if len(old) == 0 else old
    if isinstance(old[0], str) != isinstance(new[0], str):
        raise ValueError(f"y has labels such as {new[0]!r}, which are not of the same kind as {old[0]!r}.")
    joined = np.concatenate([old, new])
    if joined.dtype.kind == "f" and old.dtype != new.dtype and np.abs(joined).max() > 2**53:
        return _exactly(np.array([int(label) for label in (*old, *new)], dtype=object))
    return joined


def distinct_labels(*parts: np.ndarray) -> np.ndarray:
    """Return the sorted labels that occur in any part."""
    labels = parts[0][:0]
    for part in parts:
        # Hashing first spares sorting many strings.
        labels = join_labels(labels, pd.unique(part).astype(part.dtype))
    return np.unique(labels)


def number_labels(y: np.ndarray, classes: np.ndarray) -> Ints:
    codes, distinct = pd.factorize(y)
    ascending = np.argsort(classes)
    return ascending[classes.searchsorted(distinct.astype(classes.dtype), sorter=ascending)][codes]


def read_groups(groups: Any, n_rows: int, name: str = "groups") -> pd.Series:
    values = unmasked(as_pandas(groups))
    shape = np.shape(values)
    if shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"{name} must hold one value for each of the {n_rows} rows; got the shape {shape}.")
    return pd.DataFrame(values).iloc[:, 0]


def group_numbers(groups: pd.Series) -> Floats:
    """Number groups by their text, as categories are. The rows whose group is missing form one more."""
    codes, texts = category_texts(groups)
    return np.append(hashed(texts), -1)[codes]


def read_without_gaps(values: Any, n_rows: int, name: str) -> pd.Series:
    column = read_groups(values, n_rows, name)
    gaps = column.isna().to_numpy()
    if gaps.any():
        raise ValueError(f"{name} has a missing value at position {gaps.argmax()}, but every row needs one.")
    return column


def read_weights(weights: Any, n_rows: int) -> Floats:
    """One number stands for all rows."""
    column = read_without_gaps(np.full(n_rows, weights) if np.isscalar(weights) else weights, n_rows, "weights")
    if kind_of(column) != NUMBER:
        raise ValueError(f"weights must be numbers; got {column.tolist()[:3]}.")
    values = column.to_numpy(float, copy=True)
    wrong = (values < 0) | (values > LARGEST)
    if wrong.any():
        place = wrong.argmax()
        raise ValueError(
            f"weights must not be negative, nor above {LARGEST:g}, but position {place} has {values[place]:g}."
        )
    return values


def check_some_weight(weights: Floats | None) -> None:
    if weights is not None and not weights.any():
        raise ValueError("The weights of the examples are all zero, so there is nothing to rank a new row among.")


def check_several(n_clusters: int) -> None:
    if n_clusters < 2:
        raise ValueError("All rows are of a single cluster, so nothing shows how a new one would differ.")

"""The order of labels that come as an ordered categorical: all of its categories, from the lowest to the highest."""

from typing import Any

import numpy as np
import pandas as pd

from exactcp._estimators.labels import check_labels, read_column
from exactcp._frames.rows import as_pandas


def order_of(y: Any) -> np.ndarray | None:
    column = as_pandas(y)
    if isinstance(column, pd.DataFrame) and column.shape[1] == 1:
        column = column.iloc[:, 0]
    dtype = getattr(column, "dtype", None)
    if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
        return check_labels(read_column(dtype.categories))
    return None


def in_order_of(y: Any, labels: np.ndarray) -> Any:
    """Return labels that were read from y as an ordered categorical again, if y was one."""
    order = order_of(y)
    return labels if order is None else pd.Categorical(labels, order, ordered=True)


def extended_order(known: np.ndarray, y: Any) -> np.ndarray:
    """Return the order once later labels have come. They may bring one that has more categories, or fewer, or none."""
    given = order_of(y)
    if given is None or _is_within(given, known):
        return known
    if _is_within(known, given):
        return given
    raise ValueError(
        f"y has the order {given.tolist()}, but the model has {known.tolist()}. "
        "A later order must keep the earlier categories in their places."
    )


def classes_of(y: Any) -> np.ndarray:
    """Return the `classes_` of a fit on all of these labels."""
    labels, order = np.unique(y), order_of(y)
    return labels if order is None else classes_in_order(labels, order)


def classes_in_order(labels: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Return the categories from the lowest label to the highest. One between them without a column would be a hole."""
    check_in_order(labels, order)
    places = pd.Index(order).get_indexer(labels)
    return order[places.min() : places.max() + 1]


def check_in_order(labels: np.ndarray, order: np.ndarray) -> None:
    unknown = labels[pd.Index(order).get_indexer(labels) < 0].tolist()
    if unknown:
        raise ValueError(
            f"The label {unknown[0]!r} has no place in the order {order.tolist()}. "
            "Pass y as an ordered categorical that has it among those categories."
        )


def _is_within(part: np.ndarray, whole: np.ndarray) -> bool:
    places = pd.Index(whole).get_indexer(part)
    return bool((places >= 0).all() and (np.diff(places) > 0).all())

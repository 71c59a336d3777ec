"""From a file to features and a target."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._tabular.errors import TableError, listed
from exactcp._tabular.files import read_table
from exactcp._tabular.labels import read_labels
from exactcp._tabular.numbers import read_numbers
from exactcp._tabular.table import Table
from exactcp._tabular.task import TASKS, infer_task

# What pandas and R write above their row labels, and what pandas calls that column when it reads it back.
_ROW_LABEL_NAMES = ("", "Unnamed: 0")


@dataclass(frozen=True)
class Examples:
    """A table as numbers. `y` is text for classification, float64 for regression, or None."""

    X: NDArray[np.float64]
    y: NDArray | None
    features: list[str]
    target: str | None
    task: str | None
    separator: str | None
    decimal: str | None
    kept: dict[str, list[str]] = field(default_factory=dict)


def read_examples(
    path: str | PathLike[str],
    target: str | None,
    *,
    task: str | None = None,
    ignore: Sequence[str] = (),
    keep: Sequence[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
) -> Examples:
    """Read a training table. Every column is a feature but for `target`, `ignore` and `keep`.

    The columns in `ignore` must be there, so that a typing error cannot leave one in;
    those in `keep` belong to a later table and need not. Without `task`, the target suggests one.
    """
    if task not in (None, *TASKS):
        raise TableError(f"The `task` option must be classification or regression; got {task!r}.")
    targets = [] if target is None else [target]
    table = read_table(Path(path), [*targets, *ignore], decimal, sheet, encoding)
    target_column = table.require(targets)[0] if targets else None
    left_out = {target_column, *table.require(ignore), *map(table.find, keep)}
    columns = [i for i in range(len(table.names)) if i not in left_out and _is_feature(table, i)]
    if not columns:
        raise TableError(f"{table.source} has no column left to use as a feature.")
    features = [table.names[column] for column in columns]
    table.require(features)  # Refuses a name that stands twice.
    if target_column is not None:
        task = task or infer_task(table, target_column)

    X, y, mark = _read_values(table, columns, target_column, task, decimal)
    return Examples(X, y, features, target, task, table.separator, mark)


def read_matching(
    path: str | PathLike[str],
    train: Examples,
    *,
    with_target: bool = False,
    keep: Sequence[str] = (),
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str = "utf-8",
) -> Examples:
    """Read the features of `train` from another table, by name. Other columns are passed over.

    The columns in `keep` are returned as text.
    """
    targets = [train.target] if with_target and train.target is not None else []
    table = read_table(Path(path), [*train.features, *targets], decimal, sheet, encoding)
    columns = table.require(train.features, " A column of the training table that is no feature can be ignored.")
    if len(set(columns)) < len(columns):
        alike = [name for name, column in zip(train.features, columns, strict=True) if columns.count(column) > 1]
        raise TableError(f"{table.source} has one column for the features {listed(alike)}.")
    target_column = table.require(targets)[0] if targets else None
    kept = {name: table.columns[i].to_pylist() for name, i in zip(keep, table.require(keep), strict=True)}

    X, y, mark = _read_values(table, columns, target_column, train.task, decimal, train)
    return Examples(X, y, train.features, train.target, train.task, table.separator, mark, kept)


def _is_feature(table: Table, column: int) -> bool:
    """Pass over unnamed columns that are empty or hold row labels, and refuse any other."""
    name, cells = table.names[column], table.columns[column]
    if name not in _ROW_LABEL_NAMES:
        return True
    first_filled = pc.index(pc.not_equal(cells, ""), True).as_py()
    if first_filled < 0:
        return False
    has_decimals = pc.any(pc.match_substring_regex(cells, r"^[-+]?\d*[.,]\d+$")).as_py()
    if column == 0 and not has_decimals and len(cells.unique()) == len(cells):
        warnings.warn(f"{table.source}: the unnamed first column is taken as row labels.", stacklevel=2)
        return False
    raise TableError(f"{table.place(first_filled, column)}: the column has no name. Name it or remove it.")


def _read_values(
    table: Table,
    columns: list[int],
    target_column: int | None,
    task: str | None,
    decimal: str | None,
    train: Examples | None = None,
) -> tuple[NDArray[np.float64], NDArray | None, str | None]:
    # A few new rows may not show their decimal mark. Text saved like the training table's has its mark.
    likely = train.decimal if train and table.separator and table.separator == train.separator else None
    if target_column is not None and task == "regression":
        values, mark = read_numbers(table, [*columns, target_column], decimal, likely)
        return np.ascontiguousarray(values[:, :-1]), values[:, -1].copy(), mark
    X, mark = read_numbers(table, columns, decimal, likely)
    if target_column is None:
        return X, None, mark
    known = None if train is None or train.y is None else np.unique(train.y).tolist()
    return X, read_labels(table, target_column, known), mark

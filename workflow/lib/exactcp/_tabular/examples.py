"""A table that has been read: its features, its target, and how each column was taken."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from exactcp._tabular.errors import TableError, listed, quoted
from exactcp._tabular.kinds import ID, Column

_ROWS_PER_BLOCK = 4096
_HEADINGS = {"number": "numbers", "yes/no": "yes/no", "date": "dates", "category": "categories"}


@dataclass(frozen=True)
class Examples:
    """A table as features and a target. `y` is text for classification, float64 for regression, or None."""

    source: str
    columns: list[Column]
    """The features, and the columns that were left out unasked."""
    values: Mapping[str, Any]
    y: NDArray | None
    row_numbers: NDArray[np.intp]
    target: str | None
    task: str | None
    separator: str | None
    decimal: str | None
    group: str | None = None
    groups: NDArray | None = None
    kept: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)

    @property
    def features(self) -> list[str]:
        return [column.name for column in self.columns if not column.left_out]

    @property
    def plain(self) -> bool:
        """Whether the table has only numbers and true or false, with no gaps, so that any measure takes it as it is."""
        return all(column.plain for column in self.columns)

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The features as numbers, booleans, dates and categories, with gaps."""
        return pd.DataFrame({name: self.values[name] for name in self.features}, copy=False)

    @cached_property
    def X(self) -> NDArray[np.float64]:
        """The features of a plain table as a matrix."""
        if others := [column for column in self.columns if not column.plain and not column.left_out]:
            found = "; ".join(f"{quoted(column.name)} ({column.description})" for column in others)
            raise TableError(f"{self.source}: only numbers with no gaps will do here, but it has {found}.")
        columns = [self.values[name] for name in self.features]
        X = np.empty((len(self.row_numbers), len(columns)))
        # In blocks that stay in the cache: filling whole columns of a long matrix takes five times as long.
        for rows in (slice(start, start + _ROWS_PER_BLOCK) for start in range(0, len(X), _ROWS_PER_BLOCK)):
            X[rows] = np.array([values[rows] for values in columns], np.float64).T
        return X

    def warn_of_ids(self) -> None:
        """Warn of the features that look like ids, for a caller that keeps them."""
        if ids := [column.name for column in self.columns if column.like_id and not column.left_out]:
            warnings.warn(
                f"{self.source}: {listed(ids)} looks like an id, and is used as a feature. "
                "Leave it out with the `ignore` option.",
                stacklevel=2,
            )

    def without_ids(self) -> "Examples":
        """Return the examples without the columns of numbers that look like ids."""
        return self.without(lambda column: column.like_id, ID)

    def without(self, unwanted: Callable[[Column], bool], reason: str) -> "Examples":
        """Return the examples without some features, which the summary then lists with the `reason`."""
        columns = [replace(column, left_out=reason) if unwanted(column) else column for column in self.columns]
        examples = replace(self, columns=columns)
        if not examples.features:
            raise TableError(
                "; ".join([f"{self.source} has no column left to use as a feature", *examples.summary()]) + "."
            )
        return examples

    def summary(self) -> list[str]:
        """Return a few lines on how the columns were read."""
        lines = []
        for kind, heading in _HEADINGS.items():
            if columns := [column for column in self.columns if column.kind == kind and not column.left_out]:
                # Those with something to say come first, since a long list is cut short.
                columns.sort(key=lambda column: (not (column.unit or column.order), not column.gaps))
                notes = [column.description.removeprefix(kind).removeprefix(", ") for column in columns]
                lines.append(f"{heading}: {listed([column.name for column in columns], notes)}")
        if out := [f"{quoted(column.name)} ({column.left_out})" for column in self.columns if column.left_out]:
            lines.append(f"left out: {', '.join(out)}. The `use` option takes a column back")
        return lines

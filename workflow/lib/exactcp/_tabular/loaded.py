"""A table that has been read: its features, its target, and how each column was taken."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from exactcp._arrays import Ints
from exactcp._frames.ids import cluster_numbers, hashed_ids
from exactcp._frames.schema import TEXT, Column, Schema
from exactcp._frames.texts import as_lists
from exactcp._tabular.errors import TableError, listed, quoted

_ROWS_PER_BLOCK = 4096
_SENTINEL = re.compile(r"-?9{2,}(\.9+)?")
_HEADINGS = {
    "number": "numbers",
    "yes/no": "yes/no",
    "date": "dates",
    "time": "times",
    "category": "categories",
    TEXT: "text",
}


@dataclass(frozen=True)
class LoadedTable(Schema):
    """A table as features and a target. `y` is text for classification, float64 for regression, or None."""

    source: str
    values: Mapping[str, Any]
    y: NDArray | None
    row_numbers: NDArray[np.intp]
    groups: NDArray | None = None
    kept: Mapping[str, pa.ChunkedArray] = field(default_factory=dict)
    first_row: int = 1
    id_cells: Mapping[str, pd.Series] = field(default_factory=dict)  # of `cluster`, and of columns that may become it
    times: NDArray[np.float64] | None = None  # of `time`, as numbers or days
    series_cells: Mapping[str, pd.Series] = field(default_factory=dict)  # of those of `series` that are no features

    def __post_init__(self) -> None:
        if not self.features:
            lacking = f"{self.source} has no column left to use as a feature"
            raise TableError("; ".join([lacking, *self.summary()]) + ".")

    @cached_property
    def frame(self) -> pd.DataFrame:
        """The features as numbers, booleans, dates and categories, with gaps."""
        return pd.DataFrame({name: self.values[name] for name in self.features}, copy=False)

    @cached_property
    def inputs(self) -> pd.DataFrame:
        """The same for an estimator, with the columns whose words it is to use declared as text."""
        texts = [column.name for column in self.columns if column.has_words and not column.left_out]
        frame = self.frame.copy(deep=False)
        for name in texts:
            frame[name] = as_lists(self.values[name])
        return frame

    @cached_property
    def X(self) -> NDArray[np.float64]:
        """The features as a matrix, if all are numbers or yes/no, with no gaps."""
        used = [column for column in self.columns if not column.left_out]
        if others := [column for column in used if column.gaps or column.kind not in ("number", "yes/no")]:
            found = "; ".join(f"{quoted(column.name)} ({column.description})" for column in others)
            raise TableError(f"{self.source}: only numbers with no gaps will do here, but it has {found}.")
        columns = [self.values[name] for name in self.features]
        X = np.empty((len(self.row_numbers), len(columns)))
        # In blocks that stay in the cache: filling whole columns of a long matrix takes five times as long.
        for rows in (slice(start, start + _ROWS_PER_BLOCK) for start in range(0, len(X), _ROWS_PER_BLOCK)):
            X[rows] = np.array([values[rows] for values in columns], np.float64).T
        return X

    @cached_property
    def ids(self) -> NDArray[np.float64] | None:
        """The hashes of the column `cluster`, if this table has it."""
        if self.cluster is None or self.cluster not in self.id_cells:
            return None
        return hashed_ids(self.id_cells[self.cluster])

    @cached_property
    def clusters(self) -> Ints:
        """A number for each id, from 0. A row without one is a cluster of its own."""
        return np.arange(len(self.row_numbers)) if self.ids is None else cluster_numbers(self.ids)

    def take(self, rows: Ints) -> "LoadedTable":
        """Return these rows, given in ascending order. The columns are still described as those of the whole file."""
        if len(rows) == len(self.row_numbers):
            return self

        def taken(columns: Mapping[str, Any]) -> dict[str, Any]:
            return {name: cells.take(rows) for name, cells in columns.items()}

        return replace(
            self,
            y=None if self.y is None else self.y[rows],
            row_numbers=self.row_numbers[rows],
            groups=None if self.groups is None else self.groups[rows],
            times=None if self.times is None else self.times[rows],
            values=taken(self.values),
            kept=taken(self.kept),
            id_cells=taken(self.id_cells),
            series_cells=taken(self.series_cells),
        )

    def without_id(self) -> "LoadedTable":
        """Return the table as it serves a new id, of which the id itself says nothing."""
        return (
            self if self.features == [self.cluster] else self.without(lambda each: each.name == self.cluster, "the id")
        )

    def without(self, unwanted: Callable[[Column], bool], reason: str) -> "LoadedTable":
        """Return the examples without some features, which the summary then lists with the `reason`."""
        columns = [replace(column, left_out=reason) if unwanted(column) else column for column in self.columns]
        return replace(self, columns=columns)

    @property
    def description(self) -> str:
        """The table's size, above its `summary`."""
        return "\n  ".join([f"{self.source} has {len(self.row_numbers):,} rows", *self.summary()])

    def summary(self) -> list[str]:
        """Return a few lines on how the columns were read."""
        lines = []
        for kind, heading in _HEADINGS.items():
            if columns := [column for column in self.columns if column.shown_kind == kind and not column.left_out]:
                # Those with something to say come first, since a long list is cut short.
                columns.sort(key=lambda column: (not (column.unit or column.order), not column.gaps))
                notes = [column.description.removeprefix(kind).removeprefix(", ") for column in columns]
                lines.append(f"{heading}: {listed([column.name for column in columns], notes)}")
        if out := [f"{quoted(column.name)} ({column.left_out})" for column in self.columns if column.left_out]:
            lines.append(f"left out: {', '.join(out)}. The `use` option takes a column back")
        return lines + self.likely_gaps()

    def likely_gaps(self) -> list[str]:
        """Return a line for each column that ends in a number such as −999, far from its other values."""
        lines, left_out = [], {column.name for column in self.columns if column.left_out}
        for name, values in self.values.items():
            if values.dtype != np.float64 or name in left_out:
                continue
            ends = {np.fmin.reduce(values), np.fmax.reduce(values)}
            for end in (end for end in ends if _SENTINEL.fullmatch(f"{end:.15g}")):
                rest = values[(values != end) & ~np.isnan(values)]
                if len(rest) > 1 and np.abs(rest - end).min() > np.ptp(rest):
                    lines.append(f"{quoted(name)} has {end:.15g}. If that marks a gap, name it in the `gap` option")
        return lines

"""Warnings that the rows of a call depart from the examples, so that the level may not hold for them.

Each record here is what the examples show of one such departure. A fit works it out once, and checks each call by it.
"""

from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from exactcp._arrays import Floats
from exactcp._checks import GapWarning, TableWarning, warn
from exactcp._conformal.bag import Bag
from exactcp._estimators.examples import Examples
from exactcp._estimators.unfamiliar import Unfamiliar
from exactcp._frames.cells import kind_of
from exactcp._frames.columns import Columns
from exactcp._frames.dependence import is_id_name, repeating_id
from exactcp._frames.derived import Derived
from exactcp._frames.rows import as_pandas, column_of, count_rows, is_frame
from exactcp._frames.schema import DATE, NUMBER
from exactcp._frames.timelines import could_be_years, time_of, time_values
from exactcp._frames.times import as_dates

FEWEST_LATER_ROWS = 5
_FALSE_ALARMS = 1e-4  # the most of all calls, where the rows are drawn like the examples


def warn_of_new_gaps(bag: Bag, unfamiliar: Unfamiliar) -> None:
    for place in unfamiliar.columns_with_gaps.tolist():
        name = place if bag.names is None else bag.names[place]
        # Its source has the same gaps, and is named for both.
        if isinstance(name, Derived):
            continue
        warn(
            f"The column {name!r} has gaps, but no example has one there. Those rows' answers are widened by as "
            "much as the column matters, and the level is not guaranteed for them.",
            GapWarning,
        )


class KnownIds(NamedTuple):
    """A column of ids that the examples share."""

    position: int
    values: np.ndarray

    @classmethod
    def of(cls, columns: Columns, parts: list[Examples]) -> Self | None:
        """Examples that have clusters are ranked for new ids already."""
        if columns.names is None or not parts or parts[0].clusters is not None:
            return None
        positions = [position for position, name in enumerate(columns.names) if is_id_name(name)]
        ids = {position: pd.concat([_cells(columns, part.X, position) for part in parts]) for position in positions}
        found = repeating_id(ids)
        return None if found is None else cls(found, ids[found].unique())

    def warn_of_new(self, columns: Columns, rows: Any) -> None:
        cells = _cells(columns, rows, self.position)
        n_new = int((~cells.isin(self.values) & cells.notna()).sum())
        if n_new:
            warn(
                f"The examples share values of {columns.names[self.position]!r}, and {n_new:,} of these "
                f"{len(cells):,} rows have a new one. Such rows may be covered far less often than the level. For "
                "them, fit without that column, and pass it as `clusters`.",
                TableWarning,
            )


def _cells(columns: Columns, rows: Any, position: int) -> pd.Series:
    """Return a column of rows that `columns` has read, with one spelling for each category."""
    cells = column_of(rows, position)
    if position in columns.categories:
        return pd.Series(columns.standard_cells(position, cells.to_numpy()))
    return cells


class LatestTime(NamedTuple):
    """Where the examples end, in the column that puts them in order."""

    name: str
    position: int
    time: float
    n_examples: int

    @classmethod
    def of(cls, columns: Columns, parts: list[Examples]) -> Self | None:
        if columns.names is None or not parts:
            return None
        name = time_of(_possible_times(columns, parts[0].X))
        if name is None:
            return None
        position = list(columns.names).index(name)
        times = np.concatenate([_times(part.X, position) for part in parts])
        return cls(name, position, np.fmax.reduce(times), len(times))

    def warn_of_later(self, rows: Any, remedy: str) -> None:
        n_rows = count_rows(rows)
        n_later = int(np.count_nonzero(_times(rows, self.position) > self.time))
        if n_later >= FEWEST_LATER_ROWS and chance_of_later(n_later, n_rows, self.n_examples) <= _FALSE_ALARMS:
            warn(
                f"{n_later:,} of these {n_rows:,} rows are later in {self.name!r} than all of the examples. The level "
                f"holds for rows that are drawn like the examples, and later ones may be covered far less often. "
                f"For those, use {remedy}.",
                TableWarning,
            )


def chance_of_later(n_later: int, n_rows: int, n_examples: int) -> float:
    """Return the chance that so many of the latest of all are new rows, if any order is as likely. Ties lower it."""
    rows_left = n_rows - np.arange(n_later)
    return float(np.prod(rows_left / (rows_left + n_examples)))


def _possible_times(columns: Columns, rows: Any) -> pd.DataFrame:
    """Return rows that `columns` has read as a frame again. It may lack columns that cannot be the time."""
    if is_frame(rows):
        return pd.DataFrame(as_pandas(rows))
    found = {}
    for position, kind in enumerate(columns.kinds or [NUMBER] * len(columns.names)):
        cells = rows[:, position]
        if kind == DATE:
            found[columns.names[position]] = as_dates(cells)
        # The first cell rules out nearly every other column, and at no cost.
        elif kind == NUMBER and could_be_years(np.nan_to_num(cells[:1])):
            found[columns.names[position]] = cells
    return pd.DataFrame(found)


def _times(rows: Any, position: int) -> Floats:
    """The user's own model takes its rows unchecked, so their column may hold anything."""
    if isinstance(rows, np.ndarray) and rows.dtype == np.float64:
        return rows[:, position]
    if not sparse.issparse(rows):
        cells = column_of(rows, position)
        if kind_of(cells) in (DATE, NUMBER):
            return time_values(cells)
    return np.full(count_rows(rows), np.nan)

"""Telling from a target column whether it holds classes or quantities."""

import re

import numpy as np
import pandas as pd

from exactcp._frames.tasks import FEW_VALUES, task_of_whole_numbers
from exactcp._tabular.errors import TableError, quoted
from exactcp._tabular.numbers import NUMBER, common_unit, without_unit
from exactcp._tabular.table import Table

TASKS = ("classification", "regression")

_FEW_DECIMALS = 5
_ANY_NUMBER = re.compile("|".join(NUMBER.values()))
_WHOLE_NUMBER = re.compile(r"([-+]?\d{1,18})(?:[.,]0*)?")
_ZERO_PADDED = re.compile(r"0\d+")


def infer_task(table: Table, column: int) -> str:
    """Return the task that the column suggests, or refuse where both are plausible."""
    n_rows = len(table.row_numbers)
    cells, counts = table.text(column).value_counts().flatten()
    bare = without_unit(cells, common_unit(cells)).to_pylist()
    values = [value for value in bare if value]
    if not values:
        raise TableError(f"{table.source}, column {quoted(table.names[column])} is empty.")
    numbers = [value for value in values if _ANY_NUMBER.match(value)]
    repeated = len(values) <= max(2, n_rows / 2)
    few = repeated and len(values) <= FEW_VALUES

    # A few words among many numbers are gaps in a quantity, which reading it will point out.
    if 2 * len(numbers) <= len(values) or any(map(_ZERO_PADDED.fullmatch, numbers)):
        if repeated or len(values) < min(n_rows, FEW_VALUES):
            return "classification"
    elif not all(map(_WHOLE_NUMBER.fullmatch, numbers)):
        if not few or len(values) > _FEW_DECIMALS:
            return "regression"
    elif few:
        return "classification"
    else:
        whole = [float(match[1]) if (match := _WHOLE_NUMBER.fullmatch(value)) else np.nan for value in bare]
        rows_of_each = pd.Series(counts).groupby(np.array(whole)).sum()
        if task := task_of_whole_numbers(rows_of_each.index.to_numpy(), rows_of_each.to_numpy()):
            return task
    raise TableError(
        f"{table.source}, column {quoted(table.names[column])} has {len(values):,} different values in "
        f"{n_rows:,} rows, such as {quoted(values[0])}: they could be classes or quantities. "
        "Set the `task` option to classification or regression."
    )

"""Noticing a last row of totals, which gaps and text would let pass as an example."""

import re
import warnings

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._tabular.errors import TableError
from exactcp._tabular.loaded import LoadedTable
from exactcp._tabular.table import Table

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum|summe|gesamt|average", re.IGNORECASE)
_FEWEST_TERMS = 4


def check_training_totals(table: Table, examples: LoadedTable) -> None:
    """Refuse a last row that is called a total, or whose target sums the others."""
    adds_up = examples.task == "regression" and examples.y is not None and _ends_in_sum(examples.y)
    if adds_up or _ends_in_total(table):
        raise TableError(_message(examples))


def warn_of_new_totals(examples: LoadedTable) -> None:
    """Warn of a last row whose numbers all sum their columns. A few new rows can do so by chance, so it is no error."""
    numbers = [examples.values[column.name] for column in examples.columns if column.kind == "number"]
    if examples.task == "regression" and examples.y is not None:
        numbers.append(examples.y)
    filled = [values for values in numbers if not np.isnan(values[-1])]
    if filled and all(map(_ends_in_sum, filled)):
        warnings.warn(_message(examples), stacklevel=2)


def _ends_in_sum(values: NDArray[np.float64]) -> bool:
    terms, last = values[:-1][~np.isnan(values[:-1])], values[-1]
    if len(terms) < _FEWEST_TERMS:
        return False
    return bool(terms.min() >= 0 and terms.max() < last and np.isclose(terms.sum(), last, rtol=1e-6))


def _ends_in_total(table: Table) -> bool:
    """Tell whether the last row has a word such as Total that no row above it has."""
    last = len(table.row_numbers) - 1
    return any(
        _TOTAL.fullmatch(cells[last].as_py() or "") and pc.index(cells, cells[last]).as_py() == last
        for cells in table.columns.values()
        if cells.type == pa.string()
    )


def _message(examples: LoadedTable) -> str:
    return f"{examples.source}, row {examples.row_numbers[-1]} looks like a row of totals. Remove it."

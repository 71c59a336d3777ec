"""Telling what a column of a training table holds, and whether it can be a feature."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._frames.dependence import ID_NAME, words
from exactcp._frames.schema import Column
from exactcp._tabular.dates import are_dates
from exactcp._tabular.durations import CLOCK, are_in_units
from exactcp._tabular.numbers import ANY_NUMBER, common_unit, without_unit
from exactcp._tabular.table import BLANKS, Table, matching

YES, NO = ("true", "yes", "t", "y"), ("false", "no", "f", "n")
ID, FREE_TEXT = "an id", "free text"

_FEW_VALUES = 20
_FEW_CELLS, _FEW_SHARE = 3, 0.2
_SAMPLE = 10_000
# Beside numbers, what is meant as one: (3), 3-, 12%, $5, inf. These are errors, and no reason to see categories.
_MEANT_AS_NUMBER = ANY_NUMBER + r"|^\(\p{Sc}?[\d.,]+\)$|^[\d.,]+ ?[-%\p{Sc}]$|^-?\p{Sc} ?[\d.,]+$|^-?[iI]nf$"
# R names the rows of a reshaped table 1.1, 1.2 and so on, which look like measurements.
_ROW_NAMES = re.compile(r"row ?names?")
_SERIAL_NAME = re.compile(r"\b(no|nr|num|number|index|key|code|row|serial|case|obs)$|^#$|^unnamed")


def describe(table: Table, column: int) -> Column:
    """Return the kind of a column that is not plain numbers. A few stray cells do not change it."""
    name, stored = table.names[column], table.columns[column].type
    if pa.types.is_timestamp(stored) or pa.types.is_date(stored):
        return Column(name, "date")
    tally = table.filled(column).drop_null().value_counts()
    # Cells come in the order of their first row, and the first ones show the kind as well as all do.
    values, counts = tally.field(0)[:_SAMPLE], np.asarray(tally.field(1))[:_SAMPLE]
    cells = set(pc.utf8_lower(table.filled(column, BLANKS).unique().drop_null()[:_FEW_VALUES]).to_pylist())
    if not len(values):
        return Column(name, "category")
    # An F or an N alone is no answer to a question.
    if cells <= {*YES[:2], *NO[:2]} or cells in ({"t", "f"}, {"y", "n"}):
        return Column(name, "yes/no")
    # Most columns of text have no digit, which spares compiling the patterns below.
    if column not in table.categorical and matching(values, r"\d|^-?[iI]nf$").any():
        # Before numbers, which would take 45 min for one, and 1 h 5 min for a stray.
        if (in_units := are_in_units(values)).any() and _prevail(in_units | matching(values, CLOCK), counts):
            return Column(name, "time")
        unit = common_unit(values)
        if _prevail(matching(without_unit(values, unit), _MEANT_AS_NUMBER), counts):
            return Column(name, "number", unit=unit)
        for kind, fitting in ("date", are_dates(values)), ("time", matching(values, CLOCK)):
            if _prevail(fitting, counts):
                return Column(name, kind)

    n_values, n_cells = len(tally), pc.sum(tally.field(1)).as_py()
    enough = n_values > _FEW_VALUES or (n_values == n_cells > _FEW_CELLS + 1) or ID_NAME.search(words(name))
    if 2 * n_values > n_cells and enough:
        is_prose = pc.mean(pc.count_substring(values, " ")).as_py() >= 2
        return Column(name, "category", left_out=FREE_TEXT if is_prose else ID)
    return Column(name, "category")


def looks_like_id(name: str, values: NDArray[np.float64]) -> bool:
    """Tell whether a column of numbers names its rows, and measures nothing."""
    if _ROW_NAMES.fullmatch(words(name)):
        return True
    if (values[:_FEW_VALUES] % 1 > 0).any():
        return False
    values = values[~np.isnan(values)]
    if len(values) <= _FEW_CELLS or (values % 1).any():
        return False
    n, n_values, low, high = len(values), len(np.unique(values)), float(values.min()), float(values.max())
    if ID_NAME.search(words(name)):
        return n_values > min(_FEW_VALUES, n / 2)
    if n_values < n or low < 0:
        return False
    counts_rows = low <= 1 and high - low + 1 == n > 2 * _FEW_CELLS
    # Of n measured values in this range, about n² / (2 × range) pairs would be equal. Years are the exception.
    too_even = n > _FEW_VALUES and n * n > 20 * (high - low) and not 1500 < low < high < 2200
    # Amounts are often round or skewed. Codes of one length are very long, or spread evenly over all of that length.
    one_length = n > _FEW_VALUES and len(f"{low:.0f}") == len(f"{high:.0f}") and bool(np.mean(values % 10 == 0) < 0.5)
    long_codes = one_length and (low >= 1e7 or (low >= 1e5 and high > 5 * low and bool(np.median(values) > 0.4 * high)))
    return bool(_SERIAL_NAME.search(words(name))) or counts_rows or too_even or long_codes


def _prevail(fitting: NDArray[np.bool_], counts: NDArray[np.int64]) -> bool:
    """Tell whether the values that do not fit a kind are strays: few cells, or few values beside many."""
    good, stray = counts[fitting].sum(), counts[~fitting].sum()
    few_cells = stray <= min(good, max(_FEW_CELLS, _FEW_SHARE * counts.sum()))
    return bool(few_cells or (fitting.sum() > _FEW_VALUES and np.mean(~fitting) <= _FEW_SHARE))

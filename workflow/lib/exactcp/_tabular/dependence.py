"""The columns that tie rows together: an id that repeats, and a time."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._frames.schema import Column
from exactcp._frames.spellings import spelling_key
from exactcp._frames.times import in_days
from exactcp._tabular.columns import ColumnReader
from exactcp._tabular.errors import Faults, TableError, quoted
from exactcp._tabular.files import FileOptions
from exactcp._tabular.kinds import ID_NAME, words
from exactcp._tabular.table import BLANKS, Table

_HAS_MANY_ROWS = re.compile(
    r"(subject|subj|patient|participant|person|individual|respondent|customer|client|user|household|student|employee"
    r"|animal)( ?(id|no|nr|num|number|code|key|name))?"
)
_FEWEST_IDS, _LEAST_ROWS_AN_ID = 10, 1.05


def named_as_ids(table: Table) -> list[int]:
    names = map(words, table.names)
    return [place for place, name in enumerate(names) if ID_NAME.search(name) or _HAS_MANY_ROWS.fullmatch(name)]


def read_ids(table: Table, column: int) -> NDArray:
    """Return the cells in one spelling, so that 7.0 in one file is 7 in another. A gap is an empty string."""
    codes, texts = pd.factorize(table.text(column).to_pandas())
    return np.array(["" if text.lower() in BLANKS else spelling_key(text) for text in texts], object)[codes]


def repeating_id(table: Table, columns: Collection[int]) -> int | None:
    """Return the column whose ids repeat, and are too many for a mere category. Of several, the finest."""
    counts = {}
    for column in (column for column in columns if not pa.types.is_nested(table.columns[column].type)):
        cells = table.text(column)
        cells = cells.filter(pc.invert(pc.is_in(pc.ascii_lower(cells), pa.array(BLANKS))))
        if _FEWEST_IDS <= (count := len(cells.unique())) <= len(cells) / _LEAST_ROWS_AN_ID:
            counts[column] = count
    return max(counts, key=counts.__getitem__, default=None)


def read_time_column(
    table: Table, column: int, options: FileOptions, decimal: str | None, known: Column | None = None
) -> dict[str, Any]:
    """Return the fields `time` and `times` of a loaded table. A later table has the `known` kind of time."""
    reader = ColumnReader(table, options, faults := Faults(table.source), decimal)
    if (described := known or reader.describe(column)).kind not in ("number", "date", "time"):
        raise TableError(f"{table.source}: the time {quoted(table.names[column])} must hold dates or numbers.")
    reader.read({column: described}, is_later=False)
    faults.check()
    values = reader.values[column]
    if (gaps := np.asarray(pd.isna(values))).any():
        raise table.stray(column, gaps, "is a gap, but every row needs a time", "Fill it in or remove the row.")
    return {
        "time": reader.columns[column],
        "times": values if described.kind == "number" else in_days(pd.Series(values)),
    }

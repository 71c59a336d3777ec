"""The columns that tie rows together: an id that repeats, and a time."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exactcp._frames.dependence import is_id_name
from exactcp._frames.schema import Column
from exactcp._frames.times import in_days
from exactcp._tabular.columns import ColumnReader
from exactcp._tabular.errors import Faults, TableError, quoted
from exactcp._tabular.files import FileOptions
from exactcp._tabular.table import BLANKS, Table


def named_as_ids(table: Table) -> list[int]:
    return [place for place, name in enumerate(table.names) if is_id_name(name)]


def id_cells(table: Table, column: int) -> pd.Series:
    """Return a column as text, with gaps. One of lists, say, has only gaps."""
    if pa.types.is_nested(table.columns[column].type):
        return pd.Series([None] * len(table.row_numbers))
    text = table.text(column)
    cells = pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(BLANKS)), None, text)
    return pd.Series(pd.arrays.ArrowExtensionArray(cells))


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

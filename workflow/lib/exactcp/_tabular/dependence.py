"""The columns that may hold an id that rows share."""

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from exactcp._frames.dependence import is_id_name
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

"""Users' tables in and out, for the command line and the workflow alike.

A file (`files`, then `delimited`, `workbook` or `parquet`) becomes a `Table` of cells under its header. `kinds` tells
what each column holds, `columns` reads it as that, and `reading` directs them all and returns a `LoadedTable`.
"""

from exactcp._tabular.errors import TableError
from exactcp._tabular.loaded import LoadedTable
from exactcp._tabular.reading import read_examples, read_matching
from exactcp._tabular.writer import as_cell

__all__ = ["LoadedTable", "TableError", "as_cell", "read_examples", "read_matching"]

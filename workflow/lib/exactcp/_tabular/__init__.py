"""Users' tables in and out, for the command line and the workflow alike.

A file becomes rows of text (`delimited`, `workbook`, `parquet`), then a `Table` under its header,
then `Examples`: a matrix of numbers and a target.
"""

from exactcp._tabular.errors import TableError
from exactcp._tabular.examples import Examples, read_examples, read_matching
from exactcp._tabular.writer import as_cell

__all__ = ["Examples", "TableError", "as_cell", "read_examples", "read_matching"]

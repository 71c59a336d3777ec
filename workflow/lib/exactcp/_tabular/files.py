"""Choosing the reader for a file."""

from collections.abc import Sequence
from pathlib import Path

from exactcp._tabular.delimited import read_delimited
from exactcp._tabular.errors import TableError
from exactcp._tabular.limits import check_size
from exactcp._tabular.parquet import read_parquet
from exactcp._tabular.table import Table
from exactcp._tabular.workbook import read_workbook

_UNSUPPORTED = {".xls", ".xlsb", ".ods", ".numbers", ".json", ".gz", ".zip"}


def read_table(path: Path, wanted: Sequence[str], decimal: str | None, sheet: str | None, encoding: str) -> Table:
    """Read the table that has the `wanted` columns, in the format that the file's extension names."""
    if decimal not in (None, ".", ","):
        raise TableError(f"The `decimal` option must be '.' or ','; got {decimal!r}.")
    suffix = path.suffix.lower()
    if suffix in _UNSUPPORTED:
        raise TableError(f"{path}: {suffix} files are not read. Save it as CSV, TSV, xlsx or Parquet.")
    try:
        check_size(path, n_bytes=path.stat().st_size)
        # Stored numbers are written out with the mark by which all cells will be read.
        if suffix in (".xlsx", ".xlsm"):
            table = read_workbook(path, wanted, sheet, decimal or ".")
        elif suffix in (".parquet", ".pq"):
            table = read_parquet(path, decimal or ".")
        else:
            table = read_delimited(path, wanted, encoding)
    except OSError as error:
        raise TableError(f"Cannot read {path}: {error.strerror or error}.") from None
    if not table.row_numbers:
        raise TableError(f"{table.source} has column names but no rows.")
    return table

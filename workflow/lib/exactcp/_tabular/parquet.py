"""Parquet files."""

from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from exactcp._tabular.errors import TableError
from exactcp._tabular.limits import check_size
from exactcp._tabular.table import Table


def read_parquet(path: Path, decimal: str) -> Table:
    """Read a Parquet file. Its rows are counted from 1, since it has no header row."""
    try:
        with pq.ParquetFile(path) as file:
            meta = file.metadata
            check_size(
                path,
                n_bytes=sum(meta.row_group(group).total_byte_size for group in range(meta.num_row_groups)),
                rows=meta.num_rows,
                columns=meta.num_columns,
                cells=meta.num_rows * meta.num_columns,
            )
            stored = file.read()
    except pa.ArrowException as error:
        raise TableError(f"{path} is damaged or is no Parquet file ({error}).") from None
    # pandas stores a shuffled or filtered frame's row numbers under this name.
    stored = stored.select([i for i, name in enumerate(stored.column_names) if "__index_level_" not in name])
    names = [name.strip() for name in stored.column_names]
    columns = [_as_text(column, decimal) for column in stored.columns]
    return Table(str(path), names, columns, range(1, len(stored) + 1))


def _as_text(column: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    """Return a column as text, in which every float keeps its value."""
    try:
        text = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
    except pa.ArrowException:
        # Lists and the like are a fault only if the column is used.
        return pa.chunked_array([pa.nulls(len(column), pa.string())]).fill_null(f"<{column.type}>")
    is_number = pa.types.is_floating(column.type) or pa.types.is_decimal(column.type)
    return pc.replace_substring(text, ".", decimal) if is_number else text

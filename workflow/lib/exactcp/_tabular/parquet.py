"""Parquet files, whose columns keep their types and are read only if they are used."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from exactcp._frames.times import in_days
from exactcp._tabular.errors import TableError, quoted
from exactcp._tabular.limits import check_size
from exactcp._tabular.table import Cells, Table

_ROWS_PER_BATCH = 1 << 17
# Text that is stored as differences has no known size until it is decoded, so it comes in small steps.
_DELTA, _DELTA_ROWS_PER_BATCH = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}, 64


def read_parquet(source: str, file: Path | IO[bytes], decimal: str) -> Table:
    """Read a Parquet file. Its rows are counted from 1, since it has no header row."""
    with _blaming(source), pq.ParquetFile(file) as parquet:
        meta, schema = parquet.metadata, parquet.schema_arrow
        index = (schema.pandas_metadata or {}).get("index_columns", [])
    check_size(source, rows=meta.num_rows, columns=meta.num_columns)
    # pandas stores a shuffled or filtered frame's row numbers under this name.
    fields = [field for field in schema if "__index_level_" not in field.name]

    def load(chosen: Collection[int]) -> Cells:
        check_size(source, cells=meta.num_rows * len(chosen))
        with _blaming(source):
            return dict(zip(chosen, _read_columns(source, file, meta, [fields[i] for i in chosen]), strict=True))

    names = [field.name.strip() for field in fields]
    labels = [position for position, field in enumerate(fields) if field.name in index]
    coded = [position for position, field in enumerate(fields) if pa.types.is_dictionary(field.type)]
    return Table(source, names, np.arange(1, meta.num_rows + 1), load, None, labels, decimal, coded)


def _read_columns(
    source: str, file: Path | IO[bytes], meta: pq.FileMetaData, fields: list[pa.Field]
) -> Iterator[pa.ChunkedArray]:
    """Yield the columns, and count against the limit what each batch will take before it is decoded."""
    if nested := [field for field in fields if pa.types.is_nested(getattr(field.type, "storage_type", field.type))]:
        raise TableError(
            f"{source}, column {quoted(nested[0].name)} holds {nested[0].type}, which is not a number, a date or "
            "text. Ignore the column."
        )
    names = {field.name for field in fields}
    parts = [meta.row_group(group).column(i) for group in range(meta.num_row_groups) for i in range(meta.num_columns)]
    parts = [part for part in parts if part.path_in_schema in names]
    fixed = sum(leaf.length for leaf in map(meta.schema.column, range(meta.num_columns)) if leaf.path in names)
    check_size(source, n_bytes=max(sum(part.total_uncompressed_size for part in parts), fixed * meta.num_rows))
    delta = {part.path_in_schema for part in parts if _DELTA.intersection(part.encodings)}
    text = {part.path_in_schema for part in parts if part.physical_type == "BYTE_ARRAY"}

    n_bytes = 0
    with pq.ParquetFile(file, metadata=meta, read_dictionary=list(text - delta)) as parquet:
        for field in fields:
            chunks = []
            size = _DELTA_ROWS_PER_BATCH if field.name in delta else _ROWS_PER_BATCH
            for batch in parquet.iter_batches(size, columns=[field.name], use_threads=False):
                cells = batch.column(field.name)
                coded = pa.types.is_dictionary(cells.type)
                if coded and field.name in text:
                    n_bytes += pc.sum(pc.binary_length(cells.dictionary).take(cells.indices)).as_py() or 0
                elif field.name in text:
                    n_bytes += cells.nbytes
                check_size(source, n_bytes=n_bytes)
                if pa.types.is_duration(cells.type):
                    cells = pa.array(in_days(cells.to_pandas()), from_pandas=True)
                chunks.append(cells.dictionary_decode() if coded else cells)
            yield pa.chunked_array(chunks)


@contextmanager
def _blaming(source: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise TableError(f"{source} is damaged or is no Parquet file ({error}).") from None

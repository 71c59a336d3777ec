"""Opening a file, unpacking it and choosing its reader, all by its extension."""

import io
import lzma
import sys
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from exactcp._tabular import limits
from exactcp._tabular.compression import unpacked
from exactcp._tabular.delimited import read_delimited
from exactcp._tabular.errors import TableError
from exactcp._tabular.table import Table

STANDARD_STREAM = Path("-")
_UNSUPPORTED = {".arff", ".xlsb", ".numbers", ".json", ".feather", ".tar", ".tgz", ".7z", ".rar"}
_PARQUET, _WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm", ".xls", ".ods")
OTHER_FORMATS = {*_UNSUPPORTED, *_PARQUET, *_WORKBOOKS}


@dataclass(frozen=True)
class FileOptions:
    """What a user may say of how a file was saved."""

    decimal: str | None = None
    dates: str | None = None
    sheet: str | None = None
    encoding: str = "utf-8"
    names: Sequence[str] = ()
    gap: Sequence[str] = ()
    number: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise TableError(f"The `decimal` option must be '.' or ','; got {self.decimal!r}.")
        if self.dates not in (None, "dmy", "mdy", "ymd"):
            raise TableError(f"The `dates` option must be dmy, mdy or ymd; got {self.dates!r}.")


def read_table(path: Path, wanted: Sequence[str], options: FileOptions, other_names: Sequence[str] = ()) -> Table:
    """Read the table that has the `wanted` columns. `other_names` serve where `options.names` are too many."""
    source = "standard input" if path == STANDARD_STREAM else str(path)
    given = [options.names, other_names] if options.names else []
    # Stored numbers are written out with the mark by which all cells will be read.
    decimal = options.decimal or "."
    try:
        if path != STANDARD_STREAM:
            limits.check_size(source, n_bytes=path.stat().st_size)
        # Parquet stays on disk, where its unused columns are never touched.
        suffix, content = (".parquet", b"") if path.suffix.lower() in _PARQUET else _content(path, source)
        # Each reader is imported on demand, since its library takes longer to load than most files.
        if suffix in _WORKBOOKS:
            from exactcp._tabular.workbook import read_workbook

            table = read_workbook(source, io.BytesIO(content), wanted, given, options.sheet, decimal)
        elif suffix in _PARQUET:
            from exactcp._tabular.parquet import read_parquet

            table = read_parquet(source, io.BytesIO(content) if content else path, decimal)
        elif suffix in _UNSUPPORTED:
            raise TableError(f"{source}: {suffix} files are not read. Save it as CSV, TSV, xlsx or Parquet.")
        else:
            table = read_delimited(source, content, wanted, given, options.encoding)
    except OSError as error:
        raise TableError(f"Cannot read {source}: {error.strerror or error}.") from None
    if not len(table.row_numbers):
        raise TableError(f"{table.source} has column names but no rows.")
    return table


def _content(path: Path, source: str) -> tuple[str, bytes]:
    """Return the extension that names the format, and the unpacked bytes."""
    try:
        with nullcontext(("", sys.stdin.buffer)) if path == STANDARD_STREAM else unpacked(path) as (name, file):
            # Read once, and with a bound, because it may be a pipe or unpack without end.
            content = file.read(limits.MAX_BYTES + 1)
    except (EOFError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise TableError(f"{source} is damaged, has a password or is no {path.suffix} file ({error}).") from None
    limits.check_size(source, n_bytes=len(content))
    return Path(name).suffix.lower(), content

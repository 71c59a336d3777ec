"""How large a table may be. docs/your-data.md states these figures."""

from exactcp._tabular.errors import TableError

MAX_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 50_000
MAX_CELLS = 50_000_000
MAX_CLASSES = 1_000
MAX_LABEL_LENGTH = 200


def check_size(source: str, *, n_bytes: int = 0, rows: int = 0, columns: int = 0, cells: int = 0) -> None:
    """Refuse a table that is past a limit."""
    for count, limit, unit in [
        (n_bytes, MAX_BYTES, "bytes (unpacked)"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (cells, MAX_CELLS, "cells"),
    ]:
        if count > limit:
            raise TableError(
                f"{source} is over the limit of {limit:,} {unit}. "
                "Split it, or load it yourself and use the Python estimators."
            )

"""Where a command's results go. Each place is opened before the work, so that a wrong path is found at once."""

import io
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, TextIO

from exactcp._files import locked, written_whole
from exactcp._tabular.compression import inner_name
from exactcp._tabular.files import OTHER_FORMATS, STANDARD_STREAM
from exactcp._tabular.writer import replacing


def csv_file(path: Path | None, inputs: Sequence[Path]) -> AbstractContextManager[TextIO]:
    """Open the file of --output, which is standard output by default."""
    if path is None or path == STANDARD_STREAM:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        return nullcontext(sys.stdout)
    if Path(inner_name(path)).suffix.lower() in OTHER_FORMATS | {".tsv", ".html", ".htm"}:
        raise ValueError(f"The output is CSV, so {path} would mislead. End its name in .csv.")
    if _is_among(path, inputs):
        raise ValueError(f"{path} is an input. Choose another file for the output.")
    return _written(path)


def page_file(path: Path | None, table: Path) -> AbstractContextManager[TextIO | None]:
    """Open the file of --report, if one is asked for."""
    if path is None:
        return nullcontext()
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"The report is a web page, so {path} would mislead. End its name in .html.")
    if _is_among(path, [table]):
        raise ValueError(f"{path} is the table. Choose another file for the report.")
    return _written(path, rows_of=table)


@contextmanager
def model_file(path: Path, table: Path) -> Iterator[IO[bytes]]:
    """Open the file that will take a model's place, once no other command is writing that."""
    if path == STANDARD_STREAM or Path(inner_name(path)).suffix.lower() in OTHER_FORMATS | {".csv", ".tsv"}:
        raise ValueError(f"{path} is no name for a model's file. Give it one such as model.exactcp.")
    if _is_among(path, [table]):
        raise ValueError(f"{path} is the table. Choose another file for the model.")
    with locked(path), written_whole(path, rows_of=table) as file:
        yield file


def _is_among(path: Path, inputs: Sequence[Path]) -> bool:
    return path.is_file() and any(table.exists() and path.samefile(table) for table in inputs)


@contextmanager
def _written(path: Path, rows_of: Path | None = None) -> Iterator[TextIO]:
    try:
        with replacing(path, rows_of) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}.") from None

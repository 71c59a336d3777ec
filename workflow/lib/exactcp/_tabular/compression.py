"""Compressed files, known by their extension, for reading and for writing."""

import bz2
import gzip
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from exactcp._tabular.errors import TableError, listed

# Each wraps an open binary file, in the mode "rb" or "wb".
_CODECS: dict[str, Callable[[Any, str], Any]] = {
    ".gz": lambda file, mode: gzip.GzipFile("", mode, compresslevel=6, fileobj=file, mtime=0),
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file, mode: (pa.CompressedInputStream if mode == "rb" else pa.CompressedOutputStream)(file, "zstd"),
}


def inner_name(path: Path) -> str:
    """Return the name of a file without the extension of its compression."""
    return path.stem if path.suffix.lower() in (*_CODECS, ".zip") else path.name


@contextmanager
def unpacked(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Open a file for reading, and give the name and the stream of what it holds."""
    if path.suffix.lower() != ".zip":
        with path.open("rb") as file, _wrapped(file, path, "rb") as stream:
            yield inner_name(path), stream
        return
    with zipfile.ZipFile(path) as archive:
        # macOS adds hidden files of its own.
        names = [name for name in archive.namelist() if not name.endswith("/") and Path(name).name[0] != "."]
        if len(names) != 1:
            raise TableError(f"{path} must hold one file, and holds {listed(names) or 'none'}. Unpack it first.")
        with archive.open(names[0]) as stream:
            yield names[0], stream


@contextmanager
def packed(file: IO[bytes], path: Path) -> Iterator[IO[bytes]]:
    """Give a stream that writes to `file`, compressed as the name `path` asks."""
    if path.suffix.lower() != ".zip":
        with _wrapped(file, path, "wb") as stream:
            yield stream
        return
    name = path.stem if Path(path.stem).suffix else f"{path.stem}.csv"
    with (
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(name, "w", force_zip64=True) as stream,
    ):
        yield stream


def _wrapped(file: IO[bytes], path: Path, mode: str) -> Any:
    codec = _CODECS.get(path.suffix.lower())
    return codec(file, mode) if codec else nullcontext(file)

"""Write a file whole or not at all, and one process at a time."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO
from uuid import uuid4

from exactcp._access import Readers, open_to, readers_of


@contextmanager
def written_whole(path: Path, rows_of: Path | None = None) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path`, with its owner and mode, only if the block succeeds.

    If it is to hold the `rows_of` a table, no one can read it who cannot read that.
    """
    if path.exists() and not path.is_file():
        # A device or a pipe is written to, not replaced.
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    unfinished = target.with_name(f".exactcp-{uuid4().hex[:8]}.partial")
    readers = Readers(are_everyone=True) if rows_of is None else readers_of(rows_of, target)
    # Private from the start, since whoever has opened a file can go on reading it.
    mode = 0o666 if readers.are_everyone and not target.exists() else 0o600
    try:
        with open(unfinished, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            open_to(readers, file.fileno(), target)
            os.fsync(file.fileno())
        unfinished.replace(target)
    except OSError as error:
        # A full disk is reported without a name, and a missing folder with the scratch file's.
        if error.errno and error.filename in (None, str(unfinished)):
            error.filename = str(path)
        raise
    finally:
        unfinished.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process holds the file, if there is one. The system frees the lock of a killed process."""
    if not path.is_file():
        yield
        return
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    # It is slow to import, and a prediction takes no lock.
    from filelock import FileLock, UnixFileLock

    target = path.resolve()
    lock_path = target.with_name(f".{target.name}.lock")
    with FileLock(lock_path, mode=0o666) as lock:
        try:
            yield
        finally:
            # The other kinds of lock remove their own file. Whoever waits for this one sees it go, and makes another.
            if isinstance(lock, UnixFileLock):
                lock_path.unlink(missing_ok=True)

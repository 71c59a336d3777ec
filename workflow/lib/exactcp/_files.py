"""Write a file whole or not at all, and one process at a time."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO
from uuid import uuid4


@contextmanager
def written_whole(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that takes the place of `path` only if the block succeeds."""
    if path.exists() and not path.is_file():
        # A device or a pipe is written to, not replaced.
        with path.open("wb") as file:
            yield file
        return
    target = path.resolve()
    partial = target.with_name(f".exactcp-{uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        # A full disk is reported without a name, and a missing folder with the scratch file's.
        if error.errno and error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait until no other process holds the file, if there is one. The system frees the lock of a killed process."""
    while path.is_file():
        import fcntl  # which Windows lacks

        with path.open("r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            # The process before this one may have put another file in its place.
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                yield
                return
    yield

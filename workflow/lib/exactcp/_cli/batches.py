"""Cutting long work into batches, so that its progress and its first results show soon."""

import time
from collections.abc import Iterator

_SECONDS_PER_BATCH = 1.0


def batches(n_rows: int, largest: int) -> Iterator[slice]:
    """Yield batches of rows that grow while the work on them is quick: a row takes microseconds or minutes."""
    done, size = 0, 1
    while done < n_rows:
        started = time.monotonic()
        yield slice(done, min(done + size, n_rows))
        done += size
        if time.monotonic() - started < _SECONDS_PER_BATCH:
            size = min(4 * size, largest)

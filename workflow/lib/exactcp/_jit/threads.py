"""Spread work over `n_jobs` threads, each of which uses one BLAS thread and stops soon after Ctrl-C."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Integral
from threading import Event
from typing import Any, TypeVar

from joblib import cpu_count

from exactcp._jit.blas import one_blas_thread

__all__ = ["blocks", "count_threads", "map_threads", "one_blas_thread", "stop_if_abandoned", "stream_threads"]

Item = TypeVar("Item")
Result = TypeVar("Result")

# In a worker, an event for each pool that it works for, set once that pool's caller has left.
_abandoned: ContextVar[tuple[Event, ...]] = ContextVar("abandoned", default=())


def count_threads(n_jobs: Any) -> int:
    """Return the number of threads that `n_jobs` asks for: None is one, -1 all cores, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None, a number of threads or -1 for all cores; got {n_jobs!r}.")
    return int(n_jobs) if int(n_jobs) > 0 else max(cpu_count() + 1 + int(n_jobs), 1)


def stop_if_abandoned() -> None:
    """End a worker's task if its caller has met Ctrl-C or an error. A long task calls this between its steps."""
    if any(event.is_set() for event in _abandoned.get()):
        raise CancelledError


@contextmanager
def _pool(work: Callable[[Item], Result], n_jobs: int) -> Iterator[Callable[[Item], Future[Result]]]:
    """Yield a function that starts the work on an item."""
    left = Event()

    def run(item: Item) -> Result:
        stop_if_abandoned()
        with one_blas_thread():
            return work(item)

    pool = ThreadPoolExecutor(n_jobs, initializer=_abandoned.set, initargs=((*_abandoned.get(), left),))
    try:
        yield lambda item: pool.submit(run, item)
    finally:
        left.set()
        pool.shutdown(cancel_futures=True)


def _result(future: Future[Result]) -> Result:
    # An endless wait would miss a Ctrl-C that the system hands to another thread, and any on Windows.
    while not future.done():
        wait([future], timeout=0.2)
    return future.result()


def map_threads(work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int) -> list[Result]:
    """Return `[work(item) for item in items]`."""
    tasks = list(items)
    if n_jobs == 1 or len(tasks) < 2:
        return [work(task) for task in tasks]
    with _pool(work, n_jobs) as start:
        return [_result(future) for future in [start(task) for task in tasks]]


def stream_threads(work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int) -> Iterator[Result]:
    """Yield `work(item)` for each item in order, with only a few results waiting at a time."""
    if n_jobs == 1:
        yield from map(work, items)
        return
    with _pool(work, n_jobs) as start:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(start(item))
            if len(waiting) > n_jobs:
                yield _result(waiting.popleft())
        while waiting:
            yield _result(waiting.popleft())


def blocks(n: int, most: int, n_jobs: int = 1) -> list[slice]:
    """Cut `range(n)` into slices of at most `most` (but at least 1), so that every thread gets one."""
    size = max(1, min(most, -(-n // n_jobs)))
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]

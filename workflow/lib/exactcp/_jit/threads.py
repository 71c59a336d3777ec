"""Spread work over `n_jobs` threads, each of which uses one BLAS thread."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from functools import cache
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def one_blas_thread() -> AbstractContextManager[Any]:
    return _blas().limit(limits=1)


def map_threads(work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int) -> list[Result]:
    """Return `[work(item) for item in items]`."""
    tasks = list(items)
    if n_jobs == 1 or len(tasks) < 2:
        return [work(task) for task in tasks]
    # On an error or Ctrl-C, `map` cancels the tasks that have not started.
    with ThreadPoolExecutor(n_jobs) as pool:
        return list(pool.map(work, tasks))


def stream_threads(work: Callable[[Item], Result], items: Iterable[Item], n_jobs: int) -> Iterator[Result]:
    """Yield `work(item)` for each item in order, with only a few results waiting at a time."""
    if n_jobs == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(n_jobs) as pool:
        waiting: deque[Future[Result]] = deque()
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > n_jobs:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def blocks(n: int, most: int, n_jobs: int = 1) -> list[slice]:
    """Cut `range(n)` into slices of at most `most` (but at least 1), so that every thread gets one."""
    size = max(1, min(most, -(-n // n_jobs)))
    return [slice(start, min(start + size, n)) for start in range(0, n, size)]

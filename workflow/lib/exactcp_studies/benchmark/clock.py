"""The benchmark's clock."""

from collections.abc import Callable
from statistics import median
from time import perf_counter

from exactcp_studies.stopwatch import when_warm

_MOST_CALLS = 200
_LONG_SECONDS = 1


def seconds(work: Callable[[], object], enough: float) -> float:
    """Return the median time of `work()`, called until `enough` seconds are spent. Compiling is not counted."""

    def once() -> float:
        start = perf_counter()
        work()
        return perf_counter() - start

    first = when_warm(once)
    # A quick first call may be mostly cold caches and lazy imports.
    times = [first] if first > _LONG_SECONDS else []
    while not times or (sum(times) < enough and len(times) < _MOST_CALLS):
        times.append(when_warm(once))
    return median(times)

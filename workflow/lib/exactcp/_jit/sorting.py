"""A partial sort, a search and a sum for compiled loops. Numba's own take seconds to compile."""

from typing import Any

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel, kernel, sum_kernel


@kernel
def sort_window(values: Floats, weights: Ints, first: int, stop: int) -> tuple[int, int, int]:
    """Reorder values with their weights, so that those from the weight `first` up to `stop` are as if all were sorted.

    Return where that window starts and stops, and the weight before it. This is quicksort, less the parts outside.
    """
    # The smaller part is taken first, so no more than log₂ n wait. A part has a range of positions and one of weight.
    waiting, depth, state = np.empty(4 * 64, np.int64), 0, 1
    low, high, before, after = 0, len(values) - 1, 0, total(weights)
    start, end, passed = 0, len(values), 0
    while True:
        if after <= first and high >= start:
            start, passed = high + 1, after
        elif after > first and before >= stop:
            end = min(end, low)
        if low >= high or after <= first or before >= stop:
            if depth == 0:
                return start, max(start, end), passed
            depth -= 4
            low, high, before, after = waiting[depth], waiting[depth + 1], waiting[depth + 2], waiting[depth + 3]
            continue
        # A pseudo-random pivot, which no pattern in the data can defeat.
        state = state * 48271 % 2147483647
        pivot, left, right = values[low + state % (high - low + 1)], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right] = values[right], values[left]
                weights[left], weights[right] = weights[right], weights[left]
                left, right = left + 1, right - 1
        lower = before + total(weights[low : right + 1])
        parts = (low, right, before, lower), (left, high, lower + total(weights[right + 1 : left]), after)
        is_first_larger = int(right - low >= high - left)
        low, high, before, after = parts[is_first_larger]
        waiting[depth], waiting[depth + 1], waiting[depth + 2], waiting[depth + 3] = parts[1 - is_first_larger]
        depth += 4


@sum_kernel
def total(values: Any) -> Any:
    result = values.dtype.type(0)
    for place in range(len(values)):
        result += values[place]
    return result


@bare_kernel
def first_at_least(ascending: Any, start: int, stop: int, value: float) -> int:
    """Return the first position from `start` on that holds at least the value, or else `stop`."""
    while start < stop:
        middle = (start + stop) // 2
        start, stop = (middle + 1, stop) if ascending[middle] < value else (start, middle)
    return start

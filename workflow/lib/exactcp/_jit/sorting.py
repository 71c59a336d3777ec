"""A partial sort for compiled loops. Numba's own sort and partition take seconds to compile."""

import numpy as np

from exactcp._arrays import Floats
from exactcp._jit.compiler import kernel


@kernel
def sort_window(values: Floats, first: int, stop: int) -> None:
    """Reorder `values` so that `values[first:stop]` is what it would be if all were sorted.

    This is quicksort, less the parts that lie outside the window.
    """
    # The smaller part is taken first, so no more than log₂ n wait.
    waiting, depth = np.empty((64, 2), dtype=np.int64), 0
    low, high, state = 0, len(values) - 1, 1
    while True:
        if low >= high or high < first or low >= stop:
            if depth == 0:
                return
            depth -= 1
            low, high = waiting[depth, 0], waiting[depth, 1]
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
                left, right = left + 1, right - 1
        if right - low < high - left:
            waiting[depth, 0], waiting[depth, 1], high = left, high, right
        else:
            waiting[depth, 0], waiting[depth, 1], low = low, right, left
        depth += 1

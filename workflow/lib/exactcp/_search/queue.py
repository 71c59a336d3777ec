"""Which of the screened pairs are measured exactly, and in what order."""

from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Ints, Singles
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.simd import SINGLE_LANES
from exactcp._jit.vectors import as_bits, load, lowest_bit, maximum
from exactcp._search.screen import Screen
from exactcp._search.tiles import TILE

_ROWS_AT_ONCE = 64


class Queue(NamedTuple):
    """Pairs by their slots in the two tiles."""

    left: Ints
    right: Ints
    bounds: Singles
    takers: Ints  # for each right slot, a bit for each of some left slots that want it

    @classmethod
    def empty(cls) -> Self:
        left, right = np.empty((2, TILE * TILE), dtype=np.uint16)
        return cls(left, right, np.empty(TILE * TILE, dtype=np.float32), np.zeros(TILE, dtype=np.int64))


@inline_kernel
def _append(queue: Queue, count: int, screen: Screen, i: int, j: int) -> int:
    queue.left[count], queue.right[count], queue.bounds[count] = i, j, screen.bounds[i * TILE + j]
    return count + 1


@bare_kernel
def _threshold(bounds: Singles, k: int) -> np.float32:
    """Return a value that about k lower bounds do not exceed. It steers the order of the work, and never its result."""
    low, high = np.float32(np.inf), np.float32(-np.inf)
    for place in range(0, len(bounds), len(bounds) // 24 + 1):
        if bounds[place] < np.inf:
            low, high = min(low, bounds[place]), max(high, bounds[place])
    for _ in range(8):
        middle, count = np.float32(0.5) * (low + high), np.int32(0)
        for place in range(len(bounds)):
            count = np.int32(count + (bounds[place] <= middle))
        low, high = (middle, high) if count < k else (low, middle)
        if count == k:
            break
    return high


@bare_kernel
def line_up_guesses(screen: Screen, rows: int, first: int, stop: int, k: int, queue: Queue) -> int:
    """For each row that has no radius yet, queue its least bounds among some right slots. Return how many.

    Measuring these first gives a radius that rules out most of the rest. They leave the screen, and are queued a few
    rows at a time, by right slot, so that long points are used while they are in the cache.
    """
    count, takers = 0, queue.takers[first:stop]
    for top in range(0, rows, _ROWS_AT_ONCE):
        guessed = False
        for i in range(top, min(top + _ROWS_AT_ONCE, rows)):
            if screen.left_limits[i] == np.inf:
                bounds = screen.bounds[i * TILE + first : i * TILE + stop]
                threshold, guessed = _threshold(bounds, k), True
                for place in range(len(bounds)):
                    takers[place] |= np.int64(bounds[place] <= threshold) << i - top
        for j in range(first, stop if guessed else first):
            bits, queue.takers[j] = queue.takers[j], 0
            while bits:
                i, bits = top + lowest_bit(bits), bits & bits - 1
                count = _append(queue, count, screen, i, j)
                screen.bounds[i * TILE + j] = np.inf
    return count


@bare_kernel
def line_up(screen: Screen, rows: int, first: int, stop: int, queue: Queue) -> int:
    """Queue the pairs, among some right slots, that still pass the screen. Return how many they are."""
    count = 0
    for i in range(rows):
        strips = screen.strips[i] & _bits(first // SINGLE_LANES, -(-stop // SINGLE_LANES))
        while strips:
            start, strips = lowest_bit(strips) * SINGLE_LANES, strips & strips - 1
            limits = maximum(load(screen.right_limits, start), screen.left_limits[i])
            lanes = as_bits(load(screen.bounds, i * TILE + start) < limits) & _bits(first - start, stop - start)
            while lanes:
                count, lanes = _append(queue, count, screen, i, start + lowest_bit(lanes)), lanes & lanes - 1
    return count


@inline_kernel
def _bits(first: int, stop: int) -> int:
    """Return an integer in which the bits from `first` up to `stop` are set, as far as it has them."""
    return (-1 if stop >= 64 else (1 << stop) - 1) & -1 << max(first, 0)

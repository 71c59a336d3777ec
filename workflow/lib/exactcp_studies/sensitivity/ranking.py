"""Sort all points by their Euclidean distance from each point, a block of rows at a time."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from exactcp._hooks import kernel

BLOCK_ROWS = 32


def ranked_blocks(points: NDArray[np.float64]) -> Iterator[tuple[slice, NDArray[np.uint16]]]:
    """Yield some rows, and for each all row numbers: its own, then by distance, then by row.

    Sorting 32-bit integers is several times faster than an argsort of floats. So each key is a coarse
    distance above a row number, and only rows with the same coarse distance are then sorted by the true one.
    """
    n = len(points)
    features = np.ascontiguousarray(points.T)
    row_bits = n.bit_length()
    diameter = 2 * np.linalg.norm(points - points[0], axis=1).max()  # an upper bound
    steps_per_unit = 2 ** (31 - row_bits) / diameter if diameter else 0.0
    for start in range(0, n, BLOCK_ROWS):
        rows = slice(start, min(start + BLOCK_ROWS, n))
        squares = _squared_distances(features, rows.start, rows.stop)
        keys = _keys(squares, steps_per_unit, row_bits)
        keys.sort(axis=1)
        yield rows, _exact_order(keys, squares, row_bits)


@kernel
def _squared_distances(features: NDArray, start: int, stop: int) -> NDArray:
    squares = np.zeros((stop - start, features.shape[1]))
    for row in range(start, stop):
        line = squares[row - start]
        for values in features:
            own = values[row]
            for other in range(len(line)):
                gap = own - values[other]
                line[other] += gap * gap
        line[row] = -1.0  # a point comes before its duplicates
    return squares


@kernel
def _keys(squares: NDArray, steps_per_unit: float, row_bits: int) -> NDArray:
    keys = np.empty(squares.shape, dtype=np.uint32)
    for row in range(len(squares)):
        for other in range(squares.shape[1]):
            steps = np.int32(np.sqrt(max(squares[row, other], 0.0)) * steps_per_unit)
            keys[row, other] = steps << row_bits | other
    return keys


@kernel
def _exact_order(keys: NDArray, squares: NDArray, row_bits: int) -> NDArray:
    n = keys.shape[1]
    order = np.empty(keys.shape, dtype=np.uint16)
    for row in range(len(keys)):
        line, listed = keys[row], order[row]
        for place in range(n):
            listed[place] = line[place] & ((1 << row_bits) - 1)
        first = 0
        for place in range(1, n + 1):
            if place == n or line[place] >> row_bits != line[place - 1] >> row_bits:
                if place - first > 1:
                    _sort_run(listed[first:place], squares[row])
                first = place
    return order


@kernel
def _sort_run(rows: NDArray, squares: NDArray) -> None:
    """Sort `rows` by `squares`, stably. Most runs are pairs, not worth an allocation."""
    if len(rows) > 2:
        rows[:] = rows[np.argsort(squares[rows], kind="mergesort")]
    elif squares[rows[1]] < squares[rows[0]]:
        rows[0], rows[1] = rows[1], rows[0]

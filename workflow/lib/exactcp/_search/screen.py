"""The inner loop of the neighbour search: find the pairs of two tiles whose lower bound is below a limit.

A pair's *lower bound* is ‖a‖² + ‖b‖² − 2a·b from rounded coordinates: float32 from `singles.py`, or integers from
`grid.py`. Each of those proves that the true distance is no smaller.

The sum is taken in stages. Each stage's total is the lower bound of the coordinates so far, which bounds the distance
too, so a block of pairs is dropped at the first stage that rules all of them out.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Ints, Singles
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.simd import SINGLE_LANES, aligned
from exactcp._jit.vectors import as_bits, load, maximum, multiply_add, singles, store, zeros_for
from exactcp._search.tiles import PANEL, STAGE, TILE

ROWS = 4  # of the left tile at a time


class Screen(NamedTuple):
    """The limits of two tiles' slots, and the pairs that pass. A strip is one vector's worth of the right tile."""

    left_limits: Singles
    right_limits: Singles
    strips: Ints  # for each left slot, a bit for each strip with a pair that passed
    bounds: Singles  # (left slots × right slots), written for those strips only

    @classmethod
    def empty(cls) -> Self:
        left, right, bounds = (aligned(size, np.float32) for size in (TILE, TILE, TILE * TILE))
        return cls(left, right, np.empty(TILE, dtype=np.int64), bounds)


@bare_kernel
def screen_pairs(screen: Screen, left: Any, right: Any, rows: int, columns: int, width: int) -> None:
    """Mark the strips in which a pair's lower bound is below either of its limits.

    `left` and `right` each hold a tile's panels, of `width` words, and its base. The left panels are times −2.
    """
    screen.strips[:], screen.left_limits[rows:], screen.right_limits[columns:] = 0, -np.inf, -np.inf
    for j in range(0, columns, SINGLE_LANES):
        _screen_strip(screen, left[0], left[1], right[0], right[1], rows, j, width)


@inline_kernel
def _mark(screen: Screen, i: int, j: int, lanes: int, bounds: Any) -> None:
    if lanes:
        screen.strips[i] |= 1 << j // SINGLE_LANES
        store(screen.bounds, i * TILE + j, singles(bounds))


@bare_kernel
def _screen_strip(
    screen: Screen, left: Any, left_base: Any, right: Any, right_base: Any, rows: int, j: int, width: int
) -> None:
    # The points in a panel of each side.
    left_step, right_step = (ROWS, SINGLE_LANES) if isinstance(left[0], np.int32) else (PANEL, PANEL)
    limits, limit = screen.left_limits, load(screen.right_limits, j)
    first = j // right_step * right_step * width + j % right_step
    for i in range(0, rows, ROWS):
        f0 = f1 = f2 = f3 = zeros_for(left)
        m0 = m1 = m2 = m3 = 0
        # Unsigned, so that indexing needs no test for negative positions.
        at = np.uint64(i // left_step * left_step * width + i % left_step)
        for stage in range(0, width, STAGE):
            base, own = load(right_base, stage // STAGE * TILE + j), left_base[stage // STAGE * TILE + i :]
            f0, f1, f2, f3 = f0 + (base + own[0]), f1 + (base + own[1]), f2 + (base + own[2]), f3 + (base + own[3])
            for word in range(stage, min(stage + STAGE, width)):
                column = load(right, first + word * right_step)
                f0 = multiply_add(left[at], column, f0)
                f1 = multiply_add(left[at + np.uint64(1)], column, f1)
                f2 = multiply_add(left[at + np.uint64(2)], column, f2)
                f3 = multiply_add(left[at + np.uint64(3)], column, f3)
                at += np.uint64(left_step)
            m0 = as_bits(singles(f0) < maximum(limit, limits[i]))
            m1 = as_bits(singles(f1) < maximum(limit, limits[i + 1]))
            m2 = as_bits(singles(f2) < maximum(limit, limits[i + 2]))
            m3 = as_bits(singles(f3) < maximum(limit, limits[i + 3]))
            if not m0 | m1 | m2 | m3:
                break
        if m0 | m1 | m2 | m3:
            _mark(screen, i, j, m0, f0)
            _mark(screen, i + 1, j, m1, f1)
            _mark(screen, i + 2, j, m2, f2)
            _mark(screen, i + 3, j, m3, f3)

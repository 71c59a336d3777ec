"""The inner loop of the neighbour search: find the pairs of two tiles whose lower bound is below a limit.

A pair's *lower bound* is ‖a‖² + ‖b‖² − 2a·b from rounded coordinates: float32 from `singles.py`, or integers from
`grid.py`. Each of those proves that the true distance is no smaller.

The sum is taken in stages, for one *strip* of the right tile at a time, which is a vector's worth of its points.
The total so far is the lower bound of the coordinates so far, which bounds the distance too. So a left point drops out
at the first stage that rules out its whole strip.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Ints, Singles
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.simd import SINGLE_LANES, aligned
from exactcp._jit.vectors import as_bits, load, maximum, multiply_add, multiply_add_bytes, prefetch, singles, store
from exactcp._search.tiles import PANEL, TILE

_ROWS = 4  # of the left tile at a time


class Stages(NamedTuple):
    edges: Ints  # the first word of each stage, and the number of words
    weights: Singles  # what each stage's sum is multiplied by: 1 for the first


def stage_edges(width: int, first: int) -> Ints:
    """Return where stages begin, and the width. Each after the first is as long as all before it."""
    later = first << np.arange(((width - 1) // first).bit_length(), dtype=np.int64)
    return np.concatenate([[0], later, [width]])


class Screen(NamedTuple):
    """The limits of two tiles' slots, and the pairs that pass."""

    left_limits: Singles
    right_limits: Singles
    strips: Ints  # for each left slot, a bit for each strip with a pair that passed
    bounds: Singles  # (left slots × right slots), written for those strips only
    running: Ints  # the left slots that have not dropped out of the strip in hand
    totals: Singles  # a strip for each of those

    @classmethod
    def empty(cls) -> Self:
        return cls(
            left_limits=aligned(TILE, np.float32),
            right_limits=aligned(TILE, np.float32),
            strips=np.empty(TILE, dtype=np.int64),
            bounds=aligned(TILE * TILE, np.float32),
            running=np.empty(TILE + _ROWS, dtype=np.uint32),
            totals=aligned((TILE + _ROWS) * SINGLE_LANES, np.float32),
        )


@bare_kernel
def screen_pairs(screen: Screen, left: Any, right: Any, stages: Stages, rows: int, columns: int) -> None:
    """Mark the strips in which a pair's lower bound is below either of its limits.

    `left` and `right` each hold a tile's words and its base. A stage's sum is the two bases plus the words' products.
    """
    screen.strips[:], screen.right_limits[columns:] = 0, -np.inf
    for j in range(0, columns, SINGLE_LANES):
        count = rows
        for i in range(rows):
            screen.running[i] = i
        for stage in range(len(stages.weights)):
            if count:
                count = _add_stage(screen, left, right, stages, stage, count, j)
        for place in range(count):
            i = screen.running[place]
            screen.strips[i] |= 1 << j // SINGLE_LANES
            store(screen.bounds, i * TILE + j, load(screen.totals, place * SINGLE_LANES))


@inline_kernel
def _add_product(word: Any, column: Any, total: Any) -> Any:
    if isinstance(word, np.uint32):
        return multiply_add_bytes(word, column, total)
    return multiply_add(word, column, total)


@inline_kernel
def _start(slot: int, width: int, panel: int) -> np.uint64:
    """Return where a slot's first word lies. It is unsigned, so that indexing needs no test for negative positions."""
    return np.uint64(slot // panel * panel * width + slot % panel)


@inline_kernel
def _keep(screen: Screen, kept: int, i: int, total: Any, limit: Any) -> int:
    """Write a slot behind those kept, and count it if a pair of it passes. A branch would often be guessed wrong."""
    screen.running[np.uint64(kept)] = i
    store(screen.totals, kept * SINGLE_LANES, total)
    return kept + (as_bits(total < maximum(limit, screen.left_limits[i])) != 0)


@bare_kernel
def _add_stage(screen: Screen, ours: Any, theirs: Any, stages: Stages, stage: int, count: int, j: int) -> int:
    """Add a stage to the totals of `count` running slots with the strip from slot j on. Return how many are left."""
    (left, left_base), (right, right_base) = ours, theirs
    begin, end, width = stages.edges[stage], stages.edges[stage + 1], stages.edges[-1]
    # `GridTiles` has one layout, and float32 another. A step is the points in a panel.
    if isinstance(right[0], np.int32):
        left, left_width, left_step, right_step = left[begin * (len(left) // width) :], end - begin, 1, SINGLE_LANES
    else:
        left, left_width, left_step, right_step = left[begin * PANEL :], width, PANEL, PANEL
    first = _start(j, width, right_step) + np.uint64(begin * right_step)
    following = first + np.uint64((end - begin) * right_step)
    base, own, weight = load(right_base, stage * TILE + j), left_base[stage * TILE :], stages.weights[stage]
    running, limit, kept = screen.running, load(screen.right_limits, j), 0
    # The last slot is repeated to fill its group. A repeat's totals may be stale, which can only pass needless pairs.
    for place in range(count, count + _ROWS):
        running[place] = running[count - 1]
    for place in range(0, count, _ROWS):
        # Meanwhile the words that follow are fetched, two cache lines for each group.
        prefetch(right, following + 8 * place)
        prefetch(right, following + 8 * place + 16)
        group = running[place:]
        i0, i1, i2, i3 = group[0], group[1], group[2], group[3]
        f0, f1, f2, f3 = base + own[i0], base + own[i1], base + own[i2], base + own[i3]
        a0, a1 = _start(i0, left_width, left_step), _start(i1, left_width, left_step)
        a2, a3 = _start(i2, left_width, left_step), _start(i3, left_width, left_step)
        for word in range(end - begin):
            column, along = load(right, first + np.uint64(word * right_step)), np.uint64(word * left_step)
            f0 = _add_product(left[a0 + along], column, f0)
            f1 = _add_product(left[a1 + along], column, f1)
            f2 = _add_product(left[a2 + along], column, f2)
            f3 = _add_product(left[a3 + along], column, f3)
        t0, t1, t2, t3 = singles(f0), singles(f1), singles(f2), singles(f3)
        if stage:
            t0 = multiply_add(t0, weight, load(screen.totals, place * SINGLE_LANES))
            t1 = multiply_add(t1, weight, load(screen.totals, (place + 1) * SINGLE_LANES))
            t2 = multiply_add(t2, weight, load(screen.totals, (place + 2) * SINGLE_LANES))
            t3 = multiply_add(t3, weight, load(screen.totals, (place + 3) * SINGLE_LANES))
        kept = _keep(screen, kept, i0, t0, limit)
        kept = _keep(screen, kept, i1, t1, limit)
        kept = _keep(screen, kept, i2, t2, limit)
        kept = _keep(screen, kept, i3, t3, limit)
    # Its repeats are dropped again.
    while kept > 1 and running[kept - 1] == running[kept - 2]:
        kept -= 1
    return kept

"""An isotonic fit that is quick to find again once a few of its pairs have changed.

A *diagram* holds pairs of a row and a class in order of their predictions, with running sums of their weights and of
the weights of the *hits*, which are the pairs whose row is of that class. Neighbours that tie form a *pool*, and the
fit joins pools into *blocks*, each of which gets its share of hits.

Pools that the fit of some stretch joins are also joined by the fit of any longer one, since adjacent violators may be
pooled in any order. So each pool notes how far its block would reach if nothing came before it, and how far the shares
keep falling. Between two edits, those few runs of pools then stand for all the pairs. Only the pools that touch an edit
are kept apart, since the edit may split them or tie them to others.
"""

from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel, inline_kernel, int64

# The sums are whole numbers, so their differences are exact. The test row has any weight, so its pairs are counted.
WEIGHT, HITS, OWN_PAIRS, OWN_HITS = range(4)
N_SUMS = 4
EVERY_LABEL = -1


class Diagram(NamedTuple):
    """An *item* is all pairs of one prediction, or a run of them that no edit to come can part."""

    values: Floats  # the least prediction of each item
    reaches: Floats  # the highest that ties with any of the item's
    before: Ints  # the sums before each item, and last those of all
    pools: Ints  # of each item
    starts: Ints  # the first item of each pool, and last the number of items
    fall_ends: Ints  # for each pool, the first later one whose share is above that of the one before
    block_ends: Ints  # for each pool, the first past its block in the fit from that pool on
    shares: Floats  # of those blocks

    @classmethod
    def of(cls, values: Floats, reaches: Floats, before: Ints) -> Self:
        """Return a diagram whose pools and blocks are yet to be found."""
        pools, starts, fall_ends, block_ends = (np.empty(len(before), np.int64) for _ in range(4))
        return cls(values, reaches, before, pools, starts, fall_ends, block_ends, shares=np.empty(len(values)))

    @classmethod
    def blank(cls, size: int) -> Self:
        # Most of the room is never written to, and so takes no memory.
        before = np.empty((size + 1, N_SUMS), np.int64)
        before[0] = 0
        return cls.of(np.empty(size), np.empty(size), before)


class Edits(NamedTuple):
    """Pairs to add to a diagram or, with negative sums, to take from it."""

    values: Floats
    reaches: Floats
    sums: Ints
    labels: Ints  # the test row's label under which each holds, or `EVERY_LABEL`
    places: Ints  # the first item whose value is not below the edit's


@inline_kernel
def _share(diagram: Diagram, pool: int, end: int, own_weight: float) -> float:
    before, start, stop = diagram.before, diagram.starts[pool], diagram.starts[end]
    hits = before[stop, HITS] - before[start, HITS]
    weight = before[stop, WEIGHT] - before[start, WEIGHT]
    own_hits = before[stop, OWN_HITS] - before[start, OWN_HITS]
    own_pairs = before[stop, OWN_PAIRS] - before[start, OWN_PAIRS]
    return (hits + own_weight * own_hits) / (weight + own_weight * own_pairs)


@bare_kernel
def find_blocks(diagram: Diagram, size: int, own_weight: float) -> int:
    """Fill in the pools and blocks of the first `size` items, and return the number of pools."""
    n_pools, reach = 0, -np.inf
    for item in range(size):
        diagram.starts[n_pools] = item
        n_pools += item == 0 or diagram.values[item] > reach
        diagram.pools[item] = n_pools - 1
        reach = diagram.reaches[item]
    diagram.starts[n_pools] = size

    next_share, fall_end = np.inf, n_pools
    for pool in range(n_pools - 1, -1, -1):
        end = pool + 1
        share = _share(diagram, pool, end, own_weight)
        fall_end = end if share < next_share else fall_end
        next_share = share
        while end < n_pools and share >= diagram.shares[end]:
            end = diagram.block_ends[end]
            share = _share(diagram, pool, end, own_weight)
        diagram.fall_ends[pool] = fall_end
        diagram.block_ends[pool] = end
        diagram.shares[pool] = share
    return n_pools


@inline_kernel
def _append(old: Diagram, start: int, stop: int, new: Diagram, size: int) -> None:
    """Write some old items as one new one."""
    new.values[size] = old.values[start]
    new.reaches[size] = old.reaches[stop - 1]
    for column in range(N_SUMS):
        new.before[size + 1, column] = new.before[size, column] + old.before[stop, column] - old.before[start, column]


@inline_kernel
def _append_runs(old: Diagram, start: int, stop: int, new: Diagram, size: int) -> int:
    """Write the old items between two edits as a few new ones, and return the new size."""
    if start == stop:
        return size
    pool, last = old.pools[start] + 1, old.pools[stop - 1]
    while pool <= last:
        _append(old, start, old.starts[pool], new, size)
        start = old.starts[pool]
        size += 1
        if pool == last:
            break
        pool = old.block_ends[pool] if old.block_ends[pool] <= last else min(old.fall_ends[pool], last)
    _append(old, start, stop, new, size)
    return size + 1


@bare_kernel
def splice(old: Diagram, old_size: int, edits: Edits, chosen: Ints, label: int, new: Diagram) -> int:
    """Write the items of the old diagram with a label's edits among the chosen ones, and return their number.

    The chosen edits ascend. Those of other labels only keep their places open, and note where those now are. So they
    can be made to the new diagram in turn.
    """
    done, size, turn = int64(0), int64(0), 0
    while turn < len(chosen):
        first = chosen[turn]
        value, place = edits.values[first], edits.places[first]
        size = _append_runs(old, done, place, new, size)
        done = place + (place < old_size and old.values[place] == value)

        new.values[size] = value
        new.reaches[size] = edits.reaches[first]
        before, after = new.before[size], new.before[size + 1]
        for column in range(N_SUMS):
            after[column] = before[column] + old.before[done, column] - old.before[place, column]
        while turn < len(chosen) and edits.values[chosen[turn]] == value:
            edit = chosen[turn]
            edits.places[edit] = size
            if edits.labels[edit] == label:
                for column in range(N_SUMS):
                    after[column] += edits.sums[edit, column]
            turn += 1
        # A value that no pair has must not tie its neighbours together.
        size += after[WEIGHT] > before[WEIGHT] or after[OWN_PAIRS] > before[OWN_PAIRS]
    return _append_runs(old, done, old_size, new, size)

"""Growing a tree, afresh or from the tree of a slightly different bag.

A node owns a range of the tree's *rows* for its examples, and another for the out-of-bag examples that fall into it.
Its *path* is a hash of the sides taken from the root. A subtree is a function of its path and its set of examples, so
where neither has changed, the old subtree is the new one.

A node also keeps what saves a test row from counting it again. A test row v on a side with m examples and mean μ raises
the gain by |v|² − |v − μ|²·m/(m + 1). The first term is the same for all candidates, and the second lies between 0 and
the largest squared distance between two labels. The bonus grows by less than its factor. A cut that leads by more than
both is *settled*: only a new pivot can change it. Other large nodes keep their counts.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactcp._arrays import Ints
from exactcp._forest.cuts import (
    BLOCK,
    CANDIDATE,
    LEAF,
    MIXED,
    SMALLEST_SPLIT,
    Counts,
    TestRow,
    add_up,
    best_cut,
    find_pivots,
    partition,
    rule_of,
    weigh,
)
from exactcp._forest.hashing import mix
from exactcp._forest.table import Table
from exactcp._jit.compiler import bare_kernel, boolean, inline_kernel, int32, int64

# `child` is the node of the picked rows, and the next node has the others. `counts` is an offset or one of the below.
# `low` and `high` are the pivots, `only` is the one label of a pure node, and `before` is its number in the old tree.
_FIELDS = "start", "stop", "out_start", "out_stop", "child", "low", "high", "only", "counts", "before"
NODE = np.dtype([("cut", np.int64), ("path", np.int64), *((name, np.int32) for name in _FIELDS)], align=True)
NOT_KEPT, SETTLED = -1, -2


class Tree(NamedTuple):
    nodes: NDArray[Any]
    rows: Ints
    counts: Ints  # of each node that keeps them: the number of places, each place's channel and total, and the sums


class Keeping(NamedTuple):
    reach: float  # the most that a test row can change a lead
    rows_a_place: int  # that a node must have to keep its counts


@inline_kernel
def same_cut(table: Table, test: TestRow, path: int, one: int, other: int) -> bool:
    if one == other:
        return True
    if one == LEAF or other == LEAF or (one ^ other) & CANDIDATE:
        return False
    return rule_of(table, test, path, one) == rule_of(table, test, path, other)


@inline_kernel
def _record_length(table: Table, n_places: int) -> int:
    return 1 + 2 * n_places + (n_places + 1) * table.n_blocks * BLOCK


@inline_kernel
def _keep_counts(table: Table, counts: Counts, n_places: int, record: Ints) -> None:
    record[0] = n_places
    for place in range(n_places):
        record[1 + 2 * place], record[2 + 2 * place] = counts.channels[place], counts.totals[place]
    _copy(counts.sums, record[1 + 2 * n_places : _record_length(table, n_places)])


@inline_kernel
def recall_counts(table: Table, counts: Counts, record: Ints) -> int:
    """Put a node's kept counts back as `add_up` and `count` left them, and return the number of places."""
    n_places = int64(record[0])
    for place in range(n_places):
        counts.channels[place], counts.totals[place] = record[1 + 2 * place], record[2 + 2 * place]
        counts.places[counts.channels[place]] = place
    _copy(record[1 + 2 * n_places :], counts.sums[: (n_places + 1) * table.n_blocks * BLOCK])
    return n_places


@inline_kernel
def _copy(source: Ints, target: Ints) -> None:
    for i in range(len(target)):
        target[i] = source[i]


@inline_kernel
def _lead(counts: Counts, size: int, n_places: int, winner: int) -> float:
    """Return the winner's lead. A candidate that splits nothing off, as yet, has the gain of the whole node."""
    rival = 0.0
    for place in range(n_places):
        rival += np.float64(counts.totals[place]) ** 2 / size
    for candidate in range(len(counts.gains)):
        rival = max(rival, counts.gains[candidate] if candidate != winner else 0.0)
    return counts.gains[winner] * (1 - 1e-12) - rival


@inline_kernel
def _copy_renumbered(source: Ints, renumber: Ints, target: Ints) -> None:
    for i in range(len(target)):
        target[i] = renumber[source[i]]


@inline_kernel
def _ranges(node: Any) -> tuple[Any, ...]:
    return int64(node.start), int64(node.stop), int64(node.out_start), int64(node.out_stop)


@inline_kernel
def _open(node: Any, path: int, ranges: tuple[int, ...], before: int) -> None:
    node.start, node.stop, node.out_start, node.out_stop = ranges
    node.path, node.cut, node.only, node.counts, node.before = path, LEAF, MIXED, NOT_KEPT, before
    node.child = node.low = node.high = 0


@inline_kernel
def _renumbered(cut: int, renumber: Ints) -> int:
    return cut if cut == LEAF else int64(renumber[cut >> 32]) << 32 | cut & CANDIDATE


@inline_kernel
def _inherit(table: Table, node: Any, before: Any, old: Tree, renumber: Ints, room: Ints) -> int:
    """Give a node all that it had `before`, and return how much of the room for counts that takes."""
    node.cut, node.only = _renumbered(before.cut, renumber), before.only
    if node.cut == LEAF:
        return 0
    node.low, node.high, node.counts = renumber[before.low], renumber[before.high], min(before.counts, NOT_KEPT)
    length = _record_length(table, int64(old.counts[before.counts])) if before.counts >= 0 else 0
    if length > len(room):
        return 0
    _copy(old.counts[before.counts :], room[:length])
    return length


@inline_kernel
def _decide(table: Table, counts: Counts, no_row: TestRow, node: Any, rows: Ints, keeping: Keeping, room: Ints) -> int:
    """Choose a node's cut, and return how much of the room for counts it takes."""
    n_places, node.only = add_up(table, counts, rows)
    if node.only != MIXED or len(rows) < SMALLEST_SPLIT:
        return 0
    low, high = node.low, node.high = find_pivots(table, rows, node.path)
    turn = weigh(table, counts, no_row, int64(0), rows, node.path, low, high, n_places, boolean(False))
    if turn != LEAF:
        node.cut = best_cut(counts, turn, low, high, n_places, n_places, int32(0))
    if turn != 0:
        return 0
    if _lead(counts, len(rows), n_places, node.cut & CANDIDATE) > keeping.reach:
        node.counts = SETTLED
    elif len(rows) >= keeping.rows_a_place * (n_places + 1) and _record_length(table, n_places) <= len(room):
        _keep_counts(table, counts, n_places, room)
        return _record_length(table, n_places)
    return 0


@bare_kernel
def grow(
    table: Table,
    counts: Counts,
    no_row: TestRow,
    keeping: Keeping,
    root: int,
    n_inside: int,
    old: Tree,
    renumber: Ints,
    tree: Tree,
    buffer: Ints,
    waiting: Ints,
) -> tuple[int, int]:
    """Grow a tree on the first `n_inside` rows of `tree`, in its room, and return how many nodes and counts it has.

    The `old` tree may have no nodes. If it has, its examples are now at `renumber`, or at −1 if they are gone, and
    either none has come or none has gone. So a node with the same cuts above it, and as many examples, has the same
    ones.
    """
    nodes, rows, zero = tree.nodes, tree.rows, int64(0)
    _open(nodes[0], root, (zero, n_inside, n_inside, len(rows)), zero if len(old.nodes) else zero - 1)
    n_nodes, n_counts, n_waiting, waiting[0] = 1, 0, 1, 0
    while n_waiting:
        n_waiting -= 1
        node = nodes[waiting[n_waiting]]
        start, stop, out_start, out_stop = _ranges(node)
        inside, outside, room = rows[start:stop], rows[out_start:out_stop], tree.counts[n_counts:]
        before = old.nodes[node.before] if node.before >= 0 else node
        same_inside = node.before >= 0 and before.stop - before.start == len(inside)
        intact = same_inside and before.out_stop - before.out_start == len(outside)
        if same_inside:
            taken = _inherit(table, node, before, old, renumber, room)
        else:
            taken = _decide(table, counts, no_row, node, inside, keeping, room)
        if taken:
            node.counts, n_counts = n_counts, n_counts + taken

        if node.cut == LEAF:
            if intact:
                _copy_renumbered(old.rows[before.start :], renumber, inside)
                _copy_renumbered(old.rows[before.out_start :], renumber, outside)
            continue
        if intact:  # its leaves will fetch their rows
            picked = old.nodes[before.child]
            middle, out_middle = start + picked.stop - picked.start, out_start + picked.out_stop - picked.out_start
        else:
            rule = rule_of(table, no_row, node.path, node.cut)
            middle = start + partition(table, rule, inside, buffer)
            out_middle = out_start + partition(table, rule, outside, buffer)
        follows = node.before >= 0 and before.cut != LEAF and renumber[before.cut >> 32] >= 0
        follows = follows and same_cut(table, no_row, node.path, node.cut, _renumbered(before.cut, renumber))
        for side in range(2):
            ranges = (middle, stop, out_middle, out_stop) if side else (start, middle, out_start, out_middle)
            _open(nodes[n_nodes + side], mix(node.path, side), ranges, before.child + side if follows else -1)
        node.child, waiting[n_waiting], waiting[n_waiting + 1] = n_nodes, n_nodes + 1, n_nodes
        n_nodes, n_waiting = n_nodes + 2, n_waiting + 2
    return n_nodes, n_counts

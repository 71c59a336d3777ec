"""Growing a tree, afresh or from the tree of a slightly different bag.

A node owns a range of the tree's *rows* for its examples, and another for the out-of-bag examples that fall into it.
Its *path* is a hash of the sides taken from the root. A subtree is a function of its path and its set of examples, so
where neither has changed, the old subtree is the new one.

A node also keeps what saves a guest from counting it again. A guest v on a side with m examples and mean μ raises the
gain by |v|² − |v − μ|²·m/(m + 1). The first term is the same for all candidates, and the second lies between 0 and the
largest squared distance between two labels. A cut that leads by more is *settled*: only a new pivot can change it.
Other large nodes keep their counts.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactcp._arrays import Bools, Ints
from exactcp._forest.cuts import (
    BLOCK,
    CANDIDATE,
    LEAF,
    MIXED,
    SMALLEST_SPLIT,
    Counts,
    Guest,
    add_up,
    best_cut,
    find_pivots,
    partition,
    rule_of,
    weigh,
)
from exactcp._forest.hashing import mix
from exactcp._forest.table import Table
from exactcp._jit.compiler import bare_kernel, inline_kernel

# `child` is the node of the picked rows, and the next node has the others. `counts` is an offset or one of the below.
_FIELDS = "start", "stop", "out_start", "out_stop", "child", "low", "high", "only", "counts", "twin"
NODE = np.dtype([("cut", np.int64), ("path", np.int64), *((name, np.int32) for name in _FIELDS)], align=True)
NOT_KEPT, SETTLED = -1, -2


class Tree(NamedTuple):
    nodes: NDArray[Any]
    rows: Ints
    counts: Ints  # of each node that keeps them: the number of places, each place's channel and total, and the sums


@inline_kernel
def same_cut(table: Table, guest: Guest, path: int, one: int, other: int) -> bool:
    if one == other:
        return True
    if one == LEAF or other == LEAF or (one ^ other) & CANDIDATE:
        return False
    return rule_of(table, guest, path, one) == rule_of(table, guest, path, other)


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
    n_places = np.int64(record[0])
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
def _open(node: Any, path: int, start: int, stop: int, out_start: int, out_stop: int, twin: int) -> None:
    node.path, node.start, node.stop, node.out_start, node.out_stop = path, start, stop, out_start, out_stop
    node.cut, node.child, node.low, node.high, node.only, node.counts, node.twin = LEAF, 0, 0, 0, MIXED, NOT_KEPT, twin


@inline_kernel
def _renumbered(cut: int, renumber: Ints) -> int:
    return cut if cut == LEAF else np.int64(renumber[cut >> 32]) << 32 | cut & CANDIDATE


@bare_kernel
def grow(
    table: Table,
    counts: Counts,
    nobody: Guest,
    root: int,
    order: Ints,
    lacks: Bools,
    reach: float,
    rows_a_place: int,
    old: Tree,
    renumber: Ints,
    tree: Tree,
    spare: Ints,
    waiting: Ints,
) -> tuple[int, int]:
    """Grow a tree in the room of `tree`, and return how many nodes and counts it has.

    The examples start in `order`, less those that it `lacks`. Nodes keep their counts if they have `rows_a_place`. The
    `old` tree may have no nodes. If it has, its examples are now at `renumber`, or at −1 if they are gone, and either
    none has come or none has gone. So a node with the same cuts above it, and as many examples, has the same ones.
    """
    nodes, rows, filled, n_inside = tree.nodes, tree.rows, 0, 0
    for outside in range(2):
        n_inside = filled
        for row in order:
            rows[filled] = row
            filled += lacks[row] == outside
    _open(nodes[0], root, 0, n_inside, n_inside, filled, 0 if len(old.nodes) else -1)
    n_nodes, n_counts, n_waiting, waiting[0] = 1, 0, 1, 0
    while n_waiting:
        n_waiting -= 1
        node = nodes[waiting[n_waiting]]
        inside, outside_rows = rows[node.start : node.stop], rows[node.out_start : node.out_stop]
        room, twin = tree.counts[n_counts:], old.nodes[node.twin] if node.twin >= 0 else node
        unchanged = node.twin >= 0 and twin.stop - twin.start == len(inside)
        if unchanged:
            node.cut, node.only = _renumbered(twin.cut, renumber), twin.only
            if node.cut != LEAF:
                node.low, node.high, node.counts = renumber[twin.low], renumber[twin.high], min(twin.counts, NOT_KEPT)
                length = _record_length(table, old.counts[twin.counts]) if twin.counts >= 0 else 0
                if 0 < length <= len(room):
                    _copy(old.counts[twin.counts :], room[:length])
                    node.counts, n_counts = n_counts, n_counts + length
        else:
            n_places, node.only = add_up(table, counts, inside)
            if node.only == MIXED and len(inside) >= SMALLEST_SPLIT:
                low, high = node.low, node.high = find_pivots(table, inside, node.path)
                turn = weigh(table, counts, nobody, 0, inside, node.path, low, high, n_places, False)
                if turn != LEAF:
                    node.cut = best_cut(counts, turn, low, high, n_places, n_places, 0)
                if turn == 0:
                    if _lead(counts, len(inside), n_places, node.cut & CANDIDATE) > reach:
                        node.counts = SETTLED
                    elif len(inside) >= rows_a_place * (n_places + 1) and _record_length(table, n_places) <= len(room):
                        _keep_counts(table, counts, n_places, room)
                        node.counts, n_counts = n_counts, n_counts + _record_length(table, n_places)
        if node.cut == LEAF:
            continue
        follows = node.twin >= 0 and twin.cut != LEAF and renumber[twin.cut >> 32] >= 0
        follows = follows and same_cut(table, nobody, node.path, node.cut, _renumbered(twin.cut, renumber))
        rule = rule_of(table, nobody, node.path, node.cut)
        middle = node.start + partition(table, rule, inside, spare)
        out_middle = node.out_start + partition(table, rule, outside_rows, spare)
        twins = (np.int64(twin.child), twin.child + 1) if follows else (-1, -1)
        _open(nodes[n_nodes], mix(node.path, 0), node.start, middle, node.out_start, out_middle, twins[0])
        _open(nodes[n_nodes + 1], mix(node.path, 1), middle, node.stop, out_middle, node.out_stop, twins[1])
        node.child, waiting[n_waiting], waiting[n_waiting + 1] = n_nodes, n_nodes + 1, n_nodes
        n_nodes, n_waiting = n_nodes + 2, n_waiting + 2
    return n_nodes, n_counts

"""What a test row changes in a tree, under each of its labels.

The test row walks down from the root while each node, with the test row in it, keeps its cut. The subtrees that it
passes by have the same paths and examples as before, and so have not changed. At its *changed node* the cut changes, or
the node is a leaf. That subtree is grown again, as far as out-of-bag examples reach into it, and their votes are
replaced.

All labels walk together, and part only at a node where they lead to different cuts.
"""

from typing import Any, NamedTuple

import numpy as np

from exactcp._arrays import Bools, Ints
from exactcp._forest.cuts import (
    LEAF,
    MIXED,
    SMALLEST_SPLIT,
    Counts,
    TestRow,
    add_up,
    best_cut,
    blank_counts,
    cuts_by_label,
    find_pivots,
    partition,
    picks,
    pivots_with,
    rule_of,
    weigh,
)
from exactcp._forest.hashing import mix
from exactcp._forest.table import Table
from exactcp._forest.trees import SETTLED, Tree, recall_counts, same_cut
from exactcp._forest.votes import Ballot, Trees, cast, cast_below, next_node, tree_at
from exactcp._jit.compiler import bare_kernel, boolean, inline_kernel, int32, int64

NOWHERE = -1  # the changed node of a label that changes no vote
ABSENT, JOINED, CHOSEN = range(3)  # the test row is not in a waiting node, is in it, or has also had its cuts chosen


class Room(NamedTuple):
    """The scratch arrays of one thread."""

    counts: Counts
    labels: Ints
    cuts: Ints  # for each label
    inside: Ints
    outside: Ints
    buffer: Ints
    waiting: Ints  # nodes of a stored tree
    pending: Ints  # nodes of a regrown one


def blank_room(table: Table) -> Room:
    n, n_labels = len(table.keys), len(table.weights)
    inside, outside, buffer = np.empty((3, n + 1), np.uint32)
    labels, cuts = np.zeros(n_labels, np.int32), np.empty(n_labels, np.int64)
    waiting, pending = np.empty(n + 2, np.int64), np.empty((n + n_labels + 2, 8), np.int64)
    return Room(blank_counts(table), labels, cuts, inside, outside, buffer, waiting, pending)


@inline_kernel
def gather_alike(labels: Ints, outcomes: Ints) -> int:
    """Move the labels whose outcome is that of the first to the front, and return their number."""
    n_alike = 1
    for i in range(1, len(labels)):
        if outcomes[labels[i]] == outcomes[labels[0]]:
            labels[i], labels[n_alike] = labels[n_alike], labels[i]
            n_alike += 1
    return n_alike


@bare_kernel
def find_changes(table: Table, room: Room, tree: Tree, test: TestRow, labels: Ints, changes: Ints) -> None:
    """Write the changed node of each of these labels, and in `room.cuts` its new cut unless it was a leaf.

    The labels are shuffled on the way.
    """
    counts, number, n_walking = room.counts, 0, len(labels)
    while n_walking:
        node = tree.nodes[number]
        scores_none = node.out_start == node.out_stop
        if node.cut == LEAF or scores_none:
            for label in labels[:n_walking]:
                stays_pure = label == node.only and not table.regression
                changes[label] = NOWHERE if stays_pure or scores_none else number
            return
        low, high = pivots_with(table, test, node.path, int64(node.low), int64(node.high))
        same_pivots = low == node.low and high == node.high
        if node.counts != SETTLED or not same_pivots:
            rows, counted = tree.rows[node.start : node.stop], same_pivots and node.counts >= 0
            n_places = (
                recall_counts(table, counts, tree.counts[node.counts :]) if counted else add_up(table, counts, rows)[0]
            )
            turn = weigh(table, counts, test, int64(1), rows, node.path, low, high, n_places, counted)
            cuts_by_label(table, counts, turn, low, high, n_places, int64(MIXED), labels[:n_walking], room.cuts)
            for i in range(n_walking - 1, -1, -1):
                if not same_cut(table, test, node.path, room.cuts[labels[i]], node.cut):
                    n_walking -= 1
                    changes[labels[i]], labels[i], labels[n_walking] = number, labels[n_walking], labels[i]
        number = next_node(table, test, node)


@inline_kernel
def _put(entry: Ints, node: tuple[Any, ...]) -> int:
    """Fill an entry of the pending nodes, and return 1 if any out-of-bag example is there to need it.

    A node is its path, its ranges of rows, of out-of-bag examples and of labels, and its state.
    """
    for i in range(len(node)):
        entry[i] = node[i]
    return node[3] < node[4]


@bare_kernel
def regrow(
    table: Table, room: Room, ballot: Ballot, test: TestRow, tree: Tree, top: int, n_outside: int, labels: Ints
) -> None:
    """Grow the subtree of a changed node with the test row in it, and cast its votes for `room.outside`.

    Labels that part at a node take turns with its rows. Each only shuffles them, so the next finds the same set.
    """
    counts, pending, node = room.counts, room.pending, tree.nodes[top]
    rows, state = tree.rows[node.start : node.stop], JOINED if node.cut == LEAF else CHOSEN
    for i in range(len(rows)):
        room.inside[i] = rows[i]
    n_pending = _put(pending[0], (node.path, 0, len(rows), 0, n_outside, 0, len(labels), state))
    while n_pending:
        n_pending -= 1
        entry = pending[n_pending]
        path, start, stop, out_start = entry[0], entry[1], entry[2], entry[3]
        out_stop, first, last, state = entry[4], entry[5], entry[6], entry[7]
        inside, outside = room.inside[start:stop], room.outside[out_start:out_stop]
        joined, cut = int64(state != ABSENT), LEAF
        if state != CHOSEN and len(inside) + joined >= SMALLEST_SPLIT:
            n_places, only = add_up(table, counts, inside)
            if only == MIXED or (joined and (last - first > 1 or labels[first] != only)):
                low, high = find_pivots(table, inside, path)
                if joined:
                    low, high = pivots_with(table, test, path, low, high)
                turn = weigh(table, counts, test, joined, inside, path, low, high, n_places, boolean(False))
                if joined:
                    cuts_by_label(table, counts, turn, low, high, n_places, only, labels[first:last], room.cuts)
                    state = CHOSEN
                elif turn != LEAF:
                    cut = best_cut(counts, turn, low, high, n_places, n_places, int32(0))
        if state == CHOSEN:
            parting = first + gather_alike(labels[first:last], room.cuts)
            if parting < last:
                n_pending += _put(pending[n_pending], (path, start, stop, out_start, out_stop, parting, last, CHOSEN))
            cut, last = room.cuts[labels[first]], parting
        if cut == LEAF:
            cast(table, counts, ballot, inside, joined, labels[first:last], outside, 1.0)
            continue
        rule = rule_of(table, test, path, cut)
        middle = start + partition(table, rule, inside, room.buffer)
        out_middle = out_start + partition(table, rule, outside, room.buffer)
        picked = joined & picks(rule, test.codes[rule[0]])
        n_pending += _put(
            pending[n_pending], (mix(path, 1), middle, stop, out_middle, out_stop, first, last, joined - picked)
        )
        n_pending += _put(pending[n_pending], (mix(path, 0), start, middle, out_start, out_middle, first, last, picked))


@bare_kernel
def join(table: Table, room: Room, ballot: Ballot, trees: Trees, test: TestRow, lacks: Bools, changes: Ints) -> None:
    """Turn the examples' votes, under each label of the ballot, into those of the forest with the test row."""
    for number in range(len(lacks)):
        if lacks[number]:
            continue
        tree, labels = tree_at(trees, number), room.labels[: len(ballot.votes)]
        for i in range(len(labels)):
            labels[i] = ballot.first_label + i
        find_changes(table, room, tree, test, labels, changes)
        while len(labels):
            n_alike, changed = gather_alike(labels, changes), changes[labels[0]]
            alike, labels = labels[:n_alike], labels[n_alike:]
            if changed == NOWHERE:
                continue
            node = tree.nodes[changed]
            cast_below(table, room.counts, ballot, tree, changed, alike, -1.0, room.waiting)
            n_outside = node.out_stop - node.out_start
            for i in range(n_outside):
                room.outside[i] = tree.rows[node.out_start + i]
            regrow(table, room, ballot, test, tree, changed, n_outside, alike)

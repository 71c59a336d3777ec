"""How a test row changes the number of examples that score above it, without working out every score.

A p-value needs only the side of the test row's own score on which each example's lies. An example under k changed nodes
loses those k votes and gains k new ones, each between 0 and ONE. Where both bounds lie on one side, the example stays
there. Only the few others are *doubtful*, and subtrees are regrown only as far as they reach.
"""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.ranking import RunningTally, count_move, weight_in
from exactcp._forest.cuts import TestRow
from exactcp._forest.joining import NOWHERE, Room, find_changes, gather_alike, regrow
from exactcp._forest.table import Table
from exactcp._forest.votes import ONE, Ballot, Trees, tree_at
from exactcp._jit.compiler import bare_kernel, inline_kernel, int64


class Standing(NamedTuple):
    """Before any test row, an example's share of its own class is (votes + added) / divisors."""

    leaf_votes: Ints  # what each tree gives to the example at each position of its rows
    votes: Floats
    added: Floats
    divisors: Floats


LABELS_AT_A_TIME = 32


class Ledger(NamedTuple):
    """What a test row does to the examples. Between test rows, `lost`, `taken` and `doubts` are zero."""

    changes: Ints  # (trees, labels)
    cuts: Ints  # likewise, of the changed nodes
    lost: Ints  # under one label: how many of each example's votes are taken back
    taken: Floats  # and their sum
    touched: Ints  # and the examples that lose any
    votes: Floats  # (labels, examples, 1), right only where the example is doubtful
    doubts: Ints  # for each example, a bit for each label under which it is doubtful
    doubtful: Ints  # the examples that have any


def blank_ledger(table: Table, n_trees: int) -> Ledger:
    n, n_labels = len(table.keys), len(table.weights)
    touched, doubtful = np.empty((2, n + 1), np.uint32)
    (changes, cuts), lost = np.empty((2, n_trees, n_labels), np.int64), np.zeros(n, np.int32)
    votes = np.zeros((min(n_labels, LABELS_AT_A_TIME), n, 1))
    return Ledger(changes, cuts, lost, np.zeros(n), touched, votes, np.zeros(n, np.uint32), doubtful)


@inline_kernel
def _take_back(trees: Trees, standing: Standing, ledger: Ledger, label: int) -> int:
    """Take back the votes cast under a label's changed nodes, and return how many examples lose any."""
    n_touched = 0
    for tree in range(len(trees.rows)):
        if ledger.changes[tree, label] != NOWHERE:
            node = trees.nodes[trees.node_starts[tree] + ledger.changes[tree, label]]
            rows, given = trees.rows[tree, node.out_start : node.out_stop], standing.leaf_votes[tree, node.out_start :]
            for i in range(len(rows)):
                row = ledger.touched[n_touched] = rows[i]
                n_touched += ledger.lost[row] == 0
                ledger.lost[row] += 1
                ledger.taken[row] += given[i]
    return n_touched


@inline_kernel
def _share(standing: Standing, row: int, votes: float) -> float:
    return (votes + standing.added[row]) / standing.divisors[row]


@inline_kernel
def _find_doubtful(
    trees: Trees, standing: Standing, ledger: Ledger, first: int, own: Floats, tally: RunningTally
) -> int:
    """Mark the doubts under the labels from `first` on, whose shares are `own`, and count the doubtful."""
    n_doubtful = 0
    for bit in range(len(own)):
        for row in ledger.touched[: _take_back(trees, standing, ledger, first + bit)]:
            least = standing.votes[row] - ledger.taken[row]
            most = least + ledger.lost[row] * float(ONE)
            ledger.lost[row], ledger.taken[row] = 0, 0
            doubtful = (_share(standing, row, least) <= own[bit]) & (own[bit] <= _share(standing, row, most))
            if doubtful and weight_in(tally, 0, first + bit, row):
                ledger.doubtful[n_doubtful], ledger.votes[bit, row, 0] = row, least
                n_doubtful += ledger.doubts[row] == 0
                ledger.doubts[row] |= 1 << bit
    return n_doubtful


@inline_kernel
def _select(room: Room, ledger: Ledger, outside: Ints, first: int, labels: Ints) -> tuple[int, int]:
    """Keep the examples that are doubtful under these labels, and the labels that have any. Return both numbers."""
    wanted = found = n_outside = n_labels = int64(0)
    for label in labels:
        wanted |= 1 << (label - first)
    for row in outside:
        room.outside[n_outside] = row
        n_outside += ledger.doubts[row] & wanted != 0
        found |= ledger.doubts[row]
    for label in labels:
        labels[n_labels] = label
        n_labels += found >> (label - first) & 1
    return n_outside, n_labels


@bare_kernel
def count_moves(
    table: Table,
    room: Room,
    ledger: Ledger,
    trees: Trees,
    standing: Standing,
    test: TestRow,
    lacks: Bools,
    own: Floats,
    tally: RunningTally,
) -> None:
    """Correct the tally of one test row, whose shares are `own`."""
    for number in range(len(lacks)):
        for label in range(len(own)):
            room.labels[label], ledger.changes[number, label] = label, NOWHERE
        if not lacks[number]:
            find_changes(table, room, tree_at(trees, number), test, room.labels, ledger.changes[number])
            for label in range(len(own)):
                ledger.cuts[number, label] = room.cuts[label]

    for first in range(0, len(own), LABELS_AT_A_TIME):
        shares, ballot = own[first : first + LABELS_AT_A_TIME], Ballot(ledger.votes, first, own, int64(-1))
        n_doubtful = _find_doubtful(trees, standing, ledger, first, shares, tally)
        for number in range(len(lacks) if n_doubtful else 0):
            tree, labels, changes = tree_at(trees, number), room.labels[: len(shares)], ledger.changes[number]
            for bit in range(len(labels)):
                labels[bit], room.cuts[first + bit] = first + bit, ledger.cuts[number, first + bit]
            while len(labels):
                n_alike, changed = gather_alike(labels, changes), changes[labels[0]]
                alike, labels = labels[:n_alike], labels[n_alike:]
                if changed != NOWHERE:
                    node = tree.nodes[changed]
                    n_outside, n_alike = _select(room, ledger, tree.rows[node.out_start : node.out_stop], first, alike)
                    if n_outside:
                        regrow(table, room, ballot, test, tree, changed, n_outside, alike[:n_alike])

        for row in ledger.doubtful[:n_doubtful]:
            before = _share(standing, row, standing.votes[row])
            for bit in range(len(shares)):
                if ledger.doubts[row] >> bit & 1:
                    after = _share(standing, row, ledger.votes[bit, row, 0])
                    count_move(tally, 0, first + bit, row, -before, -after)
            ledger.doubts[row] = 0

"""How a guest changes the number of examples that score above it, without working out every score.

A p-value needs only the side of the guest's own score on which each example's lies. An example under k departures loses
those k votes and gains k new ones, each between 0 and ONE. Where both bounds lie on one side, the example stays there.
Only the few others are *doubtful*, and subtrees are regrown only as far as they reach.
"""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._forest.cuts import Guest
from exactcp._forest.joining import NOWHERE, Room, find_departures, regrow
from exactcp._forest.table import Table
from exactcp._forest.votes import ONE, Ballot, Trees, tree_at
from exactcp._jit.compiler import bare_kernel


class Standing(NamedTuple):
    """Before any guest, an example's share of its own class is (votes + added) / divisors."""

    leaf_votes: Ints  # what each tree gives to the example at each position of its rows
    votes: Floats
    added: Floats
    divisors: Floats


class Ledger(NamedTuple):
    """What one guest and label do to the examples. Between two of them, it holds the standing votes and zeros."""

    votes: Floats  # (1, examples, 1)
    lost: Ints  # how many of each example's votes were taken back
    touched: Ints
    departures: Ints  # (trees, labels)


def blank_ledger(table: Table, standing: Standing) -> Ledger:
    n, departures = len(table.keys), np.empty((len(standing.leaf_votes), len(table.weights)), np.int64)
    return Ledger(standing.votes.reshape(1, n, 1).copy(), np.zeros(n, np.int32), np.empty(n + 1, np.uint32), departures)


@bare_kernel
def shift_counts(
    table: Table,
    room: Room,
    trees: Trees,
    standing: Standing,
    ledger: Ledger,
    codes: Ints,
    keys: Ints,
    lacks: Bools,
    own: Floats,
    mondrian: bool,
    smaller: Ints,
    at_most: Ints,
) -> None:
    """Correct for each guest and label how many examples have a `smaller` share than its `own`, or `at_most` it."""
    n_trees, n_labels = len(trees.rows), len(table.weights)
    votes, lost, touched, departures = ledger
    for number in range(len(keys)):
        guest = Guest(codes[number], keys[number])
        for tree in range(n_trees):
            for label in range(n_labels):
                room.labels[label], departures[tree, label] = label, NOWHERE
            if not lacks[number, tree]:
                find_departures(table, room, tree_at(trees, tree), guest, room.labels, departures[tree])
        for label in range(n_labels):
            n_touched, n_doubtful, bar = 0, 0, own[number, label]
            for tree in range(n_trees):
                if departures[tree, label] != NOWHERE:
                    node = trees.nodes[trees.node_starts[tree] + departures[tree, label]]
                    for position in range(np.uint64(node.out_start), np.uint64(node.out_stop)):
                        row = touched[n_touched] = trees.rows[tree, position]
                        n_touched += lost[row] == 0
                        lost[row] += 1
                        votes[0, row, 0] -= standing.leaf_votes[tree, position]

            for row in touched[:n_touched]:
                least, divisor = votes[0, row, 0] + standing.added[row], standing.divisors[row]
                most = votes[0, row, 0] + lost[row] * float(ONE) + standing.added[row]
                if least / divisor <= bar <= most / divisor and (not mondrian or table.labels[row] == label):
                    touched[n_doubtful] = row
                    n_doubtful += 1
                else:
                    votes[0, row, 0], lost[row] = standing.votes[row], 0

            room.labels[0], ballot = label, Ballot(votes, label, standing.votes, np.int64(-1))
            for tree in range(n_trees if n_doubtful else 0):
                if departures[tree, label] != NOWHERE:
                    node, n_outside = trees.nodes[trees.node_starts[tree] + departures[tree, label]], np.int64(0)
                    for row in trees.rows[tree, node.out_start : node.out_stop]:
                        room.outside[n_outside] = row
                        n_outside += lost[row] > 0
                    if n_outside:
                        rows = trees.rows[tree, node.start : node.stop]
                        regrow(table, room, ballot, guest, node.path, rows, n_outside, room.labels[:1])

            for row in touched[:n_doubtful]:
                before = (standing.votes[row] + standing.added[row]) / standing.divisors[row]
                after = (votes[0, row, 0] + standing.added[row]) / standing.divisors[row]
                smaller[number, label] += np.int64(after < bar) - np.int64(before < bar)
                at_most[number, label] += np.int64(after <= bar) - np.int64(before <= bar)
                votes[0, row, 0], lost[row] = standing.votes[row], 0

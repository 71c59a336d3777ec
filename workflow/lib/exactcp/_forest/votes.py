"""What a leaf tells the out-of-bag examples in it, and the sums of that over the trees.

Votes are an array (labels of the test row, examples, columns). For classes a leaf votes each class's share of ONE,
rounded down, so that sums are exact in any order. With a single column, only the share of the example's own class is
kept. For regression a leaf votes the mean of its examples' four *moments*.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactcp._arrays import Bools, Floats, Ints
from exactcp._forest.bins import IN_A_CELL
from exactcp._forest.cuts import LEAF, MIXED, Counts, TestRow, add_up, picks, place_of, rule_of
from exactcp._forest.table import Table
from exactcp._forest.trees import Tree
from exactcp._jit.compiler import bare_kernel, inline_kernel, int32, int64, shared_kernel

ONE = 720_720 * 1024  # every leaf size up to 16 divides it
TARGET, TEST, HEIGHT, SQUARE = range(4)  # a known target, 1 for the test row, the bin's height, and its square


class Trees(NamedTuple):
    """Trees end to end, so that one compiled call can visit them all."""

    nodes: NDArray[Any]
    rows: Ints  # (trees, examples)
    counts: Ints
    node_starts: Ints
    count_starts: Ints


class Ballot(NamedTuple):
    votes: Floats
    first_label: int  # the test row's label in votes[0]
    targets: Floats  # of the examples, in regression
    test_position: int  # the example whose target is unknown, if the test row is in the table


@shared_kernel
def tree_at(trees: Trees, number: int) -> Tree:
    nodes = trees.nodes[trees.node_starts[number] : trees.node_starts[number + 1]]
    return Tree(nodes, trees.rows[number], trees.counts[trees.count_starts[number] :])


def deviations(means: Floats) -> Floats:
    """Return the standard deviation of the bins, from mean moments."""
    return np.sqrt(means[..., SQUARE] - means[..., HEIGHT] ** 2 + IN_A_CELL)


@inline_kernel
def share(members: int, size: int) -> float:
    return np.floor(members * float(ONE) / size)


@inline_kernel
def _sum_in_any_order(values: Floats, rows: Ints) -> float:
    """Return a sum that does not depend on the order of the rows, which joining shuffles.

    Adding a large number and taking it off again rounds each value to a grid on which all sums are exact. What that
    rounds off is summed in the same way.
    """
    largest = coarse = fine = 0.0
    for row in rows:
        largest = max(largest, abs(values[row]))
    first = 4.0 * len(rows) * largest
    second = 2.0**-49 * len(rows) * first
    for row in rows:
        rounded = (values[row] + first) - first
        coarse, fine = coarse + rounded, fine + ((values[row] - rounded + second) - second)
    return coarse + fine


@bare_kernel
def cast(
    table: Table, counts: Counts, ballot: Ballot, rows: Ints, joined: int, labels: Ints, outside: Ints, sign: float
) -> None:
    """Add `sign` times the vote of a leaf of these rows, and the test row if it has `joined`, under each label."""
    votes, size = ballot.votes, len(rows) + joined
    if size == 0:
        return
    if table.regression:
        targets = _sum_in_any_order(ballot.targets, rows)
        n_test, heights, squares, unit = joined, 0, 0, sign / size
        for row in rows:
            label, n_test = table.labels[row], n_test + (row == ballot.test_position)
            heights, squares = heights + table.weights[label], squares + table.squares[label]
        for label in labels:
            layer = votes[label - ballot.first_label]
            height = (heights + table.weights[label] * joined) * unit
            square = (squares + table.squares[label] * joined) * unit
            for row in outside:
                layer[row, TARGET] += targets * unit
                layer[row, TEST] += n_test * unit
                layer[row, HEIGHT] += height
                layer[row, SQUARE] += square
        return
    n_places, _ = add_up(table, counts, rows)
    if votes.shape[2] == 1:
        for row in outside:
            place = place_of(counts, n_places, table.labels[row])
            members = counts.totals[place] if place < n_places else 0
            alike, unlike = sign * share(members + joined, size), sign * share(members, size)
            for label in labels:
                votes[label - ballot.first_label, row, 0] += alike if label == table.labels[row] else unlike
        return
    for label in labels:
        layer = votes[label - ballot.first_label]
        for place in range(n_places + (joined and place_of(counts, n_places, label) == n_places)):
            channel, members = (counts.channels[place], counts.totals[place]) if place < n_places else (label, int32(0))
            vote = sign * share(members + joined * (channel == label), size)
            for row in outside:
                layer[row, channel] += vote


@bare_kernel
def cast_below(
    table: Table, counts: Counts, ballot: Ballot, tree: Tree, top: int, labels: Ints, sign: float, waiting: Ints
) -> None:
    """Cast the votes of all leaves under a node."""
    n_waiting, waiting[0] = 1, top
    while n_waiting:
        n_waiting -= 1
        node = tree.nodes[waiting[n_waiting]]
        if node.out_start == node.out_stop:
            continue
        if node.cut == LEAF:
            outside = tree.rows[node.out_start : node.out_stop]
            cast(table, counts, ballot, tree.rows[node.start : node.stop], int64(0), labels, outside, sign)
        else:
            waiting[n_waiting], waiting[n_waiting + 1] = node.child + 1, node.child
            n_waiting += 2


@inline_kernel
def next_node(table: Table, test: TestRow, node: Any) -> int:
    rule = rule_of(table, test, node.path, node.cut)
    return node.child + 1 - picks(rule, test.codes[rule[0]])


@bare_kernel
def cast_for_rows(
    table: Table, counts: Counts, ballot: Ballot, trees: Trees, codes: Ints, asked: Bools, label: Ints, voter: Ints
) -> None:
    """Cast the votes of the trees that are `asked` for rows that are not in the table, with a column for each class."""
    for number in range(len(trees.rows)):
        tree = tree_at(trees, number)
        for row in range(len(codes)):
            if not asked[row, number]:
                continue
            node, voter[0] = tree.nodes[0], row
            while node.cut != LEAF:
                node = tree.nodes[next_node(table, TestRow(codes[row], int64(0)), node)]
            if node.only != MIXED and not table.regression:
                ballot.votes[0, row, node.only] += ONE
            else:
                cast(table, counts, ballot, tree.rows[node.start : node.stop], int64(0), label, voter, 1.0)

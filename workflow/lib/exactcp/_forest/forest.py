"""A grown forest, and the questions that the models ask of it."""

import threading
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._forest.bins import HEIGHTS, SQUARES
from exactcp._forest.cuts import BLOCK, TestRow, blank_counts
from exactcp._forest.hashing import mix, trees_lacking
from exactcp._forest.joining import Room, blank_room, join
from exactcp._forest.table import Coder, Table
from exactcp._forest.trees import NODE, Keeping, Tree, grow
from exactcp._forest.twins import Twins
from exactcp._forest.votes import Ballot, Trees, cast_below, cast_for_rows, tree_at
from exactcp._jit.threads import blocks, map_threads, stop_if_abandoned
from exactcp._jit.vectors import LANES

OUT_OF_BAG = 0.37  # the share of the trees that lack an example, as with bootstrap samples
CLASS_BONUS, BIN_BONUS = 0.05, 1.0  # of a node's first candidate: see `cuts`
COUNT_BYTES = 2**28  # about what the kept counts of a forest may take

_NO_TARGETS = np.empty(0)
_NO_TREE = Tree(np.empty(0, NODE), np.empty(0, np.uint32), np.empty(0, np.int32))
_ONE_LABEL = np.zeros(1, np.int32)


class Rows(NamedTuple):
    """Rows as the trees read them, and the trees that lack each."""

    codes: Ints
    keys: Ints
    lacks: Bools

    def test_row(self, row: int) -> TestRow:
        return TestRow(self.codes[row], int(self.keys[row]))


class CodedBag:
    """What the forests of one bag share, whatever labels they give to its examples."""

    def __init__(self, bag: Bag, n_trees: int, n_jobs: int) -> None:
        # An example needs a tree that lacks it, and one that has it.
        self.n_trees = max(int(n_trees), 2)
        self.n_out_of_bag = max(round(OUT_OF_BAG * self.n_trees), 1)
        self.seed = int(np.random.SeedSequence(bag.seed).generate_state(1, np.uint64).view(np.int64)[0])
        self.coder = Coder(bag.X, bag.categorical, self.seed, n_jobs)
        self.rows = self.read(bag.X, n_jobs)
        self.twins = Twins(self.rows.keys, bag.y)

    def read(self, X: Floats, n_jobs: int) -> Rows:
        codes, keys = self.coder.encode(X, n_jobs)
        return Rows(codes, keys, trees_lacking(keys, self.n_trees, self.n_out_of_bag))


class Forest:
    """The trees of some examples, whose labels are classes or, if `n_classes` is 0, bins.

    The `old` forest is that of a bag whose examples at `kept` come first in this one.
    """

    def __init__(
        self,
        examples: CodedBag,
        labels: Ints,
        n_classes: int,
        n_jobs: int,
        old: "Forest | None" = None,
        kept: Ints | None = None,
    ) -> None:
        self.examples, n_columns = examples, len(examples.coder.columns)
        tried = 3 * n_columns**0.5 if n_classes else min(n_columns, 6 * n_columns**0.5)
        n_blocks = 1 if n_columns <= LANES else max(2, round(min(tried, 4096) / LANES))
        self.table = Table(
            examples.rows.codes,
            examples.rows.keys,
            examples.coder.categorical,
            labels.astype(np.int32),
            weights=np.ones(n_classes, np.int32) if n_classes else HEIGHTS,
            squares=SQUARES,
            regression=not n_classes,
            n_blocks=n_blocks,
            bonuses=(CLASS_BONUS if n_classes else BIN_BONUS) / np.sqrt(1 + np.arange(n_blocks * BLOCK)),
        )
        self.trees = self._grow(old if self._can_reuse(old, kept) else None, kept, n_jobs)

    def _can_reuse(self, old: "Forest | None", kept: Ints | None) -> bool:
        """Return whether the old nodes still mean the same. A new class may have shifted the others' numbers."""
        if old is None or kept is None:
            return False
        same_labels = np.array_equal(self.table.labels[: len(kept)], old.table.labels[kept])
        return same_labels and np.array_equal(self.table.categorical, old.table.categorical)

    def _grow(self, old: "Forest | None", kept: Ints | None, n_jobs: int) -> Trees:
        table, examples, n = self.table, self.examples, len(self.table.keys)
        renumber = np.full(0 if old is None else len(old.table.keys), -1, np.int32)
        if old is not None and kept is not None:
            renumber[kept] = np.arange(len(kept))
        reach = (np.ptp(table.weights) ** 2 if table.regression else 2) + table.bonuses[0]
        # With r rows a place, about 2·n/r places keep their sums.
        sums = 2 * n * table.n_blocks * BLOCK
        rows_a_place = max(2, -(-4 * sums * examples.n_trees // COUNT_BYTES))
        rows, no_row = np.empty((examples.n_trees, n), np.uint32), TestRow(table.codes[0], 0)
        keeping, order = Keeping(float(reach), rows_a_place), examples.twins.order

        def grow_some(numbers: slice) -> list[tuple[Ints, Ints]]:
            nodes, kept_counts = np.empty(2 * n, NODE), np.empty(2 * sums // rows_a_place, np.int32)
            counts, scratch = blank_counts(table), (np.empty(n, np.uint32), np.empty(n + 2, np.int64))
            grown: list[tuple[Ints, Ints]] = []
            for number, lacks in enumerate(examples.rows.lacks[order, numbers].T.copy(), numbers.start):
                stop_if_abandoned()
                inside = order.compress(~lacks)
                rows[number, : len(inside)], rows[number, len(inside) :] = inside, order.compress(lacks)
                trees = _NO_TREE if old is None else old.tree(number), renumber, Tree(nodes, rows[number], kept_counts)
                root = mix(examples.seed, number)
                n_nodes, n_counts = grow(table, counts, no_row, keeping, root, len(inside), *trees, *scratch)
                grown.append((nodes[:n_nodes].view(np.int64).copy(), kept_counts[:n_counts].copy()))
            return grown

        parts = map_threads(grow_some, blocks(examples.n_trees, 25, n_jobs), n_jobs)
        nodes, counts = zip(*(tree for part in parts for tree in part), strict=True)
        node_starts = np.cumsum([0, *(part.nbytes // NODE.itemsize for part in nodes)])
        count_starts = np.cumsum([0, *map(len, counts)])
        return Trees(np.concatenate(nodes).view(NODE), rows, np.concatenate(counts), node_starts, count_starts)

    def tree(self, number: int) -> Tree:
        return tree_at(self.trees, number)

    def empty_trees(self) -> Bools:
        roots = self.trees.nodes[self.trees.node_starts[:-1]]
        return roots["stop"] == 0

    def left_out_votes(self, n_columns: int, targets: Floats = _NO_TARGETS, test_position: int = -1) -> Floats:
        """Return the votes of each example's out-of-bag trees."""
        room = blank_room(self.table)
        ballot = Ballot(np.zeros((1, len(self.table.keys), n_columns)), 0, targets, test_position)
        for number in range(self.examples.n_trees):
            cast_below(self.table, room.counts, ballot, self.tree(number), 0, _ONE_LABEL, 1.0, room.waiting)
        return ballot.votes[0]

    def leaf_votes(self) -> Ints:
        """Return what each tree gives to the own class of the out-of-bag example at each position of its rows."""
        room, given = blank_room(self.table), np.empty(self.trees.rows.shape, np.int32)
        for number, rows in enumerate(self.trees.rows):
            ballot = Ballot(np.zeros((1, len(rows), 1)), 0, _NO_TARGETS, -1)
            cast_below(self.table, room.counts, ballot, self.tree(number), 0, _ONE_LABEL, 1.0, room.waiting)
            given[number] = ballot.votes[0, rows, 0]
        return given

    def votes_for(self, codes: Ints, asked: Bools, n_jobs: int, targets: Floats = _NO_TARGETS) -> Floats:
        """Return for each row the votes of the trees that it has `asked`."""
        # A single column would stand for the voter's own class, which a test row does not have.
        n_columns = 4 if self.table.regression else len(self.table.weights)
        votes = np.zeros((len(codes), max(n_columns, 2)))

        def vote(rows: slice) -> None:
            ballot, voter = Ballot(votes[None, rows], 0, targets, -1), np.empty(1, np.uint32)
            cast_for_rows(
                self.table, blank_counts(self.table), ballot, self.trees, codes[rows], asked[rows], _ONE_LABEL, voter
            )

        map_threads(vote, blocks(len(codes), 4096, n_jobs), n_jobs)
        return votes[:, :n_columns]

    def joined_votes(
        self, rooms: "Rooms", rows: Rows, row: int, votes: Floats, labels: slice, targets: Floats = _NO_TARGETS
    ) -> Floats:
        """Return what the examples' `votes` become once a row has joined, under each of these labels.

        Each label's votes have a last row of zeros, for the test row.
        """
        joined = np.empty((labels.stop - labels.start, len(votes) + 1, votes.shape[1]))
        joined[:, :-1], joined[:, -1] = votes, 0
        test, changes = rows.test_row(row), np.empty(len(self.table.weights), np.int64)
        ballot = Ballot(joined, labels.start, targets, -1)
        join(self.table, rooms.room, ballot, self.trees, test, rows.lacks[row], changes)
        return joined


class Rooms(threading.local):
    """A room for each thread that asks."""

    def __init__(self, table: Table) -> None:
        self.room: Room = blank_room(table)

"""A grown forest, and the questions that the models ask of it."""

import threading
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._forest.bins import HEIGHTS, SQUARES
from exactcp._forest.cuts import BLOCK, Counts, TestRow, blank_counts
from exactcp._forest.hashing import mix, trees_lacking
from exactcp._forest.joining import Room, blank_room, join
from exactcp._forest.table import Coder, Table
from exactcp._forest.trees import NODE, Keeping, Tree, grow
from exactcp._forest.twins import Twins
from exactcp._forest.votes import Ballot, Trees, cast_below, cast_for_rows, tree_at
from exactcp._frames.derived import word_columns
from exactcp._jit.compiler import bare_kernel, int64
from exactcp._jit.threads import blocks, map_threads, stop_if_abandoned, stream_threads
from exactcp._jit.vectors import LANES

OUT_OF_BAG = 0.37  # the share of the trees that lack an example, as with bootstrap samples
CLASS_BONUS, BIN_BONUS = 0.05, 1.0  # of a node's first candidate: see `cuts`
COUNT_BYTES = 2**28  # about what the kept counts of a forest may take

_NO_TARGETS = np.empty(0)
_CELLS_AT_A_TIME = 2**19  # so that small trees share a call, and large ones can be stopped
_NO_TREES = Trees(np.empty(0, NODE), np.empty((1, 0), np.uint32), np.empty(0, np.int32), *np.zeros((2, 2), np.int64))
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
        # No cut can read the words of a text.
        self.columns = slice(bag.X.shape[1] - sum(map(len, word_columns(bag).values())))
        categorical = None if bag.categorical is None else bag.categorical[self.columns]
        self.coder = Coder(bag.X[:, self.columns], categorical, self.seed, n_jobs)
        self.rows = self.read(bag.X, n_jobs)
        self.twins = Twins(self.rows.keys, bag.y)

    def read(self, X: Floats, n_jobs: int) -> Rows:
        codes, keys = self.coder.encode(X[:, self.columns], n_jobs)
        return Rows(codes, keys, trees_lacking(keys, self.n_trees, self.n_out_of_bag))


@bare_kernel
def _grow_trees(
    table: Table,
    counts: Counts,
    no_row: TestRow,
    keeping: Keeping,
    seed: int,
    first: int,
    order: Ints,
    lacks: Bools,
    old: Trees,
    renumber: Ints,
    new: Trees,
    buffer: Ints,
    waiting: Ints,
) -> None:
    """Grow the trees from the number `first` on, one after the other in the room of `new`."""
    for place in range(len(lacks)):
        rows, n_inside = new.rows[place], int64(0)
        for is_lacking in lacks[place]:
            n_inside += not is_lacking
        inside, outside = 0, n_inside
        for position, is_lacking in enumerate(lacks[place]):
            rows[outside if is_lacking else inside] = order[position]
            inside, outside = inside + (not is_lacking), outside + is_lacking
        room = new.counts[new.count_starts[place] :][: len(new.counts) // len(lacks)]
        tree = Tree(new.nodes[new.node_starts[place] :], rows, room)
        before, root = tree_at(old, first + place if len(renumber) else 0), mix(seed, first + place)
        n_nodes, n_counts = grow(
            table, counts, no_row, keeping, root, n_inside, before, renumber, tree, buffer, waiting
        )
        new.node_starts[place + 1] = new.node_starts[place] + n_nodes
        new.count_starts[place + 1] = new.count_starts[place] + n_counts


@bare_kernel
def _cast_all(
    table: Table, counts: Counts, ballot: Ballot, trees: Trees, numbers: Ints, labels: Ints, waiting: Ints
) -> None:
    for number in numbers:
        cast_below(table, counts, ballot, tree_at(trees, number), int64(0), labels, 1.0, waiting)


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
        # Regression has one place in a node, which is quick to count again, so it keeps less.
        rows_a_place = max(2, -(-4 * sums * examples.n_trees * (8 if table.regression else 1) // COUNT_BYTES))
        rows, no_row = np.empty((examples.n_trees, n), np.uint32), TestRow(table.codes[0], 0)
        keeping, order = Keeping(float(reach), rows_a_place), examples.twins.order

        trees = _NO_TREES if old is None else old.trees

        def grow_some(numbers: slice) -> tuple[Ints, Ints, Ints]:
            stop_if_abandoned()
            size = numbers.stop - numbers.start
            nodes, counts = np.empty(size * 2 * n, NODE), np.empty(size * (2 * sums // rows_a_place), np.int32)
            new = Trees(nodes, rows[numbers], counts, np.zeros(size + 1, np.int64), np.zeros(size + 1, np.int64))
            lacks = examples.rows.lacks[order, numbers].T.copy()
            scratch = np.empty(n, np.uint32), np.empty(n + 2, np.int64)
            shared = table, blank_counts(table), no_row, keeping, examples.seed
            _grow_trees(*shared, numbers.start, order, lacks, trees, renumber, new, *scratch)
            sizes = np.array([np.diff(new.node_starts), np.diff(new.count_starts)])
            return nodes[: new.node_starts[-1]].view(np.int64), counts[: new.count_starts[-1]], sizes

        at_a_time = int(np.clip(_CELLS_AT_A_TIME // sums, 1, 25))
        # These grow in place. Joining the parts at the end would take the forest's memory twice.
        all_nodes, all_counts, all_sizes = bytearray(), bytearray(), []
        for nodes, counts, sizes in stream_threads(grow_some, blocks(examples.n_trees, at_a_time, n_jobs), n_jobs):
            all_nodes += nodes.data
            all_counts += counts.data
            all_sizes.append(sizes)
        starts = np.pad(np.hstack(all_sizes).cumsum(axis=1), ((0, 0), (1, 0)))
        return Trees(np.frombuffer(all_nodes, NODE), rows, np.frombuffer(all_counts, np.int32), *starts)

    def empty_trees(self) -> Bools:
        roots = self.trees.nodes[self.trees.node_starts[:-1]]
        return roots["stop"] == 0

    def left_out_votes(
        self, n_columns: int, targets: Floats = _NO_TARGETS, test_position: int = -1, numbers: Ints | None = None
    ) -> Floats:
        """Return the votes of each example's out-of-bag trees, among all trees or those with these numbers."""
        room, numbers = blank_room(self.table), np.arange(self.examples.n_trees) if numbers is None else numbers
        ballot = Ballot(np.zeros((1, len(self.table.keys), n_columns)), 0, targets, test_position)
        _cast_all(self.table, room.counts, ballot, self.trees, numbers, _ONE_LABEL, room.waiting)
        return ballot.votes[0]

    def leaf_votes(self) -> Ints:
        """Return what each tree gives to the own class of the out-of-bag example at each position of its rows."""
        given = np.empty(self.trees.rows.shape, np.int32)
        for number, rows in enumerate(self.trees.rows):
            given[number] = self.left_out_votes(1, numbers=np.array([number]))[rows, 0]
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

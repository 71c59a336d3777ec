"""The forest's three forms for classes. A score is minus the class's share among out-of-bag trees and twins."""

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.ranking import Ranking, RunningTally, change
from exactcp._conformal.refits import Refits
from exactcp._conformal.ties import Tolerance
from exactcp._forest.forest import CodedBag, Forest, Rooms, Rows
from exactcp._forest.joining import blank_room
from exactcp._forest.ranks import Standing, blank_ledger, count_moves
from exactcp._forest.twins import added, divisors, pooled
from exactcp._forest.votes import ONE
from exactcp._jit.threads import blocks, map_threads, stop_if_abandoned, stream_threads

# Votes are whole numbers, so equal scores are bit for bit alike.
TOLERANCE = Tolerance(relative=0.0)
_VOTES_AT_A_TIME = 2**22


class Shares(Scorer):
    """A forest of classes. As a scorer it asks all of its trees, which is the inductive form."""

    def __init__(
        self, bag: Bag, n_trees: int, n_jobs: int, old: Forest | None = None, kept: Ints | None = None
    ) -> None:
        self.y, self.n_classes, self.examples = bag.y, bag.n_classes, CodedBag(bag, n_trees, n_jobs)
        self.forest = Forest(self.examples, bag.y, bag.n_classes, n_jobs, old=old, kept=kept)
        self.unit = float(ONE * self.examples.n_out_of_bag)

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        rows = self.examples.read(X, n_jobs)
        return -self.of_rows(rows._replace(lacks=np.ones_like(rows.lacks)), n_jobs)

    def of_rows(self, rows: Rows, n_jobs: int) -> Floats:
        """Return each row's shares among the trees that lack it, and its twins."""
        twins = np.zeros((len(rows.keys), self.n_classes))
        for row in self.examples.twins.shared(rows.keys):
            twins[row] = np.bincount(self.y[self.examples.twins.of(rows.keys[row])], minlength=self.n_classes)
        votes = self.forest.votes_for(rows.codes, rows.lacks, n_jobs)
        return pooled(votes, float(ONE * rows.lacks[0].sum()), twins, twins.sum(axis=1, keepdims=True))

    def evidence(self) -> tuple[Floats, Floats]:
        """Return for each example and class the out-of-bag trees' votes, and the number of twins."""
        members = (self.y[:, None] == np.arange(self.n_classes)).astype(float)
        return self.forest.left_out_votes(self.n_classes), self.examples.twins.sums(members)

    def left_out(self) -> Floats:
        votes, twins = self.evidence()
        return pooled(votes, self.unit, twins, self.examples.twins.numbers[:, None])


class RegrownClassification(ClassificationModel):
    """The definition: for each test row and label, the whole forest is grown on the bag with that example."""

    tolerance = TOLERANCE

    def __init__(self, bag: Bag, n_trees: int) -> None:
        self.bag, self.n_trees = bag, n_trees

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        return type(self)(bag, self.n_trees)

    @property
    def left_out(self) -> Floats:
        return Shares(self.bag, self.n_trees, 1).left_out()

    def shares_with(self, x: Floats, label: int, n_jobs: int) -> Floats:
        joined = self.bag._replace(X=np.vstack([self.bag.X, x]), y=np.append(self.bag.y, label))
        return Shares(joined, self.n_trees, n_jobs).left_out()

    def refits(self, x: Floats) -> Refits:
        return Refits(lambda label, _: self.shares_with(x, label, 1), self.bag.n_classes, 1)

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[Iterable[Floats]]:
        for x in X:
            yield map(partial(self.shares_with, x, n_jobs=n_jobs), range(self.bag.n_classes))


class JoinedClassification(ClassificationModel):
    """The optimized form: one forest, which each test row joins."""

    tolerance = TOLERANCE

    def __init__(
        self, bag: Bag, n_trees: int, n_jobs: int, old: Forest | None = None, kept: Ints | None = None
    ) -> None:
        self.bag, self.shares = bag, Shares(bag, n_trees, n_jobs, old, kept)
        self.forest, self.examples, self.unit = self.shares.forest, self.shares.examples, self.shares.unit
        self.alike = self.examples.twins.alike(bag.y)

    @cached_property
    def standing(self) -> Standing:
        leaf_votes, votes = self.forest.leaf_votes(), np.zeros(len(self.bag.y))
        for rows, given in zip(self.forest.trees.rows, leaf_votes, strict=True):
            votes[rows] += given
        return Standing(
            leaf_votes, votes, added(self.alike, self.unit), divisors(self.examples.twins.numbers, self.unit)
        )

    @cached_property
    def ranking(self) -> Ranking:
        return Ranking(-pooled(self.standing.votes, self.unit, self.alike, self.examples.twins.numbers))

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        return type(self)(bag, self.examples.n_trees, n_jobs, self.forest, kept)

    @cached_property
    def _evidence(self) -> tuple[Floats, Floats]:
        return self.shares.evidence()

    @property
    def left_out(self) -> Floats:
        """The examples' shares of each class among their out-of-bag trees and twins, with no test row in the bag."""
        return pooled(self._evidence[0], self.unit, self._evidence[1], self.examples.twins.numbers[:, None])

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[Iterable[Floats]]:
        rooms, rows, n_twins = Rooms(self.forest.table), self.examples.read(X, n_jobs), self.examples.twins.numbers
        own, (votes, twins) = self.shares.of_rows(rows, n_jobs), self._evidence
        all_added, all_divisors = added(twins, self.unit), divisors(n_twins, self.unit)[:, None]
        label_blocks = blocks(self.bag.n_classes, _VOTES_AT_A_TIME // votes.size)

        def under(row: int, labels: slice) -> Floats:
            shares = self.forest.joined_votes(rooms, rows, row, votes, labels)
            shares[:, :-1] += all_added
            shares[:, :-1] /= all_divisors
            shares[:, -1] = own[row]
            if len(same := self.examples.twins.of(rows.keys[row])):
                gained = np.arange(self.bag.n_classes) == np.arange(labels.start, labels.stop)[:, None, None]
                shares[:, same] = pooled(votes[same], self.unit, twins[same] + gained, len(same))
            return shares

        def in_turn(row: int) -> Iterator[Floats]:
            for labels in label_blocks:
                yield from under(row, labels)

        if len(label_blocks) > 1:
            return map(in_turn, range(len(X)))
        return stream_threads(lambda row: under(row, label_blocks[0]), range(len(X)), n_jobs)

    def tally(self, X: Floats, reference: Reference, n_jobs: int) -> Tally:
        table, trees, whole = self.forest.table, self.forest.trees, Tally.blank(len(X), self.bag.n_classes)

        def count(some: slice) -> None:
            rows = self.examples.read(X[some], 1)
            own, room, ledger = self.shares.of_rows(rows, 1), blank_room(table), blank_ledger(table, len(trees.rows))
            tally = self.ranking.tally(*TOLERANCE.band(-own), reference.take(some))
            for row, lacks in enumerate(rows.lacks):
                stop_if_abandoned()
                count_moves(
                    table, room, ledger, trees, self.standing, rows.test_row(row), lacks, own[row], tally.row(row)
                )
            for row in self.examples.twins.shared(rows.keys):
                self._count_twins(self.examples.twins.of(rows.keys[row])[:, None], tally, row)
            whole.fill(some, tally.of(-own))

        map_threads(count, blocks(len(X), 64, n_jobs), n_jobs)
        return whole

    def _count_twins(self, twins: Ints, tally: RunningTally, row: int) -> None:
        """Correct a test row's tally for its twins, which gain a twin. Their out-of-bag trees do not change."""
        gained = self.bag.y[twins] == (labels := np.arange(self.bag.n_classes))
        after = pooled(self.standing.votes[twins], self.unit, self.alike[twins] + gained, len(twins))
        above, at_least = change(tally, row, labels, twins, self.ranking.scores[twins], -after)
        tally.above[row] += above.sum(axis=0)
        tally.at_least[row] += at_least.sum(axis=0)

"""LS-SVM: ridge regression on ±1 for each class, and how a test row moves the examples' left-out outputs."""

from collections.abc import Callable, Iterator
from typing import Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.ranking import RunningTally
from exactcp._conformal.softmax import softmax_scores
from exactcp._conformal.ties import Tolerance
from exactcp._jit.threads import map_threads
from exactcp._recent import Recent
from exactcp._ridge.buckets import Buckets, LeftOut, count_scores, fill_buckets
from exactcp._ridge.smoother import Join, RidgeFit, Smoother


def signs_of(bag: Bag) -> Floats:
    return np.where(bag.y[:, None] == np.arange(bag.n_classes), 1.0, -1.0)


def leads(outputs: Floats, y: Ints, rivals: Bools) -> Floats:
    """Return the softmax score of each row's label among the classes `rivals`, from outputs that aim at ±1."""
    if rivals.sum() < 2:
        return np.full(len(y), -np.inf)
    return softmax_scores(np.where(rivals, (outputs + 1) / 2, -np.inf), y)


class Machines(Scorer):
    def __init__(self, bag: Bag, fit: RidgeFit) -> None:
        self.bag, self.fit = bag, fit

    def predictions(self, X: Floats, n_jobs: int) -> Floats:
        return self.fit.predict(X, n_jobs)

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        return -self.predictions(X, n_jobs)


class SoftmaxMachines(Machines):
    def scores(self, X: Floats, n_jobs: int) -> Floats:
        outputs, count = self.predictions(X, n_jobs), self.bag.n_classes
        # Under each label, the classes that have an example once a row with that label has joined.
        by_label = enumerate((np.bincount(self.bag.y, minlength=count) > 0) | np.eye(count, dtype=bool))
        return np.column_stack([leads(outputs, np.full(len(X), label), rivals) for label, rivals in by_label])


class FullMachines(ClassificationModel):
    def __init__(
        self, bag: Bag, smoother: Smoother, widened: Callable[[Bag, float], Tolerance], update: Callable[..., Smoother]
    ) -> None:
        """`widened` gives the tolerance for a fit's rounding, and `update` the smoother of a changed bag."""
        self.bag, self.fit, self.widened, self.update = bag, smoother.fit(signs_of(bag)), widened, update
        self.tolerance = widened(bag, self.fit.rounding)
        from_others = self.fit.from_others()[np.arange(len(bag.y)), bag.y]
        self.left_out = LeftOut(smoother.basis, smoother.slot, bag.y, from_others, smoother.one_minus_h)
        self._buckets: Recent[Buckets] = Recent()

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[Iterator[Floats]]:
        signs, from_others = signs_of(self.bag), self.fit.from_others()

        def by_label(join: Join) -> Iterator[Floats]:
            for targets in 2 * np.eye(self.bag.n_classes) - 1:
                moved = from_others + join.pull[:, None] * (
                    join.influence[:, None] * signs + (targets - join.predictions)
                )
                yield np.vstack([moved / join.one_minus_h[:, None], join.predictions])

        return map(by_label, self.fit.joins(X))

    def tally(self, X: Floats, reference: Reference, n_jobs: int) -> Tally:
        tally, strata = Tally.blank(len(X), self.bag.n_classes), reference.strata
        buckets = self._buckets.get(strata, lambda: fill_buckets(self.left_out, self.fit.smoother.leverage, strata))

        def count(rows: slice) -> None:
            probe = self.fit.probe(X[rows])
            part = RunningTally.blank(*self.tolerance.band(-probe.predictions), reference.take(rows))
            count_scores(self.left_out, buckets, probe, part)
            tally.fill(rows, part.of(-probe.predictions))

        map_threads(count, self.fit.blocks(len(X), n_jobs), n_jobs)
        return tally

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        return type(self)(bag, self.update(self.fit.smoother, bag.X, kept, n_jobs), self.widened, self.update)


class FullSoftmaxMachines(FullMachines):
    """Every class's output enters a score, so the buckets' bound on one output settles nothing."""

    tally = ClassificationModel.tally

    def scored(self, predictions: Floats, y: Ints) -> Floats:
        return leads(predictions, y, np.bincount(y, minlength=self.bag.n_classes) > 0)

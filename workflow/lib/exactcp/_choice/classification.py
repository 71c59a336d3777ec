"""The choice for classes. Each model aims at 1 for the class and 0 for the rest, and is judged by its Brier score."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._choice.candidates import N_TREES, TIE, Blends, handicapped
from exactcp._choice.smoothers import Joining, Smoothers
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.softmax import SHARPNESS, softmax_scores
from exactcp._conformal.ties import Tolerance
from exactcp._conformal.unimodal import without_dips
from exactcp._forest.classification import Shares

TOLERANCE = Tolerance(relative=TIE, absolute=TIE * SHARPNESS)
_BLOCK_ENTRIES = 2**21


def indicators(bag: Bag) -> Floats:
    return (bag.y[:, None] == np.arange(bag.n_classes)).astype(float)


class BestClassifier(Scorer):
    """The candidate that does best on the examples alone, which is the inductive form."""

    def __init__(self, smoothers: Smoothers, n_jobs: int) -> None:
        self.smoothers, self.blends = smoothers, Blends(smoothers.families)
        self.forest = Shares(smoothers.bag, N_TREES, n_jobs)
        r, f = smoothers.left_out(n_jobs), smoothers.Y - self.forest.left_out()
        self.errors = self.blends.errors((r * r).sum(axis=(1, 2)), np.tensordot(r, f), (f * f).sum()) / len(f)
        self.best = int(handicapped(self.errors).argmin())

    @property
    def candidates(self) -> pd.DataFrame:
        return self.blends.table(self.errors)

    def predictions(self, X: Floats, n_jobs: int) -> Floats:
        smoother, share = self.blends.smoother[self.best], self.blends.share[self.best]
        smoothed = self.smoothers.predictions(X, smoother, n_jobs)
        return (1 - share) * smoothed + share * self.forest.predictions(X, n_jobs)

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        outputs = self.predictions(X, n_jobs)
        return np.column_stack([softmax_scores(outputs, np.full(len(X), label)) for label in range(outputs.shape[1])])


class ChosenClassification(ClassificationModel):
    """For each test row and label, the candidate with the least error on the bag with that example scores the bag."""

    tolerance = TOLERANCE

    def __init__(self, smoothers: Smoothers, forest: ClassificationModel) -> None:
        self.smoothers, self.forest = smoothers, forest
        self.bag, self.blends = smoothers.bag, Blends(smoothers.families)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self | None:
        forest = self.forest.updated(bag, kept, n_jobs) if bag.in_pilot is None else None
        return None if forest is None else type(self)(self.smoothers.updated(bag, indicators(bag), kept), forest)

    @cached_property
    def _best(self) -> BestClassifier:
        return BestClassifier(self.smoothers, 1)

    @property
    def candidates(self) -> pd.DataFrame:
        return self._best.candidates

    def glance(self, X: Floats, n_jobs: int) -> Floats:
        return self._best.predictions(X, n_jobs)

    def parts(self, X: Floats, n_jobs: int) -> Iterator[tuple[Ints, Self, Floats]]:
        return ((rows, self, X[rows]) for rows in self.smoothers.alike(X))

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[Iterable[Floats]]:
        return map(self._chosen, self.smoothers.joinings(X, n_jobs), self.forest.predictions(X, n_jobs))

    def scored(self, predictions: Floats, y: Ints) -> Floats:
        return softmax_scores(without_dips(predictions, self.bag), y)

    def _chosen(self, smoothers: Joining, forest: Iterable[Floats]) -> Iterator[Floats]:
        """Yield the chosen candidate's left-out outputs under each label.

        A smoother leaves the test row the residual u = label − prediction, and example i the residual e_i + b_i·u.
        Their squares sum to Σ‖e‖² + 2u·Σb·e + (Σb² + 1)‖u‖², so all labels cost hardly more than one.
        """
        prediction, e, b = smoothers
        Y, labels, shares = self.smoothers.Y, np.eye(self.bag.n_classes), iter(forest)
        flat, first = e.reshape(len(e), -1), 0
        squares, cross, curvature = np.einsum("ki,ki->k", flat, flat), (b[:, None] @ e)[:, 0], (b * b).sum(axis=1) + 1
        while block := list(islice(shares, max(_BLOCK_ENTRIES // Y.size, 1))):
            own, first = labels[first : first + len(block)], first + len(block)
            u, f = own[:, None] - prediction, np.negative(block)
            f[:, :-1] += Y
            f[:, -1] += own
            errors = self.blends.errors(
                squares + (u * (2 * cross + curvature[:, None] * u)).sum(axis=2),
                f[:, :-1].reshape(len(f), -1) @ flat.T + (u * (b @ f[:, :-1] + f[:, -1:])).sum(axis=2),
                np.einsum("lic,lic->l", f, f),
            )
            for label, best in enumerate(handicapped(errors).argmin(axis=1)):
                smoother, share = self.blends.smoother[best], self.blends.share[best]
                outputs = np.vstack([Y - e[smoother] - b[smoother, :, None] * u[label, smoother], prediction[smoother]])
                yield (1 - share) * outputs + share * block[label]

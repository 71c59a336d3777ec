"""The choice for classes. Each model aims at 1 for the class and 0 for the rest, and is judged by its Brier score."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._choice.candidates import N_TREES, TIE, Blends, handicapped
from exactcp._choice.ridges import Joining, Ridges
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.softmax import SHARPNESS, softmax_scores
from exactcp._conformal.ties import Tolerance
from exactcp._forest.classification import Shares
from exactcp._jit.threads import stream_threads

TOLERANCE = Tolerance(relative=TIE, absolute=TIE * SHARPNESS)
_BLOCK_ENTRIES = 2**21


def indicators(bag: Bag) -> Floats:
    return (bag.y[:, None] == np.arange(bag.n_classes)).astype(float)


class BestClassifier(Scorer):
    """The candidate that does best on the examples alone, which is the inductive form."""

    def __init__(self, ridges: Ridges, n_jobs: int) -> None:
        self.ridges, self.forest, self.blends = ridges, Shares(ridges.bag, N_TREES, n_jobs), Blends(ridges.families)
        r, f = ridges.left_out(n_jobs), ridges.Y - self.forest.left_out()
        self.errors = self.blends.errors((r * r).sum(axis=(1, 2)), np.tensordot(r, f), (f * f).sum()) / len(f)
        self.best = int(handicapped(self.errors).argmin())

    @property
    def candidates(self) -> pd.DataFrame:
        return self.blends.table(self.errors)

    def predictions(self, X: Floats, n_jobs: int) -> Floats:
        ridge, share = self.blends.ridge[self.best], self.blends.share[self.best]
        return (1 - share) * self.ridges.predictions(X, ridge, n_jobs) + share * self.forest.predictions(X, n_jobs)

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        outputs = self.predictions(X, n_jobs)
        return np.column_stack([softmax_scores(outputs, np.full(len(X), label)) for label in range(outputs.shape[1])])


class ChosenClassification(ClassificationModel):
    """For each test row and label, the candidate with the least error on the bag with that example scores the bag."""

    tolerance = TOLERANCE

    def __init__(self, ridges: Ridges, forest: Any) -> None:
        self.ridges, self.forest, self.bag, self.blends = ridges, forest, ridges.bag, Blends(ridges.families)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self | None:
        forest = self.forest.updated(bag, kept, n_jobs)
        return forest and type(self)(type(self.ridges)(bag, indicators(bag)), forest)

    @cached_property
    def candidates(self) -> pd.DataFrame:
        return BestClassifier(self.ridges, 1).candidates

    def parts(self, X: Floats, n_jobs: int) -> Iterator[tuple[Ints, Self, Floats]]:
        return ((rows, self, X[rows]) for rows in self.ridges.alike(X))

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[Iterable[Floats]]:
        return map(self._chosen, self.ridges.joinings(X, n_jobs), self.forest.predictions(X, n_jobs))

    def scores(self, X: Floats, n_jobs: int) -> Iterator[Floats]:
        def score(by_label: Iterable[Floats]) -> Floats:
            return np.array([softmax_scores(outputs, np.append(self.bag.y, y)) for y, outputs in enumerate(by_label)])

        return stream_threads(score, self.predictions(X, n_jobs), n_jobs)

    def _chosen(self, ridges: Joining, forest: Iterable[Floats]) -> Iterator[Floats]:
        """Yield the chosen candidate's left-out outputs under each label.

        A ridge model leaves the test row the residual u = label − prediction, and example i the residual e_i + b_i·u.
        Their squares sum to Σ‖e‖² + 2u·Σb·e + (Σb² + 1)‖u‖², so all labels cost hardly more than one.
        """
        prediction, e, b = ridges
        Y, labels, shares = self.ridges.Y, np.eye(self.bag.n_classes), iter(forest)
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
                ridge, share = self.blends.ridge[best], self.blends.share[best]
                outputs = np.vstack([Y - e[ridge] - b[ridge, :, None] * u[label, ridge], prediction[ridge]])
                yield (1 - share) * outputs + share * block[label]

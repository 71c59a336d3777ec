"""The measure for classes that chooses its own model."""

from typing import Any

import pandas as pd

from exactcp._choice.candidates import N_TREES
from exactcp._choice.classification import TOLERANCE, BestClassifier, ChosenClassification, indicators
from exactcp._choice.smoothers import RefittedSmoothers, Smoothers
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.ties import Tolerance
from exactcp._forest.classification import JoinedClassification, RegrownClassification
from exactcp._pilot.classification import ClassBlend, PilotClassification
from exactcp._pilot.ranked import RefittedRows
from exactcp.measures._base import ClassificationMeasure
from exactcp.measures._forest import read_table


class Auto(ClassificationMeasure):
    """How unlikely the best of many models finds an example's label. It takes a raw frame and has no settings.

    Below 1,500 examples, the candidates are a random forest, linear and kernel ridge regression at many settings, and
    blends of the forest with each of those. For each test row and label, the one with the least leave-one-out Brier
    score on the bag with that example is chosen, so the tuning is inside the guarantee. With f its left-out outputs,
    the score is ``log Σ_{c ≠ y} exp(10·f_c) − 10·f_y``.

    From 1,500 examples, most are a random *pilot*, from which a blend f of boosting, neural networks, a Gaussian
    process, ridge regression and local kriging is learnt. A test row is ranked among the others by the score ``−f_y``,
    and all serve as neighbours in kriging.

    Both use the words of a column of short texts. A set is widened for a row that lies far beyond the examples, or has
    a gap or a category that those never had.

    The fitted estimator's `candidates_` shows how each candidate does, and its `ranked_` which examples are ranked.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from exactcp import FullConformalClassifier
    >>> X, y = load_wine(return_X_y=True, as_frame=True)
    >>> FullConformalClassifier(Auto(), random_state=0).fit(X[1:], y[1:]).predict_set(X[:1])
    array([[ True, False, False]])
    """

    _reads = "table"
    _leaves_out_copies = True
    _widens = True
    _takes_derived = True
    _predicts_classes = True
    _pilot_from = 1500

    def score(self, X: Any, y: Any, x: Any, label: Any) -> float:
        """Return the score of (x, label) under the best candidate for (X, y) and that example, with seed 0."""
        bag, row = read_table(X, x, self)
        labels, classes = pd.factorize(pd.Series([*y, label]))
        (scores,) = self._optimized(bag._replace(y=labels[:-1], n_classes=len(classes)), 1).scores(row[None], 1)
        return float(scores[labels[-1], -1])

    def _tolerance(self, bag: Bag) -> Tolerance:
        return TOLERANCE

    def _standard(self, bag: Bag, n_jobs: int) -> ClassificationModel:
        if bag.in_pilot is not None:
            return PilotClassification(_blend_of(bag, n_jobs), bag, n_jobs, RefittedRows)
        return ChosenClassification(RefittedSmoothers(bag, indicators(bag)), RegrownClassification(bag, N_TREES))

    def _optimized(self, bag: Bag, n_jobs: int) -> ClassificationModel:
        if bag.in_pilot is not None:
            return PilotClassification(_blend_of(bag, n_jobs), bag, n_jobs)
        return ChosenClassification(Smoothers(bag, indicators(bag)), JoinedClassification(bag, N_TREES, n_jobs))

    def _inductive(self, bag: Bag, n_jobs: int) -> Scorer:
        if len(bag.y) >= self._pilot_from:
            return _blend_of(bag, n_jobs)
        return BestClassifier(Smoothers(bag, indicators(bag)), n_jobs)


def _blend_of(bag: Bag, n_jobs: int) -> ClassBlend:
    return bag.taught if isinstance(bag.taught, ClassBlend) else ClassBlend.fit(bag, n_jobs)

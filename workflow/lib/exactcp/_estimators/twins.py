"""A row with an example's features, where copies are left out and the features fix the target, as in a price list.

Such a row gets its twin's label or target, which is right whether a join has repeated the rows or they are independent.
It can be missed only if it is the first to contradict a twin. A bag has two such rows at most, since the table without
one of them must have no other contradiction. Of n + 1 rows with D distinct ones, the ranking misses ε·D at most, so all
misses are within ε·(n + 1) once there are 2/ε copies.

Every example's score is 0 here. The row weighs D/n of an example, so that its p-values are those of n examples.
"""

from typing import Any

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.inductive import InductiveClassification, InductiveRegression
from exactcp._conformal.models import Predictor, Scorer
from exactcp._conformal.regions import Targets
from exactcp._conformal.ties import Tolerance
from exactcp._estimators.labels import number_labels
from exactcp._estimators.state import State


class _GivenTarget(Predictor):
    targets = Targets(np.empty(0), offset=0.0, spread=0.0, tolerance=0.0)

    def centred(self, X: Floats, n_jobs: int) -> Floats:
        return X


class _GivenLabel(Scorer):
    def __init__(self, n_classes: int) -> None:
        self.labels = np.arange(n_classes)

    def scores(self, X: Ints, n_jobs: int) -> Floats:
        return (X[:, None] != self.labels).astype(float)


def model_of_twins(state: State, outcomes: np.ndarray) -> tuple[Any, np.ndarray]:
    """Return a model that predicts each row's outcome, and the rows as it reads them, which is as those outcomes."""
    labels, n_classes = state.strata.y, state.bag.n_classes
    zeros = np.zeros(len(labels))
    if not n_classes:
        return InductiveRegression(_GivenTarget(), zeros, zeros, 1), state.settings.scale.forth(outcomes)
    model = InductiveClassification(_GivenLabel(n_classes), Bag(labels, labels, n_classes), zeros, Tolerance(0.0))
    return model, number_labels(outcomes, state.bag.classes)

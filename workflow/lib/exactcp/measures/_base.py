"""What a measure provides: its definition, a fitted form for inductive prediction, and one for full prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from sklearn.base import BaseEstimator

from exactcp._kernels.arrays import Floats, Ints
from exactcp._pvalues import Tally, Tolerance
from exactcp._regions import Lines, Targets

Encoder = Callable[[Floats], Floats]
LineConsumer = Callable[[Ints, Lines], None]


class Bag(NamedTuple):
    """Examples to fit on: encoded rows, and targets or labels 0 … n_classes − 1. A class may be empty."""

    X: Floats
    y: Any
    n_classes: int = 0
    mondrian: bool = False
    seed: int = 0


class Scorer(ABC):
    """A classification measure fitted on a bag that stays as it is."""

    @abstractmethod
    def scores(self, X: Floats, n_jobs: int) -> Floats:
        """Return the score of each row under each label."""

    def own_scores(self, X: Floats, y: Ints, n_jobs: int) -> Floats:
        """Return the score of each row under its own label."""
        return self.scores(X, n_jobs)[np.arange(len(y)), y]


class Predictor(ABC):
    """A regression measure fitted on a bag that stays as it is."""

    targets: Targets

    @abstractmethod
    def centred(self, X: Floats, n_jobs: int) -> Floats:
        """Return the predictions, less the targets' offset."""

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        return self.centred(X, n_jobs) + self.targets.offset


class Updatable(Protocol):
    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        """Return the model of `bag`, and leave this one as it is.

        The bag starts with this model's examples at the positions `kept`. Either all are kept or none is new.
        """


class FullClassification(Updatable, Protocol):
    tolerance: Tolerance

    def tally(self, X: Floats, n_jobs: int) -> Tally:
        """Compare each row, under each label, with the examples as they score once it has joined them."""


class FullRegression(Updatable, Protocol):
    def predict(self, X: Floats, n_jobs: int) -> Floats: ...

    def lines(self, X: Floats, consume: LineConsumer, n_jobs: int) -> None:
        """Pass the positions and lines of some rows at a time to `consume`, in any order and from any thread."""


def unchanged(X: Floats) -> Floats:
    return X


class Measure(BaseEstimator, ABC):
    """Settings only: what is learnt from data lives in the objects that a measure returns."""

    task: ClassVar[str]

    @abstractmethod
    def _check(self) -> None:
        """Raise ValueError for a bad setting."""

    def _encoder(self, X: Floats) -> Encoder:
        """Return what turns rows into the points that the measure works on."""
        return unchanged

    def _check_size(self, n: int, features: int) -> None:
        """Raise ValueError where a bag of this size is past the measure's limit."""


class ClassificationMeasure(Measure):
    task = "classification"
    _needs_two_classes: ClassVar[bool] = True

    @abstractmethod
    def _tolerance(self, bag: Bag) -> Tolerance: ...

    @abstractmethod
    def _score(self, bag: Bag, x: Floats, label: int) -> float:
        """The definition: how strange (x, label) is beside the bag."""

    @abstractmethod
    def _inductive(self, bag: Bag, n_jobs: int) -> Scorer: ...

    @abstractmethod
    def _optimized(self, bag: Bag, n_jobs: int) -> FullClassification: ...


class RegressionMeasure(Measure):
    """The absolute residual of a prediction that is a weighted sum of the bag's targets."""

    task = "regression"

    @abstractmethod
    def _targets(self, y: Floats) -> Targets: ...

    @abstractmethod
    def _weights(self, X: Floats, x: Floats) -> Floats:
        """The definition: the weight of each example's target in the prediction for x."""

    @abstractmethod
    def _inductive(self, bag: Bag, n_jobs: int) -> Predictor: ...

    @abstractmethod
    def _optimized(self, bag: Bag, n_jobs: int) -> FullRegression: ...

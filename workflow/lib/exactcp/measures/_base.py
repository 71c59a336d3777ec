"""What a measure provides: its definition, a fitted form for inductive prediction, and one for full prediction."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from sklearn.base import BaseEstimator

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Predictor, RegressionModel, Scorer
from exactcp._conformal.p_values import Tolerance
from exactcp._conformal.regions import Targets

Encoder = Callable[[Floats], Floats]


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
    def _optimized(self, bag: Bag, n_jobs: int) -> ClassificationModel: ...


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
    def _optimized(self, bag: Bag, n_jobs: int) -> RegressionModel: ...

"""What a measure provides. Its definition, `score`, is enough: every other method has a default."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag, in_canonical_order, without
from exactcp._conformal.inductive import InductiveRegression
from exactcp._conformal.models import ClassificationModel, RegressionModel, Scorer
from exactcp._conformal.regions import Targets
from exactcp._conformal.scan import TOLERANCE, FullScan, InductiveScan
from exactcp._conformal.standard import AllScores, Score, StandardClassification, StandardRegression
from exactcp._conformal.ties import Tolerance
from exactcp._frames.columns import Reads
from exactcp._frames.encoding import Unseen

Encoder = Callable[[Any], Any]

# What a built-in measure derives from its own definition, and what is therefore wrong for any other.
_DERIVED = [
    "_score",
    "_tolerance",
    "_encoder",
    "_unseen",
    "_standard",
    "_optimized",
    "_inductive",
    "_calibrated",
    "_reads",
    "_predicts_classes",
    "_pilot_from",
    "_leaves_out_copies",
    "_widens",
    "_takes_derived",
]


def unchanged(X: Any) -> Any:
    return X


class Measure(BaseEstimator, ABC):
    """Settings only: what is learnt from data lives in the models that a measure returns."""

    task: ClassVar[str]
    _reads: ClassVar[Reads] = "numbers"
    _needs_two_classes: ClassVar[bool] = True
    _predicts_classes: ClassVar[bool] = False
    _tie_remedy: ClassVar[str | None] = None
    _pilot_from: ClassVar[float] = np.inf  # the number of examples from which a bag has a pilot
    _leaves_out_copies: ClassVar[bool] = False  # where they cannot be chance
    _widens: ClassVar[bool] = False  # its answers for rows unlike the examples. It must read a raw table
    _takes_derived: ClassVar[bool] = False  # columns: the calendars of a raw table's dates, and the words of its texts

    def __init_subclass__(cls, **kwargs: Any) -> None:
        """Let a user's `score` replace the fast forms that it would inherit from a built-in measure."""
        super().__init_subclass__(**kwargs)
        if "score" in vars(cls) and not cls.__module__.startswith("exactcp."):
            plain = ClassificationMeasure if issubclass(cls, ClassificationMeasure) else RegressionMeasure
            for name in _DERIVED:
                if hasattr(plain, name) and name not in vars(cls):
                    setattr(cls, name, getattr(plain, name))
            cls._needs_two_classes = False

    @abstractmethod
    def score(self, X: Any, y: Any, x: Any, outcome: Any, /) -> float: ...

    def left_out_scores(self, X: Floats, y: np.ndarray) -> Floats:
        """Return each example's `score` beside all the others. Override it to give your measure a fast form."""
        return np.array([self.score(without(X, i), without(y, i), X[i], y[i]) for i in range(len(y))])

    def _check(self) -> None:
        """Raise ValueError for a bad setting."""

    def _check_size(self, n: int, features: int) -> None:
        """Raise ValueError where a bag of this size is past the measure's limit."""

    def _advice(self, bag: Bag) -> str | None:
        """Return a warning where the settings suit this bag badly."""
        return None

    def _encoder(self, X: Floats) -> Encoder:
        """Return what turns rows into the points that the measure works on."""
        return unchanged

    def _points(self, X: Any, x: Any) -> tuple[Floats, Floats]:
        """Return the points of a caller's examples and row, after a feature map or the cosine's scaling."""
        encode = self._encoder(rows := np.ascontiguousarray(X, dtype=float))
        return encode(rows), encode(np.array(x, dtype=float, ndmin=2))[0]

    def _unseen(self) -> Unseen:
        """Return how much the measure minds the order and number of columns, which `encode=True` saves fits by."""
        return "placed"

    def _score(self, bag: Bag, x: Floats, outcome: Any) -> float:
        """Return `score` for encoded points and numbered labels."""
        # Copies, so that a score which works in place cannot change the model's examples or the caller's rows.
        X, y = bag.X.copy(), _outcomes(bag, bag.y.copy())
        return self._numbers(self.score(X, y, x.copy(), _outcomes(bag, outcome)), "score", ()).item()

    def _all_scores(self) -> AllScores | None:
        return None if type(self).left_out_scores is Measure.left_out_scores else self._left_out_scores

    def _left_out_scores(self, bag: Bag) -> Floats:
        return self._numbers(self.left_out_scores(bag.X, _outcomes(bag, bag.y)), "left_out_scores", bag.y.shape)

    def _numbers(self, result: Any, method: str, shape: tuple[int, ...]) -> Floats:
        scores = np.asarray(result)
        if scores.shape != shape or scores.dtype.kind not in "biuf" or np.isnan(scores).any():
            wanted = "one number for each example" if shape else "one number"
            raise ValueError(f"{type(self).__name__}.{method} must return {wanted}, and not NaN; got {result!r}.")
        return scores.astype(float)


def check_settings(measure: Measure) -> None:
    measure._check()


def _outcomes(bag: Bag, y: Any) -> Any:
    return y if bag.classes is None else bag.classes[y]


class ClassificationMeasure(Measure):
    """The base of a measure for classes, or for anomalies: subclass it and write `score`.

    With α_i the score of example i beside all the others and the test row, ``p = (#{i : α_i ≥ α} + 1) / (n + 1)``.
    Settings are arguments of ``__init__``, stored under their own names as in any scikit-learn estimator.

    Examples
    --------
    >>> from exactcp import FullConformalClassifier
    >>> class DistanceToCentre(ClassificationMeasure):
    ...     def score(self, X, y, x, label):
    ...         return np.linalg.norm(x - X[y == label].mean(axis=0)) if label in y else np.inf
    >>> FullConformalClassifier(DistanceToCentre()).fit([[0], [2], [8], [9]], list("aabb")).predict_p([[1]])
    array([[1. , 0.2]])
    """

    task = "classification"

    @abstractmethod
    def score(self, X: Any, y: Any, x: Any, label: Any) -> float:
        """Return how strange the row `x` with this label is beside the examples (X, y). Larger is stranger.

        The label may be missing from `y`. The same arguments must always give the same number.
        """

    def _tolerance(self, bag: Bag) -> Tolerance:
        return TOLERANCE

    def _standard(self, bag: Bag, n_jobs: int) -> ClassificationModel:
        return StandardClassification(bag, self._score, self._tolerance(bag))

    def _optimized(self, bag: Bag, n_jobs: int) -> ClassificationModel:
        return StandardClassification(bag, self._score, self._tolerance(bag), self._all_scores())

    def _inductive(self, bag: Bag, n_jobs: int) -> Scorer:
        return _OneByOne(in_canonical_order(bag), self._score)


class _OneByOne(Scorer):
    def __init__(self, bag: Bag, score: Score) -> None:
        self.bag, self.score = bag, score

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        return np.array([[self.score(self.bag, x, label) for label in range(self.bag.n_classes)] for x in X])

    def own_scores(self, X: Floats, y: Ints, n_jobs: int) -> Floats:
        return np.array([self.score(self.bag, x, label) for x, label in zip(X, y, strict=True)])


class RegressionMeasure(Measure):
    """The base of a measure for regression: subclass it and write `score`.

    With α_i(t) the score of example i once the test row has joined with the target t,
    ``p(t) = (#{i : α_i(t) ≥ α(t)} + 1) / (n + 1)``. P-values are exact. Since nothing is known of the score's form,
    regions are found by search, which can miss a piece narrower than a sixteenth of the targets' range.

    Examples
    --------
    >>> from exactcp import FullConformalRegressor
    >>> class DistanceToMedian(RegressionMeasure):
    ...     def score(self, X, y, x, target):
    ...         return abs(target - np.median(y))
    >>> FullConformalRegressor(DistanceToMedian()).fit([[0]] * 4, [1, 2, 3, 4]).predict_p([[0], [0]], [2.5, 9])
    array([1. , 0.2])
    """

    task = "regression"

    @abstractmethod
    def score(self, X: Any, y: Any, x: Any, target: float) -> float:
        """Return how strange the row `x` with this target is beside the examples (X, y). Larger is stranger."""

    def _standard(self, bag: Bag, n_jobs: int) -> RegressionModel:
        return FullScan(bag, self._score)

    def _optimized(self, bag: Bag, n_jobs: int) -> RegressionModel:
        return FullScan(bag, self._score, self._all_scores())

    def _inductive(self, bag: Bag, n_jobs: int) -> Any:
        """Return a `Predictor`. A score alone has nothing to fit, so it keeps the bag."""
        return in_canonical_order(bag)

    def _calibrated(self, fitted: Any, X: Any, y: Floats, n_jobs: int) -> RegressionModel:
        if isinstance(fitted, Bag):
            return InductiveScan(fitted, self._score, X, y)
        return InductiveRegression(fitted, X, y, n_jobs)


class LinearResidual(RegressionMeasure):
    """The absolute residual of a prediction that is a weighted sum of the bag's targets."""

    @abstractmethod
    def _targets(self, y: Floats) -> Targets: ...

    @abstractmethod
    def _weights(self, X: Floats, x: Floats) -> Floats:
        """The definition: the weight of each example's target in the prediction for x."""

    def score(self, X: Any, y: Any, x: Any, target: float) -> float:
        """Return how far the target is from the prediction for the row `x` from the examples (X, y)."""
        return float(abs(target - self._weights(*self._points(X, x)) @ np.asarray(y)))

    def _standard(self, bag: Bag, n_jobs: int) -> RegressionModel:
        return StandardRegression(bag, self._weights, self._targets(bag.y))

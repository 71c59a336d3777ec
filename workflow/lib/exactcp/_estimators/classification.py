"""What both conformal classifiers predict."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.levels import in_set
from exactcp._conformal.p_values import best_labels
from exactcp._estimators.base import Levels, by_level, read_levels
from exactcp._estimators.labels import check_labels
from exactcp._estimators.p_values import PValueEstimator
from exactcp.measures import KNN


class Prediction(NamedTuple):
    """All that a conformal classifier says of some rows."""

    label: np.ndarray
    set: Bools
    p: Floats
    confidence: Floats
    credibility: Floats


def _confidence(p: Floats) -> Floats:
    return 1 - np.sort(p, axis=1)[:, -2] if p.shape[1] > 1 else np.ones(len(p))


class ConformalClassifier(ClassifierMixin, PValueEstimator):
    _default_measure = KNN

    mondrian: bool
    classes_: np.ndarray

    def predict_p(self, X: ArrayLike, tau: ArrayLike | None = None) -> Floats:
        """Return the p-values, of shape (rows, classes) with columns as in `classes_`.

        `tau`, one number in [0, 1] for each row, smooths them with the caller's own random numbers.
        """
        return self._evaluate(X, tau)[0]

    def predict_set(self, X: ArrayLike, confidence_level: Levels = 0.9, non_empty: bool = False) -> Bools:
        """Return where p > 1 − `confidence_level`, of shape (rows, classes). A list of levels adds a last axis.

        A set is empty where a row fits no class. With `non_empty` it holds the predicted label instead.
        """
        return self._predict_all(X, confidence_level, non_empty).set

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the label of the largest p-value. Among equal p-values, the least strange label wins."""
        best = self._best(X)[1]
        return self.classes_[best]

    def predict_confidence(self, X: ArrayLike) -> Floats:
        """Return 1 − the second largest p-value: the highest level at which a set holds one label at most."""
        return _confidence(self.predict_p(X))

    def predict_credibility(self, X: ArrayLike) -> Floats:
        """Return the largest p-value. A low one marks a row unlike any class."""
        return self.predict_p(X).max(axis=1)

    def predict_all(self, X: ArrayLike, confidence_level: Levels = 0.9, non_empty: bool = False) -> Prediction:
        """Return the named tuple (label, set, p, confidence, credibility), for the cost of one of them."""
        return self._predict_all(X, confidence_level, non_empty)

    def _predict_all(self, X: ArrayLike, confidence_level: Levels, non_empty: bool) -> Prediction:
        self._check_ready()
        examples = "examples of each class" if self.mondrian else "examples"
        levels = read_levels(confidence_level, self._compared.min(), "it rules out little or nothing", examples)
        p, best = self._best(X)
        sets = [in_set(p, level) for level in levels]
        if non_empty:
            for members in sets:
                members[np.arange(len(p)), best] = True
        return Prediction(self.classes_[best], by_level(sets, confidence_level), p, _confidence(p), p.max(axis=1))

    def _best(self, X: ArrayLike) -> tuple[Floats, Ints]:
        p, tally = self._evaluate(X)
        return p, best_labels(p, tally.scores, self._model.tolerance)

    def _read_targets(self, y: ArrayLike | None, n_rows: int) -> np.ndarray:
        return check_labels(self._column(y, n_rows))

    def _compare_with(self, labels: Ints) -> None:
        """Note the numbered labels of the examples whose scores test scores are compared with."""
        n_classes = len(self.classes_)
        if n_classes < 2 and self.measure_._needs_two_classes:
            raise ValueError(
                f"{type(self.measure_).__name__} needs two classes or more, but y has one class. "
                "To find rows unlike a single class, use ConformalAnomalyDetector."
            )
        counts = np.bincount(labels, minlength=n_classes)
        self._compared = counts if self.mondrian else np.full(n_classes, len(labels))

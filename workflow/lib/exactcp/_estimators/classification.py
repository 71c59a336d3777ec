"""What both conformal classifiers predict."""

from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from exactcp._arrays import Bools, Floats
from exactcp._checks import warn
from exactcp._conformal import venn_abers
from exactcp._conformal.bag import Bag
from exactcp._conformal.levels import in_set
from exactcp._conformal.p_values import Tally
from exactcp._estimators.labels import check_labels, distinct_labels, number_labels
from exactcp._estimators.p_values import Evaluation, PValueEstimator
from exactcp._estimators.query import Levels, Query, by_level
from exactcp._estimators.selection import Goal, select
from exactcp._estimators.state import Settings, State
from exactcp.measures import Auto

_TIE_REMEDY = "Choose a measure whose scores are finer, or break the ties with smoothed=True."


class Prediction(NamedTuple):
    """All that a conformal classifier says of some rows."""

    label: np.ndarray
    set: Bools
    p: Floats
    confidence: Floats
    credibility: Floats

    @classmethod
    def of(cls, label: np.ndarray, sets: Bools, p: Floats) -> Self:
        return cls(label, sets, p, _confidence(p), p.max(axis=1))


def _confidence(p: Floats) -> Floats:
    return 1 - np.sort(p, axis=1)[:, -2] if p.shape[1] > 1 else np.ones(len(p))


def _predicts_classes(estimator: Any) -> bool:
    measure = estimator.measure_ if estimator.__sklearn_is_fitted__() else estimator._measure
    if not getattr(measure, "_predicts_classes", False):
        raise AttributeError("Probabilities need a measure that predicts a class: Auto, Forest, LSSVM or Model.")
    return True


class ConformalClassifier(ClassifierMixin, PValueEstimator):
    _default_measure = Auto
    __metadata_request__predict_proba: ClassVar = {"groups": False}

    mondrian: bool

    @property
    def classes_(self) -> np.ndarray:
        return self._fitted().bag.classes

    def predict_p(
        self,
        X: ArrayLike,
        tau: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> Floats:
        """Return the p-values, of shape (rows, classes) with columns as in `classes_`.

        `tau`, one number in [0, 1] for each row, smooths them with the caller's own random numbers.
        """
        return self._p_values(X, tau, groups, weights)

    def predict_set(
        self,
        X: ArrayLike,
        confidence_level: Levels = 0.9,
        non_empty: bool = False,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> Bools:
        """Return where p > 1 − `confidence_level`, of shape (rows, classes). A list of levels adds a last axis.

        A set is empty where a row fits no class. With `non_empty` it holds the predicted label instead.
        """
        return self.predict_all(X, confidence_level, non_empty, groups, weights=weights).set

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None) -> np.ndarray:
        """Return the label of the largest p-value. Among equal p-values, the least strange label wins."""
        with self._asking(X, groups, weights, promises=False) as query:
            return query.state.bag.classes[self._ranked(query).best]

    def predict_confidence(
        self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return 1 − the second largest p-value: the highest level at which a set holds one label at most."""
        with self._asking(X, groups, weights) as query:
            return _confidence(self._ranked(query).p)

    def predict_credibility(
        self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return the largest p-value. A low one marks a row unlike any class."""
        with self._asking(X, groups, weights) as query:
            return self._ranked(query).p.max(axis=1)

    def predict_all(
        self,
        X: ArrayLike,
        confidence_level: Levels = 0.9,
        non_empty: bool = False,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> Prediction:
        """Return the named tuple (label, set, p, confidence, credibility), for the cost of one of them."""
        with self._asking(X, groups, weights) as query:
            levels = query.levels(confidence_level, "it rules out little or nothing")
            p, best, tally = self._evaluate(query)
        sets = [in_set(p, level) for level in levels]
        _warn_of_ties(query, tally, sets[int(np.argmax(levels))], max(levels))
        if non_empty:
            for members in sets:
                members[np.arange(len(p)), best] = True
        labels = query.state.bag.classes[best]
        return Prediction.of(labels, by_level(sets, confidence_level), p)

    @available_if(_predicts_classes)
    def predict_proba(
        self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return Venn–Abers probabilities, of shape (rows, classes). Each row sums to 1.

        A lower and an upper probability are merged as ``upper / (1 − lower + upper)``. For two classes these are
        `predict_proba_bounds`; more classes share one isotonic curve. With `groups`, they are calibrated within each
        group. Near a boundary, the most probable label may differ from that of `predict`.
        """
        return venn_abers.merged(self._probability_bounds(X, groups, weights, shared=True))

    @available_if(_predicts_classes)
    def predict_proba_bounds(
        self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return each class's lower and upper probability, of shape (rows, classes, 2).

        A perfectly calibrated probability lies between them, and with two classes it is one of the two. They lie far
        apart where few examples are like the row.
        """
        return self._probability_bounds(X, groups, weights, shared=False)

    def select(
        self, X: ArrayLike, *, label: Any, false_discovery_rate: float = 0.1, groups: ArrayLike | None = None
    ) -> Bools:
        """Return True for the rows that are selected as having this label.

        On average, at most `false_discovery_rate` of the selected rows are wrong, with no selection counting as none
        wrong. The rate is for all rows of one call or, with `groups`, for each group's.
        """
        classes = self.classes_
        if np.ndim(label) or label not in classes.tolist():
            raise ValueError(f"label must be one of the classes {classes.tolist()[:10]}; got {label!r}.")
        wanted = classes[[classes.tolist().index(label)]]
        goal = Goal(lambda y: y == wanted, partial(_likelihood, wanted), declared=wanted)
        return select(self, X, groups, goal, false_discovery_rate)

    def _probability_bounds(self, X: ArrayLike, groups: Any, weights: Any, shared: bool) -> Floats:
        # Scorers pass no groups, and get probabilities that are calibrated over all examples.
        with self._asking(X, groups, weights, promises=False) as query:
            if groups is not None:
                query.warn_below(1, "A probability", "some say nothing")
            bounds = np.empty((query.size, query.state.bag.n_classes, 2))
            for rows, model, points, _ in query.batches():
                for row, by_label in zip(rows, model.predictions(points, query.n_jobs), strict=True):
                    bounds[row] = venn_abers.bounds(by_label, query.reference.take([row]), model.tolerance, shared)
        return bounds

    def _ranked(self, query: Query) -> Evaluation:
        query.warn_below(1, "Ranking labels by their p-values", "a label with none to compare with has p = 1")
        return self._evaluate(query)

    def _read_targets(self, y: ArrayLike | None, n_rows: int) -> np.ndarray:
        return check_labels(self._column(y, n_rows))

    def _with_outcomes(self, bag: Bag, settings: Settings, declared: Any) -> Bag:
        classes = distinct_labels(bag.y) if declared is None else distinct_labels(bag.y, declared)
        return bag._replace(y=number_labels(bag.y, classes), n_classes=len(classes), classes=classes)

    def _check_compared(self, settings: Settings, bag: Bag) -> None:
        if bag.n_classes < 2 and settings.measure._needs_two_classes:
            raise ValueError(
                f"{type(settings.measure).__name__} needs two classes or more, but y has one class. "
                "To find rows unlike a single class, use ConformalAnomalyDetector."
            )


def _likelihood(label: np.ndarray, state: State, points: Any, n_jobs: int) -> Floats:
    """Return how little each row would stand out under the label."""
    return -(state.blend or state.fitted_measure).scores(points, n_jobs)[:, np.argmax(state.bag.classes == label)]


def _warn_of_ties(query: Query, tally: Tally, sets: Bools, level: float) -> None:
    """Warn where so many examples share the highest score that even the strangest label stays in."""
    held_by_ties = sets & (tally.above == 0) & ~in_set(query.reference.p_values(at_least=0), level)
    if sets.shape[1] > 1 and sets.all(axis=1).mean() >= 0.9 and held_by_ties.any():
        measure = query.state.settings.measure
        warn(
            f"The scores of {type(measure).__name__} tie so often that confidence_level={level} rules out next to "
            f"nothing. {measure._tie_remedy or _TIE_REMEDY}"
        )

"""What both conformal classifiers predict."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.metaestimators import available_if

from exactcp._arrays import Bools, Floats
from exactcp._checks import warn
from exactcp._conformal import venn_abers
from exactcp._conformal.levels import in_set
from exactcp._conformal.p_values import Tally
from exactcp._estimators.answer_frames import Layout, Prediction, confidence_of
from exactcp._estimators.base import fitted_of, measure_of
from exactcp._estimators.cautions import Levels, by_level, checked_levels, read_tau, warn_of_too_few
from exactcp._estimators.predictor import NEEDS_CLASSES, ConformalPredictor
from exactcp._estimators.query import Evaluation, Query
from exactcp._estimators.selection import goal_of_label, select
from exactcp._estimators.tasks import Classification
from exactcp.measures import Auto

_TIE_REMEDY = "Choose a measure whose scores are finer, or break the ties with smoothed=True."


def _predicts_classes(estimator: Any) -> bool:
    measure = estimator.measure_ if estimator.__sklearn_is_fitted__() else measure_of(estimator)
    if not getattr(measure, "_predicts_classes", False):
        raise AttributeError(NEEDS_CLASSES)
    return True


class ConformalClassifier(ClassifierMixin, ConformalPredictor):
    _task = Classification
    _default_measure = Auto
    __metadata_request__predict_proba: ClassVar = {"groups": False}

    mondrian: bool
    smoothed: bool

    @property
    def classes_(self) -> np.ndarray:
        return fitted_of(self).classes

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
        with self._asking(X, groups, weights) as query:
            return label_p_values(query, tau, self.smoothed)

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
            return query.classes[self._ranked(query).best]

    def predict_confidence(
        self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return 1 − the second largest p-value: the highest level at which a set holds one label at most."""
        with self._asking(X, groups, weights) as query:
            return confidence_of(self._ranked(query).p)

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
            return self._prediction(query, confidence_level, non_empty)

    @available_if(_predicts_classes)
    def predict_proba(
        self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return Venn–Abers probabilities, of shape (rows, classes). Each row sums to 1.

        A lower and an upper probability are merged as ``upper / (1 − lower + upper)``. For two classes these are
        `predict_proba_bounds`; more classes share one isotonic curve. With `groups`, they are calibrated within each
        group. Near a boundary, the most probable label may differ from that of `predict`.
        """
        # Scorers pass no groups, and get probabilities that are calibrated over all examples.
        with self._asking(X, groups, weights, promises=False) as query:
            return probabilities_of(query)

    @available_if(_predicts_classes)
    def predict_proba_bounds(
        self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return each class's lower and upper probability, of shape (rows, classes, 2).

        A perfectly calibrated probability lies between them, and with two classes it is one of the two. They lie far
        apart where few examples are like the row.
        """
        with self._asking(X, groups, weights, promises=False) as query:
            return _probability_bounds(query, shared=False)

    def select(
        self, X: ArrayLike, *, label: Any, false_discovery_rate: float = 0.1, groups: ArrayLike | None = None
    ) -> Bools:
        """Return True for the rows that are selected as having this label.

        On average, at most `false_discovery_rate` of the selected rows are wrong, with no selection counting as none
        wrong. The rate is for all rows of one call or, with `groups`, for each group's.
        """
        fitted = fitted_of(self)
        return select(fitted, X, groups, goal_of_label(fitted, label), false_discovery_rate, self._threads)

    def _frame(self, query: Query, level: float, layout: Layout) -> pd.DataFrame:
        prediction = self._prediction(query, level, layout.non_empty)
        return layout.of_sets(prediction, probabilities_of(query) if layout.probabilities else None)

    def _prediction(self, query: Query, confidence_level: Levels, non_empty: bool) -> Prediction:
        levels = checked_levels(query, confidence_level)
        p, best, tally = query.evaluate(query.taus(self.smoothed))
        sets = [in_set(p, level) for level in levels]
        _warn_of_ties(query, tally, sets[int(np.argmax(levels))], max(levels))
        if non_empty:
            for members in sets:
                members[np.arange(len(p)), best] = True
        return Prediction.of(query.classes[best], by_level(sets, confidence_level), p)

    def _ranked(self, query: Query) -> Evaluation:
        warn_of_too_few(query, 1, "Ranking labels by their p-values", "a label with none to compare with has p = 1")
        return query.evaluate(query.taus(self.smoothed))


def label_p_values(query: Query, tau: ArrayLike | None, smoothed: bool) -> Floats:
    if query.asked.groups is not None:
        warn_of_too_few(query, 1, "A p-value", "some say nothing")
    taus = query.taus(smoothed) if tau is None else read_tau(tau, query.size)
    return query.evaluate(taus, only_p=True).p


def probabilities_of(query: Query) -> Floats:
    return venn_abers.merged(_probability_bounds(query, shared=True))


def _probability_bounds(query: Query, shared: bool) -> Floats:
    if query.asked.groups is not None:
        warn_of_too_few(query, 1, "A probability", "some say nothing")
    return query.probability_bounds(shared)


def _warn_of_ties(query: Query, tally: Tally, sets: Bools, level: float) -> None:
    """Warn where so many examples share the highest score that even the strangest label stays in."""
    held_by_ties = sets & (tally.above == 0) & ~in_set(query.reference.p_values(at_least=0), level)
    if sets.shape[1] > 1 and sets.all(axis=1).mean() >= 0.9 and held_by_ties.any():
        measure = query.settings.measure
        warn(
            f"The scores of {type(measure).__name__} tie so often that confidence_level={level} rules out next to "
            f"nothing. {measure._tie_remedy or _TIE_REMEDY}"
        )

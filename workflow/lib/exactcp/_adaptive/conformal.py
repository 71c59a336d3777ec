"""Adaptive conformal prediction: its settings, its record of a stream, and the step that moves the level."""

import copy
from collections import Counter
from dataclasses import dataclass, field, replace
from itertools import islice
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils.metaestimators import available_if

from exactcp._adaptive import answers
from exactcp._arrays import Bools, Floats
from exactcp._checks import check_count
from exactcp._conformal.levels import significance
from exactcp._estimators.base import taking_turns
from exactcp._estimators.full_classifier import FullConformalClassifier
from exactcp._estimators.full_regressor import FullConformalRegressor
from exactcp._estimators.query import Query
from exactcp._estimators.stream import FEWEST_EXAMPLES, Stream, check_streamable, within_window
from exactcp.measures._model_keys import paired_keys, row_keys

# As shares of the target error rate: γ, and what a weight loses with each later example.
_GAMMA, _FADING = 0.3, 0.1
# Where d rows are answered before the first is judged, they move ε together. Past γ·d = 1, it would overshoot.
_MOST_GAIN = 0.5
MOST_WAITING = 10_000


class Given(NamedTuple):
    """The last answer to rows with some features, while their outcomes are awaited."""

    answer: np.ndarray  # the interval's ends, or the set's labels
    epsilon: float
    n_learnt: int  # when it was given
    n_rows: int


@dataclass(frozen=True)
class Course:
    """All that a stream knows. It is never changed: a call swaps it whole."""

    model: Any
    target: float
    gamma: float | None
    decay: float
    window: int | None
    epsilon: float
    given: dict[int, Given] = field(default_factory=dict)
    outcomes: Floats = field(default_factory=lambda: np.empty((0, 3)))  # for each row: covered, size and ε

    def weighted(self) -> Any:
        model = copy.copy(self.model)
        model._state = answers.weighted_by_age(model._state, self.decay)
        return model

    def answer(self, query: Query, epsilon: float) -> np.ndarray:
        return (answers.intervals if is_regressor(self.model) else answers.sets)(
            self.model, query, epsilon, self.target
        )

    def gamma_after(self, delay: int) -> float:
        return min(_GAMMA * min(self.target, 1 - self.target), _MOST_GAIN / delay) if self.gamma is None else self.gamma


def _keys(rows: Any, groups: Floats | None) -> list[int]:
    return (row_keys(rows) if groups is None else paired_keys(row_keys(rows), row_keys(groups))).tolist()


class AdaptiveConformal(BaseEstimator):
    """Sets or intervals for rows that come in time, with the level kept in the long run on any sequence.

    Each row is answered at the level 1 − ε. When its outcome arrives, the model learns it and ε moves:
    ``ε ← ε + γ·(target − miss)``, with ``target = 1 − confidence_level`` (Gibbs and Candès, 2021). After T rows, the
    share of misses is within ``(max(target, 1 − target) + γ) / (γ·T)`` of the target. That is a rate over time, and no
    promise for one row.

    Outcomes may come late, or several at once: a row is judged by the last answer that its features were given. A
    row that was never asked about is answered within `update`, so one call replays a series.

    Parameters
    ----------
    model : FullConformalClassifier or FullConformalRegressor
        Fitted on the rows so far, with the oldest first. The stream works on a copy.
    confidence_level : float, default=0.9
    gamma : float, default=None
        γ. None is 0.3 × the target, or 0.5/d if that is less and an outcome comes d rows after its answer.
    decay : float, default=None
        The k-th last example weighs ``decay**k`` in the ranking. None is 1 − target/10, and 1 weighs all alike.
    window : int, default=None
        The most examples to keep. The oldest are forgotten.

    Attributes
    ----------
    level_ : float
        1 − ε for the next row. It may pass 1, where a set holds every label and an interval is stretched.
    covered_, sizes_, levels_ : ndarray
        For each row given to `update`: whether its answer held the truth, that answer's size, and its level.
    model_ : estimator
        The model that has learnt all rows so far.

    Examples
    --------
    >>> from exactcp import FullConformalRegressor
    >>> from exactcp.measures import RidgeResidual
    >>> y = np.random.default_rng(0).normal(size=600) * np.linspace(1, 10, 600)
    >>> X = np.roll(y, 1)[:, None]
    >>> stream = AdaptiveConformal(FullConformalRegressor(RidgeResidual()).fit(X[:100], y[:100]))
    >>> stream.predict_interval(X[100:101]).shape
    (1, 2)
    >>> stream.update(X[100:], y[100:]).covered_.mean().round(1).item()
    0.9
    """

    _course: Course

    def __init__(
        self,
        model: Any,
        confidence_level: float = 0.9,
        gamma: float | None = None,
        decay: float | None = None,
        window: int | None = None,
    ) -> None:
        self.model = model
        self.confidence_level = confidence_level
        self.gamma = gamma
        self.decay = decay
        self.window = window

    @available_if(lambda stream: not isinstance(stream.model, FullConformalClassifier))
    def predict_interval(self, X: ArrayLike, groups: ArrayLike | None = None) -> Floats:
        """Return an interval for each row at the present level, of shape (rows, 2)."""
        return self._predict(X, groups)

    @available_if(lambda stream: not isinstance(stream.model, FullConformalRegressor))
    def predict_set(self, X: ArrayLike, groups: ArrayLike | None = None) -> Bools:
        """Return a set for each row at the present level, of shape (rows, classes) with columns as in `classes_`."""
        return self._predict(X, groups)

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> np.ndarray:
        """Return the model's point predictions or labels."""
        return self._present().weighted().predict(X, groups)

    def _predict(self, X: Any, groups: Any) -> Any:
        with taking_turns(self):
            course = self._present()
            with course.weighted()._asking(X, groups) as query:
                found, classes = course.answer(query, course.epsilon), query.state.bag.classes
            keys = _keys(query.rows, query.groups)[-MOST_WAITING:]
            counts = Counter(keys)
            given = {key: each for key, each in course.given.items() if key not in counts} | {
                key: Given(
                    row.copy() if classes is None else classes[row], course.epsilon, len(course.outcomes), counts[key]
                )
                for key, row in zip(keys, found[-MOST_WAITING:], strict=True)
            }
            self._course = replace(course, given=dict(islice(given.items(), max(len(given) - MOST_WAITING, 0), None)))
        return found

    def update(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Take the outcomes of the next rows, in their order. If one is refused, the stream stays as it was."""
        with taking_turns(self):
            course = self._present()
            stream, given = Stream(course.model, None, X, y, groups, course.window), dict(course.given)
            epsilon, outcomes, n_learnt = course.epsilon, [], len(course.outcomes) + len(stream.batch.y)
            classes = course.model._state.bag.classes
            for step, key in zip(stream, _keys(stream.batch.X, stream.batch.groups), strict=True):
                assert step is not None
                truth, labels = step.row.y[0], step.state.bag.classes
                if (asked := given.pop(key, None)) is None:
                    (row,) = course.answer(step.query(answers.weighted_by_age(step.state, course.decay)), epsilon)
                    # A label that comes with this row could not have been in its set.
                    asked = Given(
                        row if labels is None else labels[row & np.isin(labels, classes)], epsilon, n_learnt - 1, 1
                    )
                elif asked.n_rows > 1:
                    given[key] = asked._replace(n_rows=asked.n_rows - 1)
                if labels is None:
                    (low, high), is_empty = asked.answer, asked.epsilon >= 1
                    covered, size = low <= truth <= high and not is_empty, high - low
                else:
                    covered, size, classes = truth in asked.answer, len(asked.answer), labels
                epsilon += course.gamma_after(n_learnt - asked.n_learnt) * (course.target - (not covered))
                outcomes.append((covered, size, asked.epsilon))
            every = np.vstack([course.outcomes, outcomes])
            self._course = replace(course, model=stream.model, epsilon=epsilon, given=given, outcomes=every)
        return self

    def _present(self) -> Course:
        """The settings are read when the stream is first used, and kept from then on."""
        if hasattr(self, "_course"):
            return self._course
        if not isinstance(self.model, FullConformalClassifier | FullConformalRegressor):
            raise ValueError(
                "model must be a fitted FullConformalClassifier or FullConformalRegressor, which learn row by row; "
                f"got {self.model!r}."
            )
        check_streamable(self.model._fitted())
        target = significance(self.confidence_level)
        for name, value in ("gamma", self.gamma), ("decay", self.decay):
            if value is not None and not (
                isinstance(value, Real) and (0 < float(value) <= 1 or (name, value) == ("gamma", 0))
            ):
                raise ValueError(f"{name} must be None or a number between 0 and 1; got {value!r}.")
        if self.window is not None:
            check_count("window", self.window)
            if self.window < FEWEST_EXAMPLES:
                raise ValueError(f"window must keep at least {FEWEST_EXAMPLES} examples; got {self.window}.")
        decay = 1 - _FADING * target if self.decay is None else float(self.decay)
        return Course(within_window(copy.copy(self.model), self.window), target, self.gamma, decay, self.window, target)

    @property
    def level_(self) -> float:
        return 1 - self._present().epsilon

    @property
    def covered_(self) -> Bools:
        return self._present().outcomes[:, 0] == 1

    @property
    def sizes_(self) -> Floats:
        return self._present().outcomes[:, 1].copy()

    @property
    def levels_(self) -> Floats:
        return 1 - self._present().outcomes[:, 2]

    @property
    def classes_(self) -> np.ndarray:
        return self._present().model.classes_

    @property
    def model_(self) -> Any:
        # A copy, so that what the caller teaches it does not enter the stream.
        return copy.copy(self._present().model)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_course")

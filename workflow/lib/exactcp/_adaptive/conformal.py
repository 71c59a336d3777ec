"""Adaptive conformal prediction: its settings and its methods."""

import copy
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import is_regressor
from sklearn.utils.metaestimators import available_if

from exactcp._adaptive.answers import weighted_by_age
from exactcp._adaptive.course import Course
from exactcp._arrays import Bools, Floats
from exactcp._checks import check_count
from exactcp._conformal.levels import significance
from exactcp._estimators.answer_frames import Layout
from exactcp._estimators.base import fitted_of
from exactcp._estimators.cautions import Levels
from exactcp._estimators.full_classifier import FullConformalClassifier
from exactcp._estimators.full_regressor import FullConformalRegressor
from exactcp._estimators.holding import Holder, copy_holding, hold, taking_turns
from exactcp._estimators.predictor import explanation_for, framed
from exactcp._estimators.stream import FEWEST_EXAMPLES, Stream, check_streamable, within_window
from exactcp._jit.threads import count_threads, one_blas_thread

_FADING = 0.03  # of the target error rate: what a weight loses with each later example


class AdaptiveConformal(Holder):
    """Sets or intervals for rows that come in time, with the level kept in the long run on any sequence.

    Each row is answered at the level 1 − ε. When its outcome arrives, the model learns it and ε moves:
    ``ε ← ε + γ·(α − miss)``, with ``α = 1 − confidence_level`` (Gibbs and Candès, 2021). After T rows, the
    share of misses is within ``(max(α, 1 − α) + γ) / (γ·T)`` of α. That is a rate over time, and no
    promise for one row.

    Outcomes may come late, or several at once. Each is judged by the answer that its row was given, and rows with
    equal features take turns. A row that was never asked about is answered within `update`, so one call replays a
    series.

    With `AutoResidual`, intervals are averaged with those of a straight line through the latest examples, as far as
    that has done better of late. So they follow a trend beyond the range of the examples.

    Parameters
    ----------
    model : FullConformalClassifier or FullConformalRegressor
        Fitted on the rows so far, with the oldest first. The stream works on a copy.
    confidence_level : float, default=0.9
    gamma : float, default=None
        γ. None is 0.3·α, or 0.5/d if that is less and d rows have ever awaited their outcomes together.
    decay : float, default=None
        The k-th last example weighs ``decay**k`` in the ranking. None is 1 − 0.03·α, and 1 weighs all alike.
    window : int, default=None
        The most examples to keep. The oldest are forgotten.

    Attributes
    ----------
    level_ : float
        1 − ε for the next row. It may pass 1, where a set holds every label and an interval is stretched.
    gamma_ : float
        γ as it is now. If it has fallen, the bound is the range of the levels over γ·T.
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

    _state: Course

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
        return self._predict(X, groups)[:, 0]

    @available_if(lambda stream: not isinstance(stream.model, FullConformalRegressor))
    def predict_set(self, X: ArrayLike, groups: ArrayLike | None = None) -> Bools:
        """Return a set for each row at the present level, of shape (rows, classes) with columns as in `classes_`."""
        return self._predict(X, groups)

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> np.ndarray:
        """Return the model's point predictions or labels."""
        course = self._present()
        if not is_regressor(course.model):
            weighted = weighted_by_age(fitted_of(course.model), course.decay)
            return copy_holding(course.model, weighted).predict(X, groups)
        with one_blas_thread():
            return course.predictions(course.read(X, groups, promises=False))

    def predict_frame(
        self,
        X: Any,
        *,
        quantiles: Levels | None = None,
        probabilities: bool = False,
        non_empty: bool = False,
        explain: bool = False,
        groups: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Return the model's `predict_frame`, but with the stream's predictions, and its sets or intervals.

        Quantiles, p-values and probabilities weigh the examples by their age, and do not follow the present level.
        """
        with taking_turns(self):
            course = self._present()

            def answer(picked: Any, layout: Layout) -> pd.DataFrame:
                rows = course.read(picked, groups)
                frame, answers = course.frame(rows, layout)
                self._state = course.having_given(rows, answers)
                return frame

            fitted = fitted_of(course.model)
            explanation = explanation_for(fitted, explain, self.confidence_level, n_jobs=1)
            return framed(fitted, X, answer, explanation, quantiles, probabilities, non_empty)

    def _predict(self, X: Any, groups: Any) -> np.ndarray:
        with taking_turns(self):
            course = self._present()
            rows = course.read(X, groups)
            answers = course.answers(rows)
            self._state = course.having_given(rows, answers)
        return answers

    def update(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Take the outcomes of the next rows, in their order. If one is refused, the stream stays as it was."""
        with taking_turns(self):
            course = self._present()
            self._state = course.after(Stream(course.model, None, X, y, groups, course.window))
        return self

    def _present(self) -> Course:
        """The settings are read when the stream is first used, and kept from then on."""
        if self.__sklearn_is_fitted__():
            return self._state
        if not isinstance(self.model, FullConformalClassifier | FullConformalRegressor):
            raise ValueError(
                "model must be a fitted FullConformalClassifier or FullConformalRegressor, which learn row by row; "
                f"got {self.model!r}."
            )
        check_streamable(fitted_of(self.model))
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
        with one_blas_thread():
            fitted = within_window(fitted_of(self.model), self.window, count_threads(self.model.n_jobs))
        return Course(copy_holding(self.model, fitted), target, self.gamma, decay, self.window, target)

    @property
    def level_(self) -> float:
        return 1 - self._present().epsilon

    @property
    def gamma_(self) -> float:
        return self._present().step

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


def go_on_with(stream: AdaptiveConformal, model: Any) -> None:
    """Give a stream a changed copy of its `model_`, such as one that has learnt many rows and judged none."""
    with taking_turns(stream):
        hold(stream, replace(stream._present(), model=model))

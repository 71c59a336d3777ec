"""Adaptive conformal prediction: its settings and its methods."""

import copy
from dataclasses import replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.utils.metaestimators import available_if

from exactcp._adaptive.course import Course
from exactcp._arrays import Bools, Floats
from exactcp._checks import check_count
from exactcp._conformal.levels import significance
from exactcp._estimators.base import taking_turns
from exactcp._estimators.full_classifier import FullConformalClassifier
from exactcp._estimators.full_regressor import FullConformalRegressor
from exactcp._estimators.stream import FEWEST_EXAMPLES, Stream, check_streamable, within_window

_FADING = 0.03  # of the target error rate: what a weight loses with each later example


class AdaptiveConformal(BaseEstimator):
    """Sets or intervals for rows that come in time, with the level kept in the long run on any sequence.

    Each row is answered at the level 1 − ε. When its outcome arrives, the model learns it and ε moves:
    ``ε ← ε + γ·(target − miss)``, with ``target = 1 − confidence_level`` (Gibbs and Candès, 2021). After T rows, the
    share of misses is within ``(max(target, 1 − target) + γ) / (γ·T)`` of the target. That is a rate over time, and no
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
        γ. None is 0.3 × the target, or 0.5/d if that is less and d rows have ever awaited their outcomes together.
    decay : float, default=None
        The k-th last example weighs ``decay**k`` in the ranking. None is 1 − 0.03 × the target, and 1 weighs all alike.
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
        return self._predict(X, groups)[:, 0]

    @available_if(lambda stream: not isinstance(stream.model, FullConformalRegressor))
    def predict_set(self, X: ArrayLike, groups: ArrayLike | None = None) -> Bools:
        """Return a set for each row at the present level, of shape (rows, classes) with columns as in `classes_`."""
        return self._predict(X, groups)

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None) -> np.ndarray:
        """Return the model's point predictions or labels."""
        model = (course := self._present()).weighted()
        if not is_regressor(model):
            return model.predict(X, groups)
        with model._asking(X, groups, promises=False) as query:
            return course.predictions(query)

    def _predict(self, X: Any, groups: Any) -> np.ndarray:
        with taking_turns(self), (course := self._present()).weighted()._asking(X, groups, in_stream=True) as query:
            self._course = course.having_given(query, answers := course.answers(query))
        return answers

    def update(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Take the outcomes of the next rows, in their order. If one is refused, the stream stays as it was."""
        with taking_turns(self):
            course = self._present()
            self._course = course.after(Stream(course.model, None, X, y, groups, course.window))
        return self

    def _learn(self, X: Any, y: Any, groups: Any) -> None:
        """Take many rows at once, and judge none."""
        self._course = replace(self._present(), model=self.model_.partial_fit(X, y, groups=groups))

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

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_course")

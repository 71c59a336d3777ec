"""The monitor: its settings, its record of a stream, and its alarm."""

import copy
import math
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from exactcp._arrays import Floats
from exactcp._drift.betting import Wealth
from exactcp._drift.ranks import Copies, example_keys, p_value
from exactcp._estimators.full import FullEstimator
from exactcp._estimators.holding import Holder, taking_turns
from exactcp._estimators.stream import Stream, Waiting
from exactcp.measures import Bootstrap


@dataclass(frozen=True)
class History:
    """All that a monitor knows. It is never changed: an update swaps it whole."""

    model: Any
    waiting: Waiting | None
    false_alarm_rate: float
    seed: int
    p_values: Floats = field(default_factory=lambda: np.empty(0))
    log_martingale: Floats = field(default_factory=lambda: np.empty(0))
    wealth: Wealth = field(default_factory=Wealth)
    copies: Copies | None = None  # None until they are counted

    def with_p_values(self, p_values: Floats) -> Self:
        """Return the record after bets on more p-values."""
        wealth, totals = self.wealth, np.empty(len(p_values))
        for position, p in enumerate(p_values):
            wealth = wealth.after(p)
            totals[position] = wealth.log_total
        p_values, totals = np.append(self.p_values, p_values), np.append(self.log_martingale, totals)
        return replace(self, p_values=p_values, log_martingale=totals, wealth=wealth)


class DriftMonitor(Holder):
    """Raise an alarm when a stream of rows stops being exchangeable, so that conformal guarantees lapse.

    Each arriving row gets its smoothed p-value among the earlier ones, and is then learnt. On exchangeable rows these
    p-values are independent and uniform. The monitor bets against that, and raises the alarm when its wealth M, a
    test martingale, first reaches ``1 / false_alarm_rate``. However long it watches exchangeable rows, it ever does
    so with probability at most `false_alarm_rate`.

    A row with more than ten copies is ranked by their number, and not by the model's measure, so that a change of
    shares shows even where all columns are discrete.

    Parameters
    ----------
    model : FullConformalClassifier, FullConformalRegressor or ConformalAnomalyDetector
        What ranks the rows; the detector needs no labels. The monitor works on a copy. If the model is fitted, its
        examples are the start of the stream. If not, the first ten rows carry no evidence.
    false_alarm_rate : float, default=0.01
        The chance of any false alarm at all, over the whole stream.
    random_state : int, RandomState or None, default=None
        Seeds the numbers τ that break ties.

    Attributes
    ----------
    alarm_ : int or None
        The position of the row that raised the alarm, from 0 among all rows given to `update`. Once set, it stays.
    p_values_ : ndarray
        Each row's smoothed p-value.
    log_martingale_ : ndarray
        The natural logarithm of M after each row.
    log_threshold_ : float
        The value of `log_martingale_` that raises the alarm.
    model_ : estimator
        The model that has learnt all rows so far.

    Examples
    --------
    >>> from exactcp import ConformalAnomalyDetector
    >>> X = np.random.default_rng(0).normal(size=(300, 2))
    >>> monitor = DriftMonitor(ConformalAnomalyDetector(), random_state=0)
    >>> monitor.update(X[:200]).alarm_ is None
    True
    >>> 200 <= monitor.update(3 * X[200:]).alarm_ < 220
    True
    """

    _state: History

    def __init__(self, model: Any, false_alarm_rate: float = 0.01, random_state: Any = None) -> None:
        self.model = model
        self.false_alarm_rate = false_alarm_rate
        self.random_state = random_state

    def update(self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Take the next rows, in their order. If one is refused, the monitor stays as it was before the call.

        With `groups`, a row is ranked within its group, so a mere change in the groups' shares raises no alarm.
        """
        with taking_turns(self):
            record = self._state if self.__sklearn_is_fitted__() else self._blank_record()
            stream, p_values = Stream(record.model, record.waiting, X, y, groups), list[float]()
            stream.keep_copies()
            copies = record.copies or Copies.of(example_keys(stream.known.examples))
            for step, key in zip(stream, example_keys(stream.batch), strict=True):
                # τ follows the row's position, so it does not matter how the stream is cut into calls.
                tau = 1 - np.random.default_rng([record.seed, len(record.p_values) + len(p_values)]).random()
                copies = copies.followed_by(key)
                # With no model, all scores tie.
                p_values.append(tau if step is None else p_value(step, copies, tau))
            record = replace(record, model=stream.model, waiting=stream.waiting, copies=copies)
            self._state = record.with_p_values(np.array(p_values))
        return self

    def _blank_record(self) -> History:
        if not isinstance(self.model, FullEstimator):
            raise ValueError(
                "model must be an estimator that learns row by row: FullConformalClassifier, FullConformalRegressor "
                f"or ConformalAnomalyDetector; got {self.model!r}."
            )
        if isinstance(self.model.measure, Bootstrap):
            raise ValueError(
                "Bootstrap's p-values depend on the order of the rows, so they cannot test it. Use Forest."
            )
        if not isinstance(self.false_alarm_rate, Real) or not 0 < float(self.false_alarm_rate) < 1:
            raise ValueError(f"false_alarm_rate must be a number between 0 and 1; got {self.false_alarm_rate!r}.")
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return History(self.model, None, float(self.false_alarm_rate), seed)

    def _started(self) -> History:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This DriftMonitor has seen no rows yet. Call 'update' first.")
        return self._state

    @property
    def alarm_(self) -> int | None:
        if not self.__sklearn_is_fitted__():
            return None
        reached = self.log_martingale_ >= self.log_threshold_
        return int(reached.argmax()) if reached.any() else None

    @property
    def p_values_(self) -> Floats:
        return self._started().p_values.copy()

    @property
    def log_martingale_(self) -> Floats:
        return self._started().log_martingale.copy()

    @property
    def log_threshold_(self) -> float:
        return -math.log(self._started().false_alarm_rate)

    @property
    def model_(self) -> Any:
        # A copy, so that what the caller teaches it does not enter the stream.
        return copy.copy(self._started().model)

"""Time predictions within a budget: measure the rows that fit, and estimate a row that does not."""

import math
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any, Literal, TypeVar

import numpy as np
from numba.core.event import install_recorder
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from exactcp._hooks import refits_of

Status = Literal["measured", "estimated", "timed_out"]
Result = TypeVar("Result")

# A sample ends at this many refits, if its time is not up before.
MOST_SAMPLED = 5000
# Past this, a longer sample adds little, however large the budget.
MOST_SAMPLING_SECONDS = 10
# A whole row is started only if it would fit the budget even when it took this much longer than expected.
MARGIN = 1.25


class OutOfTime(BaseException):
    """The budget ran out. Not an `Exception`, so that the interrupted code cannot swallow it."""


@contextmanager
def time_limit(seconds: float) -> Iterator[None]:
    """Raise `OutOfTime` in the block once `seconds` have passed; a compiled call first runs to its end.

    It works in the main thread only, and cannot be nested.
    """

    def interrupt(*_: object) -> None:
        raise OutOfTime

    if seconds <= 0:
        raise OutOfTime
    previous = signal.signal(signal.SIGALRM, interrupt)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)


def time_call(work: Callable[[], object], budget_seconds: float) -> float:
    """Return the seconds that `work()` takes, or NaN if it had to be stopped."""
    with suppress(OutOfTime), time_limit(budget_seconds):
        start = perf_counter()
        work()
        return perf_counter() - start
    return math.nan


def when_warm(experiment: Callable[..., Result], *arguments: Any) -> Result:
    """Run an experiment, and run it again if numba compiled or loaded code while it ran.

    A warm-up on small data cannot reach the kernels that only large data needs.
    """
    with install_recorder("numba:compiler_lock") as compilations:
        result = experiment(*arguments)
    return experiment(*arguments) if compilations.buffer else result


@dataclass
class RowTiming:
    """What it takes to predict one row.

    Attributes
    ----------
    row_seconds, predictions
        The time and the result of each row that was predicted whole.
    estimate
        Seconds for a row, scaled up from a sample of its refits. NaN where there is no sample.
    refits_per_row, refits_timed
        How many refits a row is the sum of (0 where it is not such a sum), and the size of the sample.
    """

    row_seconds: list[float] = field(default_factory=list)
    predictions: list[NDArray[Any]] = field(default_factory=list)
    estimate: float = math.nan
    refits_per_row: int = 0
    refits_timed: int = 0

    @property
    def rows(self) -> int:
        """How many rows were predicted whole."""
        return len(self.row_seconds)

    @property
    def status(self) -> Status:
        """Whether `seconds` is a measurement, an estimate, or missing."""
        if self.rows:
            return "measured"
        return "estimated" if self.refits_timed else "timed_out"

    @property
    def seconds(self) -> float:
        """Mean seconds for a row: measured if possible, else estimated, else NaN."""
        return float(np.mean(self.row_seconds)) if self.rows else self.estimate


def sample_order(n_refits: int, seed: int) -> list[int]:
    """Choose the refits to time: with replacement, so that a few quick ones fill a sample too."""
    return np.random.default_rng(seed).integers(n_refits, size=MOST_SAMPLED).tolist()


def time_rows(
    estimator: Any,
    X: NDArray[Any],
    budget_seconds: float,
    *,
    predict: Callable[[NDArray[Any]], NDArray[Any]] | None = None,
    enough_seconds: float = math.inf,
    longest_seconds: float = math.inf,
    seed: int = 0,
) -> RowTiming:
    """Predict the rows of X one at a time, on one thread, for as long as the budget allows.

    Parameters
    ----------
    estimator
        Fitted, with `n_jobs=None`, and with its compiled code already loaded.
    X
        The test rows.
    budget_seconds
        The limit on all the work here. It holds inside a prediction too.
    predict
        The call to time; `estimator.predict_p` by default.
    enough_seconds
        Time no further refit, and later no further row, once this much has been spent on them.
    longest_seconds
        A row that is estimated to take longer is left at its estimate.
    seed
        Chooses the sample of refits.
    """
    predict = predict or estimator.predict_p
    timing = RowTiming()
    with threadpool_limits(1), suppress(OutOfTime), time_limit(budget_seconds):
        start = perf_counter()
        refits = refits_of(estimator, X[0])
        setup_seconds = perf_counter() - start
        timing.refits_per_row = len(refits)
        if len(refits):
            # Most of the budget is kept for whole rows.
            sampling_seconds = min(enough_seconds, budget_seconds / 10, MOST_SAMPLING_SECONDS)
            _sample_refits(timing, refits, setup_seconds, sampling_seconds, seed)
        if timing.estimate > longest_seconds:
            return timing
        _measure_rows(timing, predict, X, start + budget_seconds, enough_seconds)
    return timing


def _sample_refits(
    timing: RowTiming, refits: Sequence[Callable[[], object]], setup_seconds: float, enough: float, seed: int
) -> None:
    order = sample_order(len(refits), seed)
    start = perf_counter()
    for count, index in enumerate(order, start=1):
        refits[index]()
        spent = perf_counter() - start
        timing.estimate, timing.refits_timed = setup_seconds + spent / count * len(refits), count
        if spent >= enough:
            return


def _measure_rows(
    timing: RowTiming,
    predict: Callable[[NDArray[Any]], NDArray[Any]],
    X: NDArray[Any],
    deadline: float,
    enough: float,
) -> None:
    expected = timing.estimate if timing.refits_timed else 0.0
    spent = 0.0
    for row in X[:, np.newaxis]:
        start = perf_counter()
        if spent >= enough or start + MARGIN * expected > deadline:
            return
        prediction = predict(row)
        seconds = perf_counter() - start
        timing.predictions.append(prediction[0])
        timing.row_seconds.append(seconds)
        spent += seconds
        expected = spent / timing.rows

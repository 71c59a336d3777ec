"""Training and prediction together, on one thread and on several."""

import math
import platform
import warnings
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import perf_counter
from typing import Any

from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from exactcp._refits import refits_of
from exactcp.studies.measures import build_estimator
from exactcp.studies.stopwatch import (
    MARGIN,
    OutOfTime,
    Status,
    sample_order,
    time_call,
    time_limit,
    when_warm,
)
from exactcp.studies.timing.cells import TIMED_METHOD, warm_up
from exactcp.studies.timing.data import Problem, make_problem

TEST_SHARE = 0.3
# Refits are sampled for this share of the budget, but no longer than this.
SAMPLING_SHARE = 0.2
MOST_SAMPLING_SECONDS = 10


def time_threads(
    measure: Any,
    variants: Sequence[str],
    *,
    examples: int,
    features: int,
    threads: int,
    training_budget: float,
    budget: float,
    seed: int,
) -> Iterator[dict[str, Any]]:
    """Yield a row for each variant, with its sequential and its parallel time."""
    test_points = round(TEST_SHARE * examples)
    problem = make_problem(measure.task, examples - test_points, test_points, features, seed)
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for variant in variants:
            warm_up(measure, variant, problem, seed)
            row = {"variant": variant, "examples": examples, "threads": threads}
            for mode, n_jobs in (("sequential", 1), ("parallel", threads)):
                estimator = build_estimator(measure, variant, n_jobs=n_jobs, random_state=seed)
                seconds, status = when_warm(time_whole_run, estimator, problem, training_budget, budget, seed)
                row |= {f"{mode}_seconds": seconds, f"{mode}_status": status}
            yield row | {"host": platform.node()}


def time_whole_run(
    estimator: Any, problem: Problem, training_budget: float, budget: float, seed: int
) -> tuple[float, Status]:
    """Return the seconds to train and to predict all test rows in one call, and how they are known."""
    X, y, X_test = problem
    training = time_call(lambda: estimator.fit(X, y), training_budget)
    if math.isnan(training):
        return math.nan, "timed_out"

    deadline = perf_counter() + budget
    estimate = math.nan
    with suppress(OutOfTime), time_limit(budget):
        sampling_seconds = min(SAMPLING_SHARE * budget, MOST_SAMPLING_SECONDS)
        estimate = _estimate_batch(estimator, X_test, sampling_seconds, seed)

    remaining = deadline - perf_counter()
    if math.isnan(estimate) or MARGIN * estimate <= remaining:
        predict = getattr(estimator, TIMED_METHOD[estimator.measure.task])
        measured = time_call(lambda: predict(X_test), remaining)
        if not math.isnan(measured):
            return training + measured, "measured"
    return training + estimate, "timed_out" if math.isnan(estimate) else "estimated"


def _estimate_batch(estimator: Any, X_test: NDArray[Any], seconds: float, seed: int) -> float:
    """Scale up the rate at which the estimator's threads get through refits. NaN if it has none."""
    start = perf_counter()

    def work_through(queue: Iterator[Callable[[], object]]) -> int:
        done = 0
        for refit in queue:
            refit()
            done += 1
            if perf_counter() - start >= seconds:
                break
        return done

    timed = 0
    with ThreadPoolExecutor(estimator.n_jobs) as pool:
        for row, x in enumerate(X_test):
            refits = refits_of(estimator, x)
            if not len(refits):
                return math.nan
            # All threads draw from one iterator, so each refit runs once.
            queue = iter([refits[index] for index in sample_order(len(refits), seed + row)])
            timed += sum(pool.map(work_through, [queue] * estimator.n_jobs))
            if perf_counter() - start >= seconds:
                break
    return (perf_counter() - start) / timed * len(refits) * len(X_test)

"""Training and prediction together, on one thread and on several."""

import math
import platform
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from time import perf_counter
from typing import Any

from joblib import Parallel, delayed, parallel_config
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from exactcp._hooks import refits_of
from exactcp_studies.measures import build_estimator
from exactcp_studies.stopwatch import (
    MARGIN,
    MOST_SAMPLING_SECONDS,
    OutOfTime,
    Status,
    sample_order,
    time_call,
    time_limit,
    when_warm,
)
from exactcp_studies.timing.cells import TIMED_METHOD, warm_up
from exactcp_studies.timing.data import Problem, make_problem

TEST_SHARE = 0.3
# Refits are sampled for this share of the budget.
SAMPLING_SHARE = 0.2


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
    with threadpool_limits(1), parallel_config("loky", inner_max_num_threads=1), warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        for variant in variants:
            warm_up(measure, variant, problem, seed)
            row = {"variant": variant, "examples": examples, "threads": threads}
            for mode, n_jobs in (("sequential", 1), ("parallel", threads)):
                estimator = build_estimator(measure, variant, n_jobs=n_jobs, random_state=seed)
                _start_workers(estimator, problem)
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


def _start_workers(estimator: Any, problem: Problem) -> None:
    """Standard CP shares its work among processes, which take seconds to start: do that off the clock."""
    X, y, X_test = problem.first(4)
    getattr(estimator.fit(X, y), TIMED_METHOD[estimator.measure.task])(X_test[: estimator.n_jobs])


def _estimate_batch(estimator: Any, X_test: NDArray[Any], seconds: float, seed: int) -> float:
    """Scale up the rate at which all workers together get through refits. NaN if there are no refits."""
    refits_per_row = len(refits_of(estimator, X_test[0]))
    if not refits_per_row:
        return math.nan
    # The kind of worker that the estimator itself uses, so that they hinder each other as much.
    backend = None if estimator.algorithm == "standard" else "threading"
    rates = Parallel(estimator.n_jobs, backend=backend, max_nbytes=None)(
        delayed(_refits_per_second)(estimator, X_test[0], seconds, seed + worker) for worker in range(estimator.n_jobs)
    )
    return refits_per_row * len(X_test) / sum(rates)


def _refits_per_second(estimator: Any, x: NDArray[Any], seconds: float, seed: int) -> float:
    refits = refits_of(estimator, x)
    order = sample_order(len(refits), seed)
    start, done = perf_counter(), 0
    for index in order:
        refits[index]()
        done += 1
        if perf_counter() - start >= seconds:
            break
    return done / (perf_counter() - start)

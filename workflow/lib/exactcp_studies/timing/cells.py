"""Time one measure: a cell for each variant and training size."""

import math
import platform
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from exactcp._hooks import refits_of
from exactcp_studies.measures import build_estimator
from exactcp_studies.stopwatch import MARGIN, RowTiming, time_call, time_rows, when_warm
from exactcp_studies.timing.data import Problem

VARIANTS = ("standard", "optimized", "icp")
# What the paper times: the p-value of every label, or the interval at the default level of 0.9.
TIMED_METHOD = {"classification": "predict_p", "regression": "predict_interval"}
# Room for rounding in the ends of an interval. Unequal p-values differ by 1/(n + 1) or more.
EQUAL_WITHIN = 1e-9
# A batch that is quicker than this is repeated, since one hiccup would swamp it.
LEAST_BATCH_SECONDS = 0.02
# A batch has no more points than would take this many times `enough` one at a time.
LONGEST_BATCH = 3
# A point that is estimated to take more than this many times `enough` is not run whole.
LONGEST_POINT = 10


@dataclass(frozen=True)
class Budgets:
    """Seconds that a cell may spend; see the `timing` section of config.yaml."""

    training: float
    prediction: float
    enough: float


@dataclass
class Cell:
    """The times of one measure, variant and size. NaN stands for work that was not done."""

    point: RowTiming = field(default_factory=RowTiming)
    training_seconds: float = math.nan
    calibration_seconds: float = math.nan
    batch_points: int = 0
    batch_seconds_per_point: float = math.nan

    def columns(self) -> dict[str, Any]:
        """Return what is stored of the cell."""
        return {
            "status": self.point.status,
            "seconds_per_point": self.point.seconds,
            "points": self.point.rows,
            "estimated_seconds_per_point": self.point.estimate,
            "refits_per_point": self.point.refits_per_row,
            "refits_timed": self.point.refits_timed,
            "batch_seconds_per_point": self.batch_seconds_per_point,
            "batch_points": self.batch_points,
            "training_seconds": self.training_seconds,
            "calibration_seconds": self.calibration_seconds,
        }


def time_measure(
    measure: Any, problem: Problem, sizes: Sequence[int], budgets: Budgets, seed: int
) -> Iterator[dict[str, Any]]:
    """Yield a row for each size and variant. All variants of a size get the same examples."""
    too_slow_to_train = set()
    with threadpool_limits(1), warnings.catch_warnings():
        # The smallest sizes are too small for the confidence level, which does not matter to the clock.
        warnings.simplefilter("ignore", UserWarning)
        for variant in VARIANTS:
            warm_up(measure, variant, problem, seed)
        fixed_cost = when_warm(_fixed_cost, measure, problem, budgets, seed)
        for n in sorted(sizes):
            cells = {variant: Cell() for variant in VARIANTS}
            for variant in VARIANTS:
                if variant not in too_slow_to_train:
                    cells[variant] = when_warm(time_cell, measure, variant, problem.first(n), budgets, seed)
                cell = cells[variant]
                cell.point.estimate += fixed_cost
                if math.isnan(cell.training_seconds):
                    too_slow_to_train.add(variant)
                standard = cells["standard"].point.predictions if variant == "optimized" else []
                agreement = compare_predictions(cell.point.predictions, standard)
                yield {"variant": variant, "n": n, **cell.columns(), **agreement, "host": platform.node()}


def warm_up(measure: Any, variant: str, problem: Problem, seed: int) -> None:
    """Run a variant once, off the clock, so that its compiled code is loaded."""
    X, y, X_test = problem.first(4 if variant == "standard" else 2500)
    estimator = build_estimator(measure, variant, random_state=seed).fit(X, y)
    is_slow = len(refits_of(estimator, X_test[0])) > 0
    getattr(estimator, TIMED_METHOD[measure.task])(X_test[: 1 if is_slow else 100])


def time_cell(measure: Any, variant: str, problem: Problem, budgets: Budgets, seed: int) -> Cell:
    """Train, then predict one point at a time, then predict a batch."""
    cell = Cell()
    estimator = _train(cell, measure, variant, problem, budgets.training, seed)
    if estimator is None:
        return cell
    predict = getattr(estimator, TIMED_METHOD[measure.task])
    deadline = perf_counter() + budgets.prediction
    cell.point = time_rows(
        estimator,
        problem.X_test,
        budgets.prediction,
        predict=predict,
        enough_seconds=budgets.enough,
        longest_seconds=LONGEST_POINT * budgets.enough,
        seed=seed,
    )
    # The standard algorithm shares nothing among points, so a batch would only time them again.
    if variant != "standard":
        _time_batch(cell, predict, problem.X_test, deadline - perf_counter(), budgets.enough)
    return cell


def compare_predictions(ours: Sequence[NDArray[Any]], standard: Sequence[NDArray[Any]]) -> dict[str, int]:
    """Count the p-values, or interval ends, of the points that both predicted, and those that differ."""
    points = min(len(ours), len(standard))
    equal = np.isclose(ours[:points], standard[:points], rtol=EQUAL_WITHIN, atol=EQUAL_WITHIN, equal_nan=True)
    return {"values_compared": equal.size, "values_differing": int((~equal).sum())}


def _fixed_cost(measure: Any, problem: Problem, budgets: Budgets, seed: int) -> float:
    """Return what a call costs beside its refits, from 3 examples: fewer than any cell has."""
    brief = replace(budgets, enough=0.05)
    points = [time_cell(measure, "standard", problem.first(3), brief, seed).point for _ in range(3)]
    # The cost is added to every cell's estimate, so one pause of the machine must not decide it.
    return float(np.median([np.fmax(point.seconds - point.estimate, 0) for point in points]))


def _train(cell: Cell, measure: Any, variant: str, problem: Problem, budget: float, seed: int) -> Any:
    """Record the training times in the cell. Return the estimator, or None if it ran out of time."""
    X, y, _ = problem
    if variant != "icp":
        estimator = build_estimator(measure, variant, random_state=seed)
        cell.training_seconds = time_call(lambda: estimator.fit(X, y), budget)
        return None if math.isnan(cell.training_seconds) else estimator

    estimator = build_estimator(measure, variant, calibration_size=None, random_state=seed)
    halves = np.array_split(np.random.default_rng(seed).permutation(len(y)), 2)
    fitting, calibration = ((X[half], y[half]) for half in halves)
    cell.training_seconds = time_call(lambda: estimator.fit(*fitting), budget)
    if not math.isnan(cell.training_seconds):
        remaining = budget - cell.training_seconds
        cell.calibration_seconds = time_call(lambda: estimator.calibrate(*calibration), remaining)
    return None if math.isnan(cell.calibration_seconds) else estimator


def _time_batch(
    cell: Cell, predict: Callable[[NDArray[Any]], object], X_test: NDArray[Any], budget: float, enough: float
) -> None:
    if not cell.point.rows:
        return
    # Refits are not shared among points, so more of them would take long and show nothing new.
    wanted = cell.point.rows if cell.point.refits_per_row else len(X_test)
    points = min(wanted, int(min(budget / MARGIN, LONGEST_BATCH * enough) / cell.point.seconds))
    if points < 2:
        return
    calls: list[float] = []
    while sum(calls) < LEAST_BATCH_SECONDS:
        seconds = time_call(lambda: predict(X_test[:points]), budget - sum(calls))
        if math.isnan(seconds):
            return
        calls.append(seconds)
        cell.batch_points, cell.batch_seconds_per_point = points, float(np.mean(calls)) / points

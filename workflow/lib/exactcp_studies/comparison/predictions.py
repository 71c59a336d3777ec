"""Run full CP and ICP on a shard of a data set's test rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from numba.core.event import install_timer
from numpy.typing import NDArray
from sklearn.base import clone

from exactcp._hooks import refits_of
from exactcp_studies.datasets import Dataset
from exactcp_studies.jobs import Progress
from exactcp_studies.measures import build_estimator
from exactcp_studies.stopwatch import Result, time_rows

Arrays = dict[str, NDArray[Any]]

# Rows between two updates of the progress: many, so that a batch runs at full speed, unless each one refits.
_BATCH_ROWS = 2500
_REFITTING_BATCH_ROWS = 4
_WARM_UP_ROWS = 64
# The limit on estimating the time of a row where the refit budget allows none.
_ESTIMATE_SECONDS = 30


@dataclass(frozen=True)
class Settings:
    seed: int
    calibration_size: float
    refit_budget: float
    confidence_level: float | None  # for regression; a classifier's p-values serve every level
    most_rows: int | None = None  # a limit on the test rows of full CP


def predict_shard(
    data: Dataset, measure: Any, settings: Settings, shard: int, shards: int, threads: int, state: Progress
) -> tuple[Arrays, dict[str, Any]]:
    """Return the predictions, which depend on the seed alone, and apart from them the times they took."""
    options = {"n_jobs": threads, "random_state": settings.seed, "encode": data.is_raw}
    estimators = {
        "cp": build_estimator(measure, "optimized", **options),
        "icp": build_estimator(measure, "icp", calibration_size=settings.calibration_size, **options),
    }
    arrays: Arrays = {}
    times: dict[str, Any] = {"n_train": len(data.X_train)}
    for method, estimator in estimators.items():
        state.step, state.done = f"training {method.upper()}", 0
        warm_up(estimator, data)
        _, training_seconds = time_without_compiling(estimator.fit, data.X_train, data.y_train)

        refits = len(refits_of(estimator, data.X_test[0]))
        chosen = rows_within_budget(
            data, refits, settings.refit_budget, settings.seed, settings.most_rows if method == "cp" else None
        )
        rows = np.array_split(chosen, shards)[shard]
        state.step, state.total = f"predicting with {method.upper()}", len(rows)
        batch = _REFITTING_BATCH_ROWS if refits else _BATCH_ROWS
        found, prediction_seconds = time_without_compiling(
            _predict, estimator, data, rows, settings.confidence_level, batch, state
        )
        times[method] = {
            "threads": threads,
            "rows": len(rows),
            "training_seconds": training_seconds,
            "prediction_seconds": prediction_seconds,
            "row_estimate": math.nan,
        }
        if len(chosen) == 0 and shard == 0:
            one_thread = estimator.set_params(n_jobs=None)
            sample = time_rows(one_thread, data.X_test[:1], _ESTIMATE_SECONDS, seed=settings.seed)
            times[method]["row_estimate"] = sample.seconds
        arrays |= {f"{method}_{name}": values for name, values in found.items()}
    return arrays, times


def rows_within_budget(
    data: Dataset, refits_per_row: int, budget: float, seed: int, most_rows: int | None = None
) -> NDArray[np.intp]:
    """Choose test rows at random until their refits have read `budget` training values, or there are `most_rows`.

    Work is counted rather than timed, so that one seed gives the same rows on every machine.
    """
    rows = np.random.default_rng(seed).permutation(len(data.X_test))[:most_rows]
    if refits_per_row:
        rows = rows[: int(min(budget / (refits_per_row * data.X_train.size), len(rows)))]
    return np.sort(rows)


def warm_up(estimator: Any, data: Dataset) -> None:
    """Load the compiled code, so that no clock includes it."""
    rows = np.arange(min(_WARM_UP_ROWS, len(data.X_train)))
    if data.task == "classification":
        rows = np.union1d(rows, np.unique(data.y_train, return_index=True)[1])
    small = clone(estimator).fit(data.X_train[rows], data.y_train[rows])
    if refits := refits_of(small, data.X_test[0]):
        refits[0]()
    elif data.task == "classification":
        small.predict_p(data.X_test[:2])
    else:
        small.predict_interval(data.X_test[:2], confidence_level=0.5)


def time_without_compiling(work: Callable[..., Result], *arguments: Any) -> tuple[Result, float]:
    """Return the result of `work`, and its seconds less those in which numba compiled or loaded code.

    The warm-up cannot reach the kernels that only large data needs, and the work is too long to run twice.
    """
    compiling: list[float] = []
    start = perf_counter()
    with install_timer("numba:compiler_lock", compiling.append):
        result = work(*arguments)
    return result, perf_counter() - start - sum(compiling)


def _predict(
    estimator: Any, data: Dataset, rows: NDArray[np.intp], level: float | None, batch: int, state: Progress
) -> Arrays:
    classifies = data.task == "classification"
    p = np.empty((len(rows), len(estimator.classes_)) if classifies else len(rows))
    intervals = np.empty((len(rows), 2))
    for first in range(0, len(rows), batch):
        part = slice(first, first + batch)
        X, y = data.X_test[rows[part]], data.y_test[rows[part]]
        if classifies:
            p[part] = estimator.predict_p(X)
        else:
            p[part] = estimator.predict_p(X, y)
            intervals[part] = estimator.predict_interval(X, confidence_level=level)
        state.done += len(X)
    details = {"classes": estimator.classes_.astype(str)} if classifies else {"intervals": intervals}
    return {"rows": rows, "y": data.y_test[rows], "p": p, **details}

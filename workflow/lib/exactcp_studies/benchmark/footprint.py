"""What only a new process can show: peak memory, and the time of the imports and of a first call."""

import json
import os
import resource
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from exactcp_studies.benchmark.workloads import MEASURES, Workload, predict
from exactcp_studies.datasets import Dataset

_FIRST_CALL = """
import sys
sys.path[:] = {path!r}
from time import perf_counter
start = perf_counter()
import numpy as np
from exactcp import {estimator}
from exactcp.measures import {measure}
imported = perf_counter()
X = np.random.default_rng(0).normal(size=({examples}, 10))
{estimator}({measure}()).fit(X, X[:, 0] > 0).{method}(X[:100])
print([imported - start, perf_counter() - imported])
"""
# Neighbour searches of more than 1,000 examples use further compiled code.
_FIRST_CALLS = [("knn", 500), ("knn", 5000), ("kde", 500), ("lssvm", 500), ("knn_regression", 500)]


def footprint(load: Workload, data_file: str | None = None) -> dict[str, Any]:
    """Fit and predict once, on the workload's data or on a stored data set.

    A process counts the peak of its parent as its own, so call this from one that has held no data.
    """
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_run, load, data_file).result()


def _run(load: Workload, data_file: str | None) -> dict[str, Any]:
    threadpool_limits(1)
    stored = Dataset.load(data_file) if data_file else None
    load.warm_up(stored)
    data = stored or load.data()
    start = perf_counter()
    model = load.estimator().fit(data.X_train, data.y_train)
    fitted = perf_counter()
    predict(model, data.X_test)
    finished = perf_counter()
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {
        **asdict(load),
        "examples": len(data.X_train),
        "features": data.X_train.shape[1],
        "test_rows": len(data.X_test),
        "classes": len(getattr(model, "classes_", ())),
        "fit_seconds": fitted - start,
        "predict_seconds": finished - fitted,
        "peak_mb": peak / 1e6,
    }


def first_calls(measures: list[str]) -> Iterator[dict[str, Any]]:
    """Start Python twice for each case: with no compiled code in the cache, and with what the first start left."""
    for name, examples in (case for case in _FIRST_CALLS if case[0] in measures):
        regression = MEASURES[name].task == "regression"
        program = _FIRST_CALL.format(
            estimator="FullConformalRegressor" if regression else "FullConformalClassifier",
            measure=type(MEASURES[name]).__name__,
            method="predict_interval" if regression else "predict_p",
            examples=examples,
            # Under conda this is all that leads to the library.
            path=sys.path,
        )
        with TemporaryDirectory() as cache:
            environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
            (_, cold), (imports, warm) = (
                json.loads(subprocess.check_output([sys.executable, "-c", program], env=environment)) for _ in range(2)
            )
        yield {
            "measure": name,
            "examples": examples,
            "import_seconds": imports,
            "cold_seconds": cold,
            "warm_seconds": warm,
        }

"""Run the peers: for time on synthetic data, and for coverage and size on real data."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.preprocessing import scale

from exactcp import metrics
from exactcp_studies.benchmark.clock import seconds
from exactcp_studies.benchmark.peers import Method, fit_online, methods
from exactcp_studies.benchmark.speed import Times
from exactcp_studies.benchmark.workloads import MEASURES, Workload
from exactcp_studies.datasets import Dataset
from exactcp_studies.jobs import logger
from exactcp_studies.stopwatch import when_warm

# Small enough for every class of the smallest training set to have about as many members.
_SMALL_K = 5
_TEST_ROWS = 100
# The loader, the task, and whether the features have different units.
_REAL_DATA = {
    "digits": (load_digits, "classification", False),
    "breast_cancer": (load_breast_cancer, "classification", True),
    "diabetes": (load_diabetes, "regression", True),
}


def against_online(load: Workload, enough: float) -> Times:
    """Time a row of k-NN. online-cp takes one row a call; we take one or many."""
    data = load.data()
    ours = load.estimator().fit(data.X_train, data.y_train)
    theirs = fit_online(data, MEASURES[load.measure].k, load.seed)
    yield "row_in_batch", seconds(lambda: ours.predict_p(data.X_test), enough) / load.test_rows
    yield "one_row", seconds(lambda: ours.predict_p(data.X_test[:1]), enough)
    yield "online_row", seconds(lambda: theirs.predict(data.X_test[0], return_p_values=True), enough)


def against_splits(load: Workload, enough: float) -> Times:
    """Time k-NN from the training rows to the sets."""
    data, found = load.data(), methods("classification", MEASURES[load.measure].k)
    for library in ("exactcp full", "MAPIE split", "crepes split"):
        yield library, seconds(partial(found["k-NN", library], data, load.seed), enough)


def on_real_data(sizes: Sequence[int], splits: int, seed: int) -> Iterator[dict[str, Any]]:
    """Yield a row for each data set, training size, random split and method. All methods get the same splits."""
    for name, (loader, task, mixed_units) in _REAL_DATA.items():
        X, y = loader(return_X_y=True)
        # Scaled over all rows, which keeps them exchangeable.
        X = scale(X) if mixed_units else X
        for n, split in product(sizes, range(splits)):
            order = np.random.default_rng([seed, n, split]).permutation(len(y))
            train, test = order[:n], order[n : n + _TEST_ROWS]
            data = Dataset(X[train], y[train], X[test], y[test], task)
            for (model, library), method in methods(task, _SMALL_K).items():
                case = {"dataset": name, "examples": n, "split": split, "model": model, "library": library}
                yield {**case, **when_warm(_outcome, method, data, split)}


def _outcome(method: Method, data: Dataset, seed: int) -> dict[str, float]:
    start = perf_counter()
    try:
        answer = method(data, seed)
    except (ValueError, IndexError) as error:
        # As a library may where a class is missing from one part of a split. The table counts these.
        logger.debug("A method failed: %s", error)
        return dict.fromkeys(("seconds", "coverage", "size"), np.nan)
    spent = perf_counter() - start
    if data.task == "regression":
        covered, size = metrics.interval_coverage(data.y_test, answer), metrics.interval_width(answer)
    else:
        covered, size = metrics.coverage(data.y_test, answer, np.unique(data.y_train)), metrics.set_size(answer)
    return {"seconds": spent, "coverage": covered, "size": size}

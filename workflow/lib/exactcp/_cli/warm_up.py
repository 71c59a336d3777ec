"""`exactcp warm-up`: compile the loops ahead of the first table, by predicting from made-up ones."""

from argparse import Namespace

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

from exactcp._cli import shared
from exactcp._cli.arguments import parse
from exactcp._cli.terminal import progress, tell
from exactcp._jit.threads import count_threads
from exactcp.measures import MEASURES

# Below and above the sizes at which a measure takes other loops: those of a pilot, or of a screen.
_SIZES, _COLUMNS, _TEST_ROWS = (50, 2000), 8, 200
_SERIES, _DAYS = 10, 100


def warm_up(options: Namespace) -> None:
    """Numba compiles one loop at a time in a process, so each trial gets a process."""
    names = options.measure or ["auto"]
    for name in names:
        shared.task_asked_for(Namespace(task=None, measure=name, raw=False))
    tasks = ("regression", "classification")
    measures = dict.fromkeys(shared.measure_name(name, task) for task in tasks for name in names)
    compiled = [name for name in measures if name not in shared.REFITTING]
    trials = [delayed(_predict)(name, size) for name in compiled for size in _SIZES]
    trials += [delayed(_forecast)(name) for name in compiled if MEASURES[name].task == "regression"]
    with progress("Compiling"):
        Parallel(min(count_threads(options.cores), 4))(trials)
    tell(f"ready to predict by {', '.join(measures)}")


def _predict(name: str, size: int) -> None:
    options, _ = parse(["fit", "TRAIN", "--target", "y", "-o", "MODEL", "--cores", "1"])
    estimator = shared.make_estimator(name, options)
    X = np.random.default_rng(0).normal(size=(size, _COLUMNS))
    y = X.sum(axis=1)
    new = X[:_TEST_ROWS] / 2
    if MEASURES[name].task == "classification":
        estimator.fit(X, y > 0).predict_all(new)
        if hasattr(estimator, "predict_proba"):
            estimator.predict_proba(new[:1])
    else:
        estimator.fit(X, y).predict_interval(new)
        estimator.predict(new)


def _forecast(name: str) -> None:
    options, _ = parse(["forecast", "TABLE", "--target", "y", "--horizon", "7", "--cores", "1"])
    days = pd.date_range("2024-01-01", periods=_DAYS)
    rows = pd.DataFrame({"shop": np.tile(np.arange(_SERIES), _DAYS), "day": days.repeat(_SERIES)})
    y = np.random.default_rng(0).gamma(10, size=len(rows))
    forecaster = shared.make_forecaster(name, options, "day", ["shop"]).fit(rows, y)
    forecaster.predict_frame(forecaster.next_rows(options.horizon))

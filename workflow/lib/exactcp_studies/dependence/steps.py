"""What a step of a stream costs with the default measure, in predictions of one row."""

from collections.abc import Callable, Iterator
from time import process_time
from typing import Any

import numpy as np

from exactcp import AdaptiveConformal, DriftMonitor, FullConformalClassifier, FullConformalRegressor

_FEATURES, _WARM_UP = 6, 3


def step_costs(n: int, n_steps: int, seed: int) -> Iterator[dict[str, Any]]:
    """The streams end at n examples. Their means include every new decomposition that falls due on the way."""
    rng, start = np.random.default_rng([seed, n]), n - n_steps
    X = rng.normal(size=(n, _FEATURES))
    targets = X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(size=n)
    for task, kind, y, method in [
        ("regression", FullConformalRegressor, targets, "predict_interval"),
        ("classification", FullConformalClassifier, np.digitize(targets, [-1, 1]), "predict_set"),
    ]:
        first, middle = (
            kind(random_state=seed).fit(X[:size], y[:size]) for size in (start - _WARM_UP, n - n_steps // 2)
        )
        seconds = _seconds(_calls(first, middle, method, X, y), range(start - _WARM_UP, n))
        for name in "AdaptiveConformal", "DriftMonitor":
            found = {"prediction_seconds": seconds["prediction"], "step_seconds": seconds[name]}
            yield {
                "task": task,
                "n": n,
                "steps": n_steps,
                "stream": name,
                **found,
                "ratio": seconds[name] / seconds["prediction"],
            }


def _calls(first: Any, middle: Any, method: str, X: Any, y: Any) -> dict[str, Callable[[list[int]], object]]:
    adaptive, monitor = AdaptiveConformal(first), DriftMonitor(first, random_state=0)
    return {
        # Of a row that the model has not learnt.
        "prediction": lambda row: getattr(middle, method)(-X[row]),
        "AdaptiveConformal": lambda row: (getattr(adaptive, method)(X[row]), adaptive.update(X[row], y[row])),
        "DriftMonitor": lambda row: monitor.update(X[row], y[row]),
    }


def _seconds(calls: dict[str, Callable[[list[int]], object]], rows: range) -> dict[str, float]:
    means = {}
    for name, call in calls.items():
        for row in rows[:_WARM_UP]:
            call([row])
        start = process_time()
        for row in rows[_WARM_UP:]:
            call([row])
        means[name] = (process_time() - start) / len(rows[_WARM_UP:])
    return means

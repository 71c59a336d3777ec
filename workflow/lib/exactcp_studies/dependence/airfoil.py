"""The airfoil study of Tibshirani, Barber, Candès and Ramdas (2019), and full CP on the same rows."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import LinearRegression, LogisticRegression

from exactcp import FullConformalRegressor, InductiveConformalRegressor, shift_weights
from exactcp.measures import ModelResidual, RidgeResidual
from exactcp_studies.dependence.catalogue import LEVEL
from exactcp_studies.dependence.data import Floats
from exactcp_studies.dependence.judging import judged


def trial(X: Floats, y: Floats, rng: np.random.Generator, with_auto: bool) -> Iterator[dict[str, Any]]:
    """A quarter fits, a quarter calibrates, and the test rows come from the rest in proportion to exp(x₅ − x₁)."""
    X = np.column_stack([np.log(X[:, 0]), X[:, 1:4], np.log(X[:, 4])])
    ratios, (old, rest) = np.exp(X[:, 4] - X[:, 0]), np.array_split(rng.permutation(len(y)), 2)
    new, (fitting, calibration) = rest[:0], np.array_split(np.arange(len(old)), 2)
    while len(new) <= len(rest) / 4:
        new = np.append(new, rest[rng.random(len(rest)) <= ratios[rest] / ratios[rest].max()])
    X_old, y_old, X_new, seed = X[old], y[old], X[new], int(rng.integers(2**31))
    weights: dict[str, Any] = {
        "unweighted": (None, None),
        "true weights": (ratios[old], ratios[new]),
        "logistic weights": _logistic_odds(X_old, X_new),
    }

    def result(method: str, model: Any, of_new: Any, rows: Any = new) -> dict[str, Any]:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".* outweigh ")
            return judged(method, model.predict_interval(X[rows], LEVEL, weights=of_new), y[rows], y_old)

    split = InductiveConformalRegressor(ModelResidual(LinearRegression()), None).fit(X_old[fitting], y_old[fitting])
    for name, (of_old, of_new) in weights.items():
        split.calibrate(X_old[calibration], y_old[calibration], weights=None if of_old is None else of_old[calibration])
        if of_old is None:
            yield result("split, no shift", split, None, rest)
        yield result(f"split, {name}", split, of_new)
        full = FullConformalRegressor(RidgeResidual(rho=1e-6)).fit(X_old, y_old, weights=of_old)
        yield result(f"full ridge, {name}", full, of_new)
    if with_auto:
        del weights["logistic weights"]
        for name, (of_old, of_new) in (weights | {"shift_weights": shift_weights(X_old, X_new, seed)}).items():
            full = FullConformalRegressor(random_state=seed).fit(X_old, y_old, weights=of_old)
            yield result(f"full default, {name}", full, of_new)


def _logistic_odds(old: Floats, new: Floats) -> list[Floats]:
    """As in the paper: with no penalty, and fitted on the very rows that it weighs."""
    rows, is_new = np.vstack([old, new]), np.arange(len(old) + len(new)) >= len(old)
    model = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(rows, is_new)
    return np.split(np.exp(model.decision_function(rows)), [len(old)])

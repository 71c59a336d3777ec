"""Measures and seeded data sets that many tests share."""

import re

import numpy as np
import pytest

from exactcp import FullConformalClassifier, FullConformalRegressor
from exactcp._conformal.p_values import Reference
from exactcp._conformal.strata import Strata
from exactcp.measures import KDE, KNN, LSSVM, KNNResidual, RidgeResidual, SimplifiedKNN

CLASSIFICATION = [
    KNN(1),
    KNN(4),
    KNN(100),
    KNN(3, metric="manhattan"),
    SimplifiedKNN(4),
    KDE(0.3),
    KDE(2.0),
    LSSVM(),
    LSSVM(0.01, fit_intercept=True),
    LSSVM(kernel="rbf", fit_intercept=True),
]
REGRESSION = [
    KNNResidual(1),
    KNNResidual(3),
    KNNResidual(100),
    RidgeResidual(),
    RidgeResidual(0.01, fit_intercept=False),
    RidgeResidual(kernel="rbf"),
]
FAST_CLASSIFICATION = [KNN(3), SimplifiedKNN(3), KDE(), LSSVM(), LSSVM(kernel="rbf")]
FAST_REGRESSION = [KNNResidual(3), RidgeResidual(), RidgeResidual(kernel="rbf")]

SHAPES = {
    "normal": lambda rng, n: rng.normal(size=(n, 3)),
    "integers": lambda rng, n: rng.integers(0, 3, size=(n, 2)).astype(float),
    "decimals": lambda rng, n: rng.integers(40, 45, size=(n, 3)) / 10,
    "duplicates": lambda rng, n: rng.normal(size=(5, 4))[rng.integers(0, 5, size=n)],
    "identical": lambda rng, n: np.full((n, 2), 0.1),
    "wide": lambda rng, n: rng.normal(size=(n, n + 5)),
}


def case_name(value):
    """An address would differ between pytest's workers, which must agree on the names."""
    return re.sub(r" at 0x\w+", "", str(value))


def each(name, values):
    return pytest.mark.parametrize(name, values, ids=case_name)


def examples(shape="normal", n=20, seed=0, n_test=4, task="classification"):
    """Return X, y and test rows, the last of which is also a training row."""
    rng = np.random.default_rng(seed)
    X = SHAPES[shape](rng, n + n_test)
    X[-1] = X[0]
    if task == "classification":
        y = rng.permutation(np.arange(n) % 3)
    else:
        y = X[:n, 0] + rng.normal(size=n) if shape in ("normal", "wide") else rng.integers(0, 4, n).astype(float)
    return X[:n], y, X[n:]


def full(measure, **settings):
    estimator = FullConformalClassifier if measure.task == "classification" else FullConformalRegressor
    return estimator(measure, **settings)


def among_all(n, n_rows=1):
    """Return the reference that ranks regression rows among all of n examples."""
    return Reference.of(Strata(np.zeros(n, int)), n_rows)


def answers(model, X, level=0.8):
    """Return p-values that also show the ties, or the ends of all regions."""
    if hasattr(model, "classes_"):
        return model.predict_p(X, tau=np.full(len(X), 0.25))
    return np.concatenate(model.predict_region(X, level))


def assert_same(first, second, X):
    if hasattr(first, "classes_"):
        np.testing.assert_array_equal(answers(first, X), answers(second, X))
    else:
        np.testing.assert_allclose(answers(first, X), answers(second, X), rtol=1e-7, atol=1e-8)


def assert_exact(measure, X, y, X_test, **settings):
    optimized, standard = (full(measure, algorithm=name, **settings).fit(X, y) for name in ("optimized", "standard"))
    assert_same(optimized, standard, X_test)

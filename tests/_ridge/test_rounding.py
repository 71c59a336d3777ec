"""Ridge on copies, collinear columns, large scales and tiny penalties, where rounding could part equal scores."""

import mpmath
import numpy as np
import pytest

from cases import assert_same, each, full
from exactcp import InductiveConformalClassifier, InductiveConformalRegressor
from exactcp._conformal.bag import Bag
from exactcp.measures import LSSVM, RidgeResidual

ALGORITHMS = ["optimized", "standard"]
TABLES = {
    "one-hot": lambda rng: np.eye(4)[np.arange(14) % 4],
    "rare categories": lambda rng: np.column_stack([np.eye(9)[rng.integers(0, 9, 14)], rng.integers(0, 2, 14)]),
    "wide with copies": lambda rng: rng.normal(size=(6, 20))[np.arange(14) % 6],
    "wide with one copy": lambda rng: rng.normal(size=(13, 20))[np.arange(14) % 13],
    "low rank": lambda rng: rng.normal(size=(4, 7))[rng.integers(0, 4, 14)],
}


def exact_scores(measure, X, y):
    """Return every example's left-out LS-SVM score, from the inverse of I + K/ρ in 90 digits."""
    with mpmath.workdps(90):
        rows, n, d = mpmath.matrix(X.tolist()), *X.shape
        G, system = rows * rows.T, mpmath.matrix(n + measure.fit_intercept)
        for i, j in np.ndindex(n, n):
            rbf = mpmath.exp((2 * G[i, j] - G[i, i] - G[j, j]) / d)
            kernel = {"linear": G[i, j], "poly": (G[i, j] / d + 1) ** 3, "rbf": rbf}[measure.kernel]
            system[i, j] = kernel / measure.rho + (i == j)
            if measure.fit_intercept:
                system[i, n] = system[n, i] = 1
        Q, signs = system**-1, np.where(y[:, None] == y, 1, -1).tolist()
        return np.array([float(sum(Q[i, j] * signs[i][j] for j in range(n)) / Q[i, i] - 1) for i in range(n)])


@each("algorithm", ALGORITHMS)
def test_a_polynomial_kernel_on_four_repeated_rows(algorithm):
    X, y = np.repeat([10.0, 20, 30, 40], 10)[:, None], np.tile([0, 0, 0, 1, 1, 0, 1, 1, 1, 1], 4)
    p = full(LSSVM(kernel="poly"), algorithm=algorithm).fit(X, y).predict_p(X[::10])
    assert (41 * p).round().tolist() == [[17, 35], [17, 41], [17, 35], [17, 41]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "table", "scale", "rho"),
    [
        *(("linear", table, 1e3, 1e-4) for table in TABLES),
        ("linear", "wide with one copy", 1e12, 1),
        ("linear", "low rank", 1e12, 1),
        ("rbf", "one-hot", 1, 1e-10),
        ("rbf", "low rank", 0.01, 1e-9),
        ("poly", "rare categories", 10, 1e-3),
    ],
)
@each("intercept", [False, True])
def test_all_scores_are_within_a_tie_of_the_exact_ones(kernel, table, scale, rho, intercept):
    rng = np.random.default_rng(6)
    X, y, measure = scale * TABLES[table](rng), rng.permutation(np.arange(14) % 2), LSSVM(rho, intercept, kernel)
    exact = exact_scores(measure, X, y)
    for i in range(14):
        model = measure._optimized(Bag(np.delete(X, i, axis=0), np.delete(y, i), 2), 1)
        low, high = model.tolerance.band(np.append(np.delete(exact, i), exact[i]))
        scores = next(model.scores(X[i : i + 1], 1))[y[i]]
        assert ((low <= scores) & (scores <= high)).all()


@pytest.mark.slow
@each("algorithm", ALGORITHMS)
@each("kind", [LSSVM, RidgeResidual])
@pytest.mark.parametrize(("kernel", "table"), [("rbf", "one-hot"), ("poly", "low rank"), ("linear", "rare categories")])
def test_no_example_is_ranked_above_its_place(kernel, table, kind, algorithm):
    rng = np.random.default_rng(0)
    X, y = 3 * TABLES[table](rng), rng.permutation(np.arange(14) % 2)
    p = np.empty(14)
    for i in range(14):
        model = full(kind(1e-7, True, kernel), algorithm=algorithm).fit(np.delete(X, i, axis=0), np.delete(y, i))
        p[i] = model.predict_p(X[[i]])[0, y[i]] if kind is LSSVM else model.predict_p(X[[i]], y[[i]])[0]
    np.testing.assert_array_equal((14 * p).round(), (p <= p[:, None]).sum(axis=1))


@each("kind", [LSSVM, RidgeResidual])
def test_equal_rows_tie_in_inductive_prediction(kind):
    rng = np.random.default_rng(1)
    X, y, row = 30 * rng.normal(size=(60, 2)), np.arange(60) % 2, 30 * rng.normal(size=(1, 2))
    estimator = InductiveConformalClassifier if kind is LSSVM else InductiveConformalRegressor
    for target in (0, 1):
        model = estimator(kind(kernel="poly"), None).fit(X, y).calibrate(np.repeat(row, 21, axis=0), [target] * 21)
        assert (model.predict_p(row)[0, target] if kind is LSSVM else model.predict_p(row, [target])[0]) == 1


@each("algorithm", ALGORITHMS)
@each("kind", [LSSVM, RidgeResidual])
def test_a_system_too_ill_conditioned_to_rank_is_refused(kind, algorithm):
    X = 200 * np.random.default_rng(2).normal(size=(40, 1))
    with pytest.raises(ValueError, match="ill-conditioned"):
        full(kind(kernel="poly"), algorithm=algorithm).fit(X, np.arange(40) % 2)


@pytest.mark.slow
@each("measure", [LSSVM(1e-6, kernel="rbf"), RidgeResidual(kernel="rbf"), RidgeResidual(1e-8), LSSVM()])
@each("features", [2, 45])
def test_copies_that_come_and_go(measure, features):
    rng = np.random.default_rng(3)
    X, y = 3 * rng.normal(size=(30, features))[rng.integers(0, 30, 52)], rng.integers(0, 2, 52)
    model, kept = full(measure).fit(X[:40], y[:40]), list(range(40))
    for i in range(40, 52):
        model.partial_fit(X[[i]], y[[i]])
        kept.append(i)
        if i % 3 == 0:
            model.forget(i - 40)
            del kept[i - 40]
        assert_same(model, full(measure).fit(X[kept], y[kept]), X[-3:])

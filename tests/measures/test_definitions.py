"""The measures against their formulas, written out with none of the package's code."""

from fractions import Fraction

import mpmath
import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import pairwise_distances

from cases import each, examples, full
from exactcp import InductiveConformalClassifier, InductiveConformalRegressor
from exactcp.measures import KDE, KNN, LSSVM, KNNResidual, RidgeResidual, SimplifiedKNN


def p_value(score, X, y, x, label, slack=0):
    X, y = np.vstack([X, x]), np.append(y, label)
    scores = [score(np.delete(X, i, axis=0), np.delete(y, i), X[i], y[i]) for i in range(len(y))]
    return sum(other >= scores[-1] - slack for other in scores) / len(y)


def near(X, x, k, metric):
    return np.sort(pairwise_distances([x], X, metric=metric)[0])[:k].mean() if len(X) else np.inf


def knn(k, metric="minkowski"):
    return lambda X, y, x, label: near(X[y == label], x, k, metric) / near(X[y != label], x, k, metric)


def kde(bandwidth):
    def score(X, y, x, label):
        terms = [mpmath.exp(-mpmath.mpf(((x - row) ** 2).sum()) / (2 * bandwidth**2)) for row in X[y == label]]
        return -mpmath.log(mpmath.fsum(terms) / len(terms))

    return score


def machine(model):
    return lambda X, y, x, label: -model.fit(X, np.where(y == label, 1, -1)).predict([x])[0]


def residual(model):
    return lambda X, y, x, target: abs(target - model.fit(X, y).predict([x])[0])


CLASSIFICATION = [
    (KNN(2), knn(2)),
    (KNN(9), knn(9)),
    (KNN(2, metric="cosine"), knn(2, "cosine")),
    (KNN(2, metric="chebyshev"), knn(2, "chebyshev")),
    (KNN(2, metric=lambda a, b: abs(a - b).sum()), knn(2, "manhattan")),
    (SimplifiedKNN(2), lambda X, y, x, label: near(X[y == label], x, 2, "minkowski")),
    (KDE(0.3), kde(0.3)),
    (LSSVM(0.5), machine(Ridge(0.5, fit_intercept=False))),
    (LSSVM(2, fit_intercept=True), machine(Ridge(2))),
    (LSSVM(0.5, kernel="rbf", gamma=0.7), machine(KernelRidge(0.5, kernel="rbf", gamma=0.7))),
    (LSSVM(kernel="poly"), machine(KernelRidge(1, kernel="poly"))),
    (LSSVM(kernel=np.dot, fit_intercept=True), machine(Ridge(1))),
]


@pytest.mark.slow
@pytest.mark.parametrize(("measure", "score"), CLASSIFICATION)
def test_full_classification(measure, score):
    X, y, X_test = examples(n=12, n_test=3)
    expected = [[p_value(score, X, y, x, label, 1e-12) for label in range(3)] for x in X_test[:2]]
    for algorithm in ("optimized", "standard"):
        np.testing.assert_array_equal(full(measure, algorithm=algorithm).fit(X, y).predict_p(X_test[:2]), expected)


@pytest.mark.slow
@each("mondrian", [False, True])
@pytest.mark.parametrize(("measure", "score"), CLASSIFICATION)
def test_inductive_classification(measure, score, mondrian):
    X, y, X_test = examples(n=30)
    model = InductiveConformalClassifier(measure, None, mondrian).fit(X[:15], y[:15]).calibrate(X[15:], y[15:])
    calibration = np.array([score(X[:15], y[:15], x, label) for x, label in zip(X[15:], y[15:], strict=True)])
    for label, p in enumerate(model.predict_p(X_test[:1])[0]):
        rivals = calibration[y[15:] == label] if mondrian else calibration
        assert p == ((rivals >= score(X[:15], y[:15], X_test[0], label)).sum() + 1) / (len(rivals) + 1)


def test_kde_where_every_kernel_value_underflows():
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 256, size=(21, 200)).astype(float), np.arange(18) % 2
    with mpmath.workdps(40):
        expected = [[p_value(kde(1), X[:18], y, x, label) for label in range(2)] for x in X[18:]]
    for algorithm in ("optimized", "standard"):
        np.testing.assert_array_equal(full(KDE(), algorithm=algorithm).fit(X[:18], y).predict_p(X[18:]), expected)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("measure", "model"),
    [
        (RidgeResidual(0.5), Ridge(0.5)),
        (RidgeResidual(fit_intercept=False), Ridge(fit_intercept=False)),
        (RidgeResidual(fit_intercept=False, kernel="laplacian"), KernelRidge(kernel="laplacian")),
        (RidgeResidual(kernel=np.dot), Ridge()),
    ],
)
def test_ridge_regression(measure, model):
    X, y, X_test = examples(n=12, task="regression")
    targets = [-1.0, 0.3, 2.0, 0.5]
    expected = [p_value(residual(model), X, y, x, target) for x, target in zip(X_test, targets, strict=True)]
    for algorithm in ("optimized", "standard"):
        fitted = full(measure, algorithm=algorithm).fit(X, y)
        np.testing.assert_array_equal(fitted.predict_p(X_test, targets), expected)
        np.testing.assert_allclose(fitted.predict(X_test), model.fit(X, y).predict(X_test))
    inductive = InductiveConformalRegressor(measure, None).fit(X, y).calibrate(X_test, targets)
    np.testing.assert_allclose(inductive.predict(X_test), model.predict(X_test))


@each("k", [1, 3, 40])
def test_knn_regression_with_ties_in_exact_arithmetic(k):
    def score(X, y, x, target):
        squared = ((X - x) ** 2).sum(axis=1)
        count = min(k, len(X))
        nearer, tied = squared < np.sort(squared)[count - 1], squared == np.sort(squared)[count - 1]
        shared = Fraction(int(y[tied].sum()), int(tied.sum())) * int(count - nearer.sum())
        return abs(int(target) - (int(y[nearer].sum()) + shared) / count)

    X, y, X_test = examples("integers", n=24, task="regression")
    for target in range(-1, 5):
        expected = [p_value(score, X, y, x, target) for x in X_test]
        for algorithm in ("optimized", "standard"):
            fitted = full(KNNResidual(k), algorithm=algorithm).fit(X, y)
            np.testing.assert_array_equal(fitted.predict_p(X_test, [target] * 4), expected)

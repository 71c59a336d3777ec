"""Every score, prediction and signed residual of the fast forms, against a refit for each left-out example."""

import numpy as np
import pytest
from scipy.special import logsumexp
from sklearn.linear_model import Ridge

from cases import assert_exact, each, examples
from exactcp import InductiveConformalClassifier
from exactcp._conformal.bag import Bag
from exactcp.measures import KDE, KNN, LSSVM, KNNResidual, RidgeResidual, SimplifiedKNN

MACHINES = [LSSVM(), LSSVM(0.01, fit_intercept=True), LSSVM(kernel="rbf", fit_intercept=True)]
SOFTMAX = [LSSVM(softmax=True), LSSVM(kernel="rbf", softmax=True)]
SHAPES = ["normal", "integers", "wide"]


def left_out(X, y, x, target):
    """Yield each of the n + 1 examples after the other n."""
    X, y = np.vstack([X, x]), np.append(y, target)
    for i in range(len(y)):
        yield np.delete(X, i, axis=0), np.delete(y, i), X[i], y[i]


@pytest.mark.slow
@each("shape", SHAPES)
@each("measure", [KNN(2), KNN(100), SimplifiedKNN(2), KDE(), *MACHINES, *SOFTMAX])
def test_scores(measure, shape):
    X, y, X_test = examples(shape, n=12, n_test=2)
    # The last class is empty.
    for x, scores in zip(X_test, measure._optimized(Bag(X, y, 4), 1).scores(X_test, 1), strict=True):
        expected = [[measure.score(*case) for case in left_out(X, y, x, label)] for label in range(4)]
        np.testing.assert_allclose(scores, expected, atol=1e-10)


@pytest.mark.slow
@each("shape", SHAPES)
@each("measure", MACHINES)
def test_predictions(measure, shape):
    X, y, X_test = examples(shape, n=8, n_test=2)
    for x, by_label in zip(X_test, measure._optimized(Bag(X, y, 3), 1).predictions(X_test, 1), strict=True):
        for label, predictions in zip(range(3), by_label, strict=True):
            expected = [[-measure.score(*case[:3], each) for each in range(3)] for case in left_out(X, y, x, label)]
            np.testing.assert_allclose(predictions, expected, atol=1e-10)


@each("shape", SHAPES)
@each("measure", [KNNResidual(3), KNNResidual(100), RidgeResidual(), RidgeResidual(kernel="rbf")])
def test_signed_residuals(measure, shape):
    X, y, X_test = examples(shape, n=12, n_test=2, task="regression")
    model = measure._optimized(Bag(X, y), 1)
    for x, (stretch,) in zip(X_test, model.stretches(X_test, 1), strict=True):
        for target in (-2.0, 3.0):
            u = target - model.targets.offset - stretch.prediction
            expected = [t - measure._weights(A, a) @ b for A, b, a, t in left_out(X, y, x, target)]
            np.testing.assert_allclose(np.append(stretch.residuals + stretch.slopes * u, u), expected, atol=1e-10)


@each("mondrian", [False, True])
def test_softmax_in_all_three_forms(mondrian):
    X, y, X_test = examples("integers", n=30)
    measure = LSSVM(fit_intercept=True, softmax=True)
    assert_exact(measure, X, y, X_test, mondrian=mondrian)
    outputs = Ridge().fit(X[:15], 2 * np.eye(3)[y[:15]] - 1).predict([*X[15:], X_test[0]])
    scores = np.column_stack([logsumexp(5 * (np.delete(outputs, c, 1) - outputs[:, [c]]), axis=1) for c in range(3)])
    assert measure.score(X[:15], y[:15], X_test[0], 2) == pytest.approx(scores[-1, 2])
    model = InductiveConformalClassifier(measure, None, mondrian).fit(X[:15], y[:15]).calibrate(X[15:], y[15:])
    for label, p in enumerate(model.predict_p(X_test[:1])[0]):
        rivals = scores[np.arange(15), y[15:]][(y[15:] == label) | (not mondrian)]
        assert p == (np.sum(rivals >= scores[-1, label] - 1e-9) + 1) / (len(rivals) + 1)


def test_score_takes_plain_rows_and_any_labels():
    X, y = [[3, 0], [0, 5]], ["a", "b"]
    assert KNN(1).score(X, y, [3, 1], "a") == 1 / 5
    assert SimplifiedKNN(1, "cosine").score(X, y, [7, 0], "b") == 1
    assert KDE().score(X, y, [3, 2], "a") == 2
    assert LSSVM(feature_map=np.square).score(X, y, [1, 2], "a") == LSSVM().score(np.square(X), y, [1, 4], "a")

"""The optimized algorithm against the standard one, on data full of ties and traps."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn.kernel_approximation import RBFSampler
from sklearn.preprocessing import PolynomialFeatures

from cases import CLASSIFICATION, REGRESSION, SHAPES, assert_exact, assert_same, each, examples, full
from exactcp import p_values_by_k
from exactcp.measures import KDE, KNN, LSSVM, KNNResidual, RidgeResidual, SimplifiedKNN

RIDGES = [kind(rho, intercept) for kind in (LSSVM, RidgeResidual) for rho in (1.0, 1e-6) for intercept in (False, True)]
pytestmark = pytest.mark.filterwarnings("ignore:confidence_level")


@each("shape", SHAPES)
@each("measure", CLASSIFICATION + REGRESSION)
def test_optimized_equals_standard(measure, shape):
    assert_exact(measure, *examples(shape, n=16, task=measure.task))


@each("shape", ["normal", "integers"])
@each("measure", CLASSIFICATION)
def test_mondrian(measure, shape):
    assert_exact(measure, *examples(shape), mondrian=True)


@pytest.mark.slow
@each("measure", [KNN(2), SimplifiedKNN(2), KDE(), LSSVM(), LSSVM(fit_intercept=True), *REGRESSION])
@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(table=arrays(np.int8, st.tuples(st.integers(4, 10), st.integers(2, 4)), elements=st.integers(-2, 2)))
def test_any_small_table(measure, table):
    y = np.append([0, 1], table[2:-2, 0])
    assert_exact(measure, table[:-2, 1:], y, table[-2:, 1:])


@each("measure", CLASSIFICATION)
def test_classes_of_one_member_or_fewer_than_k(measure):
    X, _, X_test = examples(n=16)
    assert_exact(measure, X, [0] * 12 + [1] * 3 + [2], X_test)


@pytest.mark.slow
@each("change", ["* 1e-30", "* 1e30", "+ 1e9", "wild row"])
@each("measure", [KNN(3), SimplifiedKNN(3), KNNResidual(3), KDE(), LSSVM(fit_intercept=True), RidgeResidual()])
def test_extreme_scales(measure, change):
    X, y, X_test = examples(task=measure.task)
    if change == "wild row":
        X[5] = 1e12
    else:
        apply = np.multiply if change[0] == "*" else np.add
        X, X_test = apply(X, float(change[2:])), apply(X_test, float(change[2:]))
    assert_exact(measure, X, y, X_test)


@each("scale", [1e-30, 1e-3, 1e30])
def test_knn_ignores_the_unit(scale):
    X, y, X_test = examples()
    expected = full(KNN(3)).fit(X, y).predict_p(X_test)
    np.testing.assert_array_equal(full(KNN(3)).fit(X * scale, y).predict_p(X_test * scale), expected)


def test_lssvm_tells_tiny_scores_apart():
    X, y, X_test = examples()
    p, p_tiny = (full(LSSVM()).fit(X * scale, y).predict_p(X_test * scale) for scale in (1e-4, 1e-6))
    np.testing.assert_array_equal(p_tiny, p)


@pytest.mark.slow
@each("columns", ["constant", "collinear", "one-hot", "square", "wide with copies"])
@each("measure", RIDGES)
def test_ridge_with_awkward_columns(measure, columns):
    X, y, X_test = examples(n=14, task=measure.task)
    rows, noise = np.vstack([X, X_test]), np.random.default_rng(1).normal(size=(18, 30))
    rows = {
        "constant": np.column_stack([rows, np.full(18, 7.0), np.zeros(18)]),
        "collinear": np.column_stack([rows, rows[:, 0] - 2 * rows[:, 1]]),
        "one-hot": np.column_stack([rows, 255 * np.eye(18)[:, [0, 1, 2, 14]]]),
        "square": noise[:, :13],
        "wide with copies": noise[np.arange(18) % 11],
    }[columns]
    assert_exact(measure, rows[:14], y, rows[14:])


@each("measure", [KNN(3, "cosine"), SimplifiedKNN(1, "cosine"), KNNResidual(2, "cosine")])
def test_cosine_ties_rows_that_are_multiples(measure):
    X, y, X_test = examples("integers", task=measure.task)
    X, X_test, lengths = X + 1, X_test + 1, np.arange(1, 21)[:, None]
    assert_exact(measure, X, y, X_test)
    assert_same(full(measure).fit(X * lengths, y), full(measure).fit(X, y), 7 * X_test)


@each("kind", [LSSVM, RidgeResidual])
@each("feature_map", [np.tanh, PolynomialFeatures(2), RBFSampler(n_components=8, random_state=0)])
def test_feature_map_equals_mapping_first(kind, feature_map):
    X, y, X_test = examples(task=kind.task)
    mapped = full(kind(feature_map=feature_map)).fit(X, y)
    apply = feature_map if callable(feature_map) else feature_map.fit(X).transform
    plain = full(kind(), algorithm="standard").fit(apply(X), y)
    targets = () if kind is LSSVM else ([0.5] * 4,)
    np.testing.assert_array_equal(mapped.predict_p(X_test, *targets), plain.predict_p(apply(X_test), *targets))


@each("measure", [KNN(), SimplifiedKNN(metric="manhattan")])
@each("n", [30, 1200])
def test_all_k_from_one_search(measure, n):
    X, y, X_test = examples(n=n, n_test=8)
    ks = [5, 1, 40]
    for k, p in zip(ks, p_values_by_k(X, y, X_test, ks, measure, n_jobs=2), strict=True):
        np.testing.assert_array_equal(p, full(type(measure)(k, measure.metric)).fit(X, y).predict_p(X_test))


def test_knn_equals_online_cp():
    online_cp = pytest.importorskip("online_cp")
    X, y, X_test = examples(n=120, n_test=7)
    peer = online_cp.ConformalNearestNeighboursClassifier(k=5, label_space=np.arange(3))
    peer.learn_initial_training_set(X, y)
    peer.rnd_gen = type("TauOfOne", (), {"uniform": lambda *args, **kwargs: 1.0})()
    theirs = [[peer.predict(x, return_p_values=True)[1][label] for label in range(3)] for x in X_test[:-1]]
    np.testing.assert_allclose(full(KNN(5)).fit(X, y).predict_p(X_test[:-1]), theirs, rtol=1e-12)

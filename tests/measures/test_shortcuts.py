"""Every bound and screen, at a size where it is in use, on data made to defeat it.

The standard algorithm is too slow here. Instead the test row joins the examples for real, and all are scored
from a full matrix.
"""

import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.special import logsumexp

from cases import each, full
from exactcp.measures import KDE, KNN, LSSVM, KNNResidual, RidgeResidual, SimplifiedKNN
from hostile import HOSTILE

N = 1200


def distances_to_others(X):
    distances = cdist(X, X)
    np.fill_diagonal(distances, np.inf)
    return distances


def near(distances, k):
    return np.partition(distances, k - 1, axis=1)[:, :k].mean(axis=1)


def joined_scores(measure, X, y):
    """Return every example's score against the others."""
    if isinstance(measure, LSSVM):
        q = np.linalg.qr(np.vstack([X, np.eye(X.shape[1])])).Q[: len(X)]
        hat = q @ q.T
        return -((hat * np.where(y[:, None] == y, 1, -1)).sum(axis=1) - hat.diagonal()) / (1 - hat.diagonal())
    distances, same = distances_to_others(X), y[:, None] == y
    own = np.where(same, distances, np.inf)
    if isinstance(measure, KDE):
        return np.log(same.sum(axis=1) - 1) - logsumexp(-(own**2) / 2, axis=1)
    if isinstance(measure, SimplifiedKNN):
        return near(own, measure.k)
    own, other = near(own, measure.k), near(np.where(same, np.inf, distances), measure.k)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(own == other, 1, own / other)


def assert_p_values(measure, X, y, mondrian=False):
    model = full(measure, mondrian=mondrian, n_jobs=2).fit(X[:N], y[:N])
    p = model.predict_p(X[N:])
    for row, label in [(0, 0), (1, 1), (2, y[N + 2])]:
        scores = joined_scores(measure, X[[*range(N), N + row]], np.append(y[:N], label))
        rivals = scores[:-1][y[:N] == label] if mondrian else scores[:-1]
        low, _ = model._state.model.tolerance.band(scores[-1])
        assert p[row, label] == ((rivals >= low).sum() + 1) / (len(rivals) + 1)


@pytest.mark.slow
@each("kind", HOSTILE)
@each("measure", [KNN(1), KNN(7), SimplifiedKNN(7), KDE()])
def test_distance_measures(measure, kind):
    rng = np.random.default_rng(0)
    assert_p_values(measure, HOSTILE[kind](rng, N + 20, 6), rng.integers(0, 3, N + 20))


@each("mondrian", [False, True])
@each("kind", ["normal", "heavy tails", "duplicates", "lattice"])
def test_lssvm_bound(kind, mondrian):
    rng = np.random.default_rng(1)
    X = HOSTILE[kind](rng, N + 20, 12)
    assert_p_values(LSSVM(), X, (X[:, 0] + rng.normal(size=len(X)) > 0) * rng.integers(1, 3, len(X)), mondrian)


@each("measure", [KNN(7), KDE()])
def test_classes_so_far_apart_that_a_wrong_label_moves_every_score(measure):
    rng = np.random.default_rng(2)
    y = rng.integers(0, 2, N + 20)
    assert_p_values(measure, rng.normal(size=(N + 20, 6)) + 30 * y[:, None], y)


@pytest.mark.slow
@each("kind", HOSTILE)
def test_knn_regression(kind):
    rng = np.random.default_rng(3)
    X, y = HOSTILE[kind](rng, N + 20, 6), rng.normal(size=N + 20)
    p = full(KNNResidual(4), n_jobs=2).fit(X[:N], y[:N]).predict_p(X[N:], y[N:])
    standard = full(KNNResidual(4), algorithm="standard").fit(X[:N], y[:N])
    np.testing.assert_array_equal(p[:2], standard.predict_p(X[N : N + 2], y[N : N + 2]))


@pytest.mark.slow
@each("measure", [KNN(), SimplifiedKNN(), KDE(), LSSVM(), KNNResidual(), RidgeResidual()])
def test_no_square_array_at_50_000(measure):
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(50_000, 2)), rng.integers(0, 20, 50_000)
    full(measure).fit(X[:2000], y[:2000]).predict(X[:10])
    tracemalloc.start()
    full(measure).fit(X, y).predict(X[:10])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 150e6


@each("measure", [LSSVM(kernel="rbf"), RidgeResidual(kernel="poly"), KNN(50_000)])
def test_limits_are_refused_before_memory_is_taken(measure):
    with pytest.raises(ValueError, match=r"(limit is 10,000|at most 200,000,000)"):
        full(measure).fit(np.zeros((50_000, 1)), np.arange(50_000) % 2)

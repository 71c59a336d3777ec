"""Counts from estimated kernel sums, against those from every score in full."""

import os
import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import brentq

from cases import each, full
from exactcp._conformal.models import ClassificationModel
from exactcp._conformal.p_values import Reference, best_labels
from exactcp._conformal.ranking import RunningTally
from exactcp._density.screen import screen, screen_pays
from exactcp.measures import KDE
from hostile import HOSTILE

N, ROWS = 2100, 143


def fitted(X, y, bandwidth=1.0, mondrian=False):
    return model_of(full(KDE(bandwidth), mondrian=mondrian).fit(X, y))


def model_of(estimator):
    model = estimator._state.model
    model.reference = lambda X: Reference.of(estimator._state.strata, len(X))
    return model


def screened(model, X, label=0):
    sums = model.densities.classes[label]
    tally = RunningTally.blank(*np.zeros((2, len(X), model.bag.n_classes)), model.reference(X))
    return screen(X, sums, model.log_sums[label], model.tolerance, tally, label, 1)


def assert_exact(model, X):
    assert screen_pays(model.densities.classes[0], len(X))
    tally, expected = model.tally(X, model.reference(X), 2), ClassificationModel.tally(model, X, model.reference(X), 1)
    np.testing.assert_array_equal(tally.above, expected.above)
    np.testing.assert_array_equal(tally.at_least, expected.at_least)
    level = np.ones(tally.scores.shape)
    np.testing.assert_array_equal(*(best_labels(level, each.scores, model.tolerance) for each in (tally, expected)))


@pytest.mark.slow
@each("bandwidth", [1e-100, 0.05, 1.0, 30.0, 1e100])
@each("kind", HOSTILE)
def test_hostile_rows(kind, bandwidth):
    rng = np.random.default_rng(0)
    X = HOSTILE[kind](rng, N + ROWS, 5)
    X[-3:] = X[[0, 7, 8]]
    model = fitted(X[:N], rng.integers(0, 2, N), bandwidth, mondrian=bandwidth < 1)
    assert_exact(model, X[N:])
    found, exact = screened(model, X[N:]), model.densities.classes[0].log_sums(X[N:], 1)
    settled = found.errors < np.inf
    assert (np.abs(found.log_sums[settled] - exact[settled]) <= found.errors[settled]).all()


@pytest.mark.slow
@each("kind", ["normal", "huge offset", "wild row", "heavy tails"])
@each("features", [2, 70])
def test_nearly_all_rows_without_a_tie_are_settled(kind, features):
    X = HOSTILE[kind](np.random.default_rng(1), N + 300, features)
    model = fitted(X[:N], np.zeros(N))
    tally = model.tally(X[N:], model.reference(X[N:]), 1)
    assert np.mean(screened(model, X[N:]).errors[(tally.above == tally.at_least)[:, 0]] < np.inf) > 0.9
    assert_exact(model, X[N:])


@each("gap", [1e2, 1e3, 1e4, 3e4])
def test_the_error_bound_where_the_square_cancels(gap):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(N + ROWS, 2)) + gap * (np.arange(N + ROWS) > 0.9 * N)[:, None]
    model = fitted(X[:N], np.zeros(N))
    found, exact = screened(model, X[N:]), model.densities.classes[0].log_sums(X[N:], 1)
    settled = found.errors < np.inf
    assert settled.sum() > ROWS / 2
    assert (np.abs(found.log_sums - exact) <= found.errors).all()
    assert_exact(model, X[N:])


@each("rival", ["own class", "other class", "other label"])
def test_scores_far_closer_than_the_estimate_can_tell(rival):
    rng = np.random.default_rng(3)
    X, y = rng.normal(size=(N, 2)), np.arange(N) % 2
    model = fitted(X + y[:, None], y, 0.5)

    def scores(place):
        return next(model.scores(np.full((1, 2), place), 1))

    label = int(rival == "other class")
    example = 2 * np.argsort(scores(0.0)[0, label:N:2])[N // 4] + label

    def lead(place, wanted):
        joined = scores(place)
        return joined[0, -1] - (joined[1, -1] if rival == "other label" else joined[0, example]) - wanted

    places = [brentq(lead, 0, 2.5, args=(wanted,), xtol=1e-15) for wanted in (-1e-11, 0, 1e-11)]
    # The open rows come last, so that they do not end the screen early.
    assert_exact(model, np.vstack([rng.normal(size=(ROWS, 2)), np.outer(places, [1, 1])]))


def test_small_and_empty_classes_beside_a_screened_one():
    rng = np.random.default_rng(4)
    X, y = rng.normal(size=(N + ROWS, 3)), np.append([1, 2, 3, 3], np.zeros(N - 4, dtype=int))
    assert_exact(model_of(full(KDE()).fit(X[:N], y).forget([0, 1])), X[N:])


@pytest.mark.slow
def test_a_processor_without_wide_vectors_or_fused_arithmetic():
    code = (
        "import numpy as np, exactcp, exactcp.measures as measures;"
        "X = np.random.default_rng(5).normal(size=(2400, 9)); y = np.arange(2100) % 2;"
        "p = exactcp.FullConformalClassifier(measures.KDE()).fit(X[:2100], y).predict_p(X[2100:]);"
        "print(p.tolist())"
    )
    narrow = os.environ | {"NUMBA_CPU_NAME": "generic"}
    done = subprocess.run([sys.executable, "-c", code], env=narrow, capture_output=True, text=True, check=True)
    X = np.random.default_rng(5).normal(size=(2400, 9))
    assert done.stdout.strip() == str(full(KDE()).fit(X[:2100], np.arange(2100) % 2).predict_p(X[2100:]).tolist())

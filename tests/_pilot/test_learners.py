"""What the pilot teaches, each part against its plain form or a known answer."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime, minimize
from scipy.spatial.distance import cdist
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import mean_squared_error

from cases import each
from exactcp._pilot.bins import Bins
from exactcp._pilot.blend import best_shares
from exactcp._pilot.boosting import Boosted, Gamma, Logistic, Squared
from exactcp._pilot.features import Features
from exactcp._pilot.metric import Covariance, fit_metric, gradients
from exactcp._pilot.neighbours import Cells


@pytest.mark.slow
def test_boosting_is_as_good_as_scikit_learns():
    rng = np.random.default_rng(0)
    X = rng.uniform(size=(4000, 6))
    mean = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 5 * (X[:, 2] > 0.8)
    X[X[:, 2] > 0.8, 2], y = np.nan, mean + rng.normal(size=4000)
    boosted, fits = Boosted.fit(X[:3000], y[:3000, None], np.arange(3000) % 3, Squared(), 200, 0.12, 0, 1)
    np.testing.assert_allclose(fits, boosted.predict(X[:3000]))
    theirs = HistGradientBoostingRegressor().fit(X[:3000], y[:3000]).predict(X[3000:])
    ours = boosted.predict(X[3000:]).mean(axis=0)
    assert mean_squared_error(mean[3000:], ours) < 1.1 * mean_squared_error(mean[3000:], theirs)
    assert set(np.argsort(boosted.importances)[3:]) == {0, 1, 2}


@pytest.mark.parametrize(("loss", "means"), [(Logistic(), [[0.1], [0.7]]), (Gamma(), [[0.1], [7.0]])])
def test_boosting_finds_the_means(loss, means):
    rng, side = np.random.default_rng(1), np.arange(6000) % 2
    truth = np.array(means)[side]
    Y = rng.exponential(truth) if isinstance(loss, Gamma) else 1.0 * (rng.random(truth.shape) < truth)
    boosted, _ = Boosted.fit(side[:, None] * 1.0, Y, np.arange(6000) % 3, loss, 200, 0.12, 0, 1)
    found = boosted.predict(np.array([[0.0], [1.0]]))
    np.testing.assert_allclose(found.mean(axis=0), means, rtol=0.15)


def test_neither_boosting_nor_a_rare_category_shows_a_left_out_target():
    rng = np.random.default_rng(2)
    X, Y = np.column_stack([rng.integers(500, size=1500), rng.normal(size=1500)]), rng.normal(size=(1500, 1))
    _, F = Features.fit(X, np.array([True, False]), Y, np.arange(1500))
    folds = np.arange(1500) % 3
    left_out = Boosted.fit(F, Y, folds, Squared(), 100, 0.12, 0, 1)[1][folds, np.arange(1500)]
    assert abs(np.corrcoef(F[:, 1], Y[:, 0])[0, 1]) < 0.1
    assert np.mean((Y - left_out) ** 2) > 0.97 * Y.var()


@each("distinct", [1, 2, 250, 251, 5000])
def test_bins_keep_the_order_and_tell_few_values_apart(distinct):
    column = np.append(np.nan, np.sort(np.random.default_rng(3).normal(size=distinct)))[:, None]
    (codes,) = Bins(column).codes(column).astype(int)
    assert codes[0] == 0 and codes[1] == 4
    assert (np.diff(codes) >= 0).all()
    assert len(set(codes)) == min(distinct, 250) + 1


def test_the_gradient_is_that_of_the_likelihood():
    rng = np.random.default_rng(4)
    points, y = rng.normal(size=(8, 2)), rng.normal(size=(8, 1))

    def covariance(x):
        return Covariance(1 / (1 + np.exp(x[-2])), np.exp(x[-1]))

    def twice_the_log(x):
        P = x[:-2].reshape(8, 2)
        C = covariance(x).at(cdist(P, P)) + covariance(x).nugget * np.eye(8)
        # The likelihood of the differences between the targets, at the best variance.
        C, differences = np.diff(np.diff(C, axis=0), axis=1), np.diff(y[:, 0])
        return -np.linalg.slogdet(C)[1] - 7 / 1.001 * np.log(differences @ np.linalg.solve(C, differences))

    x = np.append(points, [-1.0, -2.0])
    by_point, others = gradients(points[None], y[None], covariance(x))
    np.testing.assert_allclose(np.append(by_point, others), approx_fprime(x, twice_the_log), atol=1e-4)


def test_the_metric_finds_the_direction_that_matters():
    rng = np.random.default_rng(5)
    S, direction = rng.normal(size=(2000, 6)), np.array([0.6, -0.8, 0, 0, 0, 0])
    A, _ = fit_metric(S, np.sin(3 * S @ direction)[:, None] + 0.1 * rng.normal(size=(2000, 1)), 0.1 * np.eye(6), rng)
    assert np.linalg.norm(direction @ A) > 0.95 * np.linalg.norm(A)


@pytest.mark.parametrize(("n", "least_found"), [(400, 1.0), (20_000, 0.95)])
def test_the_cells_find_nearly_all_of_the_nearest(n, least_found):
    points = np.random.default_rng(6).normal(size=(n, 4))
    lists, squares = Cells(points).nearest_others(points[:50], 20), cdist(points[:50], points)
    nearest = np.argsort(squares, axis=1)[:, 1:21]
    assert np.mean([np.isin(*pair) for pair in zip(nearest, lists, strict=True)]) >= least_found


def test_the_best_shares_against_a_general_solver():
    rng = np.random.default_rng(7)
    residuals = rng.normal(size=(200, 1)) * [1, 2, 1, 1] + rng.normal(size=(200, 4)) * [1, 1, 0.5, 2]
    adds_up = {"type": "eq", "fun": lambda shares: shares.sum() - 1}
    best = minimize(lambda s: np.mean((residuals @ s) ** 2), np.full(4, 0.25), bounds=[(0, 1)] * 4, constraints=adds_up)
    np.testing.assert_allclose(best_shares(residuals), best.x, atol=2e-3)

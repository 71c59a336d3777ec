import numpy as np
import pytest
from scipy.stats import kstest

from cases import among_all, each, examples, full
from exactcp import FullConformalRegressor, InductiveConformalRegressor
from exactcp._conformal.distributions import LOWER, UPPER, Swept
from exactcp._conformal.regions import Targets
from exactcp._conformal.stretches import Stretch
from exactcp.measures import KNNResidual, RegressionMeasure, RidgeResidual


class DistanceToMean(RegressionMeasure):
    def score(self, X, y, x, target):
        return abs(target - y.mean())


class MinusDensity(RegressionMeasure):
    def score(self, X, y, x, target):
        return -1 / (1 + (target - y.mean()) ** 2)


def skewed(rng, n):
    X = rng.integers(0, 3, (n, 2)).astype(float)
    return X, 1 + X[:, 0] + rng.geometric(0.5, n)


@each("algorithm", ["optimized", "standard"])
@each("measure", [KNNResidual(3), RidgeResidual()])
def test_the_edges_of_the_band_count_signed_residuals(measure, algorithm):
    X, y = skewed(np.random.default_rng(0), 21)
    model, targets = full(measure, algorithm=algorithm).fit(X[:20], y[:20]), np.arange(0, 9, 0.5)
    low, high = (model.predict_cdf(X[20:], targets[None], tau)[0] for tau in (0, 1))
    for place, target in enumerate(targets):
        y[20] = target
        signed = np.round([y[i] - measure._weights(np.delete(X, i, 0), X[i]) @ np.delete(y, i) for i in range(21)], 9)
        assert (low[place], high[place]) == (np.mean(signed < signed[20]), np.mean(signed <= signed[20]))


@each("seed", range(5))
def test_envelopes_of_steep_lines_with_spreads_and_jumps(seed):
    rng, n = np.random.default_rng(seed), 12
    stretches = [
        Stretch(rng.normal(), rng.normal(size=n), rng.uniform(-2, 2, n), rng.uniform(0.5, 2, n + 1), low, high)
        for low, high in [(-np.inf, -1), (-1, 0.5), (0.5, np.inf)]
    ]
    stretches[1].slopes[0] = stretches[1].spreads[0] / stretches[1].spreads[-1]
    grid, below = np.concatenate([[-1e9], np.linspace(-30, 30, 60_001) + 1e-5, [1e9]]), []
    for each_one in stretches:
        u = grid[(each_one.low <= grid) & (grid < each_one.high), None] - 0.25 - each_one.prediction
        below.extend(
            ((each_one.residuals + each_one.slopes * u) / each_one.spreads[:-1] < u / each_one.spreads[-1]).sum(1)
        )
    swept = Swept(stretches, Targets(np.zeros(n), 0.25, 1.0, 1e-12), among_all(n).stratum(0))
    for side, counts in [(UPPER, np.array(below)), (LOWER, n - np.array(below))]:
        for k in range(1, n + 2):
            expected = side * (side * grid[counts < k]).max(initial=-np.inf)
            assert np.clip(swept.bound(side, k), -29, 29) == pytest.approx(np.clip(expected, -29, 29), abs=2e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "model",
    [
        full(KNNResidual(3)),
        full(RidgeResidual(), target_transform="log"),
        full(RidgeResidual(kernel="rbf"), encode=True),
        InductiveConformalRegressor(RidgeResidual(), 0.6, random_state=0),
    ],
    ids=str,
)
def test_calibrated_and_monotone_with_skewed_noise_and_ties(model):
    rng, shares, runs = np.random.default_rng(1), np.array([0.1, 0.3, 0.5, 0.9]), 200
    ranks, at_most, below = [], [], []
    for _ in range(runs):
        X, y = skewed(rng, 31)
        quantiles = model.fit(X[1:], y[1:]).predict_quantiles(X[:1], shares)[0]
        cdf = model.predict_cdf(X[:1], [[y[0], *range(-1, 12)]], rng.random())[0]
        assert (np.diff(quantiles) >= 0).all()
        assert (np.diff(cdf[1:]) >= 0).all()
        ranks.append(cdf[0]), at_most.append(y[0] <= quantiles), below.append(y[0] < quantiles)
    assert kstest(ranks, "uniform").pvalue > 0.001
    margin = 3 * np.sqrt(shares * (1 - shares) / runs)
    assert (np.mean(at_most, axis=0) >= shares - margin)[2:].all()
    assert (np.mean(below, axis=0) <= shares + margin)[:2].all()


def test_inductive_quantiles_are_order_statistics_within_a_group():
    X, y, X_test = examples(n=48, task="regression")
    groups = np.arange(38) % 2
    model = InductiveConformalRegressor(RidgeResidual(), None).fit(X[:10], y[:10]).calibrate(X[10:], y[10:], groups)
    residuals = np.sort((y[10:] - model.predict(X[10:]))[groups == 1])
    expected = model.predict(X_test)[:, None] + residuals[[1, 9, 17]]
    np.testing.assert_allclose(model.predict_quantiles(X_test, [0.1, 0.5, 0.9], [1] * 4), expected, atol=1e-8)
    with pytest.warns(UserWarning, match="infinite"):
        assert model.predict_quantiles(X_test[:1], [0.1, 0.9], ["new"]).tolist() == [[-np.inf, np.inf]]


def test_leaving_each_example_out_gives_each_rank_once_within_its_group():
    X, y, _ = examples(n=16, task="regression")
    groups, ranks = np.arange(16) % 2, []
    for i in range(16):
        model = full(KNNResidual(3)).fit(np.delete(X, i, 0), np.delete(y, i), np.delete(groups, i))
        ranks.append(8 * model.predict_cdf(X[[i]], y[i], 1, groups[[i]])[0])
    assert sorted(ranks[::2]) == sorted(ranks[1::2]) == list(range(1, 9))


@each("measure", [DistanceToMean(), MinusDensity()])
def test_a_measure_of_ones_own(measure):
    y = np.array([1.0, 2, 4, 7, 11, 12, 13, 15, 19])
    model = full(measure).fit(np.zeros((9, 1)), y)
    np.testing.assert_allclose(model.predict_quantiles([[0]], [0.2, 0.5, 0.8]), [[2, 11, 15]], atol=1e-6)
    np.testing.assert_allclose(model.predict_cdf([[0]], [[0, 3, 14, 30]], 0), [[0, 0.2, 0.7, 0.9]])


def test_equals_online_cps_ridge_machine_where_all_leverages_are_equal():
    """It divides a residual by √(1 − h) and we by 1 − h, which ranks alike if the test row completes a factorial."""
    online_cp = pytest.importorskip("online_cp")
    X = np.tile(2.0 * np.array(list(np.ndindex(2, 2, 2))) - 1, (4, 1))
    y, targets = X @ [1, 2, 0] + np.random.default_rng(2).exponential(size=32), np.linspace(-6, 3, 61)
    peer = online_cp.RidgePredictionMachine(a=0.5)
    peer.learn_initial_training_set(X[1:], y[1:])
    theirs, model = peer.predict_cpd(X[0]), full(RidgeResidual(0.5, fit_intercept=False)).fit(X[1:], y[1:])
    for tau in (0, 0.3, 1):
        expected = [theirs(target, tau) for target in targets]
        assert len(set(expected)) > 10
        np.testing.assert_allclose(model.predict_cdf(X[:1], targets[None], tau)[0], expected, atol=1e-12)


def test_shapes_and_refusals():
    X, y, X_test = examples(task="regression")
    model = full(RidgeResidual(), target_transform="log").fit(X, np.exp(y))
    assert model.predict_quantiles(X_test, 0.5).shape == model.predict_cdf(X_test, 1).shape == (4,)
    assert model.predict_cdf(X_test, np.ones((4, 3))).shape == (4, 3)
    assert model.predict_cdf(X_test, [0, -1, 0, -5]).tolist() == [0] * 4
    for bad in (0, [0.5, 1], [], "median", [[0.5]], np.nan):
        with pytest.raises(ValueError, match="quantiles must be"):
            model.predict_quantiles(X_test, bad)
    for bad, message in [([1, 2], "y must be a number"), ([[]], "y must be a number"), (np.nan, "missing")]:
        with pytest.raises(ValueError, match=message):
            model.predict_cdf(X_test, bad)


@pytest.mark.slow
def test_a_quantile_stops_within_a_cap_though_the_count_falls_again_beyond_it():
    rng = np.random.default_rng(6)
    X = rng.normal(size=(44, 2))
    y = (X[:, 0] + 0.5 * rng.normal(size=44)).clip(-0.5, 0.5)
    model = FullConformalRegressor(random_state=0).fit(X[:40], y[:40])
    row = 8 * X[41:42]
    median = model.predict_quantiles(row, [0.5]).item()
    assert median == pytest.approx(0.4188, abs=1e-4)
    assert model.predict_cdf(row, median + 0.01) >= 0.5

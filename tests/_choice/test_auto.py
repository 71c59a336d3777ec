"""`Auto` and `AutoResidual`: against the definition, a brute force and the identity, and on awkward tables."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from cases import assert_same, each, full
from exactcp import InductiveConformalClassifier, InductiveConformalRegressor
from exactcp._choice.candidates import FOREST_SHARES, families_for
from exactcp._choice.envelope import lower_envelope
from exactcp._conformal.bag import Bag
from exactcp._frames.encoding import TableEncoding
from exactcp.measures import Auto, AutoResidual, Forest, ForestResidual
from identity import assert_identity, outcomes, raw_table

BOTH = [Auto(), AutoResidual()]


def table_for(measure, n, seed=0):
    rng = np.random.default_rng(seed)
    X = raw_table(rng, n)
    y = outcomes(rng, X["count"] + X["gappy"].fillna(0), measure.task)
    return X, y if measure.task == "classification" else y + rng.normal(size=n)


@each("measure", BOTH)
def test_optimized_equals_standard_after_updates(measure):
    X, y = table_for(measure, 40)
    old, new = np.delete(np.arange(40), [0, 20, 21, 22]), [0, 20, 21, 22]
    X_test, X, y = X.iloc[new], X.iloc[old], y[old]
    model = full(measure, random_state=0, n_jobs=2).fit(X[:30], y[:30]).partial_fit(X[30:], y[30:]).forget(5)
    standard = full(measure, algorithm="standard", random_state=0).fit(
        X.drop(index=old[5])[::-1], np.delete(y, 5)[::-1]
    )
    assert_same(model, standard, X_test)


def ridge_predictions(points, Y):
    """Yield every ridge candidate's left-out predictions, each from its own fit by scikit-learn."""
    d = 2
    for family in families_for(Bag(points, Y)):
        kernel, gamma = family.names()[0].split()[0], getattr(family, "gamma", None)
        for rho in family.penalties:
            if kernel == "linear":
                yield cross_val_predict(Ridge(rho * d), points, Y, cv=LeaveOneOut()).reshape(Y.shape)
                continue
            # A large constant in the kernel is a nearly free intercept.
            gram = (rbf_kernel if kernel == "rbf" else laplacian_kernel)(points, gamma=gamma / d) + 1e6
            yield cross_val_predict(KernelRidge(rho, kernel="precomputed"), gram, Y, cv=LeaveOneOut())


def blends(X, Y, forest):
    ridges = list(ridge_predictions(TableEncoding(X, None, "placed").as_fitted(X), Y))
    return [(1 - share) * ridge + share * forest for share in FOREST_SHARES for ridge in ridges] + [forest]


@pytest.mark.slow
def test_classes_against_a_brute_force():
    rng = np.random.default_rng(1)
    X, y = rng.normal(size=(13, 2)), np.arange(13) % 3
    X[:, 0] += y
    auto, forest = (full(each, random_state=0).fit(X[:-1], y[:-1])._state.model for each in (Auto(), Forest()))
    shares = list(next(forest.predictions(X[-1:], 1)))[y[-1]]
    best = min(blends(X, np.eye(3)[y], shares), key=lambda outputs: ((outputs - np.eye(3)[y]) ** 2).sum())
    own = softmax(10 * best, axis=1)[np.arange(13), y]
    np.testing.assert_allclose(next(auto.scores(X[-1:], 1))[y[-1]], np.log((1 - own) / own), atol=1e-3)


@pytest.mark.slow
def test_regression_against_a_brute_force():
    rng = np.random.default_rng(2)
    X = rng.normal(size=(13, 2))
    y = np.sin(2 * X[:, 0]) + 0.3 * rng.normal(size=13)

    def residuals_and_spreads(measure):
        model = full(measure, random_state=0).fit(X[:-1], y[:-1])._state.model
        stretch = next(each for each in next(model.stretches(X[-1:], 1)) if each.low <= y[-1] < each.high)
        u = y[-1] - model.targets.offset - stretch.prediction
        return np.append(stretch.residuals + stretch.slopes * u, u), stretch.spreads

    residuals, spreads = residuals_and_spreads(ForestResidual())
    candidates = [(y - blend, spreads**power) for blend in blends(X, y, y - residuals) for power in (0, 0.5, 1)]
    best = min(candidates, key=lambda each: ((each[0] / each[1]) ** 2).sum() * each[1].mean() ** 2)
    np.testing.assert_allclose(residuals_and_spreads(AutoResidual()), best, atol=1e-4)


@each("seed", range(5))
def test_the_envelope_against_a_grid(seed):
    rng = np.random.default_rng(seed)
    lines = rng.normal(size=(2, 60, 3))
    # Half of the parabolas meet at one point.
    lines[0, ::2] = 1 - lines[1, ::2] * 0.5
    a, b, c = ((lines[i] * lines[j]).sum(axis=1) for i, j in ((0, 0), (0, 1), (1, 1)))
    changes, winners = lower_envelope(a, b, c, -np.inf, np.inf)
    v = rng.standard_cauchy(5000)
    expected = (a + 2 * b * v[:, None] + c * v[:, None] ** 2).argmin(axis=1)
    np.testing.assert_array_equal(winners[changes.searchsorted(v)], expected)


@pytest.mark.slow
@each("measure", BOTH)
def test_the_identity_where_the_choice_changes_with_the_test_row(measure, ranks_alone):
    X, y = table_for(measure, 36, seed=3)
    y[9] = y[9] if measure.task == "classification" else 300
    assert_identity(full(measure, random_state=0), X, y)
    fits = (full(measure, random_state=0).fit(X.drop(index=i), np.delete(y, i)) for i in range(8, 20))
    assert len({tuple(model.candidates_.iloc[0, :2]) for model in fits}) > 1


@each("measure", BOTH)
def test_the_identity_where_columns_share_a_scale(measure, ranks_alone):
    rng = np.random.default_rng(8)
    X = 1.4 * rng.normal(size=(16, 40)) * np.append(np.ones(36), [0.25, 0.3, 3, 4])
    assert_identity(full(measure, random_state=0), X, outcomes(rng, X[:, 0], measure.task))


def test_p_values_agree_with_the_region():
    X, y = table_for(AutoResidual(), 40)
    model = full(AutoResidual(), random_state=0).fit(X[:39], y[:39])
    (region,), targets = model.predict_region(X[39:], 0.8), np.linspace(y.min() - 20, y.max() + 20, 60)
    inside = ((region[:, :1] <= targets) & (targets <= region[:, 1:])).any(axis=0)
    np.testing.assert_array_equal(model.predict_p(X.iloc[[39] * 60], targets) > 0.2, inside)
    assert 0 < inside.sum() < 30


@pytest.mark.slow
@pytest.mark.parametrize(("n", "repeats", "n_test", "margin"), [(19, 40, 6, 0.075), (200, 4, 80, 0.06)])
@each("measure", BOTH)
def test_coverage_by_simulation(measure, n, repeats, n_test, margin):
    rng, p = np.random.default_rng(5), []
    for seed in range(repeats):
        X = rng.normal(size=(n + n_test, 3))
        y = X[:, 0] + rng.exponential(size=len(X)) * np.exp(X[:, 1] / 2)
        if measure.task == "classification":
            y = (y > 1).astype(int)
            model = full(measure, random_state=seed).partial_fit(X[:n], y[:n], [0, 1])
            p.extend(model.predict_p(X[n:])[np.arange(n_test), y[n:]])
        else:
            p.extend(full(measure, random_state=seed).fit(X[:n], y[:n]).predict_p(X[n:], y[n:]))
    assert abs(np.mean(np.greater(p, 0.1)) - 0.9) < margin


@pytest.mark.slow
@each("estimator", [full, InductiveConformalRegressor])
def test_it_finds_a_line_and_follows_the_noise(estimator):
    rng = np.random.default_rng(6)
    X, noise = rng.uniform(-1, 1, size=(300, 2)), rng.normal(size=300)
    line = estimator(AutoResidual(), random_state=0).fit(X, X @ [3, 1] + 1e9 + 1e-3 * noise)
    assert np.ptp(line.predict_interval([[0.5, 0]])) < 5e-3
    assert line.candidates_["chosen"].tolist() == [True] + [False] * (len(line.candidates_) - 1)
    assert line.candidates_["error"][0] == pytest.approx(1e-3, rel=0.2)
    fan = estimator(AutoResidual(), random_state=0).fit(X, noise * np.where(X[:, 0] > 0, 10, 1))
    rows = rng.uniform(0.1, 1, size=(20, 2))
    calm, wild = (np.ptp(fan.predict_interval(rows * [side, 1]), axis=1).mean() for side in (-1, 1))
    assert wild > 2 * calm


@each("estimator", [full, InductiveConformalClassifier])
def test_many_small_classes_with_more_columns_than_rows(estimator):
    rng = np.random.default_rng(7)
    y = np.arange(123) % 20
    X = rng.normal(size=(20, 400))[y] + 0.7 * rng.normal(size=(123, 400))
    prediction = estimator(Auto(), random_state=0).fit(X[:120], y[:120]).predict_all(X[120:], 0.8)
    np.testing.assert_array_equal(prediction.label, y[120:])
    assert prediction.set.sum() <= 6


@pytest.mark.slow
def test_one_wild_target_does_not_widen_the_intervals():
    rng = np.random.default_rng(9)
    X = rng.normal(size=(12_003, 2))
    y = np.append(1e12, X[1:, 0] + rng.normal(size=12_002))
    intervals = full(AutoResidual(), random_state=0).fit(X[:-3], y[:-3]).predict_interval(X[-3:])
    assert np.ptp(intervals, axis=1).max() < 10


@each("rows", [np.zeros((20, 2)), np.arange(40.0).reshape(20, 2)])
def test_a_constant_target(rows):
    np.testing.assert_allclose(full(AutoResidual()).fit(rows, [7.0] * 20).predict_interval(rows[:1]), [[7, 7]])


@pytest.mark.filterwarnings("ignore:confidence_level")
@each("n", [1, 2, 3])
def test_next_to_no_examples(n):
    model = full(AutoResidual()).fit(np.arange(n)[:, None], np.arange(n))
    assert np.isinf(model.predict_interval([[0.5]])).all()
    assert np.isfinite(model.predict([[0.5]])).all()

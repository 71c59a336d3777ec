"""The default's answers suit the row in hand, with a pilot and without, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest

from cases import each
from exactcp import (
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalRegressor,
)
from exactcp.metrics import interval_coverage

pytestmark = pytest.mark.slow
SIZES = [150, 600]


def fit(X, y, **settings):
    return FullConformalRegressor(random_state=0, **settings).fit(X, y)


def widths(model, X, level=0.9):
    return np.diff(model.predict_interval(X, level))[:, 0]


@each("sign", [1, -1])
@each("n", SIZES)
def test_a_small_shop_beside_a_large_one(n, sign):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.choice(list("abcd"), n), "x": rng.normal(size=n)})
    y = sign * X.shop.map({"a": 5, "b": 80, "c": 600, "d": 200_000}) * (1 + 0.1 * rng.normal(size=n))
    model, rows = fit(X, y), pd.DataFrame({"shop": ["b", "d"], "x": 0.0})
    np.testing.assert_allclose(sign * model.predict(rows), [80, 200_000], rtol=0.1)
    np.testing.assert_allclose(widths(model, rows), [26.3, 65_800], rtol=0.5)


@each("slope", [0, 30])
@each("n", [400, 1500])
def test_a_category_that_fixes_the_target(n, slope):
    rng = np.random.default_rng(1)
    prices, products = rng.uniform(1, 100, 30), rng.integers(30, size=n + 50)
    X = pd.DataFrame({"product": products.astype(str), "x": rng.normal(size=n + 50)})
    y = prices[products] + slope * X.x + 0.5 * rng.normal(size=n + 50)
    assert np.median(widths(fit(X[:n], y[:n]), X[n:])) < 2.5


@each("wild", [999_999, -9999])
@each("n", SIZES)
def test_wild_targets_spoil_nothing(n, wild):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(n + 30, 3))
    means = 50 + 5 * X[:, 0] + 3 * np.sin(2 * X[:, 1])
    y = means + rng.normal(size=n + 30)
    clean = np.median(widths(fit(X[:n], y[:n]), X[n:]))
    y[: n // 150] = wild
    model = fit(X[:n], y[:n])
    assert np.median(widths(model, X[n:])) < 1.3 * clean
    assert np.median(np.abs(model.predict(X[n:]) - means[n:])) < 1


@pytest.mark.parametrize(("n", "n_large"), [(250, 4), (1000, 10)])
def test_a_few_far_targets_that_their_rows_explain_are_learnt(n, n_large):
    rng = np.random.default_rng(3)
    X = pd.DataFrame({"shop": ["large"] * n_large + [*rng.choice(list("abc"), n - n_large)], "x": rng.normal(size=n)})
    model = fit(X, np.where(X.shop == "large", 2e5, 80) * (1 + 0.1 * rng.normal(size=n)))
    rows = pd.DataFrame({"shop": ["large", "a"], "x": 0.0})
    np.testing.assert_allclose(model.predict(rows), [2e5, 80], rtol=0.3)
    assert widths(model, rows)[1] < 40


@each("n", SIZES)
def test_a_wild_target_among_shops(n):
    rng = np.random.default_rng(8)
    X = pd.DataFrame({"shop": rng.choice(list("abc"), n), "x": rng.normal(size=n)})
    y = np.append(999_999, (X.shop.map({"a": 5, "b": 80, "c": 900}) * (1 + 0.1 * rng.normal(size=n)))[1:])
    np.testing.assert_allclose(fit(X, y).predict(pd.DataFrame({"shop": list("abc"), "x": 0.0})), [5, 80, 900], rtol=0.1)


@each("transform", [None, "log1p"])
def test_a_target_that_is_mostly_zero(transform):
    rng = np.random.default_rng(4)
    X = rng.normal(size=(2300, 3))
    of_zero = 1 / (1 + np.exp(2 * X[:, 0] - 2))
    y = np.where(rng.random(2300) < of_zero, 0, rng.lognormal(6, 1, 2300))
    model = fit(X[:2000], y[:2000], target_transform=transform)
    errors = model.predict_cdf(X[2000:], 0) - of_zero[2000:]
    assert abs(errors.mean()) < 0.04 and errors.std() < 0.1
    assert model.predict_interval(X[2000:], 0.99).max() < 10 * y.max()
    assert (model.predict_quantiles(X[2000:][of_zero[2000:] > 0.8], 0.5) < 1e-12).all()


def test_each_row_has_its_own_shape_of_noise():
    rng = np.random.default_rng(5)
    X = rng.uniform(-1, 1, size=(3000, 2))
    model = fit(X, np.sign(X[:, 0]) * (rng.exponential(size=3000) - 1))
    rows = rng.uniform([0.2, -1], 1, size=(50, 2))
    left, right = (model.predict_quantiles(side * rows, [0.05, 0.5, 0.95]).mean(axis=0) for side in (-1, 1))
    # The long side reaches 3.6 times as far from the median as the short one. One shape for all rows would give 1.
    for short, long in np.diff(right), np.diff(left)[::-1]:
        assert 2 < long / short < 5


@each("seed", range(3))
def test_a_straight_line_keeps_the_plain_scale(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(330, 3))
    y = X[:, 0] + 1e-4 * rng.normal(size=330)
    assert widths(fit(X[:300], y[:300]), X[300:]).max() < 1e-3


def test_the_ranked_examples_teach(monkeypatch):
    rng = np.random.default_rng(6)
    X = rng.uniform(size=(900, 2))
    y = np.sin(25 * X[:, 0]) * np.sin(25 * X[:, 1]) + 0.01 * rng.normal(size=900)
    taught = widths(fit(X[:600], y[:600]), X[600:]).mean()
    monkeypatch.setattr("exactcp._pilot.ranked._MOST_EXAMPLES", 0)
    assert taught < 0.95 * widths(fit(X[:600], y[:600]), X[600:]).mean()


def houses(n):
    rng = np.random.default_rng(7)
    X = pd.DataFrame({"area": rng.uniform(20, 200, n), "town": rng.choice(list("abc"), n), "noise": rng.normal(size=n)})
    return X, 2 * X.area + X.town.map({"a": 0, "b": 100, "c": 200}) + rng.normal(0, 10, n)


@each("kind", [FullConformalRegressor, InductiveConformalRegressor])
@each("n", SIZES)
def test_answers_widen_by_as_much_as_an_unfamiliar_cell_matters(n, kind):
    X, y = houses(n + 40)
    model, new = kind(random_state=0).fit(X[:n], y[:n]), X[n:]
    usual = np.median(widths(model, new))
    for change, message in ({"area": np.nan}, "'area' has gaps"), ({"town": "z"}, "'town' has categories"):
        with pytest.warns(UserWarning, match=message):
            intervals = model.predict_interval(new.assign(**change))
        assert interval_coverage(y[n:], intervals) >= 0.8 and np.median(np.diff(intervals)) < 550
    with pytest.warns(UserWarning, match="'noise' has gaps"):
        assert np.median(widths(model, new.assign(noise=np.nan))) < 1.5 * usual
    beyond = widths(model, new.iloc[[0] * 3].assign(area=[205, 400, 4000]))
    assert beyond[0] < 2 * usual and (beyond[1:] > 4 * beyond[:-1]).all()


@pytest.mark.filterwarnings("ignore:The column 'area' has gaps")
@pytest.mark.parametrize(("n", "area"), [(150, 100), (150, np.nan), (600, 100), (600, np.nan), (600, 500)])
def test_intervals_p_values_quantiles_and_distributions_agree(n, area):
    X, y = houses(n)
    model, row = fit(X, y + 2000), X[:1].assign(area=area)
    (lower, upper), rows = model.predict_interval(row, 0.8)[0], row.iloc[[0] * 4]
    inside = model.predict_p(rows, [lower - 1e-6, lower + 1e-6, upper - 1e-6, upper + 1e-6]) > 0.2
    assert inside.tolist() == [False, True, True, False]
    assert np.diff(model.predict_cdf(row, [[lower, upper]])).item() == pytest.approx(0.8, abs=0.03)
    quantiles = model.predict_quantiles(row, [0.1, 0.3, 0.7, 0.9])
    np.testing.assert_allclose(model.predict_cdf(row, quantiles), [[0.1, 0.3, 0.7, 0.9]], atol=0.03)


@pytest.mark.filterwarnings("ignore:The column 'area' has gaps")
def test_widening_never_narrows(monkeypatch):
    X, y = houses(330)
    model, rows = fit(X[:300], y[:300]), X[300:].assign(area=np.resize([np.nan, 260, -40], 30))

    def answers():
        outward = model.predict_quantiles(rows, [0.1, 0.45, 0.5, 0.9]) * [-1, -1, 1, 1]
        return np.column_stack([model.predict_interval(rows) * [-1, 1], outward, model.predict_p(rows, y[300:])])

    widened = answers()
    monkeypatch.setattr(type(model.measure_), "_widens", False)
    gains = widened - answers()
    assert (gains >= 0).all() and (gains > 0).any(axis=1).all()


@each("n", [150, 1500])
def test_sets_widen_where_the_main_column_is_lost(n):
    X, _ = houses(n + 20)
    y = np.digitize(X.area, [80, 140])
    model = FullConformalClassifier(random_state=0).fit(X[:n], y[:n])
    with pytest.warns(UserWarning, match="'area' has gaps"):
        assert model.predict_set(X[n:].assign(area=np.nan)).mean() > 0.9
    with pytest.warns(UserWarning, match="'noise' has gaps"):
        assert model.predict_set(X[n:].assign(noise=np.nan)).sum(axis=1).mean() < 1.3

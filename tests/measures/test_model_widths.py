"""`ModelResidual(spread=...)` and `ModelQuantiles`: against their definitions, crepes and MAPIE."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from cases import each, full
from exactcp import InductiveConformalRegressor, load, save
from exactcp.measures import ModelQuantiles, ModelResidual
from identity import assert_identity


def rows(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(1, 10, size=(n, 2))
    return X, 3 * X[:, 1] + X[:, 0] * rng.normal(size=n)


X, Y = rows(500)
FIT, CALIBRATION, NEW = slice(200), slice(200, 400), slice(400, None)
TREE = DecisionTreeRegressor(min_samples_leaf=20, random_state=0)
MEASURES = [
    ModelResidual(Ridge(), 4, spread=KNeighborsRegressor(4)),
    ModelResidual(DecisionTreeRegressor(max_depth=2), 4, spread=LinearRegression()),
    ModelQuantiles(DummyRegressor(strategy="quantile", quantile=0.2), KNeighborsRegressor(3), 4),
]


def boosted(quantile):
    return GradientBoostingRegressor(loss="quantile", alpha=quantile, n_estimators=20, max_depth=2, random_state=0)


def on_the_split(measure):
    model = InductiveConformalRegressor(measure, calibration_size=None, random_state=0)
    return model.fit(X[FIT], Y[FIT]).calibrate(X[CALIBRATION], Y[CALIBRATION])


@each("level", [0.5, 0.8, 0.9, 0.97])
def test_a_spread_gives_the_intervals_of_crepes_and_mapie(level):
    crepes, mapie = pytest.importorskip("crepes"), pytest.importorskip("mapie.regression")
    from mapie.conformity_scores import ResidualNormalisedScore

    line = Ridge().fit(X[FIT], Y[FIT])
    sizes = clone(TREE).fit(X[FIT], np.abs(Y[FIT] - line.predict(X[FIT])))
    peer = crepes.ConformalRegressor().fit(Y[CALIBRATION] - line.predict(X[CALIBRATION]), sizes.predict(X[CALIBRATION]))
    of_crepes = peer.predict_int(line.predict(X[NEW]), sizes.predict(X[NEW]), confidence=level)
    peer = mapie.SplitConformalRegressor(line, level, ResidualNormalisedScore(sizes, prefit=True))
    of_mapie = peer.conformalize(X[CALIBRATION], Y[CALIBRATION]).predict_interval(X[NEW])[1][..., 0]
    for model in FrozenEstimator(line), Ridge():
        for spread in FrozenEstimator(sizes), TREE:
            ours = on_the_split(ModelResidual(model, spread=spread)).predict_interval(X[NEW], level)
            np.testing.assert_allclose([ours, ours], [of_crepes, of_mapie], atol=1e-8)


@each("level", [0.8, 0.9])
def test_quantiles_give_the_intervals_of_mapie(level):
    mapie = pytest.importorskip("mapie.regression")
    fresh = [boosted(share) for share in ((1 - level) / 2, (1 + level) / 2, 0.5)]
    fitted = [clone(model).fit(X[FIT], Y[FIT]) for model in fresh]
    peer = mapie.ConformalizedQuantileRegressor(fitted, level, prefit=True).conformalize(X[CALIBRATION], Y[CALIBRATION])
    theirs = peer.predict_interval(X[NEW], symmetric_correction=True)[1][..., 0]
    for models in fresh[:2], map(FrozenEstimator, fitted[:2]):
        np.testing.assert_allclose(
            on_the_split(ModelQuantiles(*models)).predict_interval(X[NEW], level), theirs, atol=1e-8
        )


def defined_scores(measure, X_fitted, y_fitted, X, y):
    if isinstance(measure, ModelQuantiles):
        lower, upper = (clone(model).fit(X_fitted, y_fitted).predict(X) for model in (measure.lower, measure.upper))
        return np.maximum(lower - y, y - upper)
    model = clone(measure.estimator).fit(X_fitted, y_fitted)
    sizes = np.abs(y_fitted - model.predict(X_fitted))
    spreads = np.abs(clone(measure.spread).fit(X_fitted, sizes).predict(X)).clip(sizes.mean() / 100)
    return np.abs(y - model.predict(X)) / spreads


@pytest.mark.slow
@each("measure", MEASURES[::2])
def test_p_values_and_regions_follow_the_definition(measure):
    grid = np.arange(-10, 50, 10.0)
    refitting, split = full(clone(measure).set_params(grid=grid)).fit(X[:30], Y[:30]), on_the_split(measure)
    region, split_region = (model.predict_region(X[-1:], 0.7)[0] for model in (refitting, split))
    for target in np.arange(-9.9, 50, 3):
        bag, y = np.vstack([X[:30], X[-1:]]), np.append(Y[:30], target)
        of_full = defined_scores(measure, bag, grid[np.abs(y[:, None] - grid).argmin(axis=1)], bag, y)
        assert refitting.measure_.score(X[:30], Y[:30], X[-1], target) == pytest.approx(of_full[-1])
        bag, y = np.vstack([X[CALIBRATION], X[-1:]]), np.append(Y[CALIBRATION], target)
        of_split = defined_scores(measure, X[FIT], Y[FIT], bag, y)
        for model, pieces, scores in (refitting, region, of_full), (split, split_region, of_split):
            p = np.mean(scores >= scores[-1])
            assert model.predict_p(X[-1:], [target]) == pytest.approx([p])
            assert ((pieces[:, 0] <= target) & (target <= pieces[:, 1])).any() == (p > 0.3)


@pytest.mark.slow
@each("measure", MEASURES)
def test_the_leave_one_out_identity_with_duplicates(measure):
    taken = np.arange(18) % 13
    assert_identity(full(measure, random_state=0), X[taken], Y[taken].round() + 0.1 * (taken % 7))


@pytest.mark.slow
@each("measure", [ModelResidual(Ridge(), spread=TREE), ModelQuantiles()])
def test_hard_rows_are_covered_too_and_quantiles_are_bounds(measure):
    X, y = rows(6000, seed=1)
    ours, plain = (
        InductiveConformalRegressor(each, random_state=0).fit(X[:4000], y[:4000]) for each in (measure, ModelResidual())
    )
    hard = 4000 + np.flatnonzero(X[4000:, 0] > 8)
    for model, least, most in (ours, 0.85, 0.95), (plain, 0, 0.8):
        low, high = model.predict_interval(X[hard]).T
        assert least < np.mean((low <= y[hard]) & (y[hard] <= high)) < most
    below = y[4000:4500, None] <= ours.predict_quantiles(X[4000:4500], [0.1, 0.9])
    np.testing.assert_allclose(below.mean(axis=0), [0.1, 0.9], atol=0.05)


def test_crossed_quantiles_and_spreads_that_are_not_positive():
    line, falling = LinearRegression().fit(X, Y), LinearRegression().fit(X, Y - 40 * X[:, 0])
    crossed = on_the_split(ModelQuantiles(FrozenEstimator(line), FrozenEstimator(falling)))
    low, high = crossed.predict_interval(X[NEW], 0.2).T
    assert (low <= high).all() and 0 < np.mean(high - low < 1e-6) < 1
    for constant in 0, -2:
        spread = FrozenEstimator(DummyRegressor(strategy="constant", constant=constant).fit(X, Y))
        ours, plain = (on_the_split(ModelResidual(spread=each)).predict_interval(X[NEW]) for each in (spread, None))
        np.testing.assert_allclose(ours, plain)


@pytest.mark.filterwarnings("ignore:.*holds a pickle")
@each("kind", [ModelQuantiles, lambda first, second: ModelResidual(first, spread=second)])
def test_a_saved_file_keeps_the_fits_and_the_floor(kind, tmp_path):
    model = on_the_split(kind(RandomForestRegressor(3), DecisionTreeRegressor()))
    save(model, tmp_path / "model")
    save(load(tmp_path / "model", allow_pickle=True), tmp_path / "again")
    assert np.array_equal(load(tmp_path / "again", allow_pickle=True).predict_interval(X), model.predict_interval(X))


@each("measure", [ModelResidual(spread="tree"), ModelQuantiles(upper=Ridge)])
def test_what_is_no_regressor_is_named(measure):
    with pytest.raises(ValueError, match=r"(spread|upper) must be a scikit-learn regressor"):
        full(measure).fit(X, Y)


def test_a_narrow_band_can_rule_out_its_own_middle():
    # The first column is half of the band's width, and every target is the band's middle.
    half, y = np.arange(20.0)[:, None], np.zeros(20)
    measure = ModelQuantiles(*(FrozenEstimator(LinearRegression().fit(half, side * half[:, 0])) for side in (-1, 1)))
    for model in full(measure).fit(half, y), InductiveConformalRegressor(measure).fit(half, y):
        np.testing.assert_allclose(model.predict_p([[0.5], [9.5]], [0, 0]), [2 / 21, 11 / 21])
        np.testing.assert_allclose(model.predict_interval([[0.5], [9.5]]), [[0, 0], [-8.5, 8.5]], atol=1e-9)

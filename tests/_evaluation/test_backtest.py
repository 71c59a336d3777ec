"""Backtests: where the origins stand, what reaches a forecast, and what chance allows its coverage."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline

from exactcp import ConformalForecaster, FullConformalClassifier, FullConformalRegressor, evaluate
from exactcp._evaluation.backtest import backtest, with_worth_in_time
from exactcp._evaluation.chance import coverage_interval
from exactcp._evaluation.folds import Outcome, judged_intervals
from exactcp._evaluation.origins import Origins
from exactcp.measures import RidgeResidual

FORECASTER = ConformalForecaster(measure=RidgeResidual(), random_state=0)
REGRESSOR = FullConformalRegressor(RidgeResidual(), encode=True)


def shops(n_months=60, n_shops=3):
    """The rows come in no order."""
    rng = np.random.default_rng(0)
    months = pd.date_range("2010-01-01", periods=n_months, freq="MS")
    X = pd.DataFrame({"month": months.repeat(n_shops), "shop": np.tile([f"s{k}" for k in range(n_shops)], n_months)})
    X["price"] = rng.normal(size=len(X))
    y = 100 + 3 * X.price.to_numpy() + rng.normal(size=(n_months, n_shops)).cumsum(axis=0).ravel()
    order = rng.permutation(len(X))
    return X.iloc[order].reset_index(drop=True), y[order]


def origins_of(X, horizon=None, max_rows=None):
    return Origins.of(ConformalForecaster(time=X.columns[0]), X, horizon, max_rows, 0)


@pytest.mark.parametrize(
    ("times", "horizon", "windows"),
    [
        (range(100), None, [(69, 79), (79, 89), (89, 99)]),
        (range(100), 20, [(59, 79), (79, 99)]),
        (range(100), 80, [(19, 99)]),
        (np.arange(100) / 10, 1, [(9.6, 9.7), (9.7, 9.8), (9.8, 9.9)]),
        ([*range(50), 1000], 5, [(34, 39), (39, 44), (44, 49)]),
        ([*range(50), 60, 61, 62], 5, [(39, 44), (44, 49), (60, 62)]),
    ],
)
def test_the_origins_stand_a_horizon_apart_and_pass_over_pauses(times, horizon, windows):
    X = pd.DataFrame({"t": list(times)[::-1]})
    folds = origins_of(X, horizon).folds
    assert [(X.t[train].max(), X.t[test].max()) for train, test in folds] == windows
    for (train, test), (origin, end) in zip(folds, windows, strict=True):
        assert set(train) == set(X.index[X.t <= origin])
        assert X.t[test].tolist() == sorted(X.t[(X.t > origin) & (X.t <= end)])


def test_max_rows_thins_the_later_rows_and_leaves_the_history_whole():
    X, _ = shops()
    whole, thinned = origins_of(X, 6).folds, origins_of(X, 6, max_rows=20).folds
    assert sum(len(fold.test) for fold in thinned) == 20
    for part, full in zip(thinned, whole, strict=True):
        assert set(part.test) < set(full.test) and np.array_equal(part.train, full.train)
    assert len(origins_of(X, 6, max_rows=1).folds) == 1


@pytest.mark.slow
def test_nothing_from_after_an_origin_reaches_its_forecasts():
    X, y = shops()
    origins = origins_of(X, 6)
    before = backtest(FORECASTER, X, y, origins, 0.8)
    assert np.isfinite(before.answer).all()
    for number, fold in enumerate(origins.folds[:2]):
        is_future = (X.month > X.month[fold.train].max()).to_numpy()
        # The other columns of the rows asked about are known ahead, but those of later rows are not used.
        changed = X.assign(price=X.price.where(X.month <= X.month[fold.test].max(), 50.0))
        after = backtest(FORECASTER, changed, np.where(is_future, -7 * y, y), origins_of(changed, 6), 0.8)
        made_by_then = origins.numbers <= number
        np.testing.assert_array_equal(after.answer[made_by_then], before.answer[made_by_then])
        np.testing.assert_array_equal(after.prediction[made_by_then], before.prediction[made_by_then])
        assert (after.prediction != before.prediction)[~made_by_then].all()


@pytest.mark.slow
def test_a_forecaster_s_figures_equal_a_plain_loop():
    X, y = shops()
    forecaster, covered, widths = clone(FORECASTER).set_params(horizon=4), [], []
    for origin in pd.to_datetime(["2013-12-01", "2014-04-01", "2014-08-01"]):
        is_past, is_next = X.month <= origin, (X.month > origin) & (X.month <= origin + pd.DateOffset(months=4))
        lower, upper = clone(forecaster).fit(X[is_past], y[is_past]).predict_interval(X[is_next], 0.8).T
        covered.extend((lower <= y[is_next]) & (y[is_next] <= upper))
        widths.extend(upper - lower)
    found = evaluate(forecaster, pl.from_pandas(X), y, 0.8)
    assert found.index.tolist() == [("ConformalForecaster", "forecast")]
    assert found.iloc[0][["rows", "coverage", "mean_size"]].tolist() == pytest.approx(
        [36, np.mean(covered), np.mean(widths)]
    )


@pytest.mark.slow
def test_a_regressor_is_backtested_by_a_time_that_is_found_or_given():
    X, y = shops()
    figures = ["rows", "coverage", "mean_size"]
    forecast = evaluate(clone(FORECASTER).set_params(horizon=4), X, y, 0.8)[figures].iloc[0].tolist()
    found = evaluate(REGRESSOR, X, y, 0.8, horizon=4).droplevel(0)
    assert found.index.tolist() == ["forecast", "full CP, later rows", "full CP", "split CP"]
    assert found.loc["forecast", figures].tolist() == forecast and found.rows["full CP, later rows"] == 36
    for table in X, X.drop(columns="month"):
        given = evaluate(REGRESSOR, table, y, 0.8, time=X.month, horizon=4, max_rows=36).droplevel(0)
        assert given.index.tolist() == ["adaptive CP", "full CP", "split CP", "forecast", "full CP, later rows"]
        assert given.loc["forecast", figures].tolist() == pytest.approx(forecast)


def test_a_pipeline_keeps_its_own_trial_of_later_rows():
    X, y = shops()
    methods = evaluate(make_pipeline(REGRESSOR), X, y, max_rows=12).droplevel(0).index
    assert "full CP, later rows" in methods and "forecast" not in methods


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (FORECASTER, {"horizon": 0}, "horizon must be a whole number"),
        (FORECASTER, {"horizon": 59}, r"only 59 step\(s\) after the first \(one step: month\)"),
        (FORECASTER, {"weights": 1.0}, "takes no weights"),
        (FORECASTER, {"time": np.arange(180)}, "takes no time"),
        (FORECASTER, {"X": np.ones((180, 2))}, "must be a frame"),
        (FORECASTER, {"X": pd.DataFrame({"x": range(180)})}, "no column of dates"),
        (REGRESSOR, {"horizon": 3, "X": pd.DataFrame({"x": range(180)})}, "horizon needs a time"),
        (make_pipeline(REGRESSOR), {"horizon": 3}, "horizon is for forecasts"),
        (FullConformalClassifier(), {"horizon": 3, "y": np.arange(180) % 2}, "horizon is for forecasts"),
        ({"a": FORECASTER, "b": REGRESSOR}, {}, "forecasters alone"),
    ],
)
def test_bad_input(model, options, message):
    X, y = shops()
    with pytest.raises(ValueError, match=message):
        evaluate(model, **{"X": X, "y": y, **options})


def independent(rng):
    return rng.normal(size=(3, 20, 8))


def wandering(rng):
    return independent(rng).cumsum(axis=1) / np.sqrt(np.arange(1, 21))[:, None]


def shocked_together(rng):
    return 0.6 * independent(rng) + 0.8 * independent(rng)[..., :1]


def wandering_together(rng):
    return 0.6 * wandering(rng) + 0.8 * wandering(rng)[..., :1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("draw", "least_worth"), [(independent, 0.3), (wandering, 0), (shocked_together, 0), (wandering_together, 0)]
)
def test_the_interval_of_the_coverage_allows_for_errors_that_go_together(draw, least_worth):
    """The errors of 3 origins, 20 steps and 8 series are standard normal, so the true coverage is 0.9."""
    X = pd.DataFrame({"t": np.arange(200).repeat(8), "series": np.tile(np.arange(8), 200)})
    origins, rng, holds, worths = origins_of(X, 20), np.random.default_rng(0), [], []
    rows = np.concatenate([fold.test for fold in origins.folds])
    for _ in range(200):
        y = np.zeros(len(X))
        y[rows] = draw(rng).ravel()
        judged = judged_intervals(np.tile([-1.645, 1.645], (len(rows), 1)), y[rows])
        plain = Outcome(rows, prediction=np.zeros(len(rows)), p=None, seconds=0, worth=1, **judged)
        outcome = with_worth_in_time(plain, y, origins)
        low, high = coverage_interval(outcome.covered.sum(), len(rows), outcome.worth)
        holds.append(low <= 0.9 <= high)
        worths.append(outcome.worth)
    assert np.mean(holds) > 0.92
    assert np.median(worths) > least_worth


def test_the_origins_of_a_series_that_is_thinned_out_hold_its_own_rows(monkeypatch):
    monkeypatch.setattr("exactcp._forecast.history._ALL_KEPT", 20)
    last = origins_of(pd.DataFrame({"t": range(100)})).folds[-1]
    assert (last.train.tolist(), last.test.tolist()) == (list(range(90)), list(range(90, 100)))

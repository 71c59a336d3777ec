"""Series whose right forecast is known, and coverage by simulation."""

import numpy as np
import pandas as pd
import pytest

from exactcp import ConformalForecaster
from exactcp._forecast import history
from exactcp.measures import RidgeResidual

DAYS = pd.DataFrame({"day": pd.date_range("2022-01-03", periods=330)})
STEPS = np.arange(330)
NOISE = np.random.default_rng(0).normal(size=330)


def last_month(y, X=DAYS, **settings):
    forecaster = ConformalForecaster(horizon=30, random_state=0, **settings).fit(X[:-30], y[:-30])
    answers = forecaster.predict_frame(X[-30:])
    covered = (answers.lower <= y[-30:]) & (y[-30:] <= answers.upper)
    return answers.assign(width=answers.upper - answers.lower, covered=covered)


@pytest.mark.parametrize(
    ("truth", "wild"),
    [
        (0.5 * STEPS - 200, 0),
        (50 + 20 * (STEPS % 7 == 5), 0),
        (1e12 + 0 * STEPS, 0),
        (50 + 0 * STEPS, 1e6 * np.isin(STEPS, [200, 280])),
    ],
    ids=["line", "saturdays", "far from zero", "wild values"],
)
def test_plain_noise_about_a_pattern_gets_about_its_own_width(truth, wild):
    answers = last_month(truth + NOISE + wild)
    np.testing.assert_allclose(answers.prediction, truth[-30:], atol=0.8, rtol=0)
    assert (answers.width / 3.29).between(0.8, 1.5).all()


def test_a_wild_last_value_is_not_followed():
    answers = last_month(np.where(STEPS == 299, 1e6, 50 + NOISE))
    np.testing.assert_allclose(answers.prediction, 50, atol=1)
    assert answers.covered.mean() > 0.8


def test_growth_is_followed_with_noise_that_grows_too():
    truth = np.exp(STEPS / 50)
    answers = last_month(truth * np.exp(0.1 * NOISE))
    np.testing.assert_allclose(answers.prediction, truth[-30:], rtol=0.08)
    assert (answers.width / truth[-30:]).between(0.26, 0.5).all()


def test_a_target_that_is_mostly_zero_reaches_from_zero_to_its_usual_sale():
    rng = np.random.default_rng(0)
    answers = last_month(rng.poisson(3, 330) * (rng.random(330) < 0.15))
    assert (answers.lower == 0).all()
    assert answers.upper.min() > 2.5
    assert answers.upper.median() < 6


@pytest.mark.filterwarnings("ignore:Some rows lie")
def test_a_long_calm_before_a_launch_does_not_blow_up_the_intervals():
    answers = last_month(np.where(STEPS < 250, 0, 20 + 2 * NOISE))
    assert answers.covered.mean() > 0.8
    assert answers.width.max() < 80


def test_a_trend_that_runs_through_zero_is_not_ruled_out():
    y = 310 - STEPS + NOISE
    assert last_month(y).covered.mean() > 0.8
    assert last_month(y, target_range=(None, None)).width.max() < 5
    assert last_month(y.clip(0), target_range=(0, None)).lower.min() == 0


def test_the_hour_of_a_peak_stays_on_the_local_clock_when_that_changes():
    hours = pd.DataFrame({"at": pd.date_range("2024-03-18", periods=330, freq="h", tz="Europe/Paris")})
    truth = 50 + 20 * (hours["at"].dt.hour == 8).to_numpy()
    forecaster = ConformalForecaster(random_state=0).fit(hours[:300], (truth + NOISE)[:300])
    later = hours[300:]
    in_utc = later.assign(at=later["at"].dt.tz_convert("UTC"))
    for rows in later, in_utc, later.convert_dtypes(dtype_backend="pyarrow"), later.astype(str):
        np.testing.assert_allclose(forecaster.predict(rows), truth[300:], atol=3)


def test_the_far_past_of_a_long_series_is_thinned_out(monkeypatch):
    monkeypatch.setattr(history, "_ALL_KEPT", 60)
    forecaster = ConformalForecaster(horizon=5, random_state=0).fit(DAYS[:325], (STEPS + NOISE)[:325])
    kept = forecaster._state.history.order
    assert len(kept) < 170
    assert kept[-59:].tolist() == list(range(266, 325))
    np.testing.assert_allclose(forecaster.predict(DAYS[325:]), STEPS[325:], atol=1)


@pytest.mark.slow
def test_random_walks_of_unlike_size_and_length_with_gaps_are_covered_at_each_step():
    rng = np.random.default_rng(0)
    walks = rng.normal(size=(300, 36)).cumsum(axis=1) * 10 ** rng.uniform(-2, 4, (300, 1))
    X = pd.DataFrame({"series": np.repeat(np.arange(300), 36), "step": np.tile(np.arange(36), 300)})
    y = pd.Series(walks.ravel())
    is_old = (X.step == 31) | ((X.step < 31) & (X.step >= X.series % 12) & (rng.random(len(X)) < 0.9))
    later = X[X.step > 31]
    answers = ConformalForecaster("step", "series", 4, random_state=0).fit(X[is_old], y[is_old]).predict_frame(later)
    covered = y[later.index].between(answers.lower, answers.upper)
    assert covered.groupby(later.step).mean().between(0.85, 0.95).all()
    assert covered.groupby(later.series % 12 < 6).mean().between(0.85, 0.95).all()
    widths = (answers.upper - answers.lower).to_numpy().reshape(300, 4)
    assert 1.7 < np.median(widths[:, 3] / widths[:, 0]) < 2.4


@pytest.mark.parametrize("seed", [2, 3, 4])
def test_a_frequent_zero_is_never_just_below_the_interval(seed):
    rng = np.random.default_rng(seed)
    assert (last_month(rng.poisson(5, 330) * (rng.random(330) < 0.04)).lower == 0).all()


def test_a_weekday_that_is_always_zero_leaves_the_others_their_lower_bounds():
    is_sunday = STEPS % 7 == 6
    answers = last_month(np.where(is_sunday, 0, 100 + 5 * NOISE))
    assert (answers.lower[is_sunday[-30:]] == 0).all()
    assert (answers.lower[~is_sunday[-30:]] > 80).all()


@pytest.mark.slow
def test_a_rare_day_that_a_column_announces_is_learnt_and_not_taken_as_wild():
    is_holiday = STEPS % 60 == 15
    answers = last_month(np.where(is_holiday, 50, 1000) + 10 * NOISE, DAYS.assign(holiday=is_holiday))
    assert answers.prediction[315] == pytest.approx(50, abs=20)
    assert answers.width.max() < 60


@pytest.mark.slow
def test_a_log_of_two_years_learns_what_its_columns_do_together():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"year": np.repeat([2021, 2022, 2023], 300), "a": rng.normal(size=900), "b": rng.normal(size=900)})
    y = 10 * X.a * X.b + rng.normal(size=900)
    answers = ConformalForecaster(random_state=0).fit(X[:600], y[:600]).predict_frame(X[600:])
    assert y[600:].between(answers.lower, answers.upper).mean() > 0.82
    assert (answers.upper - answers.lower).median() < 33 / 2  # A linear model needs 33.


def test_a_long_pause_just_before_the_end_leaves_enough_to_backtest():
    paused = DAYS.assign(day=DAYS.day + pd.to_timedelta(2000 * (STEPS >= 295), "D"))
    assert last_month(50 + NOISE, paused).width.max() < 6


def test_many_young_series_do_not_spoil_the_old_ones():
    lengths = [40] * 4 + [2] * 6
    X = pd.DataFrame(
        [(shop, 2024 - age) for shop, n in enumerate(lengths) for age in range(n)], columns=["shop", "year"]
    )
    y = 1000 * (X.shop + 1) + NOISE[: len(X)]
    forecaster = ConformalForecaster(horizon=2, random_state=0).fit(X, y)
    assert forecaster.series_ == ["shop"]
    assert np.ptp(forecaster.predict_interval(forecaster.next_rows()[:8]), axis=1).max() < 6


def test_a_new_series_rises_with_the_others():
    X = pd.DataFrame({"shop": np.repeat(np.arange(22), 15), "year": np.tile(np.arange(2005, 2020), 22)})
    forecaster = ConformalForecaster(horizon=3, random_state=0).fit(X, 100 + 20 * (X.year - 2005) + X.shop + NOISE)
    with pytest.warns(UserWarning, match="like any of 22 others"):
        lower, upper = forecaster.predict_interval([{"shop": 99, "year": 2022}])[0]
    assert 430 < lower < 442
    assert 459 < upper < 470


def test_equal_targets_of_one_day_of_a_log_do_not_look_like_a_run():
    X = pd.DataFrame({"day": DAYS.day[:12].repeat(200)})
    y = np.random.default_rng(0).choice([10, 20, 30], len(X), p=[0.25, 0.5, 0.25])
    forecaster = ConformalForecaster(horizon=1, measure=RidgeResidual(), random_state=0).fit(X, y)
    answers = forecaster.predict_frame(forecaster.next_rows())
    np.testing.assert_allclose(answers.to_numpy(), [[20, 10, 30]], atol=2)

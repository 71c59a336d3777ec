"""Series whose right forecast is known, and coverage by simulation."""

import numpy as np
import pandas as pd
import pytest

from exactcp import ConformalForecaster
from exactcp._forecast import history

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
        (50 + 0 * STEPS, 1e6 * np.isin(STEPS, [200, 280, 299])),
    ],
    ids=["line", "saturdays", "far from zero", "wild values"],
)
def test_plain_noise_about_a_pattern_gets_about_its_own_width(truth, wild):
    answers = last_month(truth + NOISE + wild)
    np.testing.assert_allclose(answers.prediction, truth[-30:], atol=0.8, rtol=0)
    assert (answers.width / 3.29).between(0.8, 1.5).all()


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
    in_utc = hours.assign(at=hours["at"].dt.tz_convert("UTC"))
    np.testing.assert_allclose(forecaster.predict(in_utc[300:]), truth[300:], atol=3)


@pytest.mark.slow
def test_a_log_of_two_years_has_finite_intervals_for_the_third():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"year": np.repeat([2021, 2022, 2023], 300), "area": rng.uniform(40, 200, 900)})
    y = X.area * np.exp(rng.normal(0, 0.1, 900))
    answers = ConformalForecaster(random_state=0).fit(X[:600], y[:600]).predict_frame(X[600:])
    assert 0.85 < y[600:].between(answers.lower, answers.upper).mean() < 0.97
    assert ((answers.upper - answers.lower) / X.area[600:]).median() < 0.45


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

"""The default's answers follow the calendar where it matters, and lose little where it does not."""

import numpy as np
import pandas as pd
import pytest

from cases import each
from exactcp import FullConformalClassifier, FullConformalRegressor
from exactcp._checks import TableWarning
from exactcp.metrics import interval_coverage

pytestmark = pytest.mark.slow
SIZES = [200, 2000]
NOISE = 2.0
IDEAL_WIDTH = 2 * 1.645 * NOISE


def fit(X, y):
    return FullConformalRegressor(random_state=0).fit(X, y)


def frame_of(dates):
    return pd.DataFrame({"when": pd.to_datetime(dates)})


def days_after_2015(days):
    return frame_of(pd.Timestamp("2015-01-01") + pd.to_timedelta(days, "D"))


def usual_temperatures(X):
    return 13 - 10 * np.cos(2 * np.pi * (X.when.dt.dayofyear.to_numpy() - 20) / 365.25)


def usual_counts(X):
    hours = X.when.dt.hour.to_numpy()
    rush = 150 * np.exp(-((hours - 8) ** 2) / 4)
    return 20 + np.where(X.when.dt.dayofweek < 5, rush, 0)


@each("n", SIZES)
def test_temperatures_held_out_at_random(n):
    rng = np.random.default_rng(0)
    X = days_after_2015(rng.permutation(3650)[: n + 40])
    y = usual_temperatures(X) + rng.normal(0, NOISE, len(X))
    answers = fit(X[:n], y[:n]).predict_frame(X[n:])
    np.testing.assert_allclose(answers.prediction, usual_temperatures(X[n:]), atol=1.5)
    np.testing.assert_allclose((answers.upper - answers.lower).mean(), IDEAL_WIDTH, rtol=0.2)


@pytest.mark.parametrize(("n", "span", "most_width"), [(200, 730, 3), (365, 365, 1.5), (2000, 2000, 1.5)])
def test_temperatures_of_the_next_year(n, span, most_width):
    rng = np.random.default_rng(0)
    X = days_after_2015(rng.permutation(span)[:n])
    later = days_after_2015(span + np.arange(0, 365, 10))
    model = fit(X, usual_temperatures(X) + rng.normal(0, NOISE, n))
    with pytest.warns(TableWarning, match="later"):
        intervals = model.predict_interval(later)
    np.testing.assert_allclose(model.predict(later), usual_temperatures(later), atol=2)
    assert interval_coverage(usual_temperatures(later) + rng.normal(0, NOISE, len(later)), intervals) >= 0.8
    assert np.diff(intervals).mean() < most_width * IDEAL_WIDTH


@each("n", SIZES)
def test_a_rush_hour_and_quiet_weekends(n):
    rng = np.random.default_rng(0)
    X = frame_of(pd.Timestamp("2021-03-01") + pd.to_timedelta(rng.permutation(24 * 7 * 15)[:n], "h"))
    model = fit(X, rng.poisson(usual_counts(X)))
    # The rush hour, the night and the evening of a Wednesday, and the same hour as that rush on a Sunday.
    rows = frame_of(["2021-04-14 08:00", "2021-04-14 02:00", "2021-04-14 20:00", "2021-04-18 08:00"])
    np.testing.assert_allclose(model.predict(rows), [170, 20, 20, 20], rtol=0.1, atol=12)


@each("n", SIZES)
def test_a_classifier_knows_the_weekend(n):
    rng = np.random.default_rng(0)
    X = days_after_2015(rng.permutation(3650)[: n + 30])
    y = np.where(X.when.dt.dayofweek < 5, "open", "shut")
    model = FullConformalClassifier(random_state=0).fit(X[:n], y[:n])
    np.testing.assert_array_equal(model.predict(X[n:]), y[n:])


@each("n", SIZES)
@each("step", ["7D", "37h"])
def test_a_date_that_does_not_matter_costs_little(n, step):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(size=(n + 60, 2)), columns=["a", "b"])
    y = np.sin(5 * X.a) * np.cos(3 * X.b) + rng.normal(0, 0.15, len(X))
    dated = X.assign(when=rng.permutation(pd.date_range("1980-01-01", periods=len(X), freq=step)))
    without, with_date = (np.diff(fit(each[:n], y[:n]).predict_interval(each[n:])).mean() for each in (X, dated))
    assert with_date < 1.15 * without

"""Forecasts of series that differ in size, and of rows whose cells are new to their own series."""

import numpy as np
import pandas as pd
import pytest

from exactcp import ConformalForecaster

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

SIZES = {"hamlet": 100, "town": 1000, "city": 30_000}


@pytest.fixture(scope="module")
def forecaster():
    """A fifth of the listings are sold."""
    rng = np.random.default_rng(0)
    X = pd.MultiIndex.from_product([list(SIZES), range(60)], names=["place", "step"]).to_frame(index=False)
    X["listings"] = X.place.map(SIZES) * rng.uniform(0.7, 1.3, len(X))
    X["idle"] = rng.normal(size=len(X))
    y = X.listings / 5 * rng.lognormal(0, 0.03, len(X))
    return ConformalForecaster("step", "place", horizon=4, random_state=0).fit(X, y)


def next_rows(forecaster, place, listings):
    later = pd.DataFrame({"place": place, "step": 60, "listings": listings, "idle": 0.0})
    return forecaster.predict_frame(later, explain=True)


def test_series_of_all_sizes_have_drivers_and_the_large_one_is_wide(forecaster):
    frame = next_rows(forecaster, list(SIZES), list(SIZES.values()))
    assert frame.drivers[0].startswith(("place (-)", "listings (-)"))
    assert frame.drivers[2].startswith(("place (+)", "listings (+)"))
    assert (frame.wide_because != "").tolist() == [False, False, True]
    assert not frame.unusual.any()
    importances = forecaster.feature_importances_
    assert importances.sum() == pytest.approx(1)
    assert importances[["place", "listings"]].min() > 5 * importances[["step", "idle"]].max()


def test_a_gap_stands_for_the_series_own_cells(forecaster):
    row = next_rows(forecaster, "hamlet", [np.nan]).iloc[0]
    assert row.prediction == pytest.approx(20, rel=0.15)
    assert 5 < row.lower < 16
    assert 24 < row.upper < 40
    assert row.wide_because.startswith("lacks listings")
    assert row.unusual


def test_a_number_far_beyond_its_series_is_followed_in_a_straight_line(forecaster):
    frame = next_rows(forecaster, "hamlet", [700, 1400, 2100])
    truth = np.array([140, 280, 420])
    assert ((frame.lower < truth) & (truth < frame.upper) & (frame.upper < 2 * truth)).all()
    assert frame.prediction.tolist() == pytest.approx(truth, rel=0.25)
    assert frame.wide_because.str.startswith("listings beyond the examples").all()
    assert frame.unusual.all()


def test_a_strange_row_changes_no_other(forecaster):
    together = next_rows(forecaster, "hamlet", [np.nan, 700, 100])
    assert together.iloc[2, :3].tolist() == pytest.approx(next_rows(forecaster, "hamlet", [100]).iloc[0, :3].tolist())


def test_a_random_walk_is_wide_far_ahead():
    y = np.random.default_rng(0).normal(size=300).cumsum()
    forecaster = ConformalForecaster("step", random_state=0).fit(pd.DataFrame({"step": range(300)}), y)
    frame = forecaster.predict_frame(pd.DataFrame({"step": [300, 310, 340, 600]}), explain=True)
    assert frame.wide_because.tolist() == ["", "far ahead", "far ahead", "far ahead"]


def test_a_history_that_ends_at_closing_time_is_explained():
    hours = pd.date_range("2024-01-01", "2024-01-30 16:00", freq="h")
    X = pd.DataFrame({"hour": hours[(hours.hour >= 9) & (hours.hour <= 16)]})
    forecaster = ConformalForecaster(horizon=3, random_state=0).fit(X, np.random.default_rng(0).normal(size=len(X)))
    assert len(forecaster.predict_frame(forecaster.next_rows(24), explain=True)) == 8

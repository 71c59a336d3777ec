"""The step of a history, and the times that follow it."""

import numpy as np
import pandas as pd
import pytest

from exactcp._forecast.clock import Clock
from exactcp._frames.timelines import time_values


def clock_of(times):
    column = pd.Series(times)
    values = time_values(column)
    return Clock.of(values, np.diff(values), column.dtype.kind == "M"), values


@pytest.mark.parametrize(
    ("frequency", "name", "cycles"),
    [
        ("15min", "15 minutes", ["day"]),
        ("h", "hour", ["day", "week"]),
        ("D", "day", ["week", "year"]),
        ("B", "working day", ["week", "year"]),
        ("W", "week", ["year"]),
        ("4W", "4 weeks", ["year"]),
        ("MS", "month", ["year"]),
        ("ME", "month", ["year"]),
        ("QE", "3 months", ["year"]),
        ("YS", "year", []),
    ],
)
def test_a_regular_history_with_some_times_left_out_goes_on_in_its_step(frequency, name, cycles):
    dates = pd.date_range("1700-01-01" if frequency == "YS" else "2001-01-01", periods=407, freq=frequency)
    clock, times = clock_of(dates[:400].delete([7, 100, 101, 250]))
    assert (clock.name, [cycle.name for cycle in clock.cycles]) == (name, cycles)
    later = clock.after(times, 7)
    assert pd.DatetimeIndex(later).tolist() == dates[400:].tolist()
    np.testing.assert_allclose(clock.steps(time_values(pd.Series(later))) - clock.steps(times[-1:]), np.arange(1, 8))


def test_hours_that_never_have_a_row_are_left_out():
    hours = pd.date_range("2024-01-01", periods=24 * 30, freq="h")
    clock, times = clock_of(hours[(hours.hour >= 9) & (hours.hour < 18)])
    assert pd.DatetimeIndex(clock.after(times, 24)).hour.tolist() == list(range(9, 18))


def test_a_long_log_goes_by_the_day_and_has_the_cycle_of_a_day():
    seconds = np.sort(np.random.default_rng(0).integers(200 * 86_400, size=5000))
    clock, _ = clock_of(pd.Timestamp("2024") + pd.to_timedelta(seconds, "s"))
    assert (clock.name, [cycle.name for cycle in clock.cycles]) == ("day", ["day", "week"])


def test_numbers_have_seasons_only_as_parts_of_years():
    assert clock_of(1949 + np.arange(60) / 12)[0].cycles[0].period == pytest.approx(12)
    clock, times = clock_of(np.arange(0, 300, 5))
    assert (clock.cycles, clock.after(times, 2).tolist()) == ((), [300, 305])


def test_the_thirtieth_stays_the_thirtieth_after_february():
    clock, times = clock_of([pd.Timestamp("2022-03-30") + pd.DateOffset(months=count) for count in range(12)])
    assert pd.DatetimeIndex(clock.after(times, 2)).day.tolist() == [30, 30]

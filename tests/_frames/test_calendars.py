"""A date's calendar: its values, who is given it, and that the guarantee and the user's own columns stand."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from cases import assert_same, each, full
from exactcp import InductiveConformalRegressor, load, save
from exactcp._checks import GapWarning
from exactcp._estimators.base import fitted_of
from exactcp._frames.calendars import calendar
from exactcp._frames.derived import derived_columns
from exactcp._frames.times import in_days
from exactcp.measures import KNN, Auto, AutoResidual, Forest, ForestResidual, RidgeResidual
from identity import assert_identity, outcomes

BOTH = [Auto(), AutoResidual()]


def calendar_of(dates):
    return calendar(in_days(pd.Series(dates)))


def dated_table(measure, n, seed=0):
    """The outcome follows the weekend. A category stands before the date, and a number after it."""
    rng = np.random.default_rng(seed)
    when = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 24 * 900, n), "h")
    X = pd.DataFrame({"shop": rng.choice(list("ab"), n), "when": when, "price": rng.normal(size=n)})
    signal = 3 * (when.dayofweek >= 5) + 0.3 * rng.normal(size=n)
    return X, outcomes(rng, signal, measure.task) if measure.task == "classification" else signal


def test_the_values_agree_with_pandas():
    seconds = np.random.default_rng(0).integers(-9e9, 9e9, 500)
    dates = pd.to_datetime([*seconds, 951_782_400, 0, -1], unit="s")
    of_day, of_week, sines, cosines = calendar_of(dates).T
    np.testing.assert_allclose(of_day, (dates - dates.normalize()) / pd.Timedelta(days=1))
    np.testing.assert_allclose(7 * of_week, dates.dayofweek)
    turns = np.exp(2j * np.pi * (dates.dayofyear.to_numpy() - 1) / 365.25)
    np.testing.assert_allclose((cosines + 1j * sines) / np.sqrt(2), turns, atol=0.04)


@pytest.mark.parametrize(
    ("start", "step", "constant"),
    [("2019-03-05 09:20:07", "D", [0]), ("1965-03-05", "7D", [0, 1]), ("1950-07-01", "12MS", [0, 2, 3])],
)
def test_what_should_not_vary_has_equal_bits(start, step, constant):
    bits = calendar_of(pd.date_range(start, periods=100, freq=step)).view(np.int64)
    assert np.flatnonzero((bits == bits[0]).all(axis=0)).tolist() == constant


def test_a_gap_has_no_calendar_and_a_zone_has_that_of_utc():
    dates = pd.to_datetime(["2024-01-01 08:00", None]).tz_localize("Asia/Tokyo")
    found = calendar_of(dates)
    np.testing.assert_allclose(found[0, :2], [23 / 24, 6 / 7])
    assert np.isnan(found[1]).all()


@each("measure", BOTH)
def test_the_user_sees_only_their_own_columns(measure):
    X, y = dated_table(measure, 30)
    model = full(measure, random_state=0).fit(X, y)
    assert model.n_features_in_ == 3
    assert model.feature_names_in_.tolist() == ["shop", "when", "price"]
    sources = {place: column.source for place, column in derived_columns(fitted_of(model).bag).items()}
    assert sources == {3: 1, 4: 1, 5: 1, 6: 1}


@each("has_names", [True, False])
def test_a_gap_in_a_date_warns_once(has_names):
    X, y = dated_table(AutoResidual(), 30)
    X = X if has_names else X.set_axis(range(3), axis=1)
    model = full(AutoResidual(), random_state=0).fit(X, y)
    row = X[:1].copy()
    row.iloc[0, 1] = pd.NaT
    with pytest.warns(GapWarning) as caught:
        model.predict_interval(row)
    (only,) = caught
    assert str(only.message).startswith(f"The column {X.columns.tolist()[1]!r} has gaps")


@each("measure", [Forest(), ForestResidual(), KNN(k=3), RidgeResidual()])
def test_to_a_named_measure_a_date_is_a_number(measure):
    X, y = dated_table(measure, 33)
    of_dates, of_days = (full(measure, encode=True, random_state=0) for _ in range(2))
    days = X.assign(when=in_days(X.when))
    expected = of_days.fit(days[3:], y[3:]).predict_frame(days[:3])
    pd.testing.assert_frame_equal(of_dates.fit(X[3:], y[3:]).predict_frame(X[:3]), expected)


@pytest.mark.slow
@each("measure", BOTH)
def test_the_identity_where_one_row_alone_has_a_time_of_day_and_one_a_gap(measure, ranks_alone):
    X, y = dated_table(measure, 24)
    X["when"] = X.when.dt.normalize()
    X.loc[3, "when"] += pd.Timedelta(hours=5)
    X.loc[4, "when"] = pd.NaT
    model = full(measure, random_state=0)
    assert_identity(model, X, y)
    assert model.fit(X, y).candidates_.model[:20].str.contains("week|calendar").any()


@pytest.mark.slow
@each("measure", BOTH)
def test_the_fast_form_equals_the_definition_after_updates(measure):
    X, y = dated_table(measure, 44)
    X.loc[41, "when"] = pd.NaT
    model = full(measure, random_state=0).fit(X[:38], y[:38])
    model.predict_frame(X[40:41])
    model.partial_fit(X[38:40], y[38:40]).forget(0)
    standard = full(measure, algorithm="standard", random_state=0).fit(X[1:40], y[1:40])
    with pytest.warns(GapWarning):
        assert_same(model, standard, X[40:])


@pytest.mark.slow
def test_the_fast_form_equals_the_definition_with_a_pilot_that_was_saved(tmp_path):
    X, y = dated_table(AutoResidual(), 324)
    save(full(AutoResidual(), random_state=0).fit(X[4:], y[4:]), tmp_path / "model")
    standard = full(AutoResidual(), algorithm="standard", random_state=0).fit(X[4:], y[4:])
    assert_same(load(tmp_path / "model"), standard, X[:4])


@each("measure", BOTH)
def test_an_empty_column_that_turns_out_to_hold_dates(measure):
    X, y = dated_table(measure, 34)
    X.loc[:19, "when"] = pd.NaT
    model = full(measure, random_state=0).fit(X[:20], y[:20])
    assert len(model.predict_frame(X[30:])) == 4
    model.partial_fit(X[20:30], y[20:30])
    assert_same(model, clone(model).fit(X[:30], y[:30]), X[30:])


def test_the_score_has_the_calendar_too():
    X, y = dated_table(AutoResidual(), 60)
    saturday = ["a", pd.Timestamp("2022-01-08 12:00"), 0.0]
    assert AutoResidual().score(X, y, saturday, 3.0) < AutoResidual().score(X, y, saturday, 0.0) / 3


@each("n", [150, 450])
def test_an_inductive_regressor_has_it(n):
    X, y = dated_table(AutoResidual(), n)
    rows = pd.DataFrame({"shop": "a", "when": pd.to_datetime(["2022-01-05 12:00", "2022-01-09 12:00"]), "price": 0.0})
    np.testing.assert_allclose(InductiveConformalRegressor(random_state=0).fit(X, y).predict(rows), [0, 3], atol=0.6)

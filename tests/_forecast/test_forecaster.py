"""`ConformalForecaster` as its users meet it."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from exactcp import ConformalForecaster, load, save
from exactcp.measures import KNN, RidgeResidual

pytestmark = pytest.mark.filterwarnings("error")


def shops(n_weeks=40, sizes=(10, 1000, 100_000)):
    rng = np.random.default_rng(0)
    weeks = pd.date_range("2023-01-01", periods=n_weeks, freq="W")
    X = pd.DataFrame({"shop": np.repeat(np.arange(len(sizes)), n_weeks), "week": np.tile(weeks, len(sizes))})
    X["offer"] = rng.choice(["no", "yes"], len(X))
    return X, np.repeat(sizes, n_weeks) * np.exp(0.3 * (X.offer == "yes") + rng.normal(0, 0.05, len(X)))


X, Y = shops()


def fitted(X=X, y=Y, **settings):
    return ConformalForecaster(**{"horizon": 4, "random_state": 0} | settings).fit(X, y)


@pytest.fixture(scope="module")
def model():
    return fitted()


@pytest.fixture(scope="module")
def later(model):
    return model.next_rows().assign(offer=["no", "yes"] * 6)


def test_it_finds_the_time_and_the_series_and_answers_each_at_its_own_size(model, later):
    assert (model.time_, model.series_, model.step_, model.horizon_) == ("week", ["shop"], "week", 4)
    assert model.steps_ahead(later).tolist() == [1, 2, 3, 4] * 3
    truth = np.repeat([10, 1000, 100_000], 4) * np.exp([0, 0.3] * 6)
    answers = model.predict_frame(later)
    np.testing.assert_allclose(answers.prediction, truth, rtol=0.08)
    assert ((answers.upper - answers.lower) / truth).between(0.1, 0.35).all()


def test_all_answers_agree(model, later):
    frame = model.predict_frame(later.set_axis(list("abcdefghijkl")), quantiles=[0.05, 0.95])
    assert frame.index[-1] == "l"
    np.testing.assert_array_equal(frame.prediction, model.predict(later))
    np.testing.assert_array_equal(frame[["lower", "upper"]], frame[["q_0.05", "q_0.95"]])
    np.testing.assert_array_equal(frame[["lower", "upper"]], model.predict_interval(later, [0.5, 0.9])[:, :, 1])
    np.testing.assert_array_equal(frame.upper, model.predict_quantiles(later, 0.95))
    assert (np.diff(model.predict_quantiles(later, np.arange(1, 50) / 50)) >= 0).all()
    assert list(model.predict_frame(later[:0])) == ["prediction", "lower", "upper"]


def test_no_answer_depends_on_the_other_rows_or_on_the_form_of_the_table(model, later):
    expected = model.predict_frame(later)
    assert_frame_equal(model.predict_frame(later[::-5]), expected[::-5])
    assert_frame_equal(model.predict_frame(later.to_dict("records")), expected)
    as_text = later.assign(shop=later.shop.map("{:02}".format), week=later.week.astype(str), unused=1)
    assert_frame_equal(model.predict_frame(as_text), expected)
    order = np.random.default_rng(0).permutation(len(X))
    assert_frame_equal(fitted(pl.from_pandas(X.iloc[order]), Y[order]).predict_frame(later), expected)


def test_the_unit_of_the_target_does_not_matter(model, later):
    np.testing.assert_allclose(fitted(y=Y / 1e9).predict_frame(later) * 1e9, model.predict_frame(later), rtol=1e-6)


def test_an_update_is_a_fit_on_all_rows_and_one_that_fails_changes_nothing(model, later):
    updated = fitted(X[:40], Y[:40]).partial_fit(X[40:], Y[40:])
    with pytest.raises(ValueError, match="has a gap"):
        updated.partial_fit(later.assign(week=pd.NaT), np.ones(12))
    assert updated.n_examples_ == 120
    assert_frame_equal(updated.predict_frame(later), model.predict_frame(later))


@pytest.mark.slow
@pytest.mark.parametrize("measure", [None, RidgeResidual()])
def test_a_stored_forecaster_answers_the_same_with_its_backtests_or_without(measure, tmp_path, monkeypatch):
    X, y = shops(60, [10] * 4)
    X = X.assign(shop=X.shop.map("shop {}".format).astype("category"), week=X.week.dt.tz_localize("Asia/Tokyo"))
    X = X.assign(count=pd.array([1, None, 3] * 80), ordered=(X.week - pd.Timedelta("3D")).dt.date, empty=None)
    old = X.week < X.week.max()
    model = fitted(X[old], y[old], time="week", measure=measure)
    expected = model.predict_frame(X[~old])
    save(model, tmp_path / "model", allow_pickle=False)
    assert_frame_equal(load(tmp_path / "model").predict_frame(X[~old]), expected)
    assert_frame_equal(pickle.loads(pickle.dumps(model)).predict_frame(X[~old]), expected)
    monkeypatch.setattr("exactcp._storage.forecasts._code", lambda: "a later release")
    assert_frame_equal(load(tmp_path / "model").predict_frame(X[~old]), expected)


def test_a_row_that_is_not_later_is_refused_with_the_end_of_its_own_series():
    model = fitted(X[:-3], Y[:-3])
    assert model.steps_ahead(X[-3:]).tolist() == [1, 2, 3]
    with pytest.raises(ValueError, match=r"1 row\(s\) are not later.*position 1.*of shop 0 goes up to 2023-10-01"):
        model.predict(X.iloc[[-1, 39]])


@pytest.mark.parametrize(
    ("table", "settings", "message"),
    [
        (X.assign(week=X.week.where(X.index != 7)), {"time": "week"}, "'week' has a gap in 1 row.*position 7"),
        (X.assign(week=X.week.where(X.index != 7)), {}, "no column of dates or years without gaps"),
        (X, {"time": "offer"}, "must hold dates or numbers"),
        (
            X.assign(week=X.week.dt.strftime("%Y%m%d").astype(int)),
            {"time": "week"},
            "dates that are written as numbers",
        ),
        (X, {"series": "store"}, "no column 'store'"),
        (X, {"series": "week"}, "both the time and the series"),
        (X, {"horizon": 0}, "horizon must be"),
        (X, {"measure": KNN()}, "must be a regression measure"),
        (X, {"target_range": (0, 50)}, "outside target_range"),
        (X.to_numpy(), {}, "must be a frame"),
        (X[:5], {}, "inconsistent numbers"),
    ],
)
def test_bad_input_names_its_cause(table, settings, message):
    with pytest.raises(ValueError, match=message):
        fitted(table, **settings)


def test_it_must_be_fitted_and_refuses_too_many_next_rows(model):
    with pytest.raises(NotFittedError):
        clone(model).predict(X)
    with pytest.raises(ValueError, match="past the limit"):
        model.next_rows(10**9)


@pytest.mark.parametrize(("horizon", "why"), [(4, "That is the horizon"), (500, "too short to test more")])
def test_a_row_past_the_backtests_is_wider_and_says_why(horizon, why):
    model = fitted(horizon=horizon)
    rows = model.next_rows(4 * model.horizon_).query("shop == 0").assign(offer="no")
    with pytest.warns(UserWarning, match=why) as caught:
        widths = np.ptp(model.predict_interval(rows), axis=1)
    assert caught[0].filename == __file__
    assert widths[-1] > 1.9 * widths[model.horizon_ - 1]


@pytest.mark.parametrize("n_rows", [1, 2, 8])
def test_a_history_that_can_test_nothing_is_not_confident(n_rows):
    with pytest.warns(UserWarning, match="so short"):
        assert fitted(X[:n_rows], Y[:n_rows], time="week").predict_interval(X[30:31]).tolist() == [[0, np.inf]]


def test_a_group_is_ranked_among_its_own_errors():
    rng = np.random.default_rng(0)
    days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=502)})
    groups = np.arange(502) % 2
    model = ConformalForecaster(horizon=2, random_state=0)
    model.fit(days[:500], rng.normal(0, 1 + 4 * groups[:500]), groups[:500])
    np.testing.assert_allclose(np.ptp(model.predict_interval(days[500:], groups=[0, 1]), axis=1), [3.3, 16.4], rtol=0.3)
    with pytest.raises(ValueError, match="Pass groups"):
        model.predict_interval(days[500:])


@pytest.mark.slow
def test_a_new_series_may_be_like_any_of_the_others():
    sizes = np.geomspace(10, 1000, 25)
    X, y = shops(8, sizes)
    model = fitted(X.drop(columns="offer"), y, horizon=1)
    rows = pd.DataFrame({"shop": [0, 99], "week": X.week.max() + pd.Timedelta("7D")})
    with pytest.warns(UserWarning, match="a series that the history lacks"):
        known, new = model.predict_interval(rows)
    assert known[1] < 25
    assert new[0] < sizes[3]
    assert sizes[-4] < new[1] < np.inf


def test_a_series_that_never_varied_is_named_and_keeps_its_value(later):
    model = fitted(y=Y.where(X.shop != 1, 0))
    with pytest.warns(UserWarning, match="only ever had one value, as has the history of shop 1"):
        assert not model.predict_frame(later)[4:8].to_numpy().any()


def test_a_month_beside_a_year_draws_the_advice_to_join_them():
    table = pd.DataFrame({"year": np.repeat(np.arange(2010, 2020), 12), "Month": np.tile(np.arange(1, 13), 10)})
    with pytest.warns(UserWarning, match="To forecast by 'Month'.*join both"):
        fitted(table)


@pytest.mark.slow
def test_a_row_alone_gets_the_forecast_that_it_gets_in_a_batch():
    rng = np.random.default_rng(0)
    days = pd.date_range("2020-01-01", periods=130)
    rows = pd.DataFrame({"day": np.tile(days, 3), "shop": np.repeat(list("abc"), 130), "x": rng.normal(size=390)})
    y = rows["x"] + np.sin(np.arange(390)) + rng.normal(size=390)
    is_past = rows["day"] < days[-10]
    model = ConformalForecaster(time="day", series="shop", random_state=0).fit(rows[is_past], y[is_past])
    later = rows[~is_past]
    alone = pd.concat([model.predict_frame(later[row : row + 1]) for row in range(len(later))])
    assert_frame_equal(alone, model.predict_frame(later), rtol=1e-8, atol=1e-8)

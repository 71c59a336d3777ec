"""Explanations on made-up tables, whose truth is known."""

import pickle
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectFromModel

from exactcp import (
    AdaptiveConformal,
    ConformalForecaster,
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
    load,
    save,
)
from exactcp._estimators.base import fitted_of
from exactcp._estimators.explanations import explainer_of
from exactcp.measures import KNNResidual

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::UserWarning")]

REGRESSORS = [(kind, n) for kind in (FullConformalRegressor, InductiveConformalRegressor) for n in (200, 1200)]
CLASSIFIERS = [(FullConformalClassifier, 300), (FullConformalClassifier, 1600), (InductiveConformalClassifier, 400)]
USUAL = {"city": "b", "area": 0.0, "age": 0.0, "risk": 0.2, "idle": 0.0}


def houses(n, seed):
    """Area raises the price, age lowers it, and the city a raises it. A high risk only adds noise."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"city": rng.choice(list("abc"), n), "area": rng.normal(size=n), "age": rng.normal(size=n)})
    X = X.assign(risk=rng.random(n), idle=rng.normal(size=n))
    noise = rng.normal(size=n) * np.where(X.risk > 0.8, 2, 0.4)
    return X, 4 * X.area - 2 * X.age + 3 * (X.city == "a") + noise


@cache
def fitted(kind, n, n_classes=0):
    X, y = houses(n, 0)
    if n_classes:
        y = pd.qcut(y, n_classes, labels=["low", "high"] if n_classes == 2 else ["low", "middle", "high"]).astype(str)
    return kind(random_state=0).fit(X, y)


def explained(model, *changes):
    return model.predict_frame([USUAL | change for change in changes], explain=True)


def positions(text):
    return [int(each) for each in text.split(", ")]


@pytest.mark.parametrize(("kind", "n"), REGRESSORS)
def test_drivers_name_the_columns_and_directions_of_a_target(kind, n):
    frame = explained(fitted(kind, n), {"area": 1.5}, {"area": -1.5}, {"age": 1.8}, {"city": "a", "idle": 2})
    assert [text.split(", ")[0] for text in frame.drivers] == ["area (+)", "area (-)", "age (-)", "city (+)"]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(("kind", "n"), CLASSIFIERS)
def test_drivers_of_a_class_speak_for_or_against_the_predicted_one(kind, n, n_classes):
    # Where the area alone leaves no doubt, a model's answer does not depend on the age. So the age is far out too.
    rows = {"area": 2, "age": 1.5, "city": "a"}, {"area": -2, "age": -1.5}
    frame = explained(fitted(kind, n, n_classes), *rows)
    assert frame.prediction.tolist() == ["high", "low"]
    assert frame.drivers.str.startswith("area (+)").all()
    assert frame.drivers.str.contains("age (-)", regex=False).all()
    assert "wide_because" not in frame


@pytest.mark.parametrize("case", [*REGRESSORS, *((*each, 2) for each in CLASSIFIERS)], ids=str)
def test_importances_have_the_true_order(case):
    importances = fitted(*case).feature_importances_
    assert importances.index.tolist() == list(USUAL)
    assert importances.sum() == pytest.approx(1)
    assert importances["area"] > importances[["age", "city"]].max()
    assert importances[["age", "city"]].min() > 2 * importances[["risk", "idle"]].max()


@pytest.mark.parametrize("kind", [FullConformalRegressor, InductiveConformalRegressor])
def test_the_column_of_the_noise_is_named_just_where_it_is_high(kind):
    X, _ = houses(400, 1)
    frame = fitted(kind, 1200).predict_frame(X, explain=True)
    assert frame.wide_because[X.risk > 0.85].str.startswith("risk").mean() > 0.95
    assert (frame.wide_because[X.risk < 0.75] == "").mean() > 0.9
    assert frame.drivers.str.contains("idle").mean() < 0.05
    assert frame.unusual.mean() <= 0.01


@pytest.mark.parametrize(("kind", "n"), REGRESSORS)
def test_unfamiliar_cells_are_named_and_their_rows_unusual(kind, n):
    frame = explained(fitted(kind, n), {"area": 12}, {"area": None}, {"city": "z"}, {})
    reasons = [text.split(", ")[0] for text in frame.wide_because]
    assert reasons == ["area beyond the examples", "lacks area", "new city", ""]
    assert frame.unusual.tolist() == [True, True, True, False]
    assert "area" not in frame.drivers[1]
    assert "city" not in frame.drivers[2]


def test_a_gap_that_examples_have_too_is_named_where_it_widens():
    X, y = houses(1200, 0)
    X.loc[::5, "area"] = np.nan
    frame = explained(FullConformalRegressor(random_state=0).fit(X, y), {"area": None}, {})
    assert frame.wide_because.tolist() == ["lacks area", ""]
    assert not frame.unusual.any()


def test_a_group_and_too_few_examples_are_reasons():
    X, y = houses(1200, 0)
    groups = np.where(X.pop("risk") > 0.8, "loud", "quiet")
    model = FullConformalRegressor(random_state=0).fit(X, y, groups=groups)
    frame = model.predict_frame([USUAL] * 3, groups=["loud", "quiet", "new"], explain=True)
    assert frame.wide_because.tolist() == ["its group", "", "too few examples"]


@pytest.mark.parametrize("target_transform", [None, "log"])
def test_a_small_shop_has_its_own_drivers_beside_a_large_one(target_transform):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"shop": rng.choice(["small", "large"], 900), "promo": rng.integers(2, size=900)})
    X["idle"] = rng.normal(size=900)
    y = np.where(X.shop == "small", 10, 300) * (1 + X.promo) * rng.lognormal(0, 0.1, 900)
    model = FullConformalRegressor(random_state=0, target_transform=target_transform).fit(X, y)
    frame = model.predict_frame([{"shop": shop, "promo": 1, "idle": 0} for shop in ("small", "large")], explain=True)
    assert frame.drivers.tolist() == ["shop (-), promo (+)", "shop (+), promo (+)"]
    assert frame.wide_because.tolist() == ["", "shop, promo"]


@pytest.mark.parametrize("n", [150, 900])
def test_a_date_and_a_text_are_named_for_their_calendar_and_words(n):
    rng = np.random.default_rng(0)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(700, size=n), "D")
    fillers = ["blue", "quiet", "northern", "early", "rapid", "plain", "modern", "rural", "smart"]
    ranks = rng.choice(["senior", "junior"], n)
    titles = [" ".join([rank, *rng.choice(fillers, 3)]) for rank in ranks]
    X = pd.DataFrame({"title": titles, "day": days, "idle": rng.normal(size=n)})
    y = 4 * (ranks == "senior") + 3 * (days.weekday > 4) + 0.3 * rng.normal(size=n)
    model = FullConformalRegressor(random_state=0).fit(X, y)
    new = pd.DataFrame({"title": ["senior rapid pilot", "junior plain cook"], "idle": 0.0})
    frame = model.predict_frame(new.assign(day=pd.to_datetime(["2024-06-09", "2024-06-11"])), explain=True)
    assert [set(text.split(", ")) for text in frame.drivers] == [{"title (+)", "day (+)"}, {"title (-)", "day (-)"}]
    assert model.feature_importances_.index.tolist() == ["title", "day", "idle"]
    assert not frame.unusual.any()


@pytest.mark.parametrize("case", [*REGRESSORS, *((*each, 2) for each in CLASSIFIERS)], ids=str)
def test_an_example_is_most_like_itself_and_the_next_are_near_where_it_matters(case):
    X, _ = houses(case[1], 0)
    nearest = np.array([positions(text) for text in fitted(*case).predict_frame(X[:25], explain=True).similar])
    assert nearest[:, 0].tolist() == list(range(25))
    steps = (X.iloc[nearest[:, 1:].ravel(), 1:] - X.iloc[np.repeat(nearest[:, 0], 2), 1:].to_numpy()).abs().mean()
    assert steps["area"] < 0.4
    assert steps["area"] < steps["idle"]


def test_positions_count_copies_and_follow_an_update():
    X, y = houses(150, 0)
    twice = np.repeat(np.arange(150), 2)
    model = FullConformalRegressor(random_state=0, copies="drop").fit(X.iloc[twice], y.iloc[twice])
    nearest = positions(model.predict_frame(X[7:8], explain=True).similar.item())
    assert twice[nearest[0]] == 7
    model.forget([0, 1]).partial_fit(*houses(1, 5))
    frame = model.predict_frame(pd.concat([X[7:8], houses(1, 5)[0]]), explain=True)
    assert positions(frame.similar.iloc[0])[0] in {12, 13}
    assert positions(frame.similar.iloc[1])[0] == 298


@pytest.mark.parametrize("kind", [FullConformalRegressor, InductiveConformalRegressor])
def test_similar_examples_are_no_copies_of_each_other(kind):
    X, y = houses(150, 0)
    thrice = np.tile(np.arange(150), 3)
    frame = kind(random_state=0).fit(X.iloc[thrice], y.iloc[thrice]).predict_frame(X[:10], explain=True)
    for row, text in enumerate(frame.similar):
        assert thrice[positions(text)[0]] == row
        assert len(set(thrice[positions(text)])) == 3


def test_further_rows_of_a_cluster_can_be_similar():
    X, y = houses(150, 0)
    model = FullConformalRegressor(random_state=0).fit(X, y, clusters=np.arange(150) // 3)
    assert [positions(text)[0] for text in model.predict_frame(X, explain=True).similar] == list(range(150))


@pytest.mark.parametrize(("kind", "n"), REGRESSORS)
def test_a_wide_interval_always_has_a_reason(kind, n):
    model, X = fitted(kind, n), houses(300, 1)[0]
    answers = model.predict_frame(X)
    # No column has to do with this width.
    answers["upper"] += 4 * (answers.upper - answers.lower)
    reasons = explainer_of(fitted_of(model)).explained(X, answers, 0.9).wide_because
    assert (reasons != "").all()
    assert (reasons == "no single column").any()


def test_after_calibrate_the_positions_are_among_the_rows_of_fit():
    X, y = houses(300, 0)
    model = InductiveConformalRegressor(random_state=0, calibration_size=None).fit(X[:150], y[:150])
    with pytest.raises(NotFittedError, match="calibrate"):
        model.predict_frame(X[:1], explain=True)
    frame = model.calibrate(X[150:], y[150:]).predict_frame(X[140:160], explain=True)
    nearest = np.array([positions(text) for text in frame.similar])
    assert nearest[:10, 0].tolist() == list(range(140, 150))
    assert nearest.max() < 150


@pytest.mark.parametrize(("kind", "n"), REGRESSORS[1:])
def test_explanations_change_no_answer_and_no_file_and_survive_saving(kind, n, tmp_path):
    model = kind(random_state=0).fit(*houses(n, 0))
    X = houses(40, 1)[0].set_axis(range(40, 0, -1))
    save(model, tmp_path / "before")
    frame = model.predict_frame(X, explain=True)
    save(model, tmp_path / "after")
    assert (tmp_path / "before").stat().st_size == (tmp_path / "after").stat().st_size
    pd.testing.assert_frame_equal(frame.iloc[:, :3], model.predict_frame(X))
    pd.testing.assert_frame_equal(frame[3:4], model.predict_frame(X[3:4], explain=True))
    pd.testing.assert_frame_equal(frame[:0], model.predict_frame(X[:0], explain=True))
    for copy in load(tmp_path / "after"), pickle.loads(pickle.dumps(model)):
        pd.testing.assert_frame_equal(copy.predict_frame(X, explain=True), frame)


@pytest.mark.parametrize("n", [2, 30])
@pytest.mark.parametrize("kind", [FullConformalRegressor, FullConformalClassifier])
def test_tiny_tables_and_empty_or_constant_columns_are_explained(kind, n):
    X = np.column_stack([np.arange(n), np.ones(n), np.full(n, np.nan)])
    frame = kind().fit(X, np.arange(n) >= n / 2).predict_frame([[n, 5, 5]], explain=True)
    assert len(positions(frame.similar[0])) == min(n, 3)
    assert frame.drivers[0] in ({"column 0 (+)"} if n > 2 else {"", "column 0 (+)"})
    assert not frame.unusual[0]


def test_a_constant_target_has_no_drivers():
    X, _ = houses(120, 0)
    model = FullConformalRegressor().fit(X, np.ones(120))
    assert (model.predict_frame(X[:3], explain=True)[["drivers", "wide_because"]] == "").all(axis=None)
    assert (model.feature_importances_ == 0).all()


def test_a_name_with_a_comma_is_quoted():
    X, y = houses(60, 0)
    X = X.rename(columns={"area": 'area, "m2"'})
    drivers = FullConformalRegressor().fit(X, y).predict_frame(X.nlargest(1, 'area, "m2"'), explain=True).drivers
    assert drivers.item().startswith(r'"area, \"m2\"" (+)')


def test_other_measures_refuse():
    X, y = houses(40, 0)
    model = FullConformalRegressor(KNNResidual(), encode=True).fit(X, y)
    assert not hasattr(model, "feature_importances_")
    with pytest.raises(ValueError, match="default measure"):
        model.predict_frame(X, explain=True)
    with pytest.raises(ValueError, match="explain"):
        model.predict_frame(X, explain="no")


def test_scikit_learn_selects_by_the_importances():
    X, y = houses(150, 0)
    selector = SelectFromModel(FullConformalRegressor(random_state=0), max_features=2, threshold=0)
    assert selector.fit(X.drop(columns="city"), y).get_feature_names_out().tolist() == ["area", "age"]


def test_a_stream_explains_its_answers():
    stream = AdaptiveConformal(fitted(FullConformalRegressor, 200))
    assert explained(stream, {"area": 1.5}).drivers[0].startswith("area (+)")


def test_a_forecast_is_explained_by_the_users_columns():
    rng = np.random.default_rng(0)
    days = pd.date_range("2024-01-01", "2024-05-31")
    X = pd.MultiIndex.from_product([[1, 2], days], names=["shop", "day"]).to_frame(index=False)
    X = X.assign(promo=rng.integers(2, size=len(X)), idle=rng.normal(size=len(X)))
    y = 10 * X.shop**2 * (1 + 0.5 * X.promo) * (1 + X.day.dt.weekday // 5) * rng.lognormal(0, 0.05, len(X))
    forecaster = ConformalForecaster(horizon=7, random_state=0).fit(X, y)
    later = pd.DataFrame({"shop": [2, 1, 1], "promo": [1, 0, 0], "idle": [0, 0, 30]})
    later["day"] = pd.to_datetime(["2024-06-02", "2024-06-04", "2024-06-04"])

    frame = forecaster.predict_frame(later, explain=True)
    assert set(frame.drivers[0].split(", ")) == {"shop (+)", "day (+)", "promo (+)"}
    assert set(frame.drivers[1].split(", ")) == {"shop (-)", "day (-)", "promo (-)"}
    assert frame.wide_because[0].startswith("shop")
    assert frame.wide_because[1] == ""
    assert frame.unusual.tolist() == [False, False, True]
    similar = X.iloc[positions(frame.similar[0])]
    assert ((similar.shop == 2) & (similar.promo == 1)).all()
    assert similar.day.iloc[0].day_name() == "Sunday"
    pd.testing.assert_frame_equal(frame[:0], forecaster.predict_frame(later[:0], explain=True))


@pytest.mark.slow
def test_columns_that_are_numbered_go_by_the_users_numbers(tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 3)), columns=[7, 3, 0])
    save(FullConformalRegressor(random_state=0).fit(X, 5 * X[7] + 0.1 * X[3]), tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.feature_importances_.idxmax() == 7
    assert model.predict_frame(X.nlargest(1, 7), explain=True).drivers.item().startswith("column 7 (+)")


def test_what_explanations_learn_of_a_small_table_with_strings_is_kept():
    model, (X, _) = fitted(FullConformalClassifier, 300, 2), houses(10, 1)
    learnt = explainer_of(fitted_of(model)).learnt
    for _ in range(2):
        model.predict_frame(X, explain=True)
    assert "drivers" in learnt
    assert explainer_of(fitted_of(model)).learnt is learnt

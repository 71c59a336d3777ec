"""The warning for many rows that are later than all of the examples."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor

from cases import each, full
from exactcp import (
    AdaptiveConformal,
    ConformalAnomalyDetector,
    DriftMonitor,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
    evaluate,
)
from exactcp._checks import TableWarning
from exactcp._estimators.departures import chance_of_later
from exactcp.measures import KNN, AutoResidual, ModelResidual, RidgeResidual

pytestmark = pytest.mark.filterwarnings("error:.*are later in")
DAYS = pd.date_range("2020-01-01", periods=70)
TIMES = {
    "dates": DAYS,
    "texts": DAYS.strftime("%Y-%m-%d"),
    "zoned": DAYS.tz_localize("CET"),
    "years": range(1950, 2020),
}


def table(times=DAYS):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=70), "date": times})
    return X, X.x.to_numpy() + rng.normal(size=70)


def ridge():
    return full(RidgeResidual(), encode=True)


@each("kind", TIMES)
@pytest.mark.parametrize(
    "model",
    [ridge(), InductiveConformalRegressor(), InductiveConformalRegressor(ModelResidual(DummyRegressor()))],
    ids=["encoded", "default", "own model"],
)
def test_a_regressor_names_the_forecaster(model, kind):
    X, y = table(TIMES[kind])
    model.set_params(random_state=0).fit(X[:60], y[:60])
    with pytest.warns(TableWarning, match="10 of these 13 rows are later in 'date'.*ConformalForecaster") as caught:
        model.predict_interval(X[57:])
    assert len(caught) == 1


def test_years_among_plain_numbers():
    X, y = table(TIMES["years"])
    with pytest.warns(TableWarning, match="later in 'date'"):
        full(RidgeResidual()).fit(X[:60], y[:60]).predict_frame(X[60:])


@each("model", [full(KNN(), encode=True), InductiveConformalClassifier(random_state=0)])
def test_a_classifier_names_the_stream(model):
    X, y = table()
    with pytest.warns(TableWarning, match="later in 'date'.*AdaptiveConformal"):
        model.fit(X[:60], y[:60] > 0).predict_set(X[60:])


def test_the_chance_against_a_count_of_all_orders():
    orders = list(combinations(range(9), 4))
    for n_later in range(1, 5):
        share = np.mean([set(range(n_later)) <= set(places_of_new) for places_of_new in orders])
        assert chance_of_later(n_later, n_rows=4, n_examples=5) == pytest.approx(share)


@pytest.mark.parametrize(
    ("old", "new"),
    [(range(60), range(60, 64)), (range(10, 70), range(10)), ([*range(19), 63], range(19, 70))],
    ids=["few", "earlier", "as many as chance gives"],
)
def test_other_rows_pass(old, new):
    X, y = table()
    assert np.isfinite(ridge().fit(X.iloc[old], y[old]).predict_interval(X.iloc[new])).all()


def test_a_date_of_birth_is_no_time():
    X, y = table()
    X = X.rename(columns={"date": "born"})
    assert ridge().fit(X[:60], y[:60]).predict_interval(X[60:]).shape == (10, 2)


def test_an_update_moves_the_latest_time():
    X, y = table()
    model = ridge().fit(X[:60], y[:60])
    with pytest.warns(TableWarning, match="later"):
        model.predict_interval(X[60:])
    model.partial_fit(X[69:], y[69:]).predict_interval(X[60:])


def test_the_own_model_may_be_asked_with_any_cells():
    X, y = table()
    model = InductiveConformalRegressor(ModelResidual(DummyRegressor())).fit(X[:60], y[:60])
    assert model.predict_interval(X[60:].assign(date="soon")).shape == (10, 2)


@pytest.mark.slow
def test_what_is_made_for_later_rows_is_silent():
    X, y = table()
    with warnings.catch_warnings():
        warnings.simplefilter("error", TableWarning)
        for measure, outcomes in (AutoResidual(), y), (KNN(), y > 0):
            model = full(measure, encode=True, random_state=0).fit(X[:60], outcomes[:60])
            stream = AdaptiveConformal(model)
            stream.predict(X[60:])
            stream.predict_frame(X[60:])
            assert len(stream.update(X[60:], outcomes[60:]).covered_) == 10
            DriftMonitor(model).update(X[60:], outcomes[60:])
        ConformalAnomalyDetector().fit(X[:60]).predict_p(X[60:])
        # The fold that holds out the last week meets later rows.
        evaluate(ridge(), X, y, 0.5, clusters=np.arange(70) // 7)

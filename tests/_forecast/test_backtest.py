"""Nothing from after an origin reaches a forecast made there."""

import numpy as np
import pandas as pd
import pytest

from exactcp import ConformalForecaster
from exactcp.measures import RidgeResidual


def backtests(X, y, measure):
    return ConformalForecaster(horizon=6, measure=measure, random_state=0).fit(X, y)._state.tested


@pytest.mark.slow
@pytest.mark.parametrize(("series", "measure"), [("shop", None), ("shop", RidgeResidual()), ("log", RidgeResidual())])
def test_changing_the_future_of_all_series_changes_no_earlier_error(series, measure):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"year": np.tile(np.arange(1950, 2010), 12), "price": rng.uniform(-2, 2, 720)})
    if series == "shop":
        X["shop"] = np.repeat(np.arange(12), 60)
    y = 50 + 4 * np.cos(2 * X.price) + rng.normal(size=720)
    before = backtests(X, y, measure)
    # Negative and wild, so that any scale that looked ahead would change too.
    after = backtests(X, np.where(X.year > 2002, rng.normal(0, 1000, 720), y), measure)

    assert before.correction.model is not None
    is_early = before.errors.steps <= 2002
    assert 200 < is_early.sum() < len(is_early)
    np.testing.assert_array_equal(after.errors.ahead, before.errors.ahead)
    np.testing.assert_array_equal(after.errors.values[is_early], before.errors.values[is_early])


@pytest.mark.slow
def test_a_forecast_stays_as_it_is_whatever_comes_between_its_origin_and_its_row():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"year": np.tile(np.arange(1950, 2010), 12), "shop": np.repeat(np.arange(12), 60)})
    X["price"] = rng.uniform(-2, 2, 720)
    y = 50 + 4 * X.price**2 + rng.normal(size=720)
    before = backtests(X, y, RidgeResidual()).errors
    after = backtests(X, np.where(X.year.between(2003, 2005), -3 * y, y), RidgeResidual()).errors

    leaps = (before.steps - before.ahead < 2003) & (before.steps > 2005)
    assert leaps.sum() > 20
    np.testing.assert_array_equal(after.values[leaps], before.values[leaps])
    assert (after.values != before.values)[before.steps - before.ahead >= 2003].all()

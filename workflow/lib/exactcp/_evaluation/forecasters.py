"""The forecasters that stand for regressors in the trial of later rows, and the frame that they take."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from exactcp._estimators.base import measure_of
from exactcp._estimators.labels import read_without_gaps
from exactcp._forecast.forecaster import ConformalForecaster
from exactcp._frames.cells import kind_of
from exactcp._frames.rows import as_pandas
from exactcp._frames.schema import DATE, DURATION, NUMBER
from exactcp._frames.timelines import time_values
from exactcp._unwrap import innermost

_SHARED_SETTINGS = ("measure", "target_transform", "target_range", "n_jobs", "random_state")


def reads_any_table(estimator: Any) -> bool:
    """A Pipeline or a model of the user's own may ask for its columns by name, so it must get the table as it is."""
    return estimator is innermost(estimator) and measure_of(estimator)._reads != "anything"


def can_forecast(estimators: Mapping[str, Any], X: Any) -> bool:
    is_table = isinstance(as_pandas(X), pd.DataFrame)
    return is_table and all(is_regressor(each) and reads_any_table(each) for each in estimators.values())


def forecasters_like(estimators: Mapping[str, Any], time: str, horizon: int | None) -> dict[str, Any]:
    forecasters = {}
    for name, estimator in estimators.items():
        settings = {setting: getattr(estimator, setting) for setting in _SHARED_SETTINGS}
        forecasters[name] = ConformalForecaster(time=time, horizon=horizon, **settings)
    return forecasters


def with_time_column(X: Any, time: Any) -> tuple[pd.DataFrame, str]:
    """Return a frame that has these times, and their name in it. A column is added only if none holds them."""
    frame = as_pandas(X)
    times = read_without_gaps(time, len(frame), "time").reset_index(drop=True)
    values = time_values(times)
    for name, cells in frame.items():
        if isinstance(name, str) and kind_of(cells) in (DATE, NUMBER) and np.array_equal(time_values(cells), values):
            return frame, name
    name = "time"
    while name in frame:
        name += "_"
    return frame.assign(**{name: values if kind_of(times) == DURATION else times}), name

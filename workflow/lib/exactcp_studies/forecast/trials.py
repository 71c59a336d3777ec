"""The forecaster on each part of the study. It is told the layout at most, and never a setting of its method."""

from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from exactcp import ConformalForecaster
from exactcp.metrics import interval_coverage
from exactcp_studies.forecast.cases import Case
from exactcp_studies.forecast.catalogue import DECILES, LEVEL
from exactcp_studies.forecast.competitions import Floats, Panel, mase, seasonal_naive, weighted_quantile_loss

_WARM_UP_SERIES = 100


def on_set(panel: Panel, seed: int) -> tuple[dict[str, Any], pd.DataFrame]:
    """Return the scores of one forecaster for all the series, and its coverage at each step."""
    history, later = panel.frames()
    with threadpool_limits(1):
        if len(panel.truth) > _WARM_UP_SERIES:
            # This loads the compiled code before the clock runs.
            _answers(*panel.sample(_WARM_UP_SERIES, seed).frames(), panel.horizon, seed)
        start = process_time()
        intervals, deciles = _answers(history, later, panel.horizon, seed)
        seconds = process_time() - start

    y, shape = panel.truth.ravel(), panel.truth.shape
    medians = deciles[:, DECILES.index(0.5)].reshape(shape)
    scores = {
        "series": len(panel.truth),
        "loss": weighted_quantile_loss(y, deciles),
        "mase": mase(panel, medians),
        "naive_mase": mase(panel, seasonal_naive(panel)),
        "cpu_seconds": seconds,
    }
    is_covered = np.reshape(interval_coverage(y, intervals, average=False), shape)
    return scores, pd.DataFrame({"step": np.arange(panel.horizon) + 1, "coverage": is_covered.mean(axis=0)})


def _answers(history: pd.DataFrame, later: pd.DataFrame, horizon: int, seed: int) -> tuple[Floats, Floats]:
    forecaster = ConformalForecaster(time="time", series="series", horizon=horizon, random_state=seed)
    forecaster.fit(history.drop(columns="y"), history.y)
    return forecaster.predict_interval(later, LEVEL), forecaster.predict_quantiles(later, DECILES)


def on_single(history: pd.DataFrame, later: pd.DataFrame, seed: int) -> pd.DataFrame:
    forecaster = ConformalForecaster(time="time", horizon=len(later), random_state=seed)
    forecaster.fit(history.drop(columns="y"), history.y)
    return forecaster.predict_frame(later, LEVEL)[["prediction", "lower", "upper"]]


def on_case(case: Case, seed: int) -> dict[str, float]:
    """Here the forecaster must find the time, the series and the horizon too."""
    first, *rounds = case.parts()
    forecaster = ConformalForecaster(random_state=seed).fit(first.drop(columns="y"), first.y)
    answered = []
    for index, rows in enumerate(rounds):
        if index > 0:
            outcomes = rounds[index - 1]
            forecaster.partial_fit(outcomes.drop(columns="y"), outcomes.y)
        answered.append(forecaster.predict_frame(rows.drop(columns="y"), LEVEL).assign(y=rows.y.to_numpy()))
    answers = pd.concat(answered)
    return {
        "coverage": interval_coverage(answers.y, answers[["lower", "upper"]].to_numpy()),
        "width": (answers.upper - answers.lower).median(),
        "ideal_width": case.ideal_width,
        "relative_error": ((answers.prediction - answers.y) / answers.y).abs().median(),
    }

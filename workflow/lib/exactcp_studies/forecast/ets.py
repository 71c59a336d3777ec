"""Automatic ETS: statsmodels fits each form of exponential smoothing, and the least AICc chooses among them."""

import warnings
from collections.abc import Iterator
from itertools import product
from time import process_time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from statsmodels.tools.eval_measures import aicc
from statsmodels.tools.sm_exceptions import ConvergenceWarning
from statsmodels.tsa.exponential_smoothing.ets import ETSModel
from threadpoolctl import threadpool_limits

from exactcp_studies.forecast.catalogue import LEVEL

_TRENDS = ((None, False), ("add", False), ("add", True))  # and whether it is damped
# Forms with a multiplicative part get their intervals from simulated paths.
_PATHS = 5000


class _Fit(NamedTuple):
    model: ETSModel
    parameters: NDArray[np.float64]
    aicc: float


def forms(history: NDArray[np.float64], period: int) -> Iterator[dict[str, Any]]:
    """Yield the forms that suit the history, of which there are 15 at most."""
    kinds = ["add", "mul"] if history.min() > 0 else ["add"]
    has_seasons = period > 1 and len(history) >= 2 * period
    seasons = [None, *kinds] if has_seasons else [None]
    for error, (trend, is_damped), season in product(kinds, _TRENDS, seasons):
        is_unstable = error == "add" and season == "mul"
        if not is_unstable:
            yield {"error": error, "trend": trend, "damped_trend": is_damped, "seasonal": season}


def automatic_ets(history: NDArray[np.float64], period: int, horizon: int, seed: int) -> pd.DataFrame:
    """Return `prediction`, `lower` and `upper` for each step, and the chosen `form`, such as MAdM."""
    # The optimiser moves the initial states and the smoothing weights together, and stalls if their sizes differ much.
    unit = np.abs(history).mean()
    scaled = pd.Series(history / unit)
    fits = [_fit(scaled, period, form) for form in forms(history, period)]
    best = min((fit for fit in fits if np.isfinite(fit.aicc)), key=lambda fit: fit.aicc)

    smoothed = best.model.smooth(best.parameters)
    errors = np.random.default_rng(seed).normal(scale=np.sqrt(smoothed.scale), size=(horizon, _PATHS))
    first, last = len(history), len(history) + horizon - 1
    ahead = smoothed.get_prediction(first, last, simulate_repetitions=_PATHS, random_errors=errors)
    names = {"mean": "prediction", "pi_lower": "lower", "pi_upper": "upper"}
    answers = unit * ahead.summary_frame(alpha=1 - LEVEL)[list(names)].rename(columns=names)
    return answers.reset_index(drop=True).assign(form=best.model.short_name)


def cpu_seconds(history: NDArray[np.float64], period: int, horizon: int, seed: int) -> float:
    with threadpool_limits(1):
        start = process_time()
        automatic_ets(history, period, horizon, seed)
        return process_time() - start


def _fit(history: pd.Series, period: int, form: dict[str, Any]) -> _Fit:
    model = ETSModel(history, seasonal_periods=period, **form)
    # A form that does not suit the series may overflow or fail to converge, which shows in its AICc.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning), np.errstate(all="ignore"):
        # The full results would spend much of the time on standard errors that nobody reads.
        parameters = model.fit(disp=False, return_params=True)
        likelihood = model.loglike(parameters)
    # The variance of the errors is one more parameter.
    return _Fit(model, parameters, aicc(likelihood, len(history), model.k_params + 1))

"""Standing at past origins: what the forecasts made there have missed by, and the correction for those made now."""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._forecast.baseline import Bank
from exactcp._forecast.correction import Correction, Settings
from exactcp._forecast.errors import Errors
from exactcp._forecast.history import History
from exactcp._forecast.pairs import Pairs, draw_pairs

_N_PAIRS = 30_000
_FEWEST_KNOWN = 3
STAGES=2
WIN=2


class Backtest(NamedTuple):
    errors: Errors
    correction: Correction


def whole_steps(ahead: Floats) -> Ints:
    return np.ceil(ahead - 0.05).clip(1).astype(np.int64)


def backtest(bank: Bank, settings: Settings, n_jobs: int) -> Backtest:
    horizon, seed = settings.horizon, settings.seed
    history = bank.history
    steps = history.points.steps
    end = steps.max()
    span = end - np.median(steps[history.starts[:-1]])
    reach = max(int(span / 3 if horizon is None else min(horizon, span / 2)), 1)
    origins, rows = draw_pairs(history, reach, _N_PAIRS, np.random.default_rng(seed))
    series = history.points.series[rows]
    pairs = Pairs.of(bank, origins, history.points.take(rows), n_jobs)
    misses = (history.y[rows] - pairs.centres) / pairs.deviations
    window = min(2 * span / 3, max(WIN * reach, 100 * reach / len(history.names), 1000*span/len(steps)))
    cuts = [*(end - window * (1-np.arange(STAGES)/STAGES)), end]
    clusters = series if len(history.names) >= 30 else ((end - steps[rows]) // (span / 36)).astype(int)
    ok = origins - history.starts[series] >= 3
    parts=[]
    for cut, until in zip(cuts, [*cuts[1:], None]):
        taught = (steps[rows] <= cut) & ok
        correction = Correction.fit(pairs.take(taught), history.y[rows][taught], clusters[taught], settings, n_jobs)
        if until is not None:
            k = (pairs.origins >= cut) & (pairs.origins < until) & ok
            shift, unit = correction.forecast(pairs.take(k), n_jobs)
            parts.append(Errors((history.y[rows[k]] - shift) / unit, whole_steps(pairs.ahead[k]), rows[k], steps[rows[k]], series[k]))
    return Backtest(Errors(*map(np.concatenate, zip(*parts))), correction)

"""Each series' own forecast: the mean of many structural models, weighed by how well they have forecast it so far.

No setting is fitted, so one pass over a series gives its forecast from every origin, from the rows up to there alone.
"""

from itertools import product

import numpy as np
import pandas as pd
import scipy

from exactcp._arrays import Floats, Ints
from exactcp._forecast import design, kalman, scales
from exactcp._forecast.clock import Cycle
from exactcp._forecast.design import Design
from exactcp._forecast.history import History, Points
from exactcp._forecast.strange import Baseline, straight_beyond, with_gaps_lent
from exactcp._jit.threads import blocks, map_threads, stop_if_abandoned

# Variances, over that of the noise. The models are an even sample of all combinations.
_CHOICES: dict[str, list[float]] = {
    "level": [1e-5, 1e-3, 0.02, 0.1, 0.3, 1, 4, 30],
    "drift": [0, 1],
    "momentum": [0, 0, 0.01, 0.1],  # over the level's
    "damping": [0.85, 0.95],
    "swing": [0, 0, 1, 8],
    "persistence": [0.6, 0.9],
    "year": [0, 0.6, 6, 100],
    "day and week": [0.01, 30, 30, 30],
    "change": [0, 0, 0.02, 0.2],  # of a cycle's shape, from one turn to the next
    "forgetting": [0, 0.03],
    "others": [1e6, 0.3, 10, 1e6],  # the effect of another column, which may be that of a holiday
}
# A sample may miss the plainest models: a constant or a random walk, with or without a straight line and seasons.
_PLAIN: dict[str, list[float]] = {"level": [1e-7, 100], "drift": [0, 1], "year": [0, 100], "day and week": [0.01, 30]}
_N_MODELS = 64
_UNKNOWN_LEVEL = 1e6
_BLOCK_ROWS = 16_384


def _setting_of(cycle: Cycle) -> str:
    return "year" if cycle.name == "year" else "day and week"


def _settings(plan: Design) -> pd.DataFrame:
    draws = scipy.stats.qmc.Sobol(len(_CHOICES), scramble=False).random(_N_MODELS)
    places = (draws * [len(values) for values in _CHOICES.values()]).astype(int)
    sample = {name: np.take(_CHOICES[name], chosen) for name, chosen in zip(_CHOICES, places.T, strict=True)}
    plainest = {name: values[0] for name, values in _CHOICES.items()}
    plain = [plainest | dict(zip(_PLAIN, values, strict=True)) for values in product(*_PLAIN.values())]
    unused = {"year", "day and week", "others"} - {*map(_setting_of, plan.clock.cycles), *plan.parts}
    settings = pd.concat([pd.DataFrame(sample), pd.DataFrame(plain)]).assign(**dict.fromkeys(unused, 0))
    return settings.drop_duplicates()


def _model(setting: pd.Series, plan: Design) -> kalman.Model:
    # In this unit, the noise and the shocks of a step add up to 1.
    unit = 1 / (1 + setting.level + setting.swing)
    level = unit * setting.level
    momentum = level * setting.momentum
    swing = unit * setting.swing / (1 - setting.persistence**2)
    first = {
        design.LEVEL: _UNKNOWN_LEVEL,
        design.MOMENTUM: momentum / (1 - setting.damping**2),
        design.SWING: swing,
        design.DRIFT: setting.drift,
        design.OTHERS: setting.others,
    }
    shocks = {design.LEVEL: level, design.MOMENTUM: momentum, design.SWING: swing, design.DRIFT: 0, design.OTHERS: 0}
    for cycle in plan.clock.cycles:
        first[cycle.name] = setting[_setting_of(cycle)]
        shocks[cycle.name] = setting.change / cycle.period if first[cycle.name] else 0
    by_state = [plan.shares * [variances[part] for part in plan.parts] for variances in (first, shocks)]
    return kalman.Model(
        float(unit), float(setting.damping), float(setting.persistence), float(setting.forgetting), *by_state
    )


class Bank:
    """The models, each of which runs on the targets, on their roots and on their logarithms."""

    def __init__(self, history: History) -> None:
        self.history = history
        self.design = Design(history)
        settings = _settings(self.design)
        self.models = [_model(setting, self.design) for _, setting in settings.iterrows()]
        of_models = [
            settings.drift > 0,
            settings.drift == 0,
            settings.momentum > 0,
            settings.year > 1,
            settings.year == 0,
            settings.level < 0.1,
            settings.level > 1,
            settings.change > 0.1,
        ]
        of_scales = np.tile(np.eye(3)[[scales.PLAIN, scales.LOGARITHM]], len(settings))
        #: (kinds, models × scales)
        self.kinds = np.vstack([np.repeat(of_models, 3, axis=1), of_scales])

    def forecast_from_ends(self, later: Points, n_jobs: int) -> Baseline:
        """Forecast from the whole history, with care for cells that are new to their series."""

        def plainly(rows: Points) -> Baseline:
            return self.forecast(self.history.last_rows[rows.series], rows, n_jobs)

        def without_gaps(rows: Points) -> Baseline:
            return straight_beyond(self.history, rows, self.design.scores, plainly)

        return with_gaps_lent(self.history, later, without_gaps)

    def forecast(self, origins: Ints, later: Points, n_jobs: int) -> Baseline:
        """An origin is the last row of the history that its forecast may know."""
        if not len(origins):
            return Baseline(np.empty(0), np.empty(0), np.empty(0), np.empty((0, len(self.kinds))))
        order = np.argsort(origins, kind="stable")
        by_series = np.split(order, np.flatnonzero(np.diff(later.series[order])) + 1)
        tasks = [pairs[block] for pairs in by_series for block in blocks(len(pairs), _BLOCK_ROWS)]
        found = map_threads(lambda pairs: self._of_one_series(origins[pairs], later.take(pairs)), tasks, n_jobs)
        places = np.argsort(order)
        return Baseline(*(np.concatenate(parts)[places] for parts in zip(*found, strict=True)))

    def _of_one_series(self, origins: Ints, later: Points) -> Baseline:
        start = self.history.starts[later.series[0]]
        known = slice(start, origins[-1] + 1)
        points, y = self.history.points.take(known), self.history.y[known]
        past = kalman.Rows(points.steps, self.design.columns(points))
        n_known = origins - start + 1
        # Of a column that has not yet varied in this series, the models know nothing. That is left to the correction.
        has_varied = np.logical_or.accumulate(past.columns != past.columns[0])[n_known - 1]
        is_used = has_varied | (self.design.parts != design.OTHERS)
        asked = kalman.Rows(later.steps, np.where(is_used, self.design.columns(later), past.columns[0]))
        values = scales.on_each_scale(y)
        found = np.empty((len(self.models), len(origins), 3, 4))
        for model, of_model in zip(self.models, found, strict=True):
            kalman.run(model, past, values, asked, n_known, of_model)
            stop_if_abandoned()
        return self._mixed(found.transpose(3, 1, 0, 2).reshape(4, len(origins), -1), n_known, np.abs(y[n_known - 1]))

    def _mixed(self, found: Floats, n_known: Ints, last: Floats) -> Baseline:
        centres, deviations, near, scores = found
        is_possible = np.isfinite(centres + deviations + scores)
        scores = np.where(is_possible, scores, -np.inf)
        weights = np.exp(_worth(n_known)[:, None] * (scores - scores.max(axis=1, keepdims=True)))
        weights /= weights.sum(axis=1, keepdims=True)
        centres = _without_extremes(np.where(is_possible, centres, 0), weights)
        deviations = _without_extremes(np.where(is_possible, deviations, 0), weights)
        near = np.sum(weights * np.minimum(np.where(is_possible, near, 0), deviations), axis=1)

        centre = np.sum(weights * centres, axis=1)
        apart = centres - centre[:, None]
        deviation = np.sqrt(np.sum(weights * (deviations**2 + apart**2), axis=1))
        # A few rows say little of the noise, which may then be as large as the values.
        deviation = np.maximum(deviation, last * 0.25 ** (n_known - 1.0)) * scipy.stats.t.ppf(0.95, n_known) / 1.645
        deviation += 1e-14 * np.abs(centre) + 1e-150
        by_kind = (weights * apart) @ self.kinds.T / (weights @ self.kinds.T + 1e-300)
        # Rounded, since no tree must cut between rounding errors, which differ from batch to batch.
        contrasts = np.round(by_kind / deviation[:, None], 9)
        return Baseline(centre, deviation, (near / deviation).clip(1e-6), contrasts)


def _worth(n_rows: Ints) -> Floats:
    """Return for how many independent rows a score counts. On a short series, a mean of good models beats the best."""
    return np.sqrt(n_rows) + n_rows**2 / (n_rows + 2000)


def _without_extremes(values: Floats, weights: Floats) -> Floats:
    """Clip each row to its middle 90% by weight, since on logarithms a slight model can run off without limit."""
    order = np.argsort(values, axis=1)
    reached = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    places = np.column_stack([(reached < share).sum(axis=1) for share in (0.05, 0.95)])
    low, high = np.take_along_axis(values, np.take_along_axis(order, places, axis=1), axis=1).T
    return values.clip(low[:, None], high[:, None])

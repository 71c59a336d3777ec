"""Where a backtest stands: a few past times, each with the rows up to it and those of the steps that follow."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state

from exactcp._arrays import Bools, Floats, Ints
from exactcp._checks import check_count
from exactcp._evaluation.folds import Fold, check_most_rows
from exactcp._forecast.history import History
from exactcp._forecast.layout import Layout

_MOST_ORIGINS = 3
_SHARE_AHEAD = 0.1  # of the table's times, unless a horizon is given
_SLACK = 0.01  # of a step, for the rounding of times


@dataclass(frozen=True)
class Origins:
    """A fold for each origin, from the earliest. No row is held out twice, and a fold's are in the order of time."""

    folds: list[Fold]
    horizon: int
    time: str
    step: str  # such as "month"
    steps: Floats  # each row's time, in steps
    series: Ints  # each row's

    @classmethod
    def of(cls, forecaster: Any, X: pd.DataFrame, horizon: int | None, max_rows: int | None, random_state: Any) -> Self:
        """The times alone place the origins. The targets have no say in it."""
        check_most_rows(max_rows)
        layout = Layout.of(X, forecaster.time, forecaster.series)
        plain = layout.with_plain_times(X)
        history = History(layout, plain, np.zeros(len(X)))
        points = history.read(plain)
        times = np.unique(points.steps)
        horizon = _checked_horizon(horizon, times, history.clock.name)
        windows = _windows(times, horizon)

        order = np.argsort(points.steps, kind="stable")
        steps = points.steps[order]
        is_tested = _sample(_within(steps, windows), max_rows, random_state)
        folds = [Fold(order[steps <= window[0]], order[is_tested & _within(steps, [window])]) for window in windows]
        folds = [fold for fold in folds if len(fold.test)]
        return cls(folds, horizon, layout.time, history.clock.name, points.steps, points.series)

    @property
    def numbers(self) -> Ints:
        """The origin of each held-out row."""
        return np.repeat(np.arange(len(self.folds)), [len(fold.test) for fold in self.folds])

    def ties(self) -> list[Ints]:
        """Number the held-out rows in each of the ways in which their errors can go together."""
        rows = np.concatenate([fold.test for fold in self.folds])
        paths = self.series[rows] * len(self.folds) + self.numbers
        times = np.unique(self.steps[rows], return_inverse=True)[1]
        periods = times // int(np.sqrt(times.max() + 1))
        return [self.numbers, paths, times, periods]


def _checked_horizon(horizon: int | None, times: Floats, step: str) -> int:
    if len(times) < 2:
        raise ValueError("All rows have the same time, so none can be predicted from earlier ones.")
    if horizon is None:
        n_times = max(int(_SHARE_AHEAD * len(times)), 1)
        return max(int(np.ceil(times[-1] - times[-1 - n_times] - _SLACK)), 1)
    check_count("horizon", horizon)
    span = int(times[-1] - times[0] + _SLACK)
    if horizon >= span:
        raise ValueError(
            f"A horizon of {horizon:,} leaves no history to forecast from, since the last row is only {span:,} "
            f"step(s) after the first (one step: {step}). Ask for a shorter one."
        )
    return int(horizon)


def _windows(times: Floats, horizon: int) -> list[tuple[float, float]]:
    """Return each origin with the last time that is forecast from it. All but the latest have half of the times."""
    windows: list[tuple[float, float]] = []
    end = len(times) - 1
    while end > 0 and len(windows) < _MOST_ORIGINS:
        origin = int(times.searchsorted(times[end] - horizon - _SLACK))
        if windows and origin + 1 < len(times) / 2:
            break
        if origin < end:
            windows.append((times[origin], times[end]))
        # A time that follows a pause longer than the horizon is within the reach of no origin.
        end = min(origin, end - 1)
    if not windows:
        raise ValueError(f"No row is within {horizon:,} step(s) of an earlier one. Ask for a longer horizon.")
    return windows[::-1]


def _within(steps: Floats, windows: list[tuple[float, float]]) -> Bools:
    return np.any([(origin < steps) & (steps <= end) for origin, end in windows], axis=0)


def _sample(is_eligible: Bools, most: int | None, random_state: Any) -> Bools:
    chosen = check_random_state(random_state).permutation(np.flatnonzero(is_eligible))[:most]
    return np.isin(np.arange(len(is_eligible)), chosen)

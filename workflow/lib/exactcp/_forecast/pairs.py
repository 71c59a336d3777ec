"""Pairs of an origin and a later row, as examples for a model that serves all series and all horizons."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._forecast.baseline import Bank
from exactcp._forecast.history import History, Points
from exactcp._forecast.strange import Baseline

_FEWEST_PAIRS, _MOST_PAIRS = 6000, 40_000
_FEWEST_DRAWS = 3  # for one row
_FEWEST_KNOWN = 3  # rows of its series, at an origin
_FARTHEST = 30.0  # deviations


@dataclass(frozen=True)
class Pairs:
    origins: Floats  # as steps
    ahead: Floats  # the steps from there to the row
    centres: Floats  # of the baseline
    deviations: Floats
    nearness: Floats
    features: pd.DataFrame  # the same in any unit of the target

    @classmethod
    def of(cls, bank: Bank, origins: Ints, later: Points, n_jobs: int) -> Self:
        return cls._of(bank.history, origins, later, bank.forecast(origins, later, n_jobs))

    @classmethod
    def from_ends(cls, bank: Bank, later: Points, n_jobs: int) -> Self:
        """Pair each row with the last one of its series."""
        origins = bank.history.last_rows[later.series]
        return cls._of(bank.history, origins, later, bank.forecast_from_ends(later, n_jobs))

    @classmethod
    def _of(cls, history: History, origins: Ints, later: Points, baseline: Baseline) -> Self:
        centres, deviations, nearness, contrasts = baseline
        steps = history.points.steps[origins]
        ahead = later.steps - steps
        if history.is_log:
            # What its rows' columns do is in the unit of their noise, and the same from any origin.
            known = pd.DataFrame(known_ahead(history, later), index=range(len(ahead)))
            return cls(steps, ahead, centres, deviations * nearness, np.ones(len(ahead)), known)

        def in_deviations(values: Floats) -> Floats:
            return (values / deviations).clip(-_FARTHEST, _FARTHEST)

        features: dict[Any, Any] = {f"contrast {kind}": column for kind, column in enumerate(contrasts.T)}
        features["nearness"] = nearness
        features["ahead"] = np.log1p(ahead)
        features["known"] = np.log(np.minimum(origins - history.starts[later.series] + 1, 100))
        features["size"] = np.arcsinh(centres / deviations)
        features["last"] = in_deviations(history.y[origins] - centres)
        for cycle in history.clock.cycles:
            before = rows_up_to(history, later.series, later.steps - _whole_turns(history, cycle.period, ahead))
            features[f"last {cycle.name}"] = np.where(before < 0, 0, in_deviations(history.y[before] - centres))
        return cls(steps, ahead, centres, deviations, nearness, pd.DataFrame(features | known_ahead(history, later)))

    def take(self, pairs: Any) -> Self:
        arrays = {name: each[pairs] for name, each in vars(self).items() if name != "features"}
        return type(self)(**arrays, features=self.features.iloc[pairs])


def known_ahead(history: History, points: Points) -> dict[str, Any]:
    """Return each row's place in each cycle, and its other columns."""
    features = {cycle.name: np.round(points.steps / cycle.period, 8) % 1 for cycle in history.clock.cycles}
    for place, is_category in enumerate(history.are_categories):
        column = points.cells[:, place]
        features[f"other {place}"] = pd.Categorical(column) if is_category else column
    return features


def _whole_turns(history: History, period: float, ahead: Floats) -> Floats:
    """Return the steps back to the latest like time that is known. Years go by whole weeks, to keep the weekday."""
    back = np.ceil(ahead / period - 1e-6).clip(1) * period
    week = 7 / history.clock.step
    if history.clock.is_date and 1 <= week < period:
        back = np.maximum(np.round(back / week), np.ceil(ahead / week - 1e-6)) * week
    return back


def rows_up_to(history: History, series: Ints, steps: Floats) -> Ints:
    """Return the last row of each of these series that is not after its step, or −1."""
    keys = history.points.series + 1j * history.points.steps
    rows = keys.searchsorted(series + 1j * (steps + 1e-4), "right") - 1
    return np.where(rows >= history.starts[series], rows, -1)


def draw_pairs(history: History, reach: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Return origins and later rows, at most `reach` steps apart but for gaps."""
    n_rows = len(history.y)
    n_draws = min(max(_FEWEST_PAIRS // n_rows, _FEWEST_DRAWS), 2 * reach)
    rows = rng.permutation(np.tile(np.arange(n_rows), n_draws))[:_MOST_PAIRS]
    # Near ones are drawn more often, since the errors change most among those.
    ahead = np.ceil(reach * (1 - rng.random(len(rows))) ** 1.5)
    origins = rows_up_to(history, history.points.series[rows], history.points.steps[rows] - ahead)
    origins, rows = np.unique([origins, rows], axis=1)
    # A forecast that looks farther ahead than it can look back says little of those from the whole history.
    steps, firsts = history.points.steps, history.starts[history.points.series[rows]]
    has_past = steps[origins] - steps[firsts] + 1 >= steps[rows] - steps[origins]
    is_fair = has_past & (origins - firsts + 1 >= _FEWEST_KNOWN) & history.has_varied(origins)
    return origins[is_fair], rows[is_fair]


def draw_next_rows(history: History, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """Return origins and the rows right after them, which in a log are mostly of the same time."""
    rows = np.sort(rng.permutation(len(history.y))[:_MOST_PAIRS])
    rows = rows[rows - history.starts[history.points.series[rows]] >= _FEWEST_KNOWN]
    rows = rows[history.has_varied(rows - 1)]
    return rows - 1, rows

"""The fitted object of a forecaster. It is never changed, and an update makes a new one from all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._checks import RowsWarning, warn
from exactcp._conformal.distributions import LOWER, UPPER
from exactcp._estimators.target_scales import TargetScale, checked_scale
from exactcp._forecast.backtest import Backtest, backtest, whole_steps
from exactcp._forecast.baseline import Bank
from exactcp._forecast.correction import Settings
from exactcp._forecast.errors import Ranking
from exactcp._forecast.history import History, Layout, Points
from exactcp._forecast.new_series import NewSeries
from exactcp._forecast.pairs import Pairs

_FEWEST_IN_GROUP = 50


class Given(NamedTuple):
    """The history as the user gave it, but with plain times."""

    frame: pd.DataFrame
    y: Floats
    groups: Floats | None


class Answers(NamedTuple):
    predictions: Floats
    quantiles: Floats  # (rows, shares)


@dataclass(frozen=True)
class ForecastFit:
    settings: Settings
    given: Given
    bank: Bank
    tested: Backtest
    rankings: dict[float | None, Ranking] = field(default_factory=dict)  # by group, as they are asked for

    @classmethod
    def of(cls, settings: Settings, layout: Layout, given: Given, n_jobs: int, tested: Backtest | None = None) -> Self:
        y = checked_scale(settings.target_transform, settings.target_range).of_examples(given.y)
        bank = Bank(History(layout, given.frame, y))
        return cls(settings, given, bank, backtest(bank, settings, n_jobs) if tested is None else tested)

    @property
    def history(self) -> History:
        return self.bank.history

    @property
    def layout(self) -> Layout:
        return self.history.layout

    @property
    def scale(self) -> TargetScale:
        return checked_scale(self.settings.target_transform, self.settings.target_range)

    @cached_property
    def _floor(self) -> float:
        """Unless a range is given, a target that was never negative is taken to stay so."""
        is_free = self.settings.target_range is not None or self.settings.target_transform == "log"
        return 0.0 if not is_free and self.given.y.min() >= 0 else -np.inf

    def ranking(self, group: float | None = None) -> Ranking:
        """A group with few errors is ranked among all."""
        if group not in self.rankings:
            errors = self.tested.errors
            if group is None or self.given.groups is None:
                self.rankings[group] = Ranking(errors, self.tested.reach)
            else:
                is_own = self.given.groups[self.history.order][errors.rows] == group
                own = Ranking(errors.take(is_own), self.tested.reach)
                self.rankings[group] = own if own.n_rows >= _FEWEST_IN_GROUP else self.ranking()
        return self.rankings[group]

    def read(self, frame: pd.DataFrame) -> tuple[Points, Ints]:
        """Return later rows, and the whole steps from the end of each one's series."""
        history = self.history
        plain = self.layout.with_plain_times(frame)
        later = history.read(plain)
        is_known = later.series >= 0
        origins = np.where(is_known, history.last_rows[later.series], history.points.times.argmax())
        is_early = is_known & (later.times <= history.points.times[origins])
        if is_early.any():
            row = int(is_early.argmax())
            names = ", ".join(f"{name} {plain[name][row]}" for name in self.layout.series)
            whose = f" of {names}" if names else ""
            end = self.given.frame[self.layout.time][history.order[origins[row]]]
            raise ValueError(
                f"{is_early.sum():,} row(s) are not later than their series' history. The first, at position {row}, "
                f"has the time {plain[self.layout.time][row]}, but the history{whose} goes up to {end}. For rows "
                "within it, use FullConformalRegressor."
            )
        return later, whole_steps(later.steps - history.points.steps[origins])

    def answers(self, frame: pd.DataFrame, shares: Sequence[Fraction], groups: Floats | None, n_jobs: int) -> Answers:
        later, ahead = self.read(frame)
        found = np.empty((len(ahead), 1 + len(shares)))
        is_known = later.series >= 0
        if is_known.any():
            of_known = None if groups is None else groups[is_known]
            found[is_known] = self._of_known_series(later.take(is_known), ahead[is_known], shares, of_known, n_jobs)
        if not is_known.all():
            found[~is_known] = self._new_series.answers(later.take(~is_known), shares).clip(self._floor)
        sides = np.array([0, *(UPPER if 2 * share >= 1 else LOWER for share in shares)])
        found = self.scale.back(found, sides)
        return Answers(found[:, 0], found[:, 1:])

    def _of_known_series(
        self, later: Points, ahead: Ints, shares: Sequence[Fraction], groups: Floats | None, n_jobs: int
    ) -> Floats:
        origins = self.history.last_rows[later.series]
        pairs = Pairs.of(self.bank, origins, later, n_jobs)
        centres, units = self.tested.correction.advice(pairs, n_jobs).applied(pairs, self.tested.trust)
        errors = np.empty((len(ahead), len(shares)))
        for group in [None] if groups is None else np.unique(groups).tolist():
            rows = slice(None) if groups is None else groups == group
            self._warn_of_limits(self.ranking(group), ahead[rows], shares)
            errors[rows] = self.ranking(group).quantiles(ahead[rows], pairs.nearness[rows], shares)
        offsets = np.column_stack([np.zeros(len(ahead)), units[:, None] * errors])
        if shares and self.ranking().n_rows and not self.history.has_varied(origins).all():
            message = "Some series have only ever had one value, so nothing shows how far they may move once they do."
            warn(RowsWarning(message, topic="constant series"))

        found = (centres.clip(self._floor)[:, None] + offsets).clip(self._floor)
        # A trend may run through a zero that no target has ever reached. It can then stop there, or go on.
        is_lower = np.array([False, *(2 * share < 1 for share in shares)])
        may_go_on = (centres < self._floor) & (self.given.y.min() > 0)
        return np.where(may_go_on[:, None] & is_lower, centres[:, None] + offsets, found)

    def _warn_of_limits(self, ranking: Ranking, ahead: Ints, shares: Sequence[Fraction]) -> None:
        if not all(map(ranking.can_give, shares)):
            message = (
                f"The history is so short, or so constant, that only {ranking.n_rows:,} of its rows could be "
                "backtested. That is too few for this level or quantile, so the bounds are infinite, or the ends of "
                "the target's range."
            )
            warn(RowsWarning(message, topic="short history"))
        elif shares and ahead.max() > ranking.reach:
            is_own_limit = self.settings.horizon is not None and ranking.reach >= self.settings.horizon
            why = "That is the horizon" if is_own_limit else "The history is too short to test more"
            message = (
                f"Some rows lie up to {ahead.max():,} steps ({self.history.clock.name}) after the end of their series, "
                f"but the backtests reach only {ranking.reach:,}. {why}, so those rows' intervals are widened by a "
                "guess, and may still be too narrow."
            )
            warn(RowsWarning(message, topic="past the backtests"))

    @cached_property
    def _new_series(self) -> NewSeries:
        return NewSeries.fit(self.history, self.settings)

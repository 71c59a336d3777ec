"""The fitted object of a forecaster. It is never changed, and an update makes a new one from all rows."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.distributions import LOWER, UPPER
from exactcp._conformal.levels import exact_significance
from exactcp._estimators.target_scales import TargetScale, checked_scale
from exactcp._forecast import cautions
from exactcp._forecast.backtest import Backtest, backtest, whole_steps
from exactcp._forecast.baseline import Bank
from exactcp._forecast.clock import length_of
from exactcp._forecast.correction import Settings
from exactcp._forecast.errors import Ranking
from exactcp._forecast.history import History, Points
from exactcp._forecast.layout import Layout
from exactcp._forecast.new_series import among_others, others_of
from exactcp._forecast.pairs import Pairs
from exactcp._forecast.zero import Zero
from exactcp._recent import Recent

_FEWEST_IN_GROUP = 50


class Given(NamedTuple):
    """The history as the user gave it, but with plain times."""

    frame: pd.DataFrame
    y: Floats
    groups: Floats | None


class Answers(NamedTuple):
    predictions: Floats
    quantiles: Floats  # (rows, shares)


def ends_of(level: float) -> list[Fraction]:
    tail = exact_significance(level) / 2
    return [tail, 1 - tail]


@dataclass(frozen=True)
class ForecastFit:
    settings: Settings
    given: Given
    bank: Bank
    tested: Backtest
    rankings: dict[float | None, Ranking] = field(default_factory=dict)  # by group, as they are asked for
    recent: Recent = field(default_factory=Recent)  # what was worked out for earlier calls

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
    def _zero(self) -> Zero | None:
        """Unless a range says otherwise, a target that was never negative is taken to stay so."""
        has_range = self.settings.target_range is not None
        stays = self.scale.low == 0 if has_range else self.given.y.min() >= 0
        return Zero(self.history) if stays and self.scale.transform != "log" else None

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
        """Return later rows, and the whole steps from the end of each one's series, or of all for a new series."""
        history = self.history
        plain = self.layout.with_plain_times(frame)
        later = history.read(plain)
        origins = np.where(later.series >= 0, history.last_rows[later.series], history.points.times.argmax())
        is_early = later.times <= history.points.times[origins]
        if is_early.any():
            row = int(is_early.argmax())
            end = self.given.frame[self.layout.time][history.order[origins[row]]]
            raise ValueError(
                f"{is_early.sum():,} row(s) are not later than their series' history. The first, at position {row}, "
                f"has the time {plain[self.layout.time][row]}, but the history{self._whose(later.series[row])} goes up "
                f"to {end}. For rows within it, use FullConformalRegressor."
            )
        return later, whole_steps(later.steps - history.points.steps[origins])

    def answers(self, frame: pd.DataFrame, shares: Sequence[Fraction], groups: Floats | None, n_jobs: int) -> Answers:
        later, ahead = self.read(frame)
        found = np.empty((len(ahead), 1 + len(shares)))
        is_known = later.series >= 0
        if is_known.any():
            of_known = None if groups is None else groups[is_known]
            found[is_known] = self._of_known_series(later.take(is_known), shares, of_known, n_jobs)
        if not is_known.all():
            found[~is_known] = self._of_new_series(later.take(~is_known), shares, n_jobs)
        for rows, ranking in self._rankings_of(groups):
            self._warn_of_limits(later.series[rows], ahead[rows], ranking, shares)
        sides = np.array([0, *(UPPER if 2 * share >= 1 else LOWER for share in shares)])
        found = self.scale.back(found, sides)
        return Answers(found[:, 0], found[:, 1:])

    def glance(self, frame: pd.DataFrame, shares: Sequence[Fraction], n_jobs: int) -> Floats:
        """Return the predictions and quantiles of rows of known series, with no groups and no warnings."""
        later, _ = self.read(frame)
        return self.scale.back(self._of_known_series(later, shares, None, n_jobs))

    def leads(self, frame: pd.DataFrame, shares: Sequence[Fraction], n_jobs: int) -> Floats:
        """Return the logarithm of how much wider each row's interval is than if the row were the very next one."""
        later, ahead = self.read(frame)
        leads = np.zeros(len(ahead))
        rows = np.flatnonzero((later.series >= 0) & (ahead > 1))
        if not len(rows) or not all(map(self.ranking().can_give, shares)):
            return leads
        both = later.take(np.tile(rows, 2))
        both.steps[len(rows) :] -= ahead[rows] - 1
        pairs = Pairs.from_ends(self.bank, both, n_jobs)
        errors = self.ranking().quantiles(whole_steps(pairs.ahead), pairs.nearness, shares)
        # In the unit of the row's own noise, so that a busy season does not count.
        far, near = np.split(np.ptp(errors, axis=1) / pairs.nearness, 2)
        leads[rows] = np.log(np.divide(far, near, out=np.ones(len(rows)), where=near > 0).clip(1))
        return leads

    def _rankings_of(self, groups: Floats | None) -> list[tuple[Bools | slice, Ranking]]:
        """Return the rows of each group, with their ranking."""
        if groups is None:
            return [(slice(None), self.ranking())]
        return [(groups == group, self.ranking(group)) for group in np.unique(groups).tolist()]

    def _of_known_series(self, later: Points, shares: Sequence[Fraction], groups: Floats | None, n_jobs: int) -> Floats:
        """Return the predictions, and then a column for each quantile."""
        origins = self.history.last_rows[later.series]
        pairs = Pairs.from_ends(self.bank, later, n_jobs)
        centres, units = self.tested.correction.advice(pairs, n_jobs).applied(pairs, self.tested.trust)
        errors = np.zeros((len(origins), 1 + len(shares)))
        for rows, ranking in self._rankings_of(groups):
            errors[rows, 1:] = ranking.quantiles(whole_steps(pairs.ahead[rows]), pairs.nearness[rows], shares)

        has_varied = self.history.has_varied(origins)
        centres = np.where(has_varied, centres, self.history.y[origins])
        offsets = np.where(has_varied[:, None] | np.isinf(errors), units[:, None] * errors, 0)
        if self._zero is None:
            return centres[:, None] + offsets
        is_lower = np.array([False, *(2 * share < 1 for share in shares)])
        return self._zero.kept_to(centres, offsets, is_lower, later.series, falls_through=pairs.centres < 0)

    def _of_new_series(self, later: Points, shares: Sequence[Fraction], n_jobs: int) -> Floats:
        others = others_of(self.history, self.tested.reach, self.settings.seed)
        cautions.warn_of_new_series(len(others))
        found = among_others(later, others, shares, lambda rows: self._of_known_series(rows, shares, None, n_jobs))
        return found if self._zero is None else found.clip(0)

    def _warn_of_limits(self, series: Ints, ahead: Ints, ranking: Ranking, shares: Sequence[Fraction]) -> None:
        if not shares:
            return
        if not all(map(ranking.can_give, shares)):
            cautions.warn_of_short_history(ranking.n_rows)
            return
        if ahead.max() > ranking.reach:
            whose = self._whose(series[ahead.argmax()])
            step = length_of(self.history.clock.name)
            farthest = f"{ahead.max():,} steps of {step} after the end of the history{whose}"
            cautions.warn_of_far_rows(farthest, ranking.reach, self.settings.horizon)
        known = series[series >= 0]
        constant = known[~self.history.has_varied(self.history.last_rows[known])]
        if len(constant):
            cautions.warn_of_constant_series(self._whose(constant[0]))

    def _whose(self, series: int) -> str:
        """Return words such as ' of shop 7', or none for a new series or a history without series."""
        if series < 0 or not self.layout.series:
            return ""
        row = self.history.order[self.history.starts[series]]
        return " of " + ", ".join(f"{name} {self.given.frame[name][row]}" for name in self.layout.series)

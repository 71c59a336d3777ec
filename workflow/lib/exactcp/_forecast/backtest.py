"""Standing at past origins, and forecasting what followed from what was known there.

The baseline knows only the rows up to its origin. The correction is learnt anew at the start of each *stage*, from the
pairs whose rows had come by then. How far to trust it follows from its own record up to each origin. So no error that
is ranked has taught anything that made it, and no target from after an origin has reached a forecast made there.
"""

from itertools import pairwise, product
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._forecast.baseline import Bank
from exactcp._forecast.correction import Advice, Correction, Settings
from exactcp._forecast.errors import Errors
from exactcp._forecast.history import History
from exactcp._forecast.pairs import Pairs, draw_next_rows, draw_pairs

_WANTED_PERIODS, _WANTED_ROWS = 100, 1000  # among the errors, where a period is as long as the reach
_FEWEST_TO_LEARN, _FEWEST_WITH_COLUMNS = 600, 150  # rows
_TRUSTS = np.array(list(product(np.linspace(0, 1, 5), repeat=2)))
# Each fit misjudges the size of all its stretches a little, which the errors of another fit cannot show.
_PRICE_OF_STRETCH = 0.02


class Plan(NamedTuple):
    """It follows from the times alone."""

    reach: int
    cuts: Floats  # the steps at which the stages start, and the last step

    @classmethod
    def of(cls, history: History, horizon: int | None) -> Self:
        """The origins go back just as far as it takes to have enough errors, since the latest tell most."""
        times, first_rows = np.unique(history.points.steps), history.starts[history.points.series]
        elapsed = _without_long_pauses(times)
        end = elapsed[-1]
        # Each series counts by its rows, so that many young ones do not make the history seem short.
        span = end - np.median(elapsed[times.searchsorted(history.points.steps[first_rows])])
        n_rows = len(first_rows)
        n_series = n_rows**2 / np.sum(np.diff(history.starts) ** 2)

        reach = max(int(span / 3 if horizon is None else min(horizon, span / 2)), 1)
        wanted = max(3 * reach, _WANTED_PERIODS * reach / n_series, _WANTED_ROWS * span / n_rows)
        window = min(wanted, 2 * span / 3)
        n_stages = 1 if window < span / 2 else 2
        # A stage starts at a time that has rows, so that even a history of two times has an origin.
        places = elapsed.searchsorted(np.linspace(end - window, end, n_stages + 1) + 1e-6) - 1
        return cls(reach, times[np.unique(places)])


def _without_long_pauses(times: Floats) -> Floats:
    """Return the steps since the first time, as if no pause were longer than a small part of the history."""
    gaps = np.diff(times)
    longest = np.median(gaps) * max(len(times) / 20, 1) if len(gaps) else 0
    return np.append(0, gaps.clip(max=longest).cumsum())


class Backtest(NamedTuple):
    errors: Errors
    reach: int
    correction: Correction  # from the whole history
    trust: Floats


class _Past(NamedTuple):
    """Pairs whose later rows are of the history."""

    pairs: Pairs
    rows: Ints

    @classmethod
    def of(cls, bank: Bank, origins: Ints, rows: Ints, n_jobs: int) -> Self:
        return cls(Pairs.of(bank, origins, bank.history.points.take(rows), n_jobs), rows)


def whole_steps(ahead: Floats) -> Ints:
    return np.ceil(ahead - 0.05).clip(1).astype(np.int64)


def backtest(bank: Bank, settings: Settings, n_jobs: int) -> Backtest:
    history = bank.history
    plan = Plan.of(history, settings.horizon)
    rng = np.random.default_rng(settings.seed)
    tests = _Past.of(bank, *draw_pairs(history, plan.reach, rng), n_jobs)
    # In a log the rows of one time teach each other, so that it learns from a few times as well as from many.
    lessons = _Past.of(bank, *draw_next_rows(history, rng), n_jobs) if history.is_log else tests
    pairs, rows = tests
    steps, y = history.points.steps[rows], history.y[rows]

    def correction_at(cut: float) -> Correction:
        is_taught = history.points.steps[lessons.rows] <= cut
        taught = lessons.rows[is_taught]
        fewest = _FEWEST_WITH_COLUMNS if history.layout.others else _FEWEST_TO_LEARN
        if len(np.unique(taught)) < fewest or lessons.pairs.features.empty:
            return Correction()
        return Correction.fit(lessons.pairs.take(is_taught), history.y[taught], taught, settings, n_jobs)

    advice = Advice(np.zeros(len(rows)), np.zeros(len(rows)))
    is_advised = np.zeros(len(rows), bool)
    for start, stop in pairwise(plan.cuts):
        in_stage = np.flatnonzero((start <= pairs.origins) & (pairs.origins < stop))
        correction = correction_at(start)
        advice.shifts[in_stage], advice.stretches[in_stage] = correction.advice(pairs.take(in_stage), n_jobs)
        is_advised[in_stage] = correction.model is not None

    # A log's rows are like those that its correction has learnt from. What holds for a series must first be shown.
    first_trust = _TRUSTS[-1] if history.is_log else _TRUSTS[0]
    advised = Advice(*(each[is_advised] for each in advice))
    record = _Record.of(pairs.take(is_advised), advised, y[is_advised], first_trust)
    centres, units = advice.applied(pairs, record.trust_at(pairs.origins))
    series = history.points.series[rows]
    errors = Errors((y - centres) / units, whole_steps(pairs.ahead), pairs.nearness, rows, steps, series)
    trust = record.best[-1]
    correction = correction_at(plan.cuts[-1]) if trust.any() else Correction()
    return Backtest(errors.take(pairs.origins >= plan.cuts[0]), plan.reach, correction, trust)


class _Record(NamedTuple):
    """The trust that would have served best, as each advised pair's row came."""

    steps: Floats
    best: Floats  # one more than the steps: the first is for no record at all

    @classmethod
    def of(cls, pairs: Pairs, advice: Advice, y: Floats, first_trust: Floats) -> Self:
        steps = pairs.origins + pairs.ahead
        order = np.argsort(steps, kind="stable")
        losses = []
        for trust in _TRUSTS:
            centres, units = advice.applied(pairs, trust)
            sizes = np.abs((y - centres) / units).clip(1e-6, 10)[order].cumsum()
            # Less the log-likelihood of Laplace errors, whose common scale is fitted.
            counts = np.arange(1, len(y) + 1)
            loss = np.log(sizes / counts) + trust[1] * advice.stretches[order].cumsum() / counts
            losses.append(loss + _PRICE_OF_STRETCH * trust[1] ** 2)
        return cls(steps[order], np.vstack([first_trust, _TRUSTS[np.argmin(losses, axis=0)]]))

    def trust_at(self, origins: Floats) -> Floats:
        return self.best[self.steps.searchsorted(origins + 1e-6)]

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
from exactcp._forecast.pairs import Pairs, draw_pairs

_WANTED_STRETCHES, _WANTED_ROWS = 100, 1000  # among the errors, where a stretch is as long as the reach
_FEWEST_TO_LEARN, _FEWEST_WITH_COLUMNS = 600, 150  # rows
_N_CLUSTERS = 100
_TRUSTS = np.array(list(product(np.linspace(0, 1, 5), repeat=2)))
_FIRST_TRUST = 0.5, 0.0


class Plan(NamedTuple):
    """It follows from the times alone."""

    reach: int
    cuts: Floats  # the steps at which the stages start, and the last step

    @classmethod
    def of(cls, history: History, horizon: int | None) -> Self:
        """The origins go back just as far as it takes to have enough errors, since the latest tell most."""
        steps = history.points.steps
        end = steps.max()
        span = end - np.median(steps[history.starts[:-1]])
        reach = max(int(span / 3 if horizon is None else min(horizon, span / 2)), 1)
        wanted = max(3 * reach, _WANTED_STRETCHES * reach / len(history.names), _WANTED_ROWS * span / len(steps))
        window = min(wanted, 2 * span / 3)
        n_stages = 1 if window < span / 2 else 2
        # A stage starts at a time that has rows, so that even a history of two times has an origin.
        known = np.unique(steps)
        places = known.searchsorted(np.linspace(end - window, end, n_stages + 1) + 1e-6) - 1
        return cls(reach, known[np.unique(places)])


class Backtest(NamedTuple):
    errors: Errors
    reach: int
    correction: Correction  # from the whole history
    trust: Floats


def whole_steps(ahead: Floats) -> Ints:
    return np.ceil(ahead - 0.05).clip(1).astype(np.int64)


def backtest(bank: Bank, settings: Settings, n_jobs: int) -> Backtest:
    history = bank.history
    plan = Plan.of(history, settings.horizon)
    origins, rows = draw_pairs(history, plan.reach, np.random.default_rng(settings.seed))
    pairs = Pairs.of(bank, origins, history.points.take(rows), n_jobs)
    steps, y = history.points.steps[rows], history.y[rows]

    def correction_at(cut: float) -> Correction:
        taught = np.flatnonzero(steps <= cut)
        if len(np.unique(rows[taught])) < (_FEWEST_WITH_COLUMNS if history.layout.others else _FEWEST_TO_LEARN):
            return Correction()
        return Correction.fit(pairs.take(taught), y[taught], _clusters(history, rows[taught]), settings, n_jobs)

    advice = Advice(np.zeros(len(rows)), np.zeros(len(rows)))
    is_advised = np.zeros(len(rows), bool)
    for start, stop in pairwise(plan.cuts):
        in_stage = np.flatnonzero((start <= pairs.origins) & (pairs.origins < stop))
        correction = correction_at(start)
        advice.shifts[in_stage], advice.stretches[in_stage] = correction.advice(pairs.take(in_stage), n_jobs)
        is_advised[in_stage] = correction.model is not None

    record = _Record.of(pairs.take(is_advised), Advice(*(each[is_advised] for each in advice)), y[is_advised])
    centres, units = advice.applied(pairs, record.trust_at(pairs.origins))
    errors = Errors(
        (y - centres) / units, whole_steps(pairs.ahead), pairs.nearness, rows, steps, history.points.series[rows]
    )
    trust = record.best[-1]
    correction = correction_at(plan.cuts[-1]) if trust.any() else Correction()
    return Backtest(errors.take(pairs.origins >= plan.cuts[0]), plan.reach, correction, trust)


def _clusters(history: History, rows: Ints) -> Ints:
    """Pairs of one series and about one time go together, so a model must be judged on whole ones."""
    series = history.points.series[rows]
    n_stretches = -(-_N_CLUSTERS // len(np.unique(series)))
    times, places = np.unique(history.points.steps[rows], return_inverse=True)
    return series * n_stretches + places * n_stretches // len(times)


class _Record(NamedTuple):
    """The trust that would have served best, as each advised pair's row came."""

    steps: Floats
    best: Floats  # one more than the steps: the first is for no record at all

    @classmethod
    def of(cls, pairs: Pairs, advice: Advice, y: Floats) -> Self:
        steps = pairs.origins + pairs.ahead
        order = np.argsort(steps, kind="stable")
        losses = []
        for trust in _TRUSTS:
            centres, units = advice.applied(pairs, trust)
            sizes = np.abs((y - centres) / units).clip(1e-6, 10)[order].cumsum()
            # Less the log-likelihood of Laplace errors, whose common scale is fitted.
            counts = np.arange(1, len(y) + 1)
            losses.append(counts * np.log(sizes / counts) + trust[1] * advice.stretches[order].cumsum())
        return cls(steps[order], np.vstack([_FIRST_TRUST, _TRUSTS[np.argmin(losses, axis=0)]]))

    def trust_at(self, origins: Floats) -> Floats:
        return self.best[self.steps.searchsorted(origins + 1e-6)]

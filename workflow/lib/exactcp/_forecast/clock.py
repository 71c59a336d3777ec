"""The step in which a history goes on, and the cycles of the calendar that it can show."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats
from exactcp._frames.timelines import could_be_years

_YEAR = 365.2425
_UNITS = {"second": 1 / 86_400, "minute": 1 / 1440, "hour": 1 / 24, "day": 1.0, "week": 7.0}
_REGULAR_SHARE = 0.9
# With so many weeks of history, a time of the week that never had a row is taken as closed.
_WEEKS_TO_KNOW_CLOSED = 3


class Cycle(NamedTuple):
    name: str
    period: float  # in steps
    n_waves: int  # its shape is a sum of so many harmonics


@dataclass(frozen=True)
class Clock:
    """Times are days since 1970, or plain numbers."""

    is_date: bool
    step: float  # in the unit of the times
    months: int  # if the step is so many months of the calendar, and else 0
    cycles: tuple[Cycle, ...]

    @classmethod
    def of(cls, times: Floats, gaps: Floats, is_date: bool) -> Self:
        """`gaps` lie between the successive times of each series."""
        span = float(np.ptp(times))
        gaps = gaps[gaps > 0]
        if not len(gaps):
            gaps = np.diff(np.unique(times)) if span else np.ones(1)
        months = _months_in(gaps) if is_date else 0
        usual = months * _YEAR / 12 if months else float(np.median(gaps))
        step = usual if months else _regular_step(gaps, is_date) or _round_step(usual, span, is_date)

        if is_date:
            lengths = {"day": (1, 24), "week": (7, 6), "year": (_YEAR, 26 if step > 1 else 12 if step == 1 else 2)}
        else:
            lengths = {"year": (1, 26)} if could_be_years(times) else {}
        cycles = []
        for name, (length, most_waves) in lengths.items():
            n_waves = min(int(length / (2 * min(usual, step)) + 0.01), most_waves)
            if n_waves and span >= length:
                cycles.append(Cycle(name, length / step, n_waves))
        return cls(is_date, step, months, tuple(cycles))

    @property
    def name(self) -> str:
        """Such as 'month' or '15 minutes'."""
        if not self.is_date:
            return f"{self.step:.6g}"
        if self.months:
            count, unit = (self.months / 12, "year") if self.months % 12 == 0 else (self.months, "month")
        else:
            whole = [unit for unit, days in _UNITS.items() if _are_multiples(np.array(self.step), days)]
            unit = whole[-1] if whole else "second"
            count = self.step / _UNITS[unit]
        return unit if np.isclose(count, 1) else f"{count:.6g} {unit}s"

    def steps(self, times: Floats) -> Floats:
        if self.months:
            return as_dates(times).astype("datetime64[M]").astype(float) / self.months
        return times / self.step

    def is_weekend(self, steps: Floats) -> Bools:
        # The days count from a Thursday. The small part keeps midnight on its own day.
        return np.floor(steps * self.step + 3 + 1e-7) % 7 >= 5

    def after(self, times: Floats, horizon: int) -> np.ndarray:
        """Return the dates or numbers of so many steps after the last time, but for times of the week that are closed."""
        counts = np.arange(1, horizon + 1)
        if not self.is_date:
            later = times.max() + counts * self.step
            return later if (later % 1).any() else later.astype(np.int64)
        dates = pd.DatetimeIndex(as_dates(np.unique(times)))
        if self.months:
            offset = pd.offsets.MonthEnd(self.months) if dates.is_month_end.all() else pd.DateOffset(months=self.months)
            return pd.DatetimeIndex([dates[-1] + count * offset for count in counts.tolist()]).to_numpy()
        later = pd.DatetimeIndex(as_dates(times.max() + counts * self.step))
        if self.step > 1 or np.ptp(times) < 7 * _WEEKS_TO_KNOW_CLOSED:
            return later.to_numpy()
        is_open = later.day_of_week.isin(dates.day_of_week) & later.hour.isin(dates.hour)
        return later[is_open].to_numpy()


def as_dates(days: Floats) -> np.ndarray:
    """Days hold no more than a date's milliseconds."""
    return np.round(days * 86_400e3).astype("datetime64[ms]").astype("datetime64[us]")


def _are_multiples(gaps: Floats, step: float, slack: float = 0.01) -> Bools:
    ratios = gaps / step
    return (np.abs(ratios - ratios.round()) < slack) & (ratios > 0.5)


def _months_in(gaps: Floats) -> int:
    """Return the months in a step, or 0 if the times do not go by the month. Four weeks are no month."""
    month = _YEAR / 12
    if np.median(gaps) < 29 or _are_multiples(gaps, month, slack=0.11).mean() < _REGULAR_SHARE:
        return 0
    return int(pd.Series(np.round(gaps / month)).mode()[0])


def _regular_step(gaps: Floats, is_date: bool) -> float | None:
    """Return the commonest gap, if nearly all are multiples of it."""
    # Rounded, since the difference of two times carries their rounding errors.
    sizes = np.log(gaps).round(2)
    step = float(gaps[sizes == pd.Series(sizes).mode()[0]].mean())
    if is_date:
        step = max(round(step * 86_400e3), 1) / 86_400e3
    return step if _are_multiples(gaps, step).mean() >= _REGULAR_SHARE else None


def _round_step(usual_gap: float, span: float, is_date: bool) -> float:
    """Return a step for times that come when they will. A long log goes by the day, however many rows a day has."""
    if not is_date:
        return max(usual_gap, span / 1000)
    wanted = max(usual_gap, min(span / 60, 1))
    return max((days for days in _UNITS.values() if days <= wanted), default=wanted)

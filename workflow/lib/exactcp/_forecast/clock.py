"""The step in which a history goes on, and the cycles of the calendar that it can show."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats
from exactcp._frames.timelines import could_be_years
from exactcp._frames.times import as_dates

_YEAR = 365.2425
_UNITS = {"second": 1 / 86_400, "minute": 1 / 1440, "hour": 1 / 24, "day": 1.0, "week": 7.0}
_REGULAR_SHARE = 0.9
# After so many days, a weekday or an hour that never had a row is taken as closed.
_DAYS_TO_KNOW_CLOSED = 21
_LAST_DAY = 2_932_000


class Cycle(NamedTuple):
    name: str
    period: float  # in steps
    n_waves: int  # its shape is a sum of so many harmonics


@dataclass(frozen=True)
class Clock:
    """Times are days since 1970, or plain numbers."""

    is_date: bool
    step: float  # in the unit of the times. Where steps are uneven, their mean
    months: int = 0  # if the step is so many months of the calendar
    workdays: tuple[bool, ...] = ()  # from Monday, if the step is a day and some weekdays do not count
    counts_years: bool = False  # if the times are numbers, such as 2024 or 1949.25
    cycles: tuple[Cycle, ...] = ()

    @classmethod
    def of(cls, times: Floats, gaps: Floats, is_date: bool) -> Self:
        """`gaps` lie between the successive times of each series."""
        span = float(np.ptp(times))
        gaps = gaps[gaps > 0]
        if not len(gaps):
            gaps = np.diff(np.unique(times)) if span else np.ones(1)
        if is_date and (months := _months_in(gaps)):
            clock = cls(is_date, months * _YEAR / 12, months=months)
        elif is_date and (workdays := _workdays_of(times, gaps)):
            clock = cls(is_date, 7 / sum(workdays), workdays=workdays)
        else:
            step = _regular_step(gaps, is_date) or _round_step(float(np.median(gaps)), span, is_date)
            clock = cls(is_date, step, counts_years=not is_date and could_be_years(times))
        finest = clock.step if clock.months or clock.workdays else min(float(np.median(gaps)), clock.step)
        return replace(clock, cycles=clock._cycles(times, finest))

    def _cycles(self, times: Floats, finest: float) -> tuple[Cycle, ...]:
        """Return those that the times have gone through once, with no wave that is shorter than two of their gaps."""
        if self.is_date:
            waves_of_year = 2 if self.step < 1 else 12 if self.step < 7 else 26
            lengths = {"day": (1, 24), "week": (7, 6), "year": (_YEAR, waves_of_year)}
        else:
            lengths = {"year": (1, 26)} if self.counts_years else {}
        cycles = []
        for name, (length, most_waves) in lengths.items():
            n_waves = min(int(length / (2 * finest) + 0.01), most_waves)
            if n_waves and np.ptp(times) >= length:
                cycles.append(Cycle(name, length / self.step, n_waves))
        return tuple(cycles)

    @property
    def name(self) -> str:
        """Such as 'month' or '15 minutes'."""
        if not self.is_date:
            return "year" if self.counts_years and self.step == 1 else f"{self.step:.6g}"
        if self.workdays:
            return "working day"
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
        if self.workdays:
            return np.busday_count("1970-01-01", as_dates(times).astype("datetime64[D]"), self.workdays).astype(float)
        return times / self.step

    def is_weekend(self, steps: Floats) -> Bools:
        # The days count from a Thursday. The small part keeps midnight on its own day.
        return np.floor(steps * self.step + 3 + 1e-7) % 7 >= 5

    def after(self, times: Floats, horizon: int) -> np.ndarray:
        """Return the dates or numbers of so many steps after the last time, but for hours that never have a row."""
        counts = np.arange(1, horizon + 1)
        later = times.max() + counts * self.step
        if not self.is_date:
            return later if (later % 1).any() else later.astype(np.int64)
        if later[-1] > _LAST_DAY:
            raise ValueError(f"{horizon:,} steps ({self.name}) would reach past the year 9999.")
        dates = pd.DatetimeIndex(as_dates(np.unique(times)))
        if self.months:
            # A day past a month's end is its last.
            day = 31 if dates.is_month_end.all() else int(pd.Series(dates.day).mode().max())
            offsets = [pd.DateOffset(months=count * self.months, day=day) for count in counts.tolist()]
            return pd.DatetimeIndex([dates[-1] + offset for offset in offsets]).to_numpy()
        if self.workdays:
            last = dates.to_numpy()[-1]
            midnight = last.astype("datetime64[D]")
            return np.busday_offset(midnight, counts, weekmask=self.workdays) + (last - midnight)
        coming = pd.DatetimeIndex(as_dates(later))
        if self.step >= 1 or np.ptp(times) < _DAYS_TO_KNOW_CLOSED:
            return coming.to_numpy()
        return coming[coming.day_of_week.isin(dates.day_of_week) & coming.hour.isin(dates.hour)].to_numpy()


def length_of(step: str) -> str:
    """Return the name of a step as a length, such as 'one month' or '15 minutes'."""
    return step if step[0].isdigit() else f"one {step}"


def _are_multiples(gaps: Floats, step: float, slack: float = 0.01) -> Bools:
    ratios = gaps / step
    return (np.abs(ratios - ratios.round()) < slack) & (ratios > 0.5)


def _months_in(gaps: Floats) -> int:
    """Return the months in a step, or 0 if the times do not go by the month. Four weeks are no month."""
    month = _YEAR / 12
    if np.median(gaps) < 29 or _are_multiples(gaps, month, slack=0.11).mean() < _REGULAR_SHARE:
        return 0
    return int(pd.Series(np.round(gaps / month)).mode()[0])


def _workdays_of(times: Floats, gaps: Floats) -> tuple[bool, ...]:
    """Return which weekdays a daily history has, or nothing if it has all, or is not daily."""
    days = np.unique(times)
    if not np.isclose(np.median(gaps), 1) or np.ptp(days % 1) > 1e-9 or np.ptp(days) < _DAYS_TO_KNOW_CLOSED:
        return ()
    is_open = np.isin(np.arange(7), pd.DatetimeIndex(as_dates(days)).day_of_week)
    return () if is_open.all() else tuple(is_open.tolist())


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

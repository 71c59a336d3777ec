"""Which of the user's columns are the time and the series, and the checks of a time."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from exactcp._checks import check_magnitude, warn
from exactcp._frames.cells import kind_of, kinds_of
from exactcp._frames.dependence import words
from exactcp._frames.rows import as_pandas
from exactcp._frames.schema import CATEGORY, DATE, EMPTY, NUMBER
from exactcp._frames.timelines import could_be_years, series_of, time_of, time_values
from exactcp._frames.times import as_dates, first_day

_PARTS_OF_YEAR = ("month", "quarter", "qtr", "week")
_DATE_AS_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-3]\d)?")


@dataclass(frozen=True)
class Layout:
    """Which columns are what."""

    time: str
    series: list[str]
    others: list[str]
    kinds: dict[str, str]  # a column that names series counts as one of categories
    zone: str | None  # of the times

    @classmethod
    def of(cls, frame: pd.DataFrame, time: str | None, series: Any) -> Self:
        if frame.columns.has_duplicates:
            raise ValueError(f"X has the column {frame.columns[frame.columns.duplicated()][0]!r} more than once.")
        time = time_of(frame) if time is None else time
        if time is None:
            raise ValueError(
                "X has no column of dates or years without gaps. Name the time with time=, and if it is the index, "
                "call reset_index() first."
            )
        named = [series] if isinstance(series, str) else list(series or [])
        for name in time, *named:
            if name not in frame.columns:
                raise ValueError(f"X has no column {name!r}. It has {frame.columns.tolist()[:20]}.")
        if time in named:
            raise ValueError(f"{time!r} cannot be both the time and the series.")
        _check_time(frame[time], (DATE, NUMBER))
        named = series_of(frame, time) if series is None else list(dict.fromkeys(named))
        others = sorted((name for name in frame.columns if name != time and name not in named), key=str)
        if kind_of(frame[time]) == NUMBER:
            _check_numbers(frame, time)
        kinds = dict(zip(others, kinds_of(frame[others], [EMPTY] * len(others)), strict=True))
        kinds |= dict.fromkeys(named, CATEGORY) | {time: str(kind_of(frame[time]))}
        zone = _zone_of(frame[time])
        return cls(time, named, others, kinds, None if zone is None else str(zone))

    @property
    def names(self) -> list[str]:
        return [*self.series, self.time, *self.others]

    def with_plain_times(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return the rows with their times as numbers, or as dates on the clock of the history's own zone."""
        column = frame[self.time]
        _check_time(column, (self.kinds[self.time],))
        if self.kinds[self.time] == DATE:
            zone = _zone_of(column)
            column = pd.Series(as_dates(time_values(column)))
            if zone is not None:
                own_zone = zone if self.zone in (None, str(zone)) else self.zone
                column = column.dt.tz_localize("UTC").dt.tz_convert(own_zone).dt.tz_localize(None)
        plain = frame[self.names].reset_index(drop=True)
        plain[self.time] = np.asarray(column)
        return plain


def _zone_of(column: pd.Series) -> Any:
    """Text has offsets and no zone, and those may change from row to row. It goes by UTC."""
    first = column.iloc[0]
    if isinstance(first, str):
        return None if first_day(first) or pd.Timestamp(first).tz is None else "UTC"
    return getattr(first, "tzinfo", None)


def _check_numbers(frame: pd.DataFrame, time: str) -> None:
    """Numbers are taken as evenly spaced, which those that spell a date are not."""
    values = np.unique(time_values(frame[time]))
    if all(_DATE_AS_NUMBER.fullmatch(f"{value:.15g}") for value in values.tolist()):
        raise ValueError(
            f"The time {time!r} holds dates that are written as numbers, such as {values[0]:.0f}. Write them as dates, "
            "such as 2024-12 or 2024-12-27."
        )
    parts = [name for name in frame.columns if words(str(name)) in _PARTS_OF_YEAR]
    if parts and could_be_years(values) and not (values % 1).any():
        warn(
            f"The time is {time!r} alone, so a step is a whole year. To forecast by {parts[0]!r}, which is usually far "
            "better, join both into one column of dates, such as 2024-07."
        )


def _check_time(column: pd.Series, kinds: tuple[str, ...]) -> None:
    gaps = column.isna().to_numpy()
    if gaps.any():
        raise ValueError(
            f"The time {column.name!r} has a gap in {gaps.sum():,} row(s), first at position {gaps.argmax()}. "
            "Every row needs a time, so fill those in or leave them out."
        )
    if kind_of(column) not in kinds:
        raise ValueError(
            f"The time {column.name!r} must hold {' or '.join(f'{kind}s' for kind in kinds)}; got "
            f"{column.tolist()[:3]}. pd.to_datetime and pd.to_numeric convert other kinds."
        )
    check_magnitude(repr(column.name), time_values(column))


def as_frame(X: Any) -> pd.DataFrame:
    frame = as_pandas(X)
    if not isinstance(frame, pd.DataFrame):
        raise ValueError(f"X must be a frame with a column for the time; got {type(X).__name__}.")
    if not len(frame):
        raise ValueError("X has no rows.")
    return frame

"""What a date says beside its count of days: its time of day, its weekday and its place in the year.

Each depends on the row alone, so nothing is learnt, and the guarantee stands. They are columns of numbers after the
user's own, four for each date. A column that never varies is kept, since a test row might be the first to vary it.
"""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag

DAY, WEEK, YEAR = "day", "week", "year"
_CYCLES = DAY, WEEK, YEAR, YEAR  # of a date's columns, in their order
_SECONDS_A_DAY = 86_400
_DAYS_OF_400_YEARS = 146_097  # after which dates and weekdays repeat
_WEEKDAY_OF_DAY_0 = 3  # 1 January 1970 was a Thursday, and Monday is 0
# With this radius, a sine has the deviation 1. Its own lies midway between two scales, and each scale needs a fit.
_RADIUS = 2**0.5


class CalendarColumn(NamedTuple):
    """What a bag has in place of a name, for a column that comes of a date."""

    date: int  # the position of the user's column
    cycle: str


def with_calendars(rows: Floats, dates: tuple[int, ...]) -> Floats:
    """Return the rows of a raw table, and after them the calendar of the column at each of these positions."""
    if not dates:
        return rows
    return np.hstack([rows, *(_calendar(rows[:, date]) for date in dates)])


def bag_with_calendars(bag: Bag, dates: tuple[int, ...]) -> Bag:
    """Return the same for a bag. Columns that had no names get their positions."""
    if not dates:
        return bag
    own_names = range(bag.X.shape[1]) if bag.names is None else bag.names
    added = [CalendarColumn(date, cycle) for date in dates for cycle in _CYCLES]
    categorical = np.append(np.asarray(bag.categorical), np.zeros(len(added), bool))
    return bag._replace(X=with_calendars(bag.X, dates), names=[*own_names, *added], categorical=categorical)


def calendar_columns(bag: Bag) -> dict[int, CalendarColumn]:
    """Return the columns of a bag that come of a date, by their positions."""
    names = () if bag.names is None else bag.names
    return {place: name for place, name in enumerate(names) if isinstance(name, CalendarColumn)}


def _calendar(days: Floats) -> Floats:
    """Return the shares of the day and of the week that have passed, and the place in the year as a point on a circle.

    A column is scaled by its deviation, however small. So all is rounded, and what should not vary has equal bits.
    """
    seconds = np.rint(np.nan_to_num(days) % _DAYS_OF_400_YEARS * _SECONDS_A_DAY).astype(np.int64)
    whole_days, seconds_of_day = np.divmod(seconds, _SECONDS_A_DAY)
    weekdays = (whole_days + _WEEKDAY_OF_DAY_0) % 7
    angles = 2 * np.pi * _share_of_year(whole_days.astype("datetime64[D]"))
    # Adding 0 turns −0 into 0.
    circle = np.round(_RADIUS * np.column_stack([np.sin(angles), np.cos(angles)]), 6) + 0.0
    calendar = np.column_stack([seconds_of_day / _SECONDS_A_DAY, weekdays / 7, circle])
    calendar[np.isnan(days)] = np.nan
    return calendar


def _share_of_year(days: np.ndarray) -> Floats:
    """Each month counts as a twelfth, so that a leap year moves no date outside February."""
    months = days.astype("datetime64[M]")
    first_days = months.astype("datetime64[D]")
    lengths = (months + 1).astype("datetime64[D]") - first_days
    return (months.astype(np.int64) % 12 + (days - first_days) / lengths) / 12

"""What a date says beside its count of days: its time of day, its weekday and its place in the year."""

import numpy as np

from exactcp._arrays import Floats

DAY, WEEK, YEAR = "day", "week", "year"
CYCLES = DAY, WEEK, YEAR, YEAR  # of a date's columns, in their order
_SECONDS_A_DAY = 86_400
_DAYS_OF_400_YEARS = 146_097  # after which dates and weekdays repeat
_WEEKDAY_OF_DAY_0 = 3  # 1 January 1970 was a Thursday, and Monday is 0
# With this radius, a sine has the deviation 1. Its own lies midway between two scales, and each scale needs a fit.
_RADIUS = 2**0.5


def calendar(days: Floats) -> Floats:
    """Return the shares of the day and of the week that have passed, and the place in the year as a point on a circle.

    A column is scaled by its deviation, however small. So all is rounded, and what should not vary has equal bits.
    """
    seconds = np.rint(np.nan_to_num(days) % _DAYS_OF_400_YEARS * _SECONDS_A_DAY).astype(np.int64)
    whole_days, seconds_of_day = np.divmod(seconds, _SECONDS_A_DAY)
    weekdays = (whole_days + _WEEKDAY_OF_DAY_0) % 7
    angles = 2 * np.pi * _share_of_year(whole_days.astype("datetime64[D]"))
    # Adding 0 turns −0 into 0.
    circle = np.round(_RADIUS * np.column_stack([np.sin(angles), np.cos(angles)]), 6) + 0.0
    columns = np.column_stack([seconds_of_day / _SECONDS_A_DAY, weekdays / 7, circle])
    columns[np.isnan(days)] = np.nan
    return columns


def _share_of_year(days: np.ndarray) -> Floats:
    """Each month counts as a twelfth, so that a leap year moves no date outside February."""
    months = days.astype("datetime64[M]")
    first_days = months.astype("datetime64[D]")
    lengths = (months + 1).astype("datetime64[D]") - first_days
    return (months.astype(np.int64) % 12 + (days - first_days) / lengths) / 12

"""Reading cells as dates, in the orders that locales write, or as times, and never by a guess."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._frames.schema import ORDERS, Column
from exactcp._frames.times import are_seasons, first_day
from exactcp._tabular.errors import TableError
from exactcp._tabular.numbers import MEND
from exactcp._tabular.table import Table, matching

_WORD = r"\pL{3,9}"
_DATE = (
    rf"^(?:{_WORD}, )?(?P<a>\d{{4}}|\d\d?|{_WORD})(?:st|nd|rd|th)?(?:[-/ 年]|\. ?)"
    rf"(?P<b>\d\d?|{_WORD})(?:st|nd|rd|th)?(?:[-/ 月]|[.,] ?)(?P<c>\d{{4}}|\d\d?)[.日]?"
    r"(?:(?:T|,? +)(?P<time>\d\d?:\d\d.*))?$"
)
_ZONE_NAME = r"(:\d\d(?:\.\d+)?(?: ?[AP]M)?) +(?:[A-Z]{3,5}|[A-Z]T|\w+/[\w/]+)$"
_SURE_FORMATS = ["%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y"]
_FORMATS = {"dmy": ["%d %m %Y", "%d %m %y"], "mdy": ["%m %d %Y", "%m %d %y"], "ymd": ["%y %m %d"]}
# strptime reads two digits as the years from 1969. Up to 2039 that is likely right, and past it either century is.
_FIRST_YEAR, _FIRST_DOUBTFUL_YEAR = 1969, 2040
_TIME, _NO_DATE = "datetime64[us]", np.datetime64("NaT", "us")

Dates = NDArray[np.datetime64]


def are_dates(values: pa.Array) -> NDArray[np.bool_]:
    """Tell which of some distinct cells are dates in some order."""
    days = _as_days(values)
    # The pattern of dates takes long to compile, and every day has two numbers.
    if not matching(days, r"\d\D+\d").any() or are_seasons(values.to_pylist()):
        return np.zeros(len(values), bool)
    return np.any([~np.isnat(dates) for dates in _readings(days).values()], axis=0)


def read_dates(table: Table, column: int, order: str | None, known: Column) -> tuple[Dates, Column]:
    """Return a column of dates, in UTC where they name a zone, and what a later table must know to be read alike.

    Without `order` the cells settle it, or else the `known` column does.
    """
    dates, order = _read(table, column, order, known)
    years = _years(dates[~np.isnat(dates)])
    first_year = None
    if len(years) and np.ptp(years) < 100 and (years.min() < _FIRST_YEAR or years.max() >= _FIRST_DOUBTFUL_YEAR):
        first_year = int(years.min() - (99 - np.ptp(years)) // 2)
    return dates, replace(known, order=order, first_year=first_year)


def _read(table: Table, column: int, order: str | None, known: Column) -> tuple[Dates, str | None]:
    """Return the dates, and the order of their parts if that was in question."""
    stored = table.columns[column]
    if pa.types.is_timestamp(stored.type) or pa.types.is_date(stored.type):
        return np.asarray(stored).astype(_TIME), None
    filled = table.filled(column)
    with suppress(pa.ArrowInvalid):
        return np.asarray(filled.cast(pa.timestamp("us"))), None

    values = filled.unique().drop_null()
    codes = np.asarray(pc.index_in(filled, values).fill_null(-1))
    is_period = np.asarray(pc.not_equal(days := _as_days(values), values))

    def refuse(wrong: NDArray[np.bool_], problem: str, advice: str) -> TableError:
        return table.stray(column, np.append(wrong, False)[codes], problem, advice)

    if (wrong := matching(values, _ZONE_NAME) & ~matching(values, "(UTC|GMT)$")).any():
        raise refuse(wrong, "names a time zone that cannot be placed", "Write its offset, such as +01:00.")
    readings = {key: dates for key, dates in _readings(days).items() if order in (None, key)}
    best = min(readings, key=lambda key: np.isnat(readings[key]).sum())
    if (wrong := np.isnat(readings[best])).any():
        raise refuse(wrong, "is not a date like the others", MEND)
    readings = {key: dates for key, dates in readings.items() if not np.isnat(dates).any()}
    in_question = order or len(readings) < len(ORDERS) or (readings["dmy"] != readings["mdy"]).any()
    # No locale writes 12.27.2024, so such dates need no order from another table, and lend none to it.
    dotted = "dmy" in readings and pc.all(pc.match_substring_regex(values, r"^\d\d?\.")).as_py()
    if dotted:
        best = "dmy"
    elif known.order in readings:
        best = str(known.order)
    else:
        # 27/12/24 is hardly 2027 if that spreads the dates over more years.
        if best != "ymd" and "ymd" in readings and np.ptp(readings["ymd"]) > np.ptp(readings[best]):
            del readings["ymd"]
        if (differing := np.any([dates != readings[best] for dates in readings.values()], axis=0)).any():
            advice = f"Set the `dates` option to the order of day, month and year: {' or '.join(readings)}."
            raise refuse(differing, "can be read as more than one date", advice)
    dates = readings[best]
    if (is_short := ~matching(values, r"^[^:]*\d{4}")).any():
        first_year = known.first_year or _first_year(_years(dates[is_short]), _years(dates[~is_short]))
        if first_year is None:
            wrong = is_short & (_years(dates) >= _FIRST_DOUBTFUL_YEAR)
            raise refuse(wrong, "may be of either century", "Save the years with four digits.")
        dates = np.where(is_short, _in_century_from(first_year, dates), dates)
    # A spreadsheet set to the other order converts the cells that it can, wrongly, and leaves the rest as text.
    converted = matching(values, r"^\d{4}-") & ~is_period
    if in_question and 0 < converted.sum() < len(values) and pd.DatetimeIndex(dates[converted]).day.max() <= 12:
        raise refuse(~converted, "is text among dates whose day and month may have been swapped", "Import them again.")
    return np.append(dates, _NO_DATE)[codes], best if in_question and not dotted else None


def _years(dates: Dates) -> NDArray[np.int64]:
    return dates.astype("M8[Y]").astype(np.int64) + 1970


def _first_year(short: NDArray[np.int64], whole: NDArray[np.int64]) -> int | None:
    """Return the first of the hundred years that two digits name, or None if the column allows two readings.

    `short` are such years as strptime reads them, and `whole` those that have four digits. Laid on a circle, years that
    form one run leave one gap that is far the widest. The run's last year of a sure century then places it.
    """
    if short.max() < _FIRST_DOUBTFUL_YEAR:
        return _FIRST_YEAR
    digits = np.unique(np.append(short, whole) % 100)
    gaps = np.diff(digits, append=digits[0] + 100)
    sure = whole if len(whole) else short[short < _FIRST_DOUBTFUL_YEAR]
    if not len(sure) or np.count_nonzero(2 * gaps > gaps.max()) > 1:
        return None
    start = digits[(gaps.argmax() + 1) % len(digits)]
    places = (sure - start) % 100
    return int(sure[places.argmax()] - places.max())


def _in_century_from(first_year: int, dates: Dates) -> Dates:
    months = dates.astype("M8[M]")
    centuries = (_years(dates) - first_year) // 100
    return (months - 1200 * centuries).astype(_TIME) + (dates - months)


def _as_days(values: pa.Array) -> pa.Array:
    """Return the cells with each month or quarter as its first day."""
    if not (may_be_period := ~matching(values, r"\d\D+\d+\D+\d")).any():
        return values
    texts = zip(values.to_pylist(), may_be_period, strict=True)
    return pa.array([(is_short and first_day(text)) or text for text, is_short in texts], pa.string())


def _readings(values: pa.Array) -> dict[str, Dates]:
    """Return the cells as dates under each order, with NaT where they are none."""
    a, b, c, time = pc.extract_regex(values, _DATE).flatten()
    # A month's name counts by its first three letters.
    days = pc.replace_substring_regex(pc.binary_join_element_wise(a, b, c, " "), r"(\pL{3})\pL+", r"\1")
    time = pc.replace_substring_regex(pc.utf8_normalize(time, "NFKC"), _ZONE_NAME, r"\1")
    # dateutil takes GMT+2 as POSIX does, for two hours behind. People mean ahead.
    time = pc.replace_substring_regex(time, r"(?i)(?:GMT|UTC) ?([-+][\d:]+)(?: \(.*\))?$", r"\1")
    codes, clocks = pd.factorize(np.asarray(pc.binary_join_element_wise("1970-01-01", time, " ")))
    moments = pd.to_datetime(clocks, format="mixed", errors="coerce", utc=True).tz_localize(None)
    since_midnight = np.append(moments.to_numpy(_TIME), _NO_DATE)[codes] - np.datetime64(0, "us")
    codes, distinct = pd.factorize(np.asarray(days))
    return {
        order: np.array([*(_day(day, _SURE_FORMATS + formats) for day in distinct), None], _TIME)[codes]
        + since_midnight
        for order, formats in _FORMATS.items()
    }


def _day(text: str, formats: list[str]) -> datetime | None:
    # Not by pandas, whose version 2 ends in the year 2262.
    for each in formats:
        with suppress(ValueError):
            return datetime.strptime(text, each)
    return None

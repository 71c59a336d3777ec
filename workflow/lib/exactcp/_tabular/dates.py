"""Reading cells as dates, in the orders that locales write, or as times, and never by a guess."""

from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from exactcp._frames.schema import ORDERS
from exactcp._tabular.errors import TableError
from exactcp._tabular.numbers import MEND
from exactcp._tabular.table import Table, matching

_WORD = r"\pL{3,9}"
_DATE = (
    rf"^(?:{_WORD}, )?(?P<a>\d{{4}}|\d\d?|{_WORD})(?:st|nd|rd|th)?(?:[-/ 年]|\. ?)"
    rf"(?P<b>\d\d?|{_WORD})(?:st|nd|rd|th)?(?:[-/ 月]|[.,] ?)(?P<c>\d{{4}}|\d\d?)[.日]?"
    r"(?:(?:T|,? +)(?P<time>\d\d?:\d\d.*))?$"
)
TIME = r"(?i)^(?:(?P<d>\d+) days?,? )?(?P<h>\d+):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:\.\d+)?))?\pZ?(?P<half>[ap]m)?$"
_ZONE_NAME = r"(:\d\d(?:\.\d+)?(?: ?[AP]M)?) +(?:[A-Z]{3,5}|[A-Z]T|\w+/[\w/]+)$"
_SURE_FORMATS = ["%Y %m %d", "%Y %b %d", "%d %b %Y", "%b %d %Y", "%d %b %y", "%b %d %y"]
_FORMATS = {"dmy": ["%d %m %Y", "%d %m %y"], "mdy": ["%m %d %Y", "%m %d %y"], "ymd": ["%y %m %d"]}
# strptime puts the years 00 to 68 into this century, but from 40 on the last is as likely.
_DOUBTFUL_YEAR = np.datetime64("2040")
_TIME, _NO_DATE = "datetime64[us]", np.datetime64("NaT", "us")

Dates = NDArray[np.datetime64]


def are_dates(values: pa.Array) -> NDArray[np.bool_]:
    """Tell which of some distinct cells are dates in some order."""
    # The pattern of dates takes long to compile, and every date has two numbers at least.
    if not (likely := matching(values, r"\d\D+\d")).any():
        return likely
    return np.any([~np.isnat(dates) for dates in _readings(values).values()], axis=0)


def read_dates(table: Table, column: int, order: str | None, likely: str | None) -> tuple[Dates, str | None]:
    """Return a column of dates, in UTC where they name a zone, and the order of their parts if that was in question.

    Without `order` the cells settle it, or else the `likely` one.
    """
    stored = table.columns[column]
    if pa.types.is_timestamp(stored.type) or pa.types.is_date(stored.type):
        return np.asarray(stored).astype(_TIME), None
    filled = table.filled(column)
    with suppress(pa.ArrowInvalid):
        return np.asarray(filled.cast(pa.timestamp("us"))), None

    values = filled.unique().drop_null()
    codes = np.asarray(pc.index_in(filled, values).fill_null(-1))

    def refuse(wrong: NDArray[np.bool_], problem: str, advice: str) -> TableError:
        return table.stray(column, np.append(wrong, False)[codes], problem, advice)

    if (wrong := matching(values, _ZONE_NAME) & ~matching(values, "(UTC|GMT)$")).any():
        raise refuse(wrong, "names a time zone that cannot be placed", "Write its offset, such as +01:00.")
    readings = {key: dates for key, dates in _readings(values).items() if order in (None, key)}
    best = min(readings, key=lambda key: np.isnat(readings[key]).sum())
    if (wrong := np.isnat(readings[best])).any():
        raise refuse(wrong, "is not a date like the others", MEND)
    readings = {key: dates for key, dates in readings.items() if not np.isnat(dates).any()}
    in_question = order or len(readings) < len(ORDERS) or (readings["dmy"] != readings["mdy"]).any()
    # No locale writes 12.27.2024, so such dates need no order from another table, and lend none to it.
    dotted = "dmy" in readings and pc.all(pc.match_substring_regex(values, r"^\d\d?\.")).as_py()
    if dotted:
        best = "dmy"
    elif likely in readings:
        best = likely
    else:
        # 27/12/24 is hardly 2027 if that spreads the dates over more years.
        if best != "ymd" and "ymd" in readings and np.ptp(readings["ymd"]) > np.ptp(readings[best]):
            del readings["ymd"]
        if (differing := np.any([dates != readings[best] for dates in readings.values()], axis=0)).any():
            advice = f"Set the `dates` option to the order of day, month and year: {' or '.join(readings)}."
            raise refuse(differing, "can be read as more than one date", advice)
    dates = readings[best]
    if (wrong := (dates >= _DOUBTFUL_YEAR) & ~matching(values, r"^[^:]*\d{4}")).any():
        raise refuse(wrong, "may be of either century", "Save the years with four digits.")
    # A spreadsheet set to the other order converts the cells that it can, wrongly, and leaves the rest as text.
    converted = matching(values, r"^\d{4}-")
    if in_question and 0 < converted.sum() < len(values) and pd.DatetimeIndex(dates[converted]).day.max() <= 12:
        raise refuse(~converted, "is text among dates whose day and month may have been swapped", "Import them again.")
    return np.append(dates, _NO_DATE)[codes], best if in_question and not dotted else None


def read_times(table: Table, column: int) -> NDArray[np.timedelta64]:
    """Return times of day as the time since midnight, and durations such as 26:30:00 as they are."""
    filled = table.filled(column)
    if (wrong := ~matching(filled, TIME, gap=True)).any():
        raise table.stray(column, wrong, "is not a time like the others", MEND)
    parts = pc.extract_regex(filled, TIME).flatten()[:4]
    days, hours, minutes, seconds = (np.asarray(pc.utf8_lpad(part, 1, "0").cast(pa.float64())) for part in parts)
    hours = np.where(matching(filled, "(?i)m$"), hours % 12 + 12 * matching(filled, "(?i)pm$"), hours)
    return np.round((((days * 24 + hours) * 60 + minutes) * 60 + seconds) * 1e6).astype("m8[us]")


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

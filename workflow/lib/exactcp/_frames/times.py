"""Dates, durations and times of day as days, in whatever unit or type they are stored."""

import re
from collections.abc import Collection
from datetime import time
from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Floats

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[-+][\d:]+)?)?", re.ASCII)
_YEAR = r"(?P<year>(?:1[5-9]|2[01])\d\d)"
_PERIODS = [
    re.compile(pattern, re.ASCII | re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}(?:[-/]|[- ]?M)(?P<month>0[1-9]|1[0-2])",
        rf"(?P<month>0?[1-9]|1[0-2])[-/]{_YEAR}",
        rf"{_YEAR}[-/ ]?Q(?P<quarter>[1-4])",
        rf"Q(?P<quarter>[1-4])[-/ ]?{_YEAR}",
        rf"{_YEAR}[-/ ](?P<name>[a-z]{{3,9}})",
        rf"(?P<name>[a-z]{{3,9}})\.?,?[-/ ]{_YEAR}",
    )
]
_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905


def first_day(text: str) -> str | None:
    """Return the first day of a month or quarter as ISO writes it, or None if the text names none.

    >>> [first_day(text) for text in ("2010-03", "2010-Q2", "Sept 2010", "2010-13")]
    ['2010-03-01', '2010-04-01', '2010-09-01', None]
    """
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _PERIODS)), None)
    if match is None:
        return None
    parts = match.groupdict()
    if "name" in parts:
        month = next((number for number, name in enumerate(_MONTHS, 1) if name.startswith(parts["name"].lower())), 0)
    else:
        month = 3 * int(parts["quarter"]) - 2 if "quarter" in parts else int(parts["month"])
    return f"{parts['year']}-{month:02}-01" if month else None


def are_seasons(texts: Collection[str]) -> bool:
    """Tell 2010-11, 2011-12 and 2012-13, which each span two years, from months."""
    spans = (re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text) for text in texts)
    return len(texts) > 1 and all(span and (int(span[1]) + 1) % 100 == int(span[2]) for span in spans)


def are_plain_dates(texts: pd.Series) -> bool:
    """Tell whether all texts are dates that allow one reading: ISO dates, months or quarters."""

    def is_date(text: str) -> bool:
        return bool(pd.Timestamp(text) if _ISO_DATE.fullmatch(text) else first_day(text))

    try:
        # The first cell alone rules out nearly every column, and at no cost.
        if not is_date(texts.iloc[0]):
            return False
        distinct = texts.unique()
        return all(map(is_date, distinct)) and not are_seasons(distinct)
    except ValueError:
        return False


def in_days(column: pd.Series) -> Floats:
    """Return dates as days since 1970 in UTC, and durations and times of day as days, with NaN for gaps."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "Mm":
        return np.where(column.isna(), np.nan, _microseconds(column.to_numpy()) / 86_400e6)
    codes, values = pd.factorize(column)
    return np.append([_microseconds(_as_numpy(value)) / 86_400e6 for value in values], np.nan)[codes]


def as_dates(days: Floats) -> np.ndarray:
    """Undo `in_days` for dates. Days hold no more than a date's milliseconds."""
    return np.round(days * 86_400e3).astype("datetime64[ms]").astype("datetime64[us]")


def _microseconds(times: Any) -> Any:
    return times.astype(f"{times.dtype.kind}8[us]").view(np.int64)


def _as_numpy(value: Any) -> np.datetime64 | np.timedelta64:
    if isinstance(value, time):
        return pd.Timedelta(value.replace(tzinfo=None).isoformat()).asm8
    if pd.api.types.infer_dtype([value]).startswith("timedelta"):
        return pd.Timedelta(value).asm8
    if isinstance(value, str):
        value = first_day(value) or value
    return pd.Timestamp(value.start_time if isinstance(value, pd.Period) else value).asm8

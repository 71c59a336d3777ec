"""Dates, durations and times of day as days, in whatever unit or type they are stored."""

import re
from datetime import time
from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Floats

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d[\d:.]*(Z|[-+][\d:]+)?)?", re.ASCII)


def are_iso_dates(texts: pd.Series) -> bool:
    try:
        # The first cell alone rules out nearly every column, and at no cost.
        return all(
            _ISO_DATE.fullmatch(text) and pd.Timestamp(text) for part in (texts[:1], texts) for text in part.unique()
        )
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


def _microseconds(times: Any) -> Any:
    return times.astype(f"{times.dtype.kind}8[us]").view(np.int64)


def _as_numpy(value: Any) -> np.datetime64 | np.timedelta64:
    if isinstance(value, time):
        return pd.Timedelta(value.replace(tzinfo=None).isoformat()).asm8
    if pd.api.types.infer_dtype([value]).startswith("timedelta"):
        return pd.Timedelta(value).asm8
    return pd.Timestamp(value.start_time if isinstance(value, pd.Period) else value).asm8

"""Finding a table's time and its series, for Python and the command alike."""

import re
from itertools import combinations

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._frames.cells import kind_of
from exactcp._frames.dependence import likely_times, words
from exactcp._frames.schema import CATEGORY, DATE, NUMBER
from exactcp._frames.times import in_days

_YEAR_NAME = re.compile(r"\b(years?|yr|fy)\b|^(time|date|period|season)$")
_FIRST_YEAR, _LAST_YEAR = 1500, 2200
_MOST_TRIED = (64, 10, 6)  # columns, to name the series alone, in pairs and in threes
_MOST_REPEATS = 0.02  # the share of rows that may repeat a time of their series, as a slip or a change of clocks does
_FEWEST_ROWS, _LEAST_FILLED = 5, 0.5  # of a usual series. Shorter ones could not be backtested


def time_values(column: pd.Series) -> Floats:
    """Return dates as days, and numbers as they are, with NaN for gaps."""
    return column.to_numpy(float, na_value=np.nan) if kind_of(column) == NUMBER else in_days(column)


def could_be_years(values: Floats) -> bool:
    return bool(np.nanmin(values) >= _FIRST_YEAR and np.nanmax(values) <= _LAST_YEAR)


def time_of(frame: pd.DataFrame) -> str | None:
    """Return the column of dates that puts the rows in order or, if there is none, such a column of years.

    >>> time_of(pd.DataFrame({"born": [1990, 1984], "year": [2020, 2021], "units": [2000, 2100]}))
    'year'
    """
    dates, years = {}, {}
    for name, cells in frame.items():
        kind = kind_of(cells) if isinstance(name, str) else None
        if kind == DATE:
            dates[name] = pd.Series(time_values(cells))
        elif kind == NUMBER and _YEAR_NAME.search(words(name)) and could_be_years(time_values(cells)):
            years[name] = pd.Series(time_values(cells))
    return next(iter(likely_times(dates) or likely_times(years)), None)


def series_of(frame: pd.DataFrame, time: str) -> list[str]:
    """Return the fewest columns that make the times unique. One series has none, and nor has a log.

    Any column of many values makes the times of a log unique. But a series has a row at most of the times in its span.

    >>> sales = pd.DataFrame({"year": [*range(2020, 2026)] * 2, "store": [1] * 6 + [2] * 6, "area": range(12)})
    >>> series_of(sales, "year")
    ['store']
    """
    times = pd.factorize(time_values(frame[time]), sort=True)[0]
    if _are_unique(times, np.zeros_like(times)):
        return []
    codes = _candidates(frame.drop(columns=time))
    for size, most in enumerate(_MOST_TRIED, 1):
        for names in combinations(list(codes)[:most], size):
            series = codes[names[0]]
            for name in names[1:]:
                series = _pairs(series, codes[name])
            if _are_unique(times, series) and _are_filled(times, series):
                return [name for name in frame.columns if name in names]
    return []


def _candidates(frame: pd.DataFrame) -> dict[str, Ints]:
    """Return the codes of columns that could name series: categories before whole numbers, and the coarsest first."""
    codes, ranks = {}, {}
    for name, cells in frame.items():
        kind = kind_of(cells)
        if kind == CATEGORY or (kind == NUMBER and not np.nansum(time_values(cells) % 1)):
            codes[name], values = pd.factorize(cells, use_na_sentinel=False)
            if 1 < len(values) <= len(frame) / 2:
                ranks[name] = kind == NUMBER, len(values), str(name)
    return {name: codes[name] for name in sorted(ranks, key=ranks.__getitem__)}


def _pairs(first: Ints, second: Ints) -> Ints:
    return pd.factorize(first * (second.max() + 1) + second)[0]


def _are_unique(times: Ints, series: Ints) -> bool:
    return _pairs(series, times).max() + 1 >= (1 - _MOST_REPEATS) * len(times)


def _are_filled(times: Ints, series: Ints) -> bool:
    spans = pd.Series(times).groupby(series).agg(["min", "max", "size"])
    n_times = (spans["max"] - spans["min"] + 1).sum()
    is_long = spans["size"].to_numpy()[series] >= _FEWEST_ROWS
    return bool(is_long.mean() >= 0.5 and len(times) >= _LEAST_FILLED * n_times)

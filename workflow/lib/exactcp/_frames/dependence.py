"""Finding the columns that tie rows together, an id that repeats and a date, for Python and the command alike."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import TypeVar

import pandas as pd

ID_NAME = re.compile(r"^(id|uuid|row ?(names?|id)|rownum)\b|\b(id|uuid)$")
_HAS_MANY_ROWS = re.compile(
    r"(subject|subj|patient|participant|person|individual|respondent|customer|client|user|household|student|employee"
    r"|animal)( ?(id|no|nr|num|number|code|key|name))?"
)
_OF_BIRTH = re.compile(r"(?i)birth|born|^dob$")
_FEWEST_IDS, _LEAST_ROWS_AN_ID = 10, 1.05

Key = TypeVar("Key")


def words(name: str) -> str:
    """Return 'customer id' for CustomerID, customer_id and the like."""
    return re.sub(r"[\s_.-]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).strip().lower()


# A model that learns row by row asks again after each.
@lru_cache(maxsize=4096)
def is_id_name(name: str) -> bool:
    return bool(ID_NAME.search(words(name)) or _HAS_MANY_ROWS.fullmatch(words(name)))


def repeating_id(columns: Mapping[Key, pd.Series]) -> Key | None:
    """Return the column of ids whose values repeat, and are too many for a mere category. Of several, the finest."""
    counts = {}
    for key, cells in columns.items():
        if _FEWEST_IDS <= (count := cells.nunique()) <= cells.count() / _LEAST_ROWS_AN_ID:
            counts[key] = count
    return max(counts, key=counts.__getitem__, default=None)


def likely_times(dates: Mapping[str, pd.Series]) -> list[str]:
    """Return the columns of dates that could put the rows in order.

    One that the table is sorted by comes first, and then the latest, as a sale is later than a customer's first visit.
    """
    whole = [name for name, cells in dates.items() if cells.notna().all() and cells.nunique() > 1]
    names = [name for name in whole if not _OF_BIRTH.search(name)]

    def rank(name: str) -> tuple[bool, float]:
        cells = dates[name]
        return not (cells.is_monotonic_increasing or cells.is_monotonic_decreasing), -cells.median()

    return sorted(names, key=rank)

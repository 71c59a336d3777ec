"""Finding the row of column names, under any title, and matching names as people vary them."""

import re
import unicodedata
from collections.abc import Sequence
from statistics import median_low
from typing import NamedTuple

HEAD_ROWS = 100
"""How many rows from the top are searched for the header."""


class Header(NamedTuple):
    """The position of the likeliest header among some rows, and how many wanted names it has."""

    position: int
    matches: int


def name_key(name: str) -> str:
    """Return what is left of a column name without its case and the spelling of its gaps."""
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


def name_order(name: str) -> tuple[str, str]:
    """Return the key by which columns are sorted."""
    return name_key(name), name


def find_header(head: Sequence[Sequence[str]], wanted: Sequence[str]) -> Header:
    """Return the first row that has the most `wanted` names and, if there is a choice, spans the table."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in head]
    if not any(filled):
        return Header(0, 0)
    # The lower half of the rows is data even under a long title.
    counts = [count for count in filled if count]
    width = median_low(counts[len(counts) // 2 :])
    # One name may be missing: that of a column of row labels.
    spanning = max(width - 1, min(width, 2))
    keys = {name_key(name) for name in wanted}
    scores = []
    for row, count in zip(head, filled, strict=True):
        scores.append((len(keys.intersection(map(name_key, row))), count >= spanning))
        if scores[-1] == (len(keys), True):
            break
    best = max(scores)
    return Header(scores.index(best), matches=best[0])

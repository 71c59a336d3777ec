"""The columns that a bag has after the user's own: the calendar of each date, and last the words of each text.

Each depends on its row alone, so nothing is learnt. One that never varies is kept, since a test row might vary it.
"""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._frames.calendars import CYCLES, calendar
from exactcp._frames.columns import Columns
from exactcp._frames.words import N_WORD_COLUMNS

WORDS = "words"


class Derived(NamedTuple):
    """What a bag has in place of a name for such a column."""

    source: int  # the position of the user's column
    part: str  # a cycle of the calendar, or WORDS


def with_derived(rows: Floats, columns: Columns) -> Floats:
    """Return the rows of a raw table with those columns."""
    calendars = [calendar(rows[:, date]) for date in columns.dates]
    words = [columns.words(text, rows[:, text]) for text in columns.texts]
    return np.hstack([rows, *calendars, *words]) if calendars or words else rows


def bag_with_derived(bag: Bag, columns: Columns) -> Bag:
    """Return the same for a bag. Columns that had no names get their positions."""
    added = [Derived(date, cycle) for date in columns.dates for cycle in CYCLES]
    added += [Derived(text, WORDS) for text in columns.texts for _ in range(N_WORD_COLUMNS)]
    if not added:
        return bag
    own_names = range(bag.X.shape[1]) if bag.names is None else bag.names
    categorical = np.append(np.asarray(bag.categorical), np.zeros(len(added), bool))
    return bag._replace(X=with_derived(bag.X, columns), names=[*own_names, *added], categorical=categorical)


def derived_columns(bag: Bag) -> dict[int, Derived]:
    """Return them by their positions."""
    names = () if bag.names is None else bag.names
    return {place: name for place, name in enumerate(names) if isinstance(name, Derived)}


def word_columns(bag: Bag) -> dict[int, list[int]]:
    """Return the positions of the word columns, by that of their text."""
    found: dict[int, list[int]] = {}
    for place, column in derived_columns(bag).items():
        if column.part == WORDS:
            found.setdefault(column.source, []).append(place)
    return found


def of_texts(bag: Bag) -> list[int]:
    """Return the positions of the texts and of their words."""
    return [place for text, places in word_columns(bag).items() for place in (text, *places)]


def own_columns(bag: Bag) -> Ints:
    """Return the position of the user's column for each column of a bag of a raw table."""
    positions = np.arange(bag.X.shape[1])
    for place, column in derived_columns(bag).items():
        positions[place] = column.source
    return positions

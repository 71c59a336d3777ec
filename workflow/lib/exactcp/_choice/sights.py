"""Which columns a family of candidates sees, where a table has dates or texts.

A kernel weighs all of its columns alike, so a calendar that does not matter would blur the columns that do. Families
therefore see different parts of it, or none, and the choice among the candidates finds out which part matters.
In the same way, they give the words of texts one of a few weights, or none.
"""

from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats
from exactcp._choice.texts import without_texts
from exactcp._conformal.bag import Bag
from exactcp._frames.calendars import DAY, WEEK, YEAR
from exactcp._frames.derived import derived_columns, of_texts


class Sight(NamedTuple):
    n_columns: int  # of the raw table. Distances and products are means over those
    hidden: tuple[int, ...]  # among the encoded columns
    description: str  # what it adds to a candidate's name
    word_reach: int = 0  # so many unshared words divide a kernel by e. With 0, no words are seen

    @classmethod
    def without(cls, bag: Bag, places: list[int], description: str) -> Self:
        """Hide some columns of numbers. The encoding puts all of those first, in their order."""
        categorical = np.asarray(without_texts(bag).categorical)
        hidden = tuple(place - int(categorical[:place].sum()) for place in places)
        return cls(max(bag.X.shape[1] - len(places) - len(of_texts(bag)), 1), hidden, description)

    def with_words(self, reach: int) -> Self:
        return self._replace(description=f"{self.description} with words at 1/{reach}", word_reach=reach)

    def of(self, points: Floats) -> Floats:
        return np.delete(points, self.hidden, axis=1) if self.hidden else points


class Sights(NamedTuple):
    """All have the columns that are not dates."""

    plain: Sight  # with the count of days
    dateless: Sight
    week: Sight  # with the time of day and the weekday
    year: Sight  # with the place in the year
    whole: Sight

    @classmethod
    def of(cls, bag: Bag) -> Self:
        columns = derived_columns(bag)
        dates = [column.source for column in columns.values() if column.part == DAY]
        of_year = [place for place, column in columns.items() if column.part == YEAR]
        of_week = [place for place, column in columns.items() if column.part in (DAY, WEEK)]
        return cls(
            plain=Sight.without(bag, of_week + of_year, ""),
            dateless=Sight.without(bag, dates + of_week + of_year, " without dates" if dates else ""),
            week=Sight.without(bag, dates + of_year, " by time of week"),
            year=Sight.without(bag, dates + of_week, " by time of year"),
            whole=Sight.without(bag, [], " with the calendar"),
        )

    @property
    def has_dates(self) -> bool:
        return bool(self.plain.hidden)

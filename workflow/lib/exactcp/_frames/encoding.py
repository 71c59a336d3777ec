"""Scales, gaps and categories of a raw table, learnt from the bag with the test row in it.

- A column of numbers is divided by the power of two nearest to its standard deviation, which loses no digit.
- A gap in it gets the column's lower median, rounded to a quarter of that scale, and a further column marks the gaps.
- A category gets a column of its own, and so do the gaps among categories.

All that is learnt is rounded, so one more row seldom changes it. The test rows of a batch therefore fall into a few
*variants*, each of which encodes the training rows in one way and so needs one fit.
"""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._checks import RowsWarning, check_magnitude, warn

MOST_ENTRIES = 500_000_000
_MANY_VARIANTS = 50
# Whole numbers can put a deviation exactly midway between two powers, where rounding errors would decide.
_MIDWAY = 0.5 + 1e-7 * np.pi
# Gaps among categories sort before every category.
_GAP = -1.0

#: Where an *unseen* column goes: one for a category or a gap that only the test row has. It is "placed" where it would
#: be had a training row had it. For a measure that ignores the order of columns, such columns are "counted" and come
#: last. For one that also ignores columns of zeros, they are "padded" to one number for the whole batch.
Unseen = Literal["placed", "counted", "padded"]


class Variant(NamedTuple):
    """All that the encoded training rows depend on."""

    exponents: tuple[int, ...]
    fills: tuple[float, ...]  # for the columns in which training rows have gaps
    unseen: tuple[int, ...]  # for each unseen column, how many of the training rows' indicator columns come before it


def _shared(exponents: Ints) -> Ints:
    """Give the median scale to the columns within a factor of 2 of it, if they are many and nearly all.

    Embeddings and spectra are like that. Rounding each scale by itself would distort them, and need many more fits.
    """
    if exponents.shape[1] < 32:
        return exponents
    median = np.sort(exponents, axis=1)[:, [exponents.shape[1] // 2]]
    alike = np.abs(exponents - median) <= 1
    return np.where(alike & (alike.mean(axis=1, keepdims=True) >= 0.9), median, exponents)


class TableEncoding:
    def __init__(self, X: Floats, categorical: Bools | None, unseen: Unseen, share_scales: bool = False) -> None:
        """With `share_scales`, many columns of like size are taken to be in one unit, and get one scale."""
        self.X, self.unseen, self.share_scales = X, unseen, share_scales
        self.categorical = np.zeros(X.shape[1], dtype=bool) if categorical is None else categorical
        numbers = X[:, ~self.categorical]
        self.count = (~np.isnan(numbers)).sum(axis=0)
        self.has_gaps = self.count < len(X)
        self.marked = {column: np.unique(marks) for column, _, marks in self._marks(X)}
        self.starts = np.cumsum([0, *(len(self.marked.get(column, ())) for column in range(X.shape[1]))])
        self._check_size()

        ascending, columns = np.sort(numbers, axis=0), np.arange(numbers.shape[1])
        self.median = np.nan_to_num(ascending[np.maximum(self.count - 1, 0) // 2, columns])
        # One more value moves the lower median to that value, clipped to these two.
        self.middle = [
            np.where((rank >= 0) & (rank < self.count), ascending[rank.clip(0, len(X) - 1), columns], beyond)
            for rank, beyond in ((self.count // 2 - 1, -np.inf), (self.count // 2, np.inf))
        ]
        # Measured from the median and in units of the largest step, so that nothing cancels or underflows.
        steps = np.nan_to_num(numbers - self.median)
        unit = np.ldexp(1.0, np.frexp(np.abs(steps).max(axis=0))[1])
        self.mean_step = steps.sum(axis=0) / np.maximum(self.count, 1)
        self.norm = unit * np.sqrt(np.nansum(((numbers - self.median - self.mean_step) / unit) ** 2, axis=0))
        self.is_zero = (self.norm == 0) & (self.median == 0) & ~self.has_gaps

    def has_columns_of(self, other: "TableEncoding") -> bool:
        """Return whether a variant encodes a row in the same way in both."""
        is_alike = self.marked.keys() == other.marked.keys() and np.array_equal(self.categorical, other.categorical)
        return is_alike and all(np.array_equal(marks, other.marked[column]) for column, marks in self.marked.items())

    def _check_size(self) -> None:
        width = len(self.count) + self.starts[-1]
        if len(self.X) * width > MOST_ENTRIES:
            raise ValueError(
                f"Encoded, X has {width:,} columns for {len(self.X):,} rows, but the limit is {MOST_ENTRIES:,} cells. "
                "Leave out columns of ids, or use Auto or Forest, which take any number of categories."
            )

    def _marks(self, X: Floats) -> Iterator[tuple[int, Ints, Floats]]:
        """Yield each column that calls for indicators, the rows that do, and what each of them indicates."""
        gaps = np.isnan(X)
        for column in np.flatnonzero(self.categorical | gaps.any(axis=0)).tolist():
            rows = np.flatnonzero(gaps[:, column] | self.categorical[column])
            yield column, rows, np.nan_to_num(X[rows, column], nan=_GAP)

    def _learnt(self, numbers: Floats) -> tuple[Ints, Floats]:
        """Return the exponents of the scales, and the fills, on the bag with each row in turn."""
        present = ~np.isnan(numbers)
        count = np.maximum(self.count + present, 1)
        # Welford's update: a value at distance δ from the mean adds δ²·n/(n + 1) to the sum of squares.
        added = np.nan_to_num(numbers - self.median - self.mean_step) * np.sqrt(self.count / count)
        deviation = np.hypot(self.norm, added) / np.sqrt(count)
        median = np.where(present, np.clip(numbers, *self.middle), self.median)
        # A constant column has no deviation, so its size sets its scale.
        size = np.where(deviation > 0, deviation, np.where(median != 0, np.abs(median), 1))
        exponents = np.floor(np.log2(size) + _MIDWAY).astype(int)
        exponents = _shared(exponents) if self.share_scales else exponents
        return exponents, np.ldexp(np.round(np.ldexp(median, 2 - exponents)), exponents - 2) + 0.0

    def _indicators(self, X: Floats) -> tuple[Ints, Ints, Bools]:
        """Return the row of each mark, its place among the training rows' indicators, and whether it is one of them."""
        found = [(np.empty(0, int), np.empty(0, int), np.empty(0, bool))]
        for column, rows, marks in self._marks(X):
            marked = self.marked.get(column, np.empty(0))
            places = marked.searchsorted(marks)
            found.append((rows, self.starts[column] + places, np.append(marked, np.nan)[places] == marks))
        rows, places, known = map(np.concatenate, zip(*found, strict=True))
        return rows, places, known

    def _variant(self, exponents: Ints, fills: Floats, unseen: list[int]) -> Variant:
        return Variant(
            tuple(np.where(self.is_zero, 0, exponents).tolist()), tuple(fills[self.has_gaps].tolist()), tuple(unseen)
        )

    @property
    def own_variant(self) -> Variant:
        """The variant of the training rows alone, which most test rows leave as it is."""
        exponents, fills = self._learnt(np.full((1, len(self.count)), np.nan))
        return self._variant(exponents[0], fills[0], [])

    def training_rows(self, variant: Variant) -> Floats:
        fills = np.zeros(len(self.count))
        fills[self.has_gaps] = variant.fills
        return self._encoded(self.X, np.array(variant.exponents, dtype=int), fills, variant.unseen)

    def as_fitted(self, X: Floats) -> Floats:
        """Encode rows by what the training rows alone teach, as inductive prediction does."""
        return self._encoded(X, *self._learnt(np.full((1, len(self.count)), np.nan)), ())

    def variants(self, X: Floats, warn_of_many: bool = False) -> dict[Variant, Ints]:
        """Return the positions of the test rows that lead to each variant."""
        rows, places, known = self._indicators(X)
        unseen: list[list[int]] = [[] for _ in X]
        for row, place in zip(rows[~known].tolist(), places[~known].tolist(), strict=True):
            unseen[row].append(place if self.unseen == "placed" else int(self.starts[-1]))
        if self.unseen == "padded":
            unseen = [max(unseen, key=len)] * len(X)
        members: dict[Variant, list[int]] = {}
        for row, learnt in enumerate(zip(*self._learnt(X[:, ~self.categorical]), unseen, strict=True)):
            members.setdefault(self._variant(*learnt), []).append(row)
        if warn_of_many and len(members) > _MANY_VARIANTS:
            message = (
                f"These {len(X)} rows need {len(members)} fits, since each changes a column's scale or fill value, or "
                "brings new categories. That is exact but slow. It comes of few examples for so many columns, or of "
                "rows far outside the examples' range."
            )
            warn(RowsWarning(message, topic="many fits"))
        return {variant: np.array(rows) for variant, rows in members.items()}

    def test_rows(self, X: Floats, variant: Variant) -> Floats:
        """Encode test rows that all lead to this variant."""
        encoded = self._encoded(X, *self._learnt(X[:, ~self.categorical]), variant.unseen)
        rows, _, known = self._indicators(X)
        rows = np.sort(rows[~known])
        # A row's first new mark takes the first unseen column, and so on.
        nth = np.arange(len(rows)) - rows.searchsorted(rows)
        encoded[rows, len(self.count) + np.array(variant.unseen, dtype=int)[nth] + nth] = 1
        return encoded

    def _encoded(self, X: Floats, exponents: Ints, fills: Floats, unseen: tuple[int, ...]) -> Floats:
        numbers, width = X[:, ~self.categorical], len(self.count)
        encoded = np.zeros((len(X), width + self.starts[-1] + len(unseen)))
        encoded[:, :width] = np.ldexp(np.where(np.isnan(numbers), fills, numbers), -exponents)
        rows, places, known = self._indicators(X)
        encoded[rows[known], width + places[known] + np.searchsorted(unseen, places[known], "right")] = 1
        check_magnitude("X, once scaled,", encoded)
        return encoded

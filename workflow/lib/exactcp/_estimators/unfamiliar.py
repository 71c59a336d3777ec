"""Cells unlike any that the examples have, of which no model can have learnt anything.

Such a cell is a gap in a column that never had one, a category that is new where new ones are rare, or a number far
beyond the examples' range. To see how much that matters, some examples, the *donors*, lend the row their own cells.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._frames.cells import distinct_numbers
from exactcp._frames.derived import of_texts
from exactcp._pilot.shuffle import shuffled

N_DONORS = 24
# Where this share of the examples are alone in their category, the ranking has enough rows that are like a new one.
_USUAL_NOVELTY = 0.02
# Ordinary rows now and then lie this far beyond the range, in the unit of the degrees, and more so with few examples.
_NEAR, _NEAR_TIMES_ROOT = 0.25, 3.0


class Unfamiliar(NamedTuple):
    """Some rows with such cells."""

    rows: Ints
    cells: Bools  # (rows, columns)
    #: 1 for a gap or a category. A number has its distance beyond the range, over the examples' distance from that end.
    degrees: Floats
    anchors: Floats  # the rows, with their numbers moved back into the range
    columns_with_gaps: Ints  # among those cells


class Familiar:
    """What the columns of a raw table have held."""

    def __init__(self, bag: Bag) -> None:
        self.bag = bag
        self.is_number = np.ones(bag.X.shape[1], bool) if bag.categorical is None else ~bag.categorical
        #: Of a text and its words, only a gap can be unfamiliar.
        self.is_of_text = np.isin(np.arange(bag.X.shape[1]), of_texts(bag))

    @cached_property
    def _ranges(self) -> tuple[Floats, Floats]:
        return np.fmin.reduce(self.bag.X), np.fmax.reduce(self.bag.X)

    @cached_property
    def _is_full(self) -> Bools:
        return ~np.isnan(self.bag.X).any(axis=0)

    @cached_property
    def _categories(self) -> dict[int, set[float]]:
        """Those of each column in which a new one is rare."""
        categories = {}
        for place in np.flatnonzero(~self.is_number & ~self.is_of_text).tolist():
            distinct, counts = np.unique(self.bag.X[:, place], return_counts=True)
            if np.count_nonzero(counts == 1) < _USUAL_NOVELTY * len(self.bag.X):
                categories[place] = distinct_numbers(distinct)
        return categories

    @cached_property
    def donors(self) -> Floats:
        """Examples from the whole range of the labels or targets."""
        order = shuffled(self.bag)
        order = order[np.argsort(self.bag.y[order], kind="stable")]
        return self.bag.X[order[(2 * np.arange(N_DONORS) + 1) * len(order) // (2 * N_DONORS)]]

    def unfamiliar(self, X: Floats) -> Unfamiliar:
        lows, highs = self._ranges
        is_gap = np.isnan(X)
        # No model uses a column that never varied.
        varies = lows < highs
        are_new = is_gap & self._is_full
        for place, known in self._categories.items():
            if unseen := distinct_numbers(X[:, place]) - known:
                are_new[:, place] |= np.isin(X[:, place], list(unseen))
        degrees = (are_new & varies).astype(float)
        near = max(_NEAR, _NEAR_TIMES_ROOT / np.sqrt(len(self.bag.y)))
        are_beyond = ((lows > X) | (highs < X)) & varies & self.is_number & ~self.is_of_text
        for place in np.flatnonzero(are_beyond.any(axis=0)).tolist():
            beyond = np.flatnonzero(are_beyond[:, place])
            degrees[beyond, place] = (self._overshoots(X[beyond, place], place) - near).clip(0)

        rows = np.flatnonzero(degrees.any(axis=1))
        cells = degrees[rows] > 0
        anchors = np.where(cells & are_beyond[rows], X[rows].clip(lows, highs), X[rows])
        with_gaps = np.flatnonzero((cells & is_gap[rows]).any(axis=0))
        return Unfamiliar(rows, cells, degrees[rows].max(axis=1), anchors, with_gaps)

    def with_donors(self, found: Unfamiliar, rows: slice) -> Floats:
        """Return each of some of those rows once for each donor, as (rows × donors, columns)."""
        lent = np.where(found.cells[rows, None], self.donors, found.anchors[rows, None])
        return lent.reshape(-1, lent.shape[-1])

    def _overshoots(self, cells: Floats, place: int) -> Floats:
        low, high = (ends[place] for ends in self._ranges)
        # In units of the range, so that no square overflows.
        column = (self.bag.X[:, place] - low) / (high - low)
        with np.errstate(over="ignore"):
            cells = ((cells - low) / (high - low)).clip(-1e100, 1e100)
        below = -cells / np.sqrt(np.nanmean(column**2))
        above = (cells - 1) / np.sqrt(np.nanmean((1 - column) ** 2))
        return np.maximum(below, above)

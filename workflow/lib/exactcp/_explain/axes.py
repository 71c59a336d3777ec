"""One column as a short axis of codes, on which distances are about standard deviations.

An axis is learnt from the teaching rows alone. `alone` then says how far cells lie from the nearest of some other
cells, which more of those can only lessen.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints

# Far values are drawn in from about the knee, or a column with a long tail would hide all others.
_KNEE, _FARTHEST, _STEP = 3.0, 12.0, 0.25
_PLACES = np.arange(-_FARTHEST, _FARTHEST + _STEP, _STEP)
_MISMATCH = 2.0  # the distance of a category or a gap that is certainly out of place
_CERTAIN_FROM = 400  # rows for each such cell
_MOST_CATEGORIES, _FEWEST_OF_A_CATEGORY = 32, 5
_GAP = -1.0  # no category's number is negative


def _mismatch(rows_for_each: Floats | float) -> Floats:
    """Return the distance of a cell that is unlike all of some rows. It is less where that happens often."""
    certainty = np.log(np.maximum(rows_for_each, 1)) / np.log(_CERTAIN_FROM)
    return _MISMATCH * np.minimum(certainty, 1)


@dataclass(frozen=True)
class Numbers:
    """The last code is that of a gap, which is near to no number."""

    centre: float
    spread: float
    between: Floats  # the distance from each code to each other

    @classmethod
    def fit(cls, column: Floats, n_examples: int) -> Self:
        low, centre, high = np.nanquantile(column, [0.025, 0.5, 0.975])
        # A column that is nearly always the same has only its range to go by.
        spread = ((high - low) or (np.nanmax(column) - np.nanmin(column))) / 4
        between = np.pad(np.abs(_PLACES - _PLACES[:, None]), (0, 1))
        n_gaps = int(np.isnan(column).sum())
        between[:-1, -1] = np.inf
        between[-1, :-1] = _mismatch(n_gaps or 4 * n_examples)
        return cls(centre, spread, between)

    def codes(self, column: Floats) -> Ints:
        with np.errstate(over="ignore"):
            scores = (column - self.centre) / self.spread
        places = (_KNEE * np.arcsinh(scores / _KNEE)).clip(-_FARTHEST, _FARTHEST)
        return np.nan_to_num(np.rint((places + _FARTHEST) / _STEP), nan=len(_PLACES)).astype(np.intp)

    def counts(self, column: Floats) -> Ints:
        return np.bincount(self.codes(column), minlength=len(self.between))

    def alone(self, column: Floats, counts: Ints, is_counted: bool) -> Floats:
        """If the column `is_counted` itself, each cell is left out of its own count."""
        others = counts - is_counted * np.eye(len(counts), dtype=int)
        return np.where(others > 0, self.between, np.inf).min(axis=1)[self.codes(column)]


@dataclass(frozen=True)
class Categories:
    """A gap is one of them. The frequent ones have a code each, and all others share the last."""

    frequent: pd.Index
    between: Floats
    of_new: float  # the distance of a category that no other row has

    @classmethod
    def fit(cls, column: Floats, n_examples: int) -> Self:
        codes, distinct = pd.factorize(_with_gaps_marked(column))
        counts = np.bincount(codes)
        commonest = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
        frequent = commonest[counts[commonest] >= _FEWEST_OF_A_CATEGORY]
        # What few rows of a category lack says little, and the rare ones have nothing in common.
        to_leave = _mismatch(np.append(counts[frequent], 0))
        between = to_leave[:, None] * (1 - np.eye(len(to_leave)))
        # New categories are as frequent as the rows that are alone in theirs (Good, 1953).
        share_of_new = np.count_nonzero(counts == 1) / len(column) + 1 / (4 * n_examples)
        return cls(pd.Index(distinct[frequent]), between, float(_mismatch(1 / share_of_new)))

    def codes(self, column: Floats) -> Ints:
        return self.frequent.get_indexer(_with_gaps_marked(column)) % len(self.between)

    @staticmethod
    def counts(column: Floats) -> Floats:
        """Return the cells in order, in which a search counts any of them."""
        return np.sort(_with_gaps_marked(column))

    def alone(self, column: Floats, counts: Floats, is_counted: bool) -> Floats:
        cells = _with_gaps_marked(column)
        others = counts.searchsorted(cells, "right") - counts.searchsorted(cells) - is_counted
        return self.of_new * (others == 0)


def _with_gaps_marked(column: Floats) -> Floats:
    return np.where(np.isnan(column), _GAP, column)


Axis = Numbers | Categories


def axis_of(column: Floats, is_categorical: bool, n_examples: int) -> Axis:
    """A number that never varies has no unit, so any other is to it as a new category is."""
    varies = np.fmin.reduce(column) < np.fmax.reduce(column)
    kind = Numbers if varies and not is_categorical else Categories
    return kind.fit(column, n_examples)

"""One column as a short axis of codes, on which distances are about standard deviations."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints

_STEP = 0.25
# Far values are drawn in from about here, or a column with a long tail would hide all others.
_KNEE, _FARTHEST = 3.0, 12.0
_MISMATCH = 2.0  # the distance of a category or a gap that is certainly out of place
_CERTAIN_FROM = 1000  # rows, all of which lack it
_MOST_CATEGORIES, _FEWEST_OF_A_CATEGORY = 32, 5
_GAP = -1.0  # no category's number is negative


def _mismatch(rows_for_each_surprise: Floats | float) -> Floats:
    """Return the distance of a cell that is unlike all of some rows. It is less where that happens often."""
    certainty = np.log(np.maximum(rows_for_each_surprise, 1)) / np.log(_CERTAIN_FROM)
    return _MISMATCH * np.minimum(certainty, 1)


class Cells(NamedTuple):
    codes: Ints
    distances: Floats  # to the nearest cell of the examples


@dataclass(frozen=True)
class Numbers:
    """The last code is that of a gap."""

    centre: float
    spread: float
    first: float  # the place of the code 0
    between: Floats  # the distance from each code to each other
    to_nearest: Floats  # of the codes that examples have

    @classmethod
    def fit(cls, column: Floats) -> Self:
        low, centre, high = np.nanquantile(column, [0.025, 0.5, 0.975])
        # A column that is nearly always the same has only its range to go by.
        spread = ((high - low) or (np.nanmax(column) - np.nanmin(column))) / 4
        places = _places(column, centre, spread)
        first = np.nanmin(places)
        steps = np.arange(round((np.nanmax(places) - first) / _STEP) + 1)

        between = np.zeros((len(steps) + 1, len(steps) + 1))
        between[:-1, :-1] = _STEP * np.abs(steps - steps[:, None])
        n_gaps = np.count_nonzero(np.isnan(column))
        between[:-1, -1] = _mismatch(len(column) - n_gaps)
        between[-1, :-1] = _mismatch(n_gaps or len(column))
        codes = _codes(places - first, len(steps))
        return cls(centre, spread, first, between, between[:, np.unique(codes)].min(axis=1))

    def read(self, column: Floats) -> Cells:
        n_steps = len(self.between) - 1
        places = _places(column, self.centre, self.spread) - self.first
        codes = _codes(places, n_steps)
        beyond = np.abs(places - places.clip(0, _STEP * (n_steps - 1)))
        return Cells(codes, self.to_nearest[codes] + np.nan_to_num(beyond))


def _places(column: Floats, centre: float, spread: float) -> Floats:
    with np.errstate(over="ignore"):
        scores = (column - centre) / spread
    return (_KNEE * np.arcsinh(scores / _KNEE)).clip(-_FARTHEST, _FARTHEST)


def _codes(places: Floats, n_steps: int) -> Ints:
    steps = np.rint(places / _STEP).clip(0, n_steps - 1)
    return np.nan_to_num(steps, nan=n_steps).astype(np.intp)


@dataclass(frozen=True)
class Categories:
    """A gap is one of them. The frequent ones have a code each, and all others share the last."""

    known: pd.Index  # from the most frequent
    between: Floats
    of_new: float  # the distance of a category that no example has

    @classmethod
    def fit(cls, column: Floats) -> Self:
        counts = pd.Series(np.nan_to_num(column, nan=_GAP)).value_counts()
        frequent = counts[counts >= _FEWEST_OF_A_CATEGORY].to_numpy()[:_MOST_CATEGORIES]
        # What few rows of a category lack says little, and the rare ones have nothing in common.
        to_leave = _mismatch(np.append(frequent, 0))
        between = to_leave[:, None] * (1 - np.eye(len(to_leave)))
        # New categories are as frequent as the rows that are alone in theirs (Good, 1953).
        n_alone = np.count_nonzero(counts == 1)
        return cls(counts.index, between, float(_mismatch(len(column) / (n_alone + 0.25))))

    def read(self, column: Floats) -> Cells:
        places = self.known.get_indexer(np.nan_to_num(column, nan=_GAP))
        is_new = places < 0
        last = len(self.between) - 1
        return Cells(np.where(is_new, last, places.clip(max=last)), self.of_new * is_new)


Axis = Numbers | Categories


def axis_of(column: Floats, is_categorical: bool) -> Axis:
    """A number that never varies has no unit, so any other is to it as a new category is."""
    varies = np.fmin.reduce(column) < np.fmax.reduce(column)
    return Numbers.fit(column) if varies and not is_categorical else Categories.fit(column)

"""Examples that stand several times in features and target, as after a careless join, where that cannot be chance.

A flexible model predicts such an example from its copy, so its score says nothing of a new row's. The bag therefore
keeps one of each example if any of the signs in `copy_signs.py` is there.

The rule looks only at the repeated examples and at the number of rows. So a test row that is no copy cannot change it,
and is ranked just as the rule would have it on the joined bag. One that is a copy adds little to a sign, and wherever
that could be enough, it is never ruled out. That p-value is no smaller, so the guarantee holds.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._estimators.copy_signs import Repeated, fewest_that_matter, keys_of

COPIES = ("auto", "keep", "drop")


class Seen(NamedTuple):
    """The examples that a candidate may be a copy of: their features' keys, ascending, and labels or targets."""

    keys: Ints
    y: np.ndarray
    twin_weight: float | None = None  # of a row with an example's features, if it is to get that one's outcome

    @classmethod
    def of(cls, X: Floats, y: np.ndarray, twin_weight: float | None = None) -> Self:
        """The `twin_weight` is kept only if the features fix the outcome."""
        keys = keys_of(X)
        if twin_weight is not None and not features_fix_outcomes(keys, y):
            twin_weight = None
        order = np.argsort(keys)
        return cls(keys[order], y[order], twin_weight)

    def outcomes(self, X: Floats) -> dict[int, np.ndarray]:
        """Return, for each row that has any, the labels or targets that would make it a copy."""
        keys = keys_of(X)
        starts = self.keys.searchsorted(keys, side="left")
        stops = self.keys.searchsorted(keys, side="right")
        return {row: np.unique(self.y[starts[row] : stops[row]]) for row in np.flatnonzero(starts < stops).tolist()}


class Copies(NamedTuple):
    """What the rule says of a table."""

    numbers: Ints | None = None  # that an example shares with its copies, unless those are few
    are_beyond_chance: bool = False
    may_tip: bool = False  # whether they are, or one more copy could make them so
    are_declared: bool = False  # whether it is the user who says so

    @property
    def n_rows(self) -> int:
        """How many rows are copies of earlier ones, or 0 if those are few."""
        return 0 if self.numbers is None else len(self.numbers) - int(self.numbers.max()) - 1

    @property
    def n_left_out(self) -> int:
        return self.n_rows if self.are_beyond_chance else 0

    @property
    def of_earlier_rows(self) -> Bools:
        return pd.Index(self.numbers).duplicated()

    def seen(self, X: Floats, y: np.ndarray) -> Seen | None:
        """Return those of the table's examples whose copies are never ruled out: all of them, or None."""
        if not self.may_tip:
            return None
        if self.are_beyond_chance and not self.are_declared:
            return Seen.of(X, y, twin_weight=(len(y) - self.n_rows) / len(y))
        return Seen.of(X, y)

    @classmethod
    def among(cls, X: Floats, y: np.ndarray, groups: Floats | None = None) -> Self:
        outcomes = _outcomes(y, groups)
        keys = keys_of(X) + keys_of(outcomes, 1)
        # Most tables end here.
        if np.count_nonzero(np.diff(np.sort(keys)) == 0) + 1 < fewest_that_matter(len(y)):
            return cls()
        _, firsts, numbers, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        rows = firsts[counts > 1]
        repeated = Repeated(X[rows], outcomes[rows], counts[counts > 1], n_single=len(counts) - len(rows))
        may_tip = repeated.show_a_sign(leeway=1)
        return cls(numbers, may_tip and repeated.show_a_sign(leeway=0), may_tip)

    @classmethod
    def declared(cls, X: Floats, y: np.ndarray, groups: Floats | None = None) -> Self:
        """Return the copies of a table whose user says that none is chance."""
        keys = keys_of(X) + keys_of(_outcomes(y, groups), 1)
        return cls(pd.factorize(keys)[0], are_beyond_chance=True, may_tip=True, are_declared=True)


def _outcomes(y: np.ndarray, groups: Floats | None) -> Floats:
    # Adding zero turns −0 into 0.
    return np.column_stack([y, np.zeros(len(y)) if groups is None else groups]) + 0.0


def features_fix_outcomes(keys: Ints, y: np.ndarray) -> bool:
    """Tell whether all rows whose features have one key share their label or target."""
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return bool((y == y[firsts[numbers]]).all())


def first_of_each(numbers: Ints | Floats) -> Ints:
    return np.sort(np.unique(numbers, return_index=True)[1])

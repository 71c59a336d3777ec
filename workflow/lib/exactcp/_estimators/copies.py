"""Examples that stand several times in features and target, as after a careless join, where that cannot be chance.

A flexible model predicts such an example from its copy, so its score says nothing of a new row's. Chance copies come
with near copies: a repeated example is *explained* if another repeated one differs from it in one column alone, and
its own value in that column is not its alone. The bag keeps one of each example if any of three signs is there.

- Few repeated examples are explained.
- Examples that stand three times or more are *isolated*: they are not explained, and no other repeated example has
  their features. Chance makes a third copy only where the table is crowded. This counts if many examples are single,
  or if none is and the features fix the target. In between lie tables of a few categories with rare exceptions.
- Too many examples stand equally often. Let N_k examples stand k times. For independent rows, k!·E[N_k] is about the
  k-th moment of a measure, so by Cauchy and Schwarz, k·N_k² is at most (k + 1)·N_{k−1}·N_{k+1}, but for noise.

The rule looks only at the repeated examples and at the number of rows. So a test row that is no copy cannot change it,
and is ranked just as the rule would have it on the joined bag. One that is a copy adds little to a sign, and wherever
that could be enough, it is never ruled out. That p-value is no smaller, so the guarantee holds.
"""

import math
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._forest.hashing import row_keys

COPIES = ("auto", "keep", "drop")
_LEAST_EVIDENCE, _ROWS_FOR_ONE_MORE = 12, 40
_EXPLAINED = 3  # repeated examples that an explained one cancels, itself included
_FEWEST_ISOLATED = 5
_NOISE = 1.1  # allowed in the root of each N_k, whose standard deviation is 1/2


def keys_of(X: Floats, seed: int = 0) -> Ints:
    return row_keys(np.ascontiguousarray(X).view(np.int64), seed)


class Copies(NamedTuple):
    """What the rule says of a table."""

    numbers: Ints | None = None  # that an example shares with its copies, unless those are few
    are_beyond_chance: bool = False
    may_tip: bool = False  # whether they are, or one more copy could make them so

    @property
    def n_rows(self) -> int:
        """How many rows are copies of earlier ones, or 0 if those are few."""
        return 0 if self.numbers is None else len(self.numbers) - int(self.numbers.max()) - 1

    @classmethod
    def among(cls, X: Floats, y: np.ndarray, groups: Floats | None = None) -> Self:
        outcomes = _outcomes(y, groups)
        keys, needed = keys_of(X) + keys_of(outcomes, 1), _LEAST_EVIDENCE + len(y) // _ROWS_FOR_ONE_MORE
        # No sign is there with fewer copies than are needed, and most tables end here.
        if np.count_nonzero(np.diff(np.sort(keys)) == 0) + 1 < needed:
            return cls()
        _, firsts, numbers, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        repeated, n_single = firsts[counts > 1], np.count_nonzero(counts == 1)
        is_explained, has_twin = _explained(np.hstack([X[repeated], outcomes[repeated]])), _shared(keys_of(X[repeated]))
        n_unexplained = len(repeated) - _EXPLAINED * is_explained.sum()
        beyond_second = counts[counts > 1][~is_explained & ~has_twin] - 2
        n_isolated = np.minimum(beyond_second, math.ceil(needed / _FEWEST_ISOLATED)).sum()

        def shows_a_sign(leeway: int) -> bool:
            """With a `leeway` of 1, allow for one more copy in place of a single example. That takes two from N_1."""
            may_be_a_join = n_single >= needed or (n_single <= 2 * leeway and not has_twin.any())
            evidence = max(n_unexplained, n_isolated if may_be_a_join else 0)
            return bool(evidence + leeway >= needed) or _are_too_even(counts, needed, leeway)

        return cls(numbers, shows_a_sign(leeway=0), shows_a_sign(leeway=1))

    @classmethod
    def declared(cls, X: Floats, y: np.ndarray, groups: Floats | None = None) -> Self:
        """Return the copies of a table whose user says that none is chance."""
        keys = keys_of(X) + keys_of(_outcomes(y, groups), 1)
        return cls(pd.factorize(keys)[0], are_beyond_chance=True, may_tip=True)


def _outcomes(y: np.ndarray, groups: Floats | None) -> Floats:
    # Adding zero turns −0 into 0.
    return np.column_stack([y, np.zeros(len(y)) if groups is None else groups]) + 0.0


def _shared(keys: Ints) -> Bools:
    return pd.Index(keys).duplicated(keep=False)


def _explained(rows: Floats) -> Bools:
    cells = np.array([keys_of(column[:, None], seed) for seed, column in enumerate(rows.T)])
    whole = cells.sum(axis=0)
    return np.any([_shared(column) & _shared(whole - column) for column in cells], axis=0)


def _are_too_even(counts: Ints, needed: int, leeway: int) -> bool:
    n_standing = np.bincount(counts, minlength=counts.max() + 3)
    times = np.arange(2, len(n_standing) - 1)
    as_often = n_standing[times] + leeway
    less_often = (n_standing[times - 1] - 2 * leeway).clip(0)
    more_often = (n_standing[times + 1] - 2 * leeway).clip(0)
    found = np.sqrt(times) * (np.sqrt(as_often) - _NOISE) ** 2
    allowed = np.sqrt(times + 1) * (np.sqrt(less_often) + _NOISE) * (np.sqrt(more_often) + _NOISE)
    are_many = (as_often >= _LEAST_EVIDENCE) & ((times - 1) * as_often >= needed)
    return bool((are_many & (found > allowed)).any())


def features_fix_outcomes(keys: Ints, y: np.ndarray) -> bool:
    """Tell whether all rows whose features have one key share their label or target."""
    _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
    return bool((y == y[firsts[numbers]]).all())


def first_of_each(numbers: Ints | Floats) -> Ints:
    return np.sort(np.unique(numbers, return_index=True)[1])


class Seen(NamedTuple):
    """The examples that a candidate may be a copy of: their features' keys, ascending, and labels or targets."""

    keys: Ints
    y: np.ndarray
    twin_weight: float | None = None  # of a row with an example's features, if it is to get that one's outcome

    @classmethod
    def of(cls, X: Floats, y: np.ndarray, twin_weight: float | None = None) -> Self:
        """The `twin_weight` is kept only if the features fix the outcome."""
        keys = keys_of(X)
        order = np.argsort(keys)
        keys, y = keys[order], y[order]
        return cls(keys, y, twin_weight if twin_weight and features_fix_outcomes(keys, y) else None)

    def outcomes(self, X: Floats) -> dict[int, np.ndarray]:
        """Return, for each row that has any, the labels or targets that would make it a copy."""
        starts, stops = self.keys.searchsorted(keys := keys_of(X)), self.keys.searchsorted(keys, "right")
        return {row: np.unique(self.y[starts[row] : stops[row]]) for row in np.flatnonzero(starts < stops).tolist()}

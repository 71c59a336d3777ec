"""Examples that stand several times in features and target, as after a careless join, where that cannot be chance.

A flexible model predicts such an example from its copy, so its score says nothing of a new row's. Two things speak
against chance, and with enough *evidence* of either, the bag keeps one of each example.

- Chance copies come with near copies. A repeated example is *explained* if another repeated one differs from it in one
  column alone, and its own value in that column is not its alone. The evidence is that few are explained.
- By chance, examples stand different numbers of times. The evidence is that nearly all stand equally often.

The rule looks only at the repeated examples and at the number of rows. So a test row that is no copy cannot change it,
and is ranked just as the rule would have it on the joined bag. One that is a copy adds little to the evidence, and
wherever that could be enough, it is never ruled out. That p-value is no smaller, so the guarantee holds.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Bools, Floats, Ints
from exactcp._forest.hashing import row_keys

_LEAST_EVIDENCE, _ROWS_FOR_ONE_MORE = 12, 40
# What an example takes from the evidence if it is explained, or if it stands another number of times than most.
_EXPLAINED, _UNEVEN = 2, 3
# How much more even a bag is without one of its single examples than without a copy.
_SWING = 1 + 2 * _UNEVEN


def keys_of(X: Floats, seed: int = 0) -> Ints:
    return row_keys(np.ascontiguousarray(X).view(np.int64), seed)


def copy_numbers(X: Floats, y: np.ndarray, groups: Floats | None) -> tuple[Ints | None, bool]:
    """Return a number that an example shares with its copies, or None if those may be chance.

    Also return whether one more copy could rule chance out.
    """
    more = np.column_stack([y, np.zeros(len(y)) if groups is None else groups]) + 0.0
    keys, needed = keys_of(X) + keys_of(more, 1), _LEAST_EVIDENCE + len(y) // _ROWS_FOR_ONE_MORE
    if np.count_nonzero(np.diff(np.sort(keys)) == 0) < needed - _SWING:
        return None, False
    _, firsts, numbers, counts = np.unique(keys, True, True, True)
    repeated, even = firsts[counts > 1], int(np.bincount(counts)[2:].max())
    of_counts, of_rows = even - _UNEVEN * (len(counts) - even), len(repeated)
    if of_rows >= needed - 1:
        of_rows -= (1 + _EXPLAINED) * int(_explained(np.hstack([X[repeated], more[repeated]])).sum())
    return numbers if max(of_rows, of_counts) >= needed else None, max(of_rows + 1, of_counts + _SWING) >= needed


def _explained(rows: Floats) -> Bools:
    def shared(keys: Ints) -> Bools:
        return pd.Index(keys).duplicated(keep=False)

    cells = np.array([keys_of(column[:, None], seed) for seed, column in enumerate(rows.T)])
    whole = cells.sum(axis=0)
    return np.any([shared(column) & shared(whole - column) for column in cells], axis=0)


def first_of_each(numbers: Ints | Floats) -> Ints:
    return np.sort(np.unique(numbers, return_index=True)[1])


class Seen(NamedTuple):
    """The examples that a candidate may be a copy of: their features' keys, ascending, and labels or targets."""

    keys: Ints
    y: np.ndarray

    @classmethod
    def of(cls, X: Floats, y: np.ndarray) -> Self:
        order = np.argsort(keys := keys_of(X))
        return cls(keys[order], y[order])

    def outcomes(self, X: Floats) -> dict[int, np.ndarray]:
        """Return, for each row that has any, the labels or targets that would make it a copy."""
        starts, stops = self.keys.searchsorted(keys := keys_of(X)), self.keys.searchsorted(keys, "right")
        return {row: np.unique(self.y[starts[row] : stops[row]]) for row in np.flatnonzero(starts < stops).tolist()}

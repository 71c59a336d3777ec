"""The examples as the trees read them: 32-bit codes, with the columns in a hashed order.

A cut compares a row with another row, so only the order within a column matters. A number is therefore replaced by
its rank, which loses nothing at any scale. The ranks are odd, and a test row's unseen value takes the even code between
its neighbours, so it compares with every example as it would in a table that held it.
"""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._forest.hashing import mix, row_keys
from exactcp._jit.compiler import int64, kernel
from exactcp._jit.threads import blocks, map_threads
from exactcp._jit.vectors import LANES

GAP = np.iinfo(np.int32).min  # below every rank; less one, it wraps round to above every rank


class Table(NamedTuple):
    """A *label* is a class or, in regression, a bin of the target. Cuts see a label as a weight in a *channel*."""

    codes: Ints  # the first LANES − 1 columns come again at the end, so that a block may start at any column
    keys: Ints
    categorical: Ints  # 1 or 0 for each column of the codes
    labels: Ints
    weights: Ints  # of each label: 1 for a class, in a channel of its own, or a bin's height, in the only channel
    squares: Ints  # of each bin: the mean squared height of the targets that it stands for
    bonuses: Floats  # of each candidate cut in a turn
    regression: bool
    n_blocks: int  # of LANES columns, that a node tries at a time


class Coder:
    """Turns rows into codes and keys."""

    def __init__(self, X: Floats, categorical: Bools | None, seed: int, n_jobs: int) -> None:
        self.seed = seed
        self.columns = np.argsort([mix(seed, -1 - column) for column in range(X.shape[1])])
        self.layout = np.arange(X.shape[1] + LANES - 1) % X.shape[1]
        flags = np.zeros(X.shape[1], bool) if categorical is None else np.asarray(categorical)
        self.categorical = flags[self.columns][self.layout].astype(np.int32)
        seen = map_threads(lambda column: np.unique(X[:, column]), self.columns, n_jobs)
        self.seen, self.ends = np.concatenate(seen), np.cumsum([0, *map(len, seen)])

    def encode(self, X: Floats, n_jobs: int) -> tuple[Ints, Ints]:
        X = np.ascontiguousarray(X)
        codes = np.empty((len(X), len(self.layout)), np.int32)
        known = self.columns, self.categorical, self.seen, self.ends
        map_threads(
            lambda rows: _fill_codes(X[rows], *known, codes[rows]), blocks(len(X), max(64, 2**17 // X.shape[1])), n_jobs
        )
        return codes, row_keys(X.view(np.int64), self.seed)


@kernel
def _fill_codes(X: Floats, columns: Ints, categorical: Ints, seen: Floats, ends: Ints, codes: Ints) -> None:
    values, ranks = np.empty(len(X)), np.empty(len(X), np.uint64)
    for place in range(len(columns)):
        ascending = seen[ends[place] : ends[place + 1]]
        for row in range(len(X)):
            values[row], ranks[row] = X[row, columns[place]], 0
        # All rows take each step of the binary search together, so that their waits for memory overlap.
        left = len(ascending)
        while left > 1 and not categorical[place]:
            half, left = np.uint64(left // 2), left - left // 2
            for row in range(len(X)):
                ranks[row] += half * np.uint64(ascending[ranks[row] + half] <= values[row])
        for row in range(len(X)):
            value, nearest = values[row], ascending[ranks[row]]
            if np.isnan(value):
                codes[row, place] = GAP
            elif categorical[place]:
                codes[row, place] = mix(int64(value), 0) >> 32
            else:
                codes[row, place] = 2 * int64(ranks[row]) + (nearest <= value) + (nearest < value)
    for row in range(len(X)):
        for place in range(len(columns), codes.shape[1]):
            codes[row, place] = codes[row, place - len(columns)]

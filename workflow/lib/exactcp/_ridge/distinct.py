"""The distinct rows of a table, and how often each occurs."""

from collections import Counter
from itertools import compress, repeat

import numpy as np

from exactcp._arrays import Floats, Ints, rows_as_bytes


def _keys(X: Floats) -> list[bytes]:
    # Adding zero turns −0 into 0.
    return rows_as_bytes(X + 0.0).tolist()


def has_copies(X: Floats) -> bool:
    return len(set(_keys(X))) < len(X)


class DistinctRows:
    """Each distinct row has a *slot*: its place in `rows` and `counts`. `slot` gives that of every row of X."""

    def __init__(self, X: Floats, earlier: "DistinctRows | None" = None) -> None:
        """The rows that occur as often as they did `earlier` come first, and `unchanged` has their slots there."""
        keys = _keys(X)
        order, self.unchanged = dict.fromkeys(keys), np.empty(0, dtype=np.intp)
        if earlier is not None:
            counts = np.fromiter(map(Counter(keys).get, earlier._slots, repeat(0)), np.intp)
            self.unchanged = np.flatnonzero(same := counts == earlier.counts)
            order = dict.fromkeys(compress(earlier._slots, same.tolist())) | order
        self._slots: dict[bytes, int] = dict(zip(order, range(len(order)), strict=True))
        self.slot = np.fromiter(map(self._slots.get, keys), np.intp)
        self.counts: Ints = np.bincount(self.slot)
        self.example = np.empty(len(self.counts), dtype=np.intp)  # for each slot, one of its rows in X
        self.example[self.slot] = np.arange(len(X))
        self.rows = X[self.example]

    def find(self, X: Floats) -> tuple[Ints, Ints]:
        """Return the positions of the rows of X that are among ours, and their slots."""
        slots = np.fromiter(map(self._slots.get, _keys(X), repeat(-1)), np.intp)
        found = np.flatnonzero(slots >= 0)
        return found, slots[found]

    def means(self, Y: Floats) -> Floats:
        """Return the mean of each column over the copies of each row."""
        return np.column_stack([np.bincount(self.slot, column) for column in Y.T]) / self.counts[:, None]

"""The distinct rows of a table, and how often each occurs."""

from collections import Counter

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
        counts = Counter(keys)
        before = [] if earlier is None else zip(earlier._slots.items(), earlier.counts.tolist(), strict=True)
        unchanged = {key: slot for (key, slot), count in before if counts.get(key) == count}
        self._slots: dict[bytes, int] = {key: slot for slot, key in enumerate(unchanged | counts)}
        self.unchanged = np.array(list(unchanged.values()), dtype=np.intp)
        self.slot = np.array([self._slots[key] for key in keys])
        self.counts = np.bincount(self.slot)
        self.example = np.empty(len(self.counts), dtype=np.intp)  # for each slot, one of its rows in X
        self.example[self.slot] = np.arange(len(X))
        self.rows = X[self.example]

    def find(self, X: Floats) -> tuple[Ints, Ints]:
        """Return the positions of the rows of X that are among ours, and their slots."""
        slots = np.array([self._slots.get(key, -1) for key in _keys(X)])
        found = np.flatnonzero(slots >= 0)
        return found, slots[found]

    def means(self, Y: Floats) -> Floats:
        """Return the mean of each column over the copies of each row."""
        return np.column_stack([np.bincount(self.slot, column) for column in Y.T]) / self.counts[:, None]

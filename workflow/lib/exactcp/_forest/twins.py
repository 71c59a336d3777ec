"""Examples with equal features.

Twins have one key, so a tree has all of them or none, and an example's out-of-bag trees know nothing of its twins. Yet
they are the best evidence there is. So a prediction is the mean over the twins and the forest, which counts as
FOREST_WEIGHT twins.
"""

from typing import Any

import numpy as np

from exactcp._arrays import Floats, Ints

FOREST_WEIGHT = 3.0


class Twins:
    def __init__(self, keys: Ints, targets: Floats | Ints) -> None:
        # Sums of floats run in this order, which does not depend on the order of the rows.
        self.order = np.lexsort((targets, keys)).astype(np.uint32)
        self.keys = keys[self.order]
        _, self.starts, self.groups, sizes = np.unique(self.keys, True, True, True)
        self.groups[self.order] = self.groups.copy()
        self.numbers = (sizes[self.groups] - 1).astype(float)  # of each example's twins

    def of(self, key: int) -> Ints:
        """Return the examples that have this key."""
        return self.order[self.keys.searchsorted(key) : self.keys.searchsorted(key, "right")]

    def shared(self, keys: Ints) -> Ints:
        """Return the positions of the keys that some example has."""
        return np.flatnonzero(self.keys.take(self.keys.searchsorted(keys), mode="clip") == keys)

    def sums(self, values: Floats) -> Floats:
        """Return for each example the sum of its twins' values."""
        return np.add.reduceat(values[self.order], self.starts)[self.groups] - values

    def alike(self, labels: Ints) -> Floats:
        """Return how many of each example's twins have its label."""
        _, pairs, sizes = np.unique(self.groups * (labels.max() + 1) + labels, return_inverse=True, return_counts=True)
        return (sizes[pairs] - 1).astype(float)


def added(twin_sums: Floats, unit: float) -> Floats:
    """Return what twins count for in votes, where the forest's mean is its votes over `unit`."""
    return twin_sums * (unit / FOREST_WEIGHT)


def divisors(n_twins: Floats, unit: float) -> Floats:
    return unit + added(n_twins, unit)


def pooled(votes: Floats, unit: float, twin_sums: Floats, n_twins: Any) -> Floats:
    """Return the mean over the twins and the forest."""
    return (votes + added(twin_sums, unit)) / divisors(n_twins, unit)

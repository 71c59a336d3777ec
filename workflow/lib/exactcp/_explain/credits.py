"""Dividing a sum of trees among the columns that its cuts look at (Saabas, 2014).

A node's value is the mean step of the rows that pass it. Each cut on a row's path is credited with the change of that
value. So a row's credits add up to its sum less the mean one, and a column's credits to 0 over those rows.
"""

from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel
from exactcp._pilot.boosting import Boosted
from exactcp._pilot.trees import DEPTH, LEAVES, Trees


class Credits(NamedTuple):
    trees: Trees  # of all folds. They take turns among the outputs
    values: Floats  # of each node of each tree
    n_outputs: int

    @classmethod
    def of(cls, boosted: Boosted, codes: Ints) -> Self:
        """Return those of the mean of the folds' models, over the rows with these codes."""
        trees = Trees._make(map(np.concatenate, zip(*boosted.trees, strict=True)))
        counts = np.zeros((len(trees.steps), 2 * LEAVES))
        _count_leaves(codes, trees, counts)
        sums = counts * np.tile(trees.steps, 2) / len(boosted.trees)
        for node in range(LEAVES - 1, 0, -1):
            counts[:, node] = counts[:, 2 * node] + counts[:, 2 * node + 1]
            sums[:, node] = sums[:, 2 * node] + sums[:, 2 * node + 1]
        return cls(trees, sums / np.maximum(counts, 1), len(boosted.start))

    def by_column(self, codes: Ints, outputs: Ints) -> Floats:
        """Return an array (columns, rows), for one output of each row."""
        credits = np.zeros(codes.shape)
        _add_credits(codes, self.trees, self.values, self.n_outputs, outputs, credits)
        return credits


@bare_kernel
def _count_leaves(codes: Ints, trees: Trees, counts: Floats) -> None:
    for tree in range(len(counts)):
        for row in range(codes.shape[1]):
            node = 1
            for _ in range(DEPTH):
                node = 2 * node + (codes[trees.columns[tree, node], row] > trees.cuts[tree, node])
            counts[tree, node] += 1


@bare_kernel
def _add_credits(codes: Ints, trees: Trees, values: Floats, n_outputs: int, outputs: Ints, credits: Floats) -> None:
    for row in range(codes.shape[1]):
        for tree in range(outputs[row], len(values), n_outputs):
            node = 1
            for _ in range(DEPTH):
                column = trees.columns[tree, node]
                child = 2 * node + (codes[column, row] > trees.cuts[tree, node])
                credits[column, row] += values[tree, child] - values[tree, node]
                node = child

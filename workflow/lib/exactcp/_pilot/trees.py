"""The trees of gradient boosting, on rows whose columns are bytes.

With G and H the sums of a node's negative gradients and curvatures, its Newton step is G / (H + penalty), which lowers
the loss in proportion to G² / (H + penalty). A node takes the cut that makes the sum of that over its children largest.
It tries a random half of the columns, each at every few codes from a random start, so the trees differ and their sum is
smooth. A gradient and its curvature travel as one complex number, which the processor adds in one step.

A tree is a heap: node i has the children 2i and 2i + 1. A node without a cut sends all rows left, so every row takes
DEPTH steps, with no branch for the processor to guess.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel, int64, kernel

DEPTH = 6
LEAVES = 2**DEPTH
_PENALTY, _LEAST_CURVATURE = 1.5, 2.0
_MOST_COLUMNS = 24  # that a node tries
_FINE_FROM = 8000  # rows, from which every second code is tried in place of every fourth


class Trees(NamedTuple):
    """Each array has a row for a tree. A row of data goes right where its code in the column is above the cut."""

    columns: Ints
    cuts: Ints
    steps: Floats

    @classmethod
    def blank(cls, n: int) -> Self:
        return cls(np.zeros((n, LEAVES), np.uint32), np.full((n, LEAVES), 255, np.uint8), np.zeros((n, LEAVES)))

    def take(self, trees: slice) -> Self:
        return type(self)(self.columns[trees], self.cuts[trees], self.steps[trees])


@bare_kernel
def _best_cut(column: Ints, rows: Ints, terms: Any, total: complex, bits: int, draw: float, sums: Any) -> Any:
    """Return the worth of a column's best cut, the cut, and the sum to its left. `sums` is zeros, and stays so."""
    shift, coarseness = np.uint64(draw * (1 << bits)), np.uint64(bits)
    for place in range(len(rows)):
        sums[(column[rows[place]] + shift) >> coarseness] += terms[place]
    best, cut, chosen, left = 0.0, 255, total, 0j
    for place in range((256 >> bits) + 1):
        left += sums[place]
        sums[place] = 0
        right = total - left
        a, b = left.imag + _PENALTY, right.imag + _PENALTY
        worth = left.real**2 * b + right.real**2 * a
        if worth > best * a * b and min(left.imag, right.imag) >= _LEAST_CURVATURE:
            best = worth / (a * b)
            cut = ((place + 1) << bits) - 1 - int64(shift)
            chosen = left
    return best, cut, chosen


def grow(
    codes: Ints, rows: Ints, terms: Any, trees: Trees, tree: int, rate: float, gains: Floats, draws: Floats
) -> None:
    """Fill in one tree, and add what each column has gained to `gains`. `draws` has `n_draws` numbers from [0, 1)."""
    # The rows of one level lie in one half of these buffers, and those of the next level in the other.
    levels = np.empty(2 * len(rows), np.uint32), np.empty(2 * len(rows), complex)
    nodes = np.zeros(2 * LEAVES, np.int64), np.zeros(2 * LEAVES, np.int64), np.zeros(2 * LEAVES, complex)
    room = *levels, *nodes, np.zeros(257, complex), np.arange(len(codes))
    _grow(codes, rows, terms, trees, tree, rate, gains, draws, room)


@bare_kernel
def _grow(
    codes: Ints, rows: Ints, terms: Any, trees: Trees, tree: int, rate: float, gains: Floats, draws: Floats, room: Any
) -> None:
    members, values, starts, stops, totals, sums, order = room
    n, width = len(rows), len(codes)
    n_tried = len(draws) // LEAVES
    bits = 2 if n < _FINE_FROM else 1
    stops[1] = n
    for place in range(n):
        members[place], values[place] = rows[place], terms[place]
        totals[1] += terms[place]
    for node in range(1, LEAVES):
        total, start, stop = totals[node], starts[node], stops[node]
        own, own_terms = members[start:stop], values[start:stop]
        # Without a cut, all goes left.
        totals[2 * node] = total
        uncut = best = total.real**2 / (total.imag + _PENALTY)
        for turn in range(n_tried if stop > start and total.imag >= 2 * _LEAST_CURVATURE else 0):
            # The whole part of one draw picks the column, and the fraction its first cut.
            draw = draws[node * n_tried + turn] * (width - turn)
            other = turn + int(draw)
            order[turn], order[other] = order[other], order[turn]
            worth, cut, left = _best_cut(codes[order[turn]], own, own_terms, total, bits, draw - int(draw), sums)
            if worth > best:
                best = worth
                trees.columns[tree, node] = order[turn]
                trees.cuts[tree, node] = cut
                totals[2 * node] = left
        if best > uncut:
            gains[trees.columns[tree, node]] += best - uncut
            column = codes[trees.columns[tree, node]]
            cut = trees.cuts[tree, node]
            # The left child's rows fill the node's place in the other half from below, and the right's from above.
            first = (start + n) % (2 * n)
            low, high = first, first + len(own) - 1
            for place in range(len(own)):
                goes_right = column[own[place]] > cut
                target = np.uint64(high if goes_right else low)
                members[target], values[target] = own[place], own_terms[place]
                low += 1 - goes_right
                high -= goes_right
            starts[2 * node], stops[2 * node] = first, low
            starts[2 * node + 1], stops[2 * node + 1] = low, first + len(own)
            totals[2 * node + 1] = total - totals[2 * node]
    for leaf in range(LEAVES):
        trees.steps[tree, leaf] = rate * totals[LEAVES + leaf].real / (totals[LEAVES + leaf].imag + _PENALTY)


def n_draws(width: int) -> int:
    return LEAVES * min((width + 1) // 2, _MOST_COLUMNS)


@kernel
def add_steps(codes: Ints, trees: Trees, outputs: Floats) -> None:
    """Add each tree's step for each row. The trees take turns among the outputs, of shape (outputs, rows)."""
    nodes = np.empty(256, np.uint64)
    for start in range(0, codes.shape[1], len(nodes)):
        first = np.uint64(start)
        size = np.uint64(min(len(nodes), codes.shape[1] - start))
        for tree in range(len(trees.steps)):
            columns, cuts, steps = trees.columns[tree], trees.cuts[tree], trees.steps[tree]
            sums = outputs[tree % len(outputs)]
            nodes[:] = 1
            for _ in range(DEPTH):
                for row in range(size):
                    node = nodes[row]
                    nodes[row] = node + node + np.uint64(codes[columns[node], first + row] > cuts[node])
            for row in range(size):
                sums[first + row] += steps[nodes[row] - np.uint64(LEAVES)]

"""The trees of gradient boosting, on rows whose columns are bytes.

With G and H the sums of a node's negative gradients and curvatures, its Newton step is G / (H + penalty), which lowers
the loss in proportion to G² / (H + penalty). A node takes the cut that makes the sum of that over its children largest.
It tries a random half of the columns, each at every few codes from a random start, so the trees differ and their sum is
smooth. A gradient and its curvature travel as one complex number, which the processor adds in one step.

A tree is a heap: node i has the children 2i and 2i + 1. A node without a cut sends all rows left, so every row takes
DEPTH steps.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.simd import BYTE_LANES, aligned_copy
from exactcp._jit.vectors import LANES, doubles, integers, load, load_complex, splat, store, where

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


class _Tried(NamedTuple):
    """Of each column that a node tries."""

    starts: Ints  # of its codes
    shifts: Ints  # added to the codes before they are coarsened into bins
    sums: Any  # (bins, columns), all zeros between two nodes
    best: Floats  # (4, columns): the worth of its best cut, the last bin to the left of that, and G and H there


@bare_kernel
def _add_to_bins(codes: Ints, rows: Ints, terms: Any, n_tried: int, bits: int, tried: _Tried) -> None:
    """The columns take turns, since a sum cannot go on until its last step is stored."""
    starts, shifts, sums, _ = tried
    for place in range(len(rows)):
        row, term = np.uint64(rows[place]), terms[place]
        for turn in range(np.uint64(n_tried)):
            sums[(codes[starts[turn] + row] + shifts[turn]) >> np.uint64(bits), turn] += term


@bare_kernel
def _find_best_cuts(first: int, total: complex, bits: int, tried: _Tried) -> None:
    """Go through the bins of some columns, one in each lane of a vector."""
    zeros = doubles(integers(0))
    best = last_bin = best_g = best_h = left_g = left_h = zeros
    for place in range((256 >> bits) + 1):
        g, h = load_complex(tried.sums[place], first)
        store(tried.sums[place], first, zeros)
        store(tried.sums[place], first + LANES // 2, zeros)
        left_g, left_h = left_g + g, left_h + h
        right_g, right_h = zeros + total.real - left_g, zeros + total.imag - left_h
        a, b = left_h + _PENALTY, right_h + _PENALTY
        worth = left_g * left_g * b + right_g * right_g * a
        worth = where(left_h < _LEAST_CURVATURE, zeros, where(right_h < _LEAST_CURVATURE, zeros, worth))
        is_better = worth > best * a * b
        best = where(is_better, worth / (a * b), best)
        last_bin = where(is_better, zeros + place, last_bin)
        best_g, best_h = where(is_better, left_g, best_g), where(is_better, left_h, best_h)
    store(tried.best[0], first, best)
    store(tried.best[1], first, last_bin)
    store(tried.best[2], first, best_g)
    store(tried.best[3], first, best_h)


def grow(
    codes: Ints, rows: Ints, terms: Any, trees: Trees, tree: int, rate: float, gains: Floats, draws: Floats
) -> None:
    """Fill in one tree, and add what each column has gained to `gains`. `draws` has `n_draws` numbers from [0, 1)."""
    # The rows of one level lie in one half of these buffers, and those of the next level in the other.
    levels = np.empty(2 * len(rows), np.uint32), np.empty(2 * len(rows), complex)
    nodes = np.zeros(2 * LEAVES, np.int64), np.zeros(2 * LEAVES, np.int64), np.zeros(2 * LEAVES, complex)
    starts, shifts = np.empty((2, _MOST_COLUMNS), np.uint64)
    tried = _Tried(starts, shifts, np.zeros((129, _MOST_COLUMNS + 1), complex), np.empty((4, _MOST_COLUMNS)))
    room = *levels, *nodes, tried, np.arange(len(codes)), codes.ravel()
    _grow(codes, rows, terms, trees, tree, rate, gains, draws, room)


@bare_kernel
def _grow(
    codes: Ints, rows: Ints, terms: Any, trees: Trees, tree: int, rate: float, gains: Floats, draws: Floats, room: Any
) -> None:
    members, values, starts, stops, totals, tried, order, flat_codes = room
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
        if stop == start or total.imag < 2 * _LEAST_CURVATURE:
            continue
        for turn in range(n_tried):
            # The whole part of one draw picks the column, and the fraction its first cut.
            draw = draws[node * n_tried + turn] * (width - turn)
            other = turn + int(draw)
            order[turn], order[other] = order[other], order[turn]
            tried.starts[turn] = order[turn] * codes.shape[1]
            tried.shifts[turn] = (draw - int(draw)) * (1 << bits)
        _add_to_bins(flat_codes, own, own_terms, n_tried, bits, tried)
        for first in range(0, n_tried, LANES):
            _find_best_cuts(first, total, bits, tried)
        for turn in range(n_tried):
            if tried.best[0, turn] > best:
                best = tried.best[0, turn]
                trees.columns[tree, node] = order[turn]
                trees.cuts[tree, node] = ((int(tried.best[1, turn]) + 1) << bits) - 1 - np.int64(tried.shifts[turn])
                totals[2 * node] = complex(tried.best[2, turn], tried.best[3, turn])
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


def in_panels(codes: Ints) -> Ints:
    """Return the codes less 128, since vectors have a sign, as (panels, columns, lanes). A lane holds a row."""
    n_panels = -(-codes.shape[1] // BYTE_LANES)
    padded = np.zeros((len(codes), n_panels * BYTE_LANES), np.int8)
    padded[:, : codes.shape[1]] = (codes ^ 128).view(np.int8)
    return aligned_copy(padded.reshape(len(codes), n_panels, BYTE_LANES).swapaxes(0, 1))


def add_steps(panels: Ints, trees: Trees, outputs: Floats) -> None:
    """Add each tree's step for each row. The trees take turns among the outputs, of shape (outputs, rows)."""
    _add_steps(panels, trees, outputs, np.empty(BYTE_LANES, np.uint8))


@bare_kernel
def _add_steps(panels: Ints, trees: Trees, outputs: Floats, leaves: Ints) -> None:
    """To put a whole panel to every node is quicker than to lead each row through its own six."""
    for panel in range(len(panels)):
        first = panel * BYTE_LANES
        for tree in range(len(trees.steps)):
            nodes = splat(np.int8(1))
            for node in range(1, LEAVES):
                codes = load(panels[panel], np.int64(trees.columns[tree, node]) * BYTE_LANES)
                goes_right = codes > trees.cuts[tree, node] - 128
                nodes = where(nodes == node, where(goes_right, splat(np.int8(2 * node + 1)), 2 * node), nodes)
            store(leaves, 0, nodes - LEAVES)
            steps, sums = trees.steps[tree], outputs[tree % len(outputs), first : first + BYTE_LANES]
            for row in range(len(sums)):
                sums[row] += steps[leaves[row]]

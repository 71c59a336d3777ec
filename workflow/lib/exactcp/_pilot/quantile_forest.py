"""A quantile forest (Meinshausen, 2006) of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

A row's distribution is the mean of those in its leaves. A node tries one random cut in each of some columns. It takes
the cut whose sides differ most in their distribution functions, by the integral of the squared difference, which is
the cut that lowers the CRPS most. Values are kept as bytes, the numbers of up to 256 of their quantiles.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._jit.compiler import bare_kernel, kernel
from exactcp._jit.threads import map_threads
from exactcp._pilot.shapes import LEVELS
from exactcp._pilot.storable import storable

_N_TREES, _SHARE_OF_ROWS, _MOST_COLUMNS = 48, 0.6, 14
_N_VALUES, _N_BANDS = 256, 8  # a cut is judged on the bands
_LEAF = -1


@storable
class _Nodes(NamedTuple):
    """Of one tree, or of several in a row. A row goes to the second child where its code is above the cut."""

    columns: Ints
    cuts: Ints
    firsts: Ints  # how many nodes later the first child comes or, of a leaf, its first member
    sizes: Ints


@bare_kernel
def _gain(column: Ints, cut: int, rows: Ints, bands: Ints, room: Any, widths: Floats, fewest: int) -> float:
    counts, totals = room
    counts[:] = 0
    for row in rows:
        counts[bands[row]] += column[row] > cut
    n_right = 0
    for count in counts:
        n_right += count
    n_left = len(rows) - n_right
    if min(n_left, n_right) < fewest:
        return 0.0
    right = both = 0
    integral = 0.0
    for band in range(len(widths)):
        right += counts[band]
        both += totals[band]
        difference = right / n_right - (both - right) / n_left
        integral += widths[band] * difference * difference
    return integral * n_left * n_right


@bare_kernel
def _move_left(column: Ints, cut: int, rows: Ints) -> int:
    """Put the rows that go left first, and return their number."""
    n_left = 0
    for place in range(len(rows)):
        row = rows[place]
        rows[place], rows[n_left] = rows[n_left], row
        n_left += column[row] <= cut
    return n_left


@bare_kernel
def _grow(
    codes: Ints, rows: Ints, bands: Ints, widths: Floats, fewest: int, draws: Floats, nodes: _Nodes, room: Any
) -> int:
    """Fill in the nodes, put the rows in the order of their leaves, and return the number of nodes."""
    _, totals = room
    nodes.sizes[0] = len(rows)
    node, n_nodes, n_cuts = 0, 1, 0
    while node < n_nodes:
        start = nodes.firsts[node]
        own = rows[start : start + nodes.sizes[node]]
        best = 0.0
        if len(own) >= 2 * fewest:
            totals[:] = 0
            for row in own:
                totals[bands[row]] += 1
            for draw in draws[n_cuts]:
                # The whole part of one draw picks the column, and the fraction the row at which it is cut.
                column = int(draw * len(codes))
                cut = codes[column, own[int((draw * len(codes) - column) * len(own))]]
                gain = _gain(codes[column], cut, own, bands, room, widths, fewest)
                if gain > best:
                    best, nodes.columns[node], nodes.cuts[node] = gain, column, cut
        if best > 0:
            n_left = _move_left(codes[nodes.columns[node]], nodes.cuts[node], own)
            nodes.firsts[n_nodes], nodes.sizes[n_nodes] = start, n_left
            nodes.firsts[n_nodes + 1], nodes.sizes[n_nodes + 1] = start + n_left, len(own) - n_left
            nodes.firsts[node] = n_nodes - node
            n_nodes += 2
            n_cuts += 1
        node += 1
    return n_nodes


@kernel
def _quantiles(nodes: _Nodes, roots: Ints, members: Ints, codes: Ints, may_vote: Bools, levels: Floats) -> Ints:
    """Return the numbers of each row's quantiles. `codes` is (rows, columns), and `may_vote` (trees, rows)."""
    chances = np.zeros((len(codes), _N_VALUES))
    for tree in range(len(roots)):
        for row in range(len(codes)):
            if not may_vote[tree, row]:
                continue
            node = roots[tree]
            while nodes.columns[node] != _LEAF:
                node += nodes.firsts[node] + (codes[row, nodes.columns[node]] > nodes.cuts[node])
            share = 1 / nodes.sizes[node]
            for member in range(nodes.firsts[node], nodes.firsts[node] + nodes.sizes[node]):
                chances[row, members[member]] += share

    found = np.empty((len(codes), len(levels)), np.int64)
    for row in range(len(codes)):
        total = 0.0
        for chance in chances[row]:
            total += chance
        value, so_far = 0, chances[row, 0]
        for place in range(len(levels)):
            while so_far < levels[place] * total:
                value += 1
                so_far += chances[row, value]
            found[row, place] = value
    return found


def _numbered(values: Floats, n: int) -> tuple[Floats, Ints]:
    """Return up to n quantiles with both extremes, and the number of the nearest one to each value."""
    quantiles = np.unique(np.quantile(values, np.linspace(0, 1, n), method="nearest"))
    return quantiles, (quantiles[:-1] / 2 + quantiles[1:] / 2).searchsorted(values).astype(np.uint8)


@storable
@dataclass(frozen=True)
class QuantileForest:
    nodes: _Nodes
    roots: Ints
    members: Ints  # the numbers of their values, leaf after leaf
    values: Floats

    @classmethod
    def fit(
        cls, codes: Ints, values: Floats, clusters: Ints, fewest: int, seed: int, n_jobs: int
    ) -> tuple[Self, Floats]:
        """A leaf has at least the `fewest` rows. Return also each row's quantiles by the trees that lack it."""
        distinct, numbers = _numbered(values, _N_VALUES)
        edges = np.unique(np.quantile(values, (np.arange(_N_BANDS) + 0.5) / _N_BANDS, method="nearest"))
        bands = edges.searchsorted(values).astype(np.uint8)
        widths = np.diff(edges, append=edges[-1] + np.ptp(edges) / len(edges)) if len(edges) > 1 else np.ones(1)

        # Every tree has some cluster, and every cluster is missing from some tree.
        n_clusters = clusters.max() + 1
        is_drawn = np.random.default_rng(seed).random((_N_TREES, n_clusters)) < _SHARE_OF_ROWS
        is_drawn[:2] = False
        is_drawn[2:, clusters[0]] |= ~is_drawn[2:, clusters].any(axis=1)
        is_drawn[0, clusters[0]] = True
        is_drawn[1] = ~is_drawn[0]
        in_bag = is_drawn[:, clusters]

        def grow(tree: int) -> tuple[_Nodes, Ints]:
            rows = np.flatnonzero(in_bag[tree]).astype(np.uint32)
            most_leaves = len(rows) // fewest + 1
            columns, firsts, sizes = np.zeros((3, 2 * most_leaves), np.int32)
            nodes = _Nodes(columns + _LEAF, np.zeros(2 * most_leaves, np.uint8), firsts, sizes)
            draws = np.random.default_rng([seed, tree]).random((most_leaves, _MOST_COLUMNS))
            room = np.zeros(len(edges) + 1, np.int64), np.zeros(len(edges) + 1, np.int64)
            n_nodes = _grow(codes, rows, bands, widths, fewest, draws, nodes, room)
            return _Nodes._make(field[:n_nodes] for field in nodes), numbers[rows]

        trees, members = zip(*map_threads(grow, range(_N_TREES), n_jobs), strict=True)
        for tree, before in zip(trees, _starts(members), strict=True):
            tree.firsts[tree.columns == _LEAF] += before
        nodes = _Nodes._make(map(np.concatenate, zip(*trees, strict=True)))
        forest = cls(nodes, _starts([tree.sizes for tree in trees]), np.concatenate(members), distinct)
        return forest, forest.quantiles(codes, ~in_bag)

    def quantiles(self, codes: Ints, may_vote: Bools | None = None) -> Floats:
        """Return those at `LEVELS`, for the codes (columns, rows)."""
        if may_vote is None:
            may_vote = np.ones((len(self.roots), codes.shape[1]), bool)
        may_vote = np.ascontiguousarray(may_vote)
        return self.values[_quantiles(self.nodes, self.roots, self.members, codes.T.copy(), may_vote, LEVELS)]

    def fits(self, n_columns: int) -> bool:
        """Tell whether every walk ends in a leaf, and stays within the arrays."""
        columns, cuts, firsts, sizes = self.nodes
        if not (columns.ndim == 1 and columns.shape == cuts.shape == firsts.shape == sizes.shape):
            return False
        last_child = np.arange(len(columns)) + firsts + 1
        is_leaf = (columns == _LEAF) & (firsts >= 0) & (sizes > 0) & (sizes <= len(self.members) - firsts)
        is_fork = (columns >= 0) & (columns < n_columns) & (firsts > 0) & (firsts < last_child)
        is_fork &= last_child < len(columns)
        has_roots = ((self.roots >= 0) & (self.roots < len(columns))).all()
        return bool((is_leaf | is_fork).all() and has_roots and self.members.dtype == np.uint8)


def _starts(parts: Any) -> Ints:
    return np.cumsum([0, *map(len, parts)])[:-1]

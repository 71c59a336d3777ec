"""A quantile forest (Meinshausen, 2006) of extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

A node tries one random cut in each of some columns. It takes the cut whose sides differ most in their distribution
functions, by the integral of the squared difference, which is the cut that lowers the CRPS most. Values are kept as
bytes, the numbers of up to 256 of their quantiles.

A row's distribution is a mixture of those in its leaves and in two larger nodes on the way there. Their shares are
those that suit left-out rows best, so a forest that has found little is smooth. The larger nodes always have some
share, since a leaf has not seen the rare values.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.threads import map_threads
from exactcp._pilot.shapes import LEVELS, pinball_losses
from exactcp._pilot.storable import storable

_N_TREES, _SHARE_OF_ROWS, _MOST_COLUMNS = 48, 0.6, 14
_N_VALUES, _N_BANDS = 256, 8  # a cut is judged on the bands
_LEAF = -1
_MOST_ROWS = np.array([400, 50, 0])  # of the three nodes. The last is the leaf
_MIXTURES = np.array([[0.01, 0.04, 0.95], [0.05, 0.45, 0.5], [0.3, 0.6, 0.1], [0.9, 0.1, 0.0]])
_MOST_VOTERS, _MOST_JUDGED = 24, 600  # members of a node, and rows


@storable
class _Nodes(NamedTuple):
    """Of one tree, or of several in a row. A row goes to the second child where its code is above the cut."""

    columns: Ints
    cuts: Ints
    skips: Ints  # how many nodes later the first child comes
    firsts: Ints  # among the members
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
            nodes.skips[node] = n_nodes - node
            n_nodes += 2
            n_cuts += 1
        node += 1
    return n_nodes


@inline_kernel
def _vote(voters: Ints, share: float, tree: int, chances: Floats) -> None:
    """Of many members, every few stand for all. Unsigned numbers divide faster, and need no check as an index."""
    size = np.uint64(len(voters))
    stride = np.uint64((len(voters) - 1) // _MOST_VOTERS + 1)
    place = np.uint64(tree) % stride
    share /= (size - place - np.uint64(1)) // stride + np.uint64(1)
    while place < size:
        chances[voters[place]] += share
        place += stride


@bare_kernel
def _descend(nodes: _Nodes, codes: Ints, most_rows: int, reached: Ints, walking: Ints) -> None:
    """Lead a row on in each tree, to a leaf or a node with at most so many rows.

    The trees take a step in turn, since a step waits for the one before it in the same tree.
    """
    n_walking = len(reached)
    for place in range(n_walking):
        walking[place] = place
    while n_walking:
        n_going_on = 0
        for place in range(n_walking):
            tree = walking[place]
            node = reached[tree]
            goes_on = (nodes.columns[node] != _LEAF) & (nodes.sizes[node] > most_rows)
            goes_right = codes[np.uint32(max(nodes.columns[node], 0))] > nodes.cuts[node]
            reached[tree] = node + goes_on * (nodes.skips[node] + goes_right)
            walking[n_going_on] = tree
            n_going_on += goes_on
        n_walking = n_going_on


@bare_kernel
def _fill_quantiles(forest: Any, codes: Ints, may_vote: Bools, found: Ints, room: Any) -> None:
    """Write the numbers of each row's quantiles. `codes` is (rows, columns), and `may_vote` (trees, rows)."""
    nodes, roots, members, mixture = forest
    chances, trees, reached, walking = room
    for row in range(len(codes)):
        n_trees = 0
        for tree in range(len(roots)):
            trees[n_trees], reached[0, n_trees] = tree, roots[tree]
            n_trees += may_vote[tree, row]
        for level in range(len(mixture)):
            for place in range(n_trees):
                reached[level + 1, place] = reached[level, place]
            _descend(nodes, codes[row], _MOST_ROWS[level], reached[level + 1, :n_trees], walking)

        chances[:] = 0
        for place in range(n_trees):
            for level in range(len(mixture)):
                first, size = nodes.firsts[reached[level + 1, place]], nodes.sizes[reached[level + 1, place]]
                _vote(members[first : first + size], mixture[level], trees[place], chances)
        for value in range(1, _N_VALUES):
            chances[value] += chances[value - 1]
        value = 0
        for place in range(len(LEVELS)):
            while chances[value] < LEVELS[place] * chances[-1]:
                value += 1
            found[row, place] = value


def _numbered(values: Floats) -> tuple[Floats, Ints]:
    """Return some quantiles with both extremes, and the number of the nearest one to each value."""
    quantiles = np.unique(np.quantile(values, np.linspace(0, 1, _N_VALUES), method="nearest"))
    return quantiles, (quantiles[:-1] / 2 + quantiles[1:] / 2).searchsorted(values).astype(np.uint8)


def _banded(values: Floats) -> tuple[Ints, Floats]:
    """Return how many edges lie below each value, and the width that each edge stands for in the integral."""
    edges = np.quantile(values, (np.arange(_N_BANDS) + 0.5) / _N_BANDS, method="nearest")
    # An edge at a cap would divide nothing.
    edges = np.unique(edges.clip(max=values[values < values.max()].max(initial=values.min())))
    widths = np.diff(edges, append=edges[-1] + np.ptp(edges) / len(edges)) if len(edges) > 1 else np.ones(1)
    return edges.searchsorted(values).astype(np.uint8), widths


@storable
@dataclass(frozen=True)
class QuantileForest:
    nodes: _Nodes
    roots: Ints
    members: Ints  # the numbers of their values, leaf after leaf
    values: Floats
    mixture: Floats

    @classmethod
    def fit(
        cls, codes: Ints, values: Floats, clusters: Ints, fewest: int, seed: int, n_jobs: int
    ) -> tuple[Self, Floats]:
        """A leaf has at least the `fewest` rows. Return also each row's quantiles by the trees that lack it."""
        distinct, numbers = _numbered(values)
        bands, widths = _banded(values)
        n_clusters, trees = clusters.max() + 1, np.arange(_N_TREES)
        is_drawn = np.random.default_rng(seed).random((_N_TREES, n_clusters)) < _SHARE_OF_ROWS
        # So that no tree is empty.
        is_drawn[trees, trees % n_clusters] = True
        in_bag = is_drawn[:, clusters]

        def grow(tree: int) -> tuple[_Nodes, Ints]:
            rows = np.flatnonzero(in_bag[tree]).astype(np.uint32)
            most_leaves = len(rows) // fewest + 1
            columns, skips, firsts, sizes = np.zeros((4, 2 * most_leaves), np.int32)
            nodes = _Nodes(columns + _LEAF, np.zeros(2 * most_leaves, np.uint8), skips, firsts, sizes)
            draws = np.random.default_rng([seed, tree]).random((most_leaves, _MOST_COLUMNS))
            room = np.zeros(len(widths) + 1, np.int64), np.zeros(len(widths) + 1, np.int64)
            n_nodes = _grow(codes, rows, bands, widths, fewest, draws, nodes, room)
            return _Nodes._make(field[:n_nodes] for field in nodes), numbers[rows]

        grown, members = zip(*map_threads(grow, range(_N_TREES), n_jobs), strict=True)
        for tree, before in zip(grown, _starts(members), strict=True):
            tree.firsts[:] += before
        nodes = _Nodes._make(map(np.concatenate, zip(*grown, strict=True)))
        roots = _starts([tree.sizes for tree in grown])
        forests = [cls(nodes, roots, np.concatenate(members), distinct, mixture) for mixture in _MIXTURES]

        def loss(forest: Self) -> float:
            judged = slice(_MOST_JUDGED)
            quantiles = forest.quantiles(codes[:, judged], ~in_bag[:, judged])
            return pinball_losses(values[judged, None] - quantiles).sum()

        best = min(forests, key=loss)
        return best, best.quantiles(codes, ~in_bag)

    def quantiles(self, codes: Ints, may_vote: Bools | None = None) -> Floats:
        """Return those at `LEVELS`, for the codes (columns, rows)."""
        if may_vote is None:
            may_vote = np.ones((len(self.roots), codes.shape[1]), bool)
        forest = self.nodes, self.roots, self.members, self.mixture
        found = np.empty((codes.shape[1], len(LEVELS)), np.int64)
        trees, walking = np.empty((2, len(self.roots)), np.uint32)
        room = np.empty(_N_VALUES), trees, np.empty((len(self.mixture) + 1, len(trees)), np.uint32), walking
        _fill_quantiles(forest, codes.T.copy(), np.ascontiguousarray(may_vote), found, room)
        return self.values[found]

    def fits(self, n_columns: int) -> bool:
        """Tell whether every walk ends in a leaf, and stays within the arrays."""
        columns, _, skips, firsts, sizes = self.nodes
        if any(field.shape != (columns.size,) for field in self.nodes) or self.mixture.shape != _MOST_ROWS.shape:
            return False
        has_members = (firsts >= 0) & (sizes > 0) & (sizes <= len(self.members) - firsts)
        has_children = (skips > 0) & (skips < len(columns) - 1 - np.arange(len(columns)))
        is_fork = (columns >= 0) & (columns < n_columns) & has_children
        are_nodes = (has_members & (is_fork | (columns == _LEAF))).all()
        are_roots = ((self.roots >= 0) & (self.roots < len(columns))).all()
        return bool(are_nodes and are_roots and self.members.dtype == np.uint8 and (self.mixture >= 0).all())


def _starts(parts: Any) -> Ints:
    return np.cumsum([0, *map(len, parts)])[:-1]

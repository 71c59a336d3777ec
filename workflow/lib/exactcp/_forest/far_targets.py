"""Rule out a piece of candidate targets without growing the trees again, which costs most for the far ones.

The walk alone shows in how many of an example's trees it lies under a changed node. Let those have the share w of its
mean. Then its prediction moves by at most w times the range of the targets, the candidate's included.

For its variance v, let g(μ) = square − 2μ·height + μ² for a tree's vote. That is at least (height − μ)², and v is the
mean of g at the mean height h, where that mean is least. The new votes raise the mean of g(h) by at most w·G, where G
is the largest g(h) of any bin. If no tree has g(h) above q, the votes that stay add up to at least v − w·q, and their
heights less h to at most w·√q in size. So under any μ they add up to at least v − w·q − w²·q/(1 − w). Hence

    v − w·q/(1 − w) ≤ the new variance ≤ v + w·G.

That bounds every example's score from above, and the test row's from below. If the examples that are then certain to
score below it reach the threshold, no target of the piece is in the region.
"""

from itertools import dropwhile
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints, Singles
from exactcp._conformal.regions import Targets
from exactcp._conformal.strata import Stratum
from exactcp._forest.bins import HEIGHTS, IN_A_CELL, LEAST_SPREAD, SQUARES, Piece
from exactcp._forest.cuts import LEAF, TestRow
from exactcp._forest.forest import Forest, Rows
from exactcp._forest.joining import NOWHERE, Room, find_changes
from exactcp._forest.table import Table
from exactcp._forest.votes import HEIGHT, SQUARE, TARGET, Trees, deviations, tree_at
from exactcp._jit.compiler import bare_kernel, sum_kernel

MARGIN = 1e-6  # far more than rounding, and than what counts as a tie


class _Standing(NamedTuple):
    """The examples without a test row."""

    residuals: Floats  # their sizes, with a margin
    variances: Floats  # v
    of_a_tree: Floats  # q
    of_a_bin: Floats  # G
    shares: Floats  # of one tree in the mean


class FarTargets:
    """The bounds for one forest, from the clipped `values` that its leaves average, and the examples' mean moments."""

    def __init__(self, forest: Forest, values: Floats, targets: Targets, means: Floats, shares: Floats) -> None:
        self.forest, self.targets, self.lowest, self.highest = forest, targets, values.min(), values.max()
        # With q above 0, a share of 1 leaves nothing of the variance.
        heights, largest = means[:, HEIGHT].copy(), np.ones(len(means))
        _raise_to_votes(forest.table, forest.trees, heights, largest)
        of_a_bin = SQUARES[-1] + 2 * np.abs(heights) * HEIGHTS[-1] + heights**2
        residuals = np.abs(targets.values - means[:, TARGET]) + MARGIN * np.abs(targets.values)
        self.standing = _Standing(residuals, means[:, SQUARE] - heights**2, largest, of_a_bin, shares)

    def trim(
        self, pieces: list[Piece], room: Room, rows: Rows, row: int, own: Floats, stratum: Stratum, threshold: int
    ) -> list[Piece]:
        """Drop pieces from both ends while they are ruled out for a row, whose mean moments are `own`."""
        forest, counts = self.forest, np.zeros((len(HEIGHTS), len(self.targets.values)), np.float32)
        changes = np.empty(len(HEIGHTS), np.int64)
        _count_changes(forest.table, room, forest.trees, rows.test_row(row), rows.lacks[row], changes, counts)
        # The row's twins count it in their means, so anything may become of those.
        counts[:, forest.examples.twins.of(rows.keys[row])] = np.inf

        def is_out(piece: Piece) -> bool:
            return stratum.weight_of(self._below(piece, counts[piece.bin], own)[stratum.members]) >= threshold

        return [*dropwhile(is_out, [*dropwhile(is_out, pieces)][::-1])][::-1]

    def _below(self, piece: Piece, counts: Singles, own: Floats) -> Bools:
        """Return which examples are certain to score below the row on the whole piece.

        An example's bound is convex in the candidate, and the row's score is a line, so the two ends decide.
        """
        offset, prediction, spreads = self.targets.offset, own[TARGET], np.empty(len(counts))
        ends = [end - offset for end in (piece.low, piece.high) if piece.clipped is None or np.isfinite(end)]
        below = np.full(len(counts), np.isfinite(ends).all() and not piece.low <= offset + prediction <= piece.high)
        spread = _bound_spreads(self.standing, counts, float(deviations(own)), spreads) * (1 + MARGIN)
        slack = MARGIN * (abs(prediction) + self.targets.spread) + 4 * np.spacing(abs(offset))
        for end in ends if below[0] else []:
            value = end if piece.clipped is None else piece.clipped - offset
            reach = max(self.highest, value) - min(self.lowest, value)
            _keep_below(self.standing, counts, spreads, reach, (abs(end - prediction) - slack) / spread, below)
        return below


@bare_kernel
def _raise_to_votes(table: Table, trees: Trees, heights: Floats, largest: Floats) -> None:
    """Raise each example's `largest` to g(h) of each tree that votes for it."""
    for number in range(len(trees.rows)):
        tree = tree_at(trees, number)
        for node in tree.nodes:
            if node.cut == LEAF:
                height, square, share = 0.0, 0.0, 1 / (node.stop - node.start)
                for row in tree.rows[node.start : node.stop]:
                    height += share * table.weights[table.labels[row]]
                    square += share * table.squares[table.labels[row]]
                for row in tree.rows[node.out_start : node.out_stop]:
                    largest[row] = max(largest[row], square - 2 * heights[row] * height + heights[row] ** 2)


@bare_kernel
def _count_changes(
    table: Table, room: Room, trees: Trees, test: TestRow, lacks: Bools, changes: Ints, counts: Singles
) -> None:
    """Add to `counts[bin, example]` the example's trees in which it lies under the changed node."""
    for number in range(len(lacks)):
        if lacks[number]:
            continue
        tree = tree_at(trees, number)
        for label in range(len(counts)):
            room.labels[label] = label
        find_changes(table, room, tree, test, room.labels, changes)
        for label in range(len(counts)):
            if changes[label] != NOWHERE:
                node = tree.nodes[changes[label]]
                for row in tree.rows[node.out_start : node.out_stop]:
                    counts[label, row] += 1


@sum_kernel
def _bound_spreads(standing: _Standing, counts: Singles, own: float, spreads: Floats) -> float:
    """Write the least spread that each example can have, and return the largest of a test row with this deviation."""
    lowest = highest = own
    for i in range(len(counts)):
        share, variance = min(counts[i] * standing.shares[i], 1 - MARGIN), standing.variances[i]
        spreads[i] = np.sqrt(max(variance - share * standing.of_a_tree[i] / (1 - share), 0.0) + IN_A_CELL)
        lowest += spreads[i]
        highest += np.sqrt(variance + share * standing.of_a_bin[i] + IN_A_CELL)
    for i in range(len(counts)):
        spreads[i] += LEAST_SPREAD * lowest / (len(counts) + 1)
    return own + LEAST_SPREAD * highest / (len(counts) + 1)


@bare_kernel
def _keep_below(
    standing: _Standing, counts: Singles, spreads: Floats, reach: float, score: float, below: Bools
) -> None:
    """Clear `below` for each example that may reach this score, where the targets have the range `reach`."""
    for i in range(len(counts)):
        moved = min(counts[i] * standing.shares[i], 1.0) * reach
        below[i] &= standing.residuals[i] + moved < score * spreads[i]

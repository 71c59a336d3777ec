"""Rows unlike the examples, by a conformal p-value of the features.

A row scores the larger of two squared distances. One is that of its most lonely cell from the nearest cell of any other
example, which finds a far number, a hole, and a new gap or category. The other is summed over pairs of columns that
depend on each other, and finds cells that are each common but never go together.

Some examples teach the axes and the pairs, and the row is ranked among others. Given the teaching rows, the scores in
the joined bag are exchangeable. Each ranked example is scored without the row, which can only raise its score, so the
p-value is no smaller than the exact one. It is therefore 0.01 or less for at most that share of ordinary rows.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.p_values import Reference
from exactcp._conformal.strata import Strata
from exactcp._explain.axes import Axis, axis_of
from exactcp._jit.threads import blocks
from exactcp._pilot.shuffle import shuffled

_LEVEL = 0.99
_FEWEST_TEACHING, _MOST_TEACHING, _MOST_RANKED = 10, 20_000, 5000
_MOST_PAIRED, _MOST_ROWS_TO_PAIR, _N_PARTS = 128, 2000, 6
# A lower score is never unusual, or one in a hundred rows of every table would be.
_LEAST_SCORE = 1.0
# Pairs are noisy, so their score stays below this, and a lonely cell is not lost among them.
_MOST_OF_PAIRS = 2.0
_MARGIN_OF_PAIRS = 2.0  # by which the ranked examples' sum is raised
_SHARE_TO_NAME, _MOST_NAMED = 0.3, 3
_BLOCK_CELLS = 2**20


class _Pair(NamedTuple):
    first: int
    second: int
    squares: Floats  # by the codes of both: how much farther the nearest teaching row is than in each column alone


@dataclass(frozen=True)
class _Score:
    axes: list[Axis]
    counts: list[Any]  # of each column's cells, in the teaching and the ranked rows
    pairs: list[_Pair]

    @classmethod
    def fit(cls, teaching: Floats, ranked: Floats, categorical: Bools) -> Self:
        axes, counts = [], []
        for own, others, is_categorical in zip(teaching.T, ranked.T, categorical, strict=True):
            axes.append(axis_of(own, is_categorical, len(own) + len(others)))
            counts.append(axes[-1].counts(np.append(own, others)))

        codes = _codes(axes, teaching)
        pairs = []
        for first, second in _dependent_pairs([each[:_MOST_ROWS_TO_PAIR] for each in codes]):
            squares = _squares_in_plane(axes[first], axes[second], codes[first], codes[second])
            pairs.append(_Pair(first, second, squares))
        return cls(axes, counts, pairs)

    def of(self, X: Floats, are_ranked: bool = False) -> tuple[Floats, Floats]:
        """Return each row's score, and how much each column has to do with it."""
        columns = zip(self.axes, X.T, self.counts, strict=True)
        alone = np.array([axis.alone(column, counts, are_ranked) for axis, column, counts in columns]) ** 2
        codes = _codes(self.axes, X)
        in_pairs, sums = np.zeros(alone.shape), np.zeros(len(X))
        for first, second, squares in self.pairs:
            of_pair = squares[codes[first], codes[second]]
            in_pairs[[first, second]] += of_pair
            sums += of_pair * (_MARGIN_OF_PAIRS if are_ranked else 1)
        of_pairs = _MOST_OF_PAIRS * sums / (sums + _LEAST_SCORE)
        of_cells = alone.max(axis=0)
        # A cell that is out of place by itself goes with no other, which is not the other's fault.
        return np.maximum(of_cells, of_pairs), np.where(of_cells > _LEAST_SCORE, alone, in_pairs).T


def _codes(axes: list[Axis], X: Floats) -> list[Ints]:
    return [axis.codes(column) for axis, column in zip(axes[:_MOST_PAIRED], X.T, strict=False)]


def _dependent_pairs(codes: list[Ints]) -> list[tuple[int, int]]:
    """Pair each column with the one that has the greatest χ² with it, once both are cut into a few parts."""
    n_columns, n_rows = len(codes), len(codes[0])
    by_column = np.zeros((n_columns, _N_PARTS, n_rows))
    for of_column, column in zip(by_column, codes, strict=True):
        _, distinct, counts = np.unique(column, return_inverse=True, return_counts=True)
        middles = (np.cumsum(counts) - counts / 2) / n_rows
        of_column[(_N_PARTS * middles).astype(int)[distinct], np.arange(n_rows)] = 1
    indicators = by_column.reshape(-1, n_rows)
    sizes = np.maximum(indicators.sum(axis=1), 1)
    # χ²/n + 1 = Σ observed² / (row total × column total).
    ratios = (indicators @ indicators.T) ** 2 / np.outer(sizes, sizes)
    dependence = ratios.reshape(n_columns, _N_PARTS, n_columns, _N_PARTS).sum(axis=(1, 3))
    np.fill_diagonal(dependence, 0)
    partners = dependence.argmax(axis=1).tolist()
    return sorted({(min(pair), max(pair)) for pair in enumerate(partners) if pair[0] != pair[1]})


def _squares_in_plane(first: Axis, second: Axis, first_codes: Ints, second_codes: Ints) -> Floats:
    firsts, rows = np.unique(first_codes, return_inverse=True)
    seconds, columns = np.unique(second_codes, return_inverse=True)
    squares = np.full((len(firsts), len(seconds)), np.inf)
    squares[rows, columns] = 0
    # The least of a sum over both axes is found one axis at a time.
    squares = (first.between[:, firsts, None] ** 2 + squares).min(axis=1)
    squares = (squares[:, None, :] + second.between[:, seconds] ** 2).min(axis=2)
    alone = squares.min(axis=1, keepdims=True) + squares.min(axis=0)
    return (squares - alone).clip(0)


@dataclass(frozen=True)
class Unusual:
    score: _Score
    most_usual: float  # the greatest score that is not unusual

    @classmethod
    def fit(cls, bag: Bag) -> Self | None:
        """Return None where the examples are too few. Of a cluster, one row is ranked or else all teach."""
        order = shuffled(bag)
        units = np.arange(len(order)) if bag.clusters is None else bag.clusters[order]
        _, firsts, units = np.unique(units, return_index=True, return_inverse=True)
        # Of 99, 199 and so on, a whole number lie above the level.
        n_ranked = 100 * max(min(len(firsts) // 2, _MOST_RANKED) // 100, 1) - 1
        if len(firsts) < n_ranked + _FEWEST_TEACHING:
            return None
        # A large cluster has an early row more often, so the clusters are put in an order of their own.
        is_ranked = np.random.default_rng([bag.seed, 1]).permutation(len(firsts)) < n_ranked
        teaching = bag.X[order[~is_ranked[units]][:_MOST_TEACHING]]
        ranked = bag.X[order[firsts[is_ranked]]]

        score = _Score.fit(teaching, ranked, np.asarray(bag.categorical))
        scores = np.sort(score.of(ranked, are_ranked=True)[0])
        (n_below,) = Reference.of(Strata(np.zeros(n_ranked, np.intp)), 1).thresholds(_LEVEL)
        return cls(score, max(scores[n_below - 1], _LEAST_SCORE))

    def cells(self, X: Floats) -> Bools:
        """Mark in each unusual row the few columns that make it so."""
        marks = np.zeros(X.shape, bool)
        for block in blocks(len(X), max(_BLOCK_CELLS // X.shape[1], 1)):
            scores, terms = self.score.of(X[block])
            rows = np.flatnonzero(scores > self.most_usual)
            terms = terms[rows]
            places = np.argsort(np.argsort(-terms, axis=1, kind="stable"), axis=1)
            are_large = terms >= _SHARE_TO_NAME * terms.max(axis=1, keepdims=True)
            marks[block.start + rows] = are_large & (places < _MOST_NAMED)
        return marks

"""Rows unlike the examples, by a split conformal p-value of the features.

A row's score is the sum of its squared distances to the nearest example: in each column, and in each pair of a column
and the one that it depends on most. So it finds a far number, a hole, a new gap or category, and cells that are each
common but never go together. Some examples teach that score, and the row is ranked among others. For a row that is
exchangeable with those, p ≤ 0.01 has at most that chance (Papadopoulos and others, 2002).
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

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
_SHARE_TO_NAME, _MOST_NAMED = 0.3, 3
_BLOCK_CELLS = 2**20


class _Pair(NamedTuple):
    first: int
    second: int
    squares: Floats  # by the codes of both: how much farther the nearest example is than in each column alone


@dataclass(frozen=True)
class _Score:
    axes: list[Axis]
    pairs: list[_Pair]

    @classmethod
    def fit(cls, X: Floats, categorical: Bools) -> Self:
        axes = list(map(axis_of, X.T, categorical))
        codes = [axis.read(column).codes for axis, column in zip(axes[:_MOST_PAIRED], X.T, strict=False)]
        pairs = []
        for first, second in _dependent_pairs([each[:_MOST_ROWS_TO_PAIR] for each in codes]):
            squares = _squares_in_plane(axes[first], axes[second], codes[first], codes[second])
            pairs.append(_Pair(first, second, squares))
        return cls(axes, pairs)

    def terms(self, X: Floats) -> Floats:
        """Return each column's term of each row's score. The two columns of a pair share its term."""
        cells = [axis.read(column) for axis, column in zip(self.axes, X.T, strict=True)]
        alone = np.array([each.distances for each in cells]) ** 2
        terms = alone.copy()
        for first, second, squares in self.pairs:
            # A cell that is out of place by itself goes with no other, which is not the other's fault.
            are_in_place = alone[first] + alone[second] < _LEAST_SCORE
            terms[[first, second]] += are_in_place * squares[cells[first].codes, cells[second].codes] / 2
        return terms.T

    def total(self, terms: Floats) -> Floats:
        """Rounded, so that equal rows tie in any batch."""
        return terms.sum(axis=1).round(9)


def _dependent_pairs(codes: list[Ints]) -> list[tuple[int, int]]:
    """Pair each column with the one that has the greatest χ² with it, once both are cut into a few parts."""
    n_columns, n_rows = len(codes), len(codes[0])
    indicators = np.zeros((n_columns, _N_PARTS, n_rows))
    for of_column, column in zip(indicators, codes, strict=True):
        _, distinct, counts = np.unique(column, return_inverse=True, return_counts=True)
        middles = (np.cumsum(counts) - counts / 2) / n_rows
        of_column[(_N_PARTS * middles).astype(int)[distinct], np.arange(n_rows)] = 1
    indicators = indicators.reshape(-1, n_rows)
    sizes = np.maximum(indicators.sum(axis=1), 1)
    # χ²/n + 1 = Σ observed² / (row total × column total).
    ratios = (indicators @ indicators.T) ** 2 / np.outer(sizes, sizes)
    dependence = ratios.reshape(n_columns, _N_PARTS, n_columns, _N_PARTS).sum(axis=(1, 3))
    np.fill_diagonal(dependence, 0)
    partners = dependence.argmax(axis=1).tolist()
    return sorted({(min(pair), max(pair)) for pair in enumerate(partners) if pair[0] != pair[1]})


def _squares_in_plane(first: Axis, second: Axis, first_codes: Ints, second_codes: Ints) -> Floats:
    along_first, along_second = first.between**2, second.between**2
    squares = np.full((len(along_first), len(along_second)), np.inf)
    squares[first_codes, second_codes] = 0
    # The least of a sum over both axes is found one axis at a time.
    squares = (along_first[:, :, None] + squares).min(axis=1)
    squares = (squares[:, None, :] + along_second).min(axis=2)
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
        teaching = order[~is_ranked[units]][:_MOST_TEACHING]

        score = _Score.fit(bag.X[teaching], np.asarray(bag.categorical))
        scores = np.sort(score.total(score.terms(bag.X[order[firsts[is_ranked]]])))
        (n_below,) = Reference.of(Strata(np.zeros(n_ranked, np.intp)), 1).thresholds(_LEVEL)
        return cls(score, max(scores[n_below - 1], _LEAST_SCORE))

    def cells(self, X: Floats) -> Bools:
        """Mark in each unusual row the few columns that make it so."""
        marks = np.zeros(X.shape, bool)
        for block in blocks(len(X), max(_BLOCK_CELLS // X.shape[1], 1)):
            terms = self.score.terms(X[block])
            rows = np.flatnonzero(self.score.total(terms) > self.most_usual)
            terms = terms[rows]
            places = np.argsort(np.argsort(-terms, axis=1, kind="stable"), axis=1)
            are_large = terms >= _SHARE_TO_NAME * terms.max(axis=1, keepdims=True)
            marks[block.start + rows] = are_large & (places < _MOST_NAMED)
        return marks

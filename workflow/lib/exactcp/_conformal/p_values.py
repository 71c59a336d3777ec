"""The one rule that turns scores into p-values and thresholds.

A test row with a candidate label or target has the score α and the weight w. Its *reference* is the stratum of examples
that it is ranked among, whose scores are α_i and whose weights are w_i. With τ = 1 unless p is smoothed,

    p = (Σ w_i·[α_i > α] + τ·(Σ w_i·[α_i = α] + w)) / (Σ w_i + w).

By default there is one stratum and every weight is 1, so that p = (#{α_i ≥ α} + 1) / (n + 1). `Reference.tally` takes
the two sums from all n + 1 scores. A fast form reaches the same sums by a shortcut, and never divides.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints, class_members
from exactcp._conformal.levels import exact_significance
from exactcp._conformal.strata import Strata, Stratum
from exactcp._conformal.ties import Tolerance, compare


class Tally(NamedTuple):
    """For each test row and label: its score, and the weight of the scores above it, and of those above or tied."""

    scores: Floats
    above: Ints
    at_least: Ints

    @classmethod
    def blank(cls, *shape: int) -> Self:
        return cls(np.empty(shape), np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.int64))

    def fill(self, rows: Ints | slice, part: Self) -> None:
        """Write the tally of some rows into this one."""
        for target, source in zip(self, part, strict=True):
            target[rows] = source


@dataclass
class Reference:
    """Which examples each of some test rows is ranked among, and with what weights. Regression has one label."""

    strata: Strata
    group: Ints  # of each row, as the strata number them
    own: Floats  # each row's weight w, in the strata's unit

    @classmethod
    def of(cls, strata: Strata, n_rows: int, groups: Floats | None = None, weights: Floats | None = None) -> Self:
        """Return the reference of rows with these groups and weights. Without groups, all groups are one."""
        with np.errstate(over="ignore"):
            # Never 0 or infinite, so that p is always defined.
            own = ((np.ones(n_rows) if weights is None else weights) / strata.unit).clip(1e-200, 1e200)
        if groups is None:
            return cls(strata.by(strata.mondrian, groups=False), np.zeros(n_rows, np.intp), own)
        places = strata.names.searchsorted(groups)
        return cls(strata, np.where(strata.names.take(places, mode="clip") == groups, places, len(strata.names)), own)

    def tally(self, rows: Iterable[tuple[Floats, Tolerance]]) -> Tally:
        """Compare each row's scores, of shape (labels, n + 1) with its own last."""
        tally = Tally.blank(len(self.own), self.strata.n_labels)
        for row, (scores, tolerance) in enumerate(rows):
            above, at_least = compare(scores[:, :-1], *tolerance.band(scores[:, -1:]))
            weights = self.weights(row)
            tally.scores[row] = scores[:, -1]
            tally.above[row], tally.at_least[row] = (above * weights).sum(axis=1), (at_least * weights).sum(axis=1)
        return tally

    def p_values(self, at_least: Any, above: Any = 0, tau: Any = 1.0) -> Floats:
        """Return p for each row and label, from the weights of a tally."""
        own = self.own[:, None]
        return (above + tau * (at_least - above + own)) / (self.totals + own)

    def thresholds(self, confidence_level: float | Fraction) -> Ints:
        """Return for each row the least weight of scores below its own at which p ≤ ε, or more than all if none is.

        Scores of the weight b lie below, so p = 1 − b / (Σ w_i + w). With unit weights, this is ⌈(1 − ε)(n + 1)⌉.
        """
        share, whole = (1 - exact_significance(confidence_level)).as_integer_ratio()

        def least(total: int, own: float) -> int:
            # In integers, since `Fraction` would cost as much as a row of the quickest measures.
            above, below = own.as_integer_ratio()
            return min(-(-share * (total * below + above) // (whole * below)), total + 1)

        rows = list(zip(self.totals[:, 0].tolist(), self.own.tolist(), strict=True))
        found = {row: least(*row) for row in set(rows)}
        return np.array([found[row] for row in rows])

    @property
    def numbers(self) -> Ints:
        """The stratum of each row under each label."""
        return self.strata.by_label(self.strata.numbers, self.group)

    @property
    def totals(self) -> Ints:
        """Σ w_i for each row, and for each label where those differ."""
        return self.strata.totals.take(self.group, axis=0)

    def weights(self, row: int) -> Ints:
        """Return w_i, with 0 outside the row's stratum, as (1, n) or, if that differs by label, as (labels, n)."""
        return self.strata.weights * (self.strata.of == self.strata.numbers[self.group[row], :, None])

    def stratum(self, row: int) -> Stratum:
        """Return a row's stratum, where that is the same under every label."""
        return self.strata[self.strata.numbers[self.group[row], 0]]

    def by_group(self) -> Iterator[tuple[int, Ints | slice]]:
        """Yield each group that has rows, and their positions."""
        if self.strata.groups is None:
            return iter([(0, slice(None))])
        groups, numbers = np.unique(self.group, return_inverse=True)
        return zip(groups, class_members(numbers, len(groups)), strict=True)

    def by_class(self, mondrian: bool) -> Self:
        """Return the reference with or without a division by classes."""
        return type(self)(self.strata.by(mondrian), self.group, self.own)

    def take(self, rows: Any) -> Self:
        return type(self)(self.strata, self.group[rows], self.own[rows])


def best_labels(p: Floats, scores: Floats, tolerance: Tolerance) -> Ints:
    """Return the label of the largest p-value. Among equals the smallest score wins, and then the first label."""
    best = p == p.max(axis=1, keepdims=True)
    _, smallest = tolerance.band(np.where(best, scores, np.inf).min(axis=1, keepdims=True))
    return (best & (scores <= smallest)).argmax(axis=1)

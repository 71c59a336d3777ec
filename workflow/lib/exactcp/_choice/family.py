"""What a family of candidates owes. Each candidate is a linear smoother: its predictions are linear in the targets.

Let C = I − H be the matrix that turns targets into residuals e = Cy, so that example i's left-out residual is
e_i / C_ii. A test row has the prediction ŷ = Σ g_i·y_i and the leverage h. Once it has joined with the target t, e_i
falls by pull_i·(t − ŷ) and C_ii rises by pull_i·g_i, where pull_i = g_i / (1 + h).
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Protocol, Self

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from exactcp._arrays import Floats
from exactcp._choice.sights import Sight


@dataclass
class Points:
    """Encoded rows, from the examples' centre."""

    values: Floats
    unseen: Floats  # for each row, the number of columns that are 1 for it and 0 for all examples
    words: Any = None  # the `word_vectors`, if the table has texts
    projections: dict["Family", Floats] = field(default_factory=dict)  # what each has worked out of each row
    _distances: dict[tuple[str, tuple[int, ...]], Floats] = field(default_factory=dict)

    def distances(self, examples: Self, metric: str, sight: Sight) -> Floats:
        """Return the distances to the examples' points, which all families that see the same columns share."""
        key = metric, sight.hidden
        if key not in self._distances:
            found = cdist(sight.of(self.values), sight.of(examples.values), metric)
            self._distances[key] = found + self.unseen[:, None]
        return self._distances[key]

    def unshared_words(self, examples: Self) -> Floats:
        """Count for each row and example the words that only one of them has. All families with words share this."""
        key = "words", ()
        if key not in self._distances:
            shared = (self.words @ examples.words.T).toarray()
            self._distances[key] = self.words.sum(axis=1)[:, None] + examples.words.sum(axis=1) - 2 * shared
        return self._distances[key]

    def afresh(self) -> Self:
        """Return the rows without what has been worked out of them."""
        return type(self)(self.values, self.unseen, self.words)

    def equal(self, other: Self) -> bool:
        are_alike = np.array_equal(self.values, other.values) and np.array_equal(self.unseen, other.unseen)
        return are_alike and (self.words is None or (self.words != other.words).nnz == 0)

    def followed_by(self, more: Self) -> Self:
        both = {family: np.vstack([own, more.projections[family]]) for family, own in self.projections.items()}
        words = None if self.words is None else sparse.vstack([self.words, more.words], format="csr")
        return type(self)(np.vstack([self.values, more.values]), np.append(self.unseen, more.unseen), words, both)


class FittedFamily(Protocol):
    residuals: Floats  # e, as (candidates, n, columns of targets)
    diagonal: Floats  # C_ii, as (candidates, n)

    def predictions(self, rows: Points) -> Floats:
        """Return ŷ, as (rows, candidates, columns of targets)."""

    def joined(self, rows: Points) -> tuple[Floats, Floats]:
        """Return g as (rows, candidates, n), and h as (rows, candidates)."""

    def cross_leverages(self, rows: Points, others: Points) -> Floats:
        """Return the bilinear form of which h is the square, as (rows, candidates, others)."""

    def column(self, example: int) -> Floats:
        """Return an example's column of C, as (candidates, n)."""


class Family(Protocol):
    def names(self) -> list[str]:
        """Return a name for each candidate."""

    def fit(self, examples: Points, Y: Floats) -> FittedFamily:
        """The fast form."""

    def residual_makers(self, points: Points) -> Iterator[Floats]:
        """The definition: yield each candidate's C for a bag of these points."""

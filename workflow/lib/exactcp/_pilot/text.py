"""A column of text as a few numbers, by what the pilot teaches: of its whole cells as categories, and of its words.

Features that say nothing would blur the others. So each of the two stays only if it foresees some of what the other
columns leave of the target.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._pilot.boosting import N_FOLDS, Boosted, Squared
from exactcp._pilot.category import Category
from exactcp._pilot.storable import storable
from exactcp._pilot.words import Words

_ROUNDS, _RATE, _MOST_ROWS = 30, 0.3, 20_000
_LEAST_EVIDENCE = 2.0  # standard errors


@storable
@dataclass(frozen=True)
class Text:
    place: int
    category: Category | None
    words: Words | None

    @classmethod
    def fit(
        cls, X: Floats, place: int, word_places: list[int], Y: Floats, left: Floats, clusters: Ints
    ) -> tuple[Self, Floats]:
        """Return also the pilot's own features. `left` is what the other columns leave of Y's main columns."""
        n_first, n_main = left.shape
        category, encoded = None, []
        on_trial, columns = Category.fit(X[:n_first, place], left, clusters[:n_first])
        if on_trial.has_means and _foresee(columns, left):
            category, columns = Category.fit(X[:, place], Y[:, :n_main], clusters)
            encoded.append(columns)

        words, columns = Words.fit(X, word_places, [left, Y], clusters)
        if not _foresee(columns, left):
            return cls(place, category, None), _joined(encoded, len(X))
        return cls(place, category, words), _joined([*encoded, columns], len(X))

    def of_rows(self, X: Floats) -> Floats:
        encoded = []
        if self.category is not None:
            encoded.append(self.category.of_rows(X[:, self.place]))
        if self.words is not None:
            encoded.append(self.words.of_rows(X))
        return _joined(encoded, len(X))


def left_by(others: list[Floats], Y: Floats, clusters: Ints) -> Floats:
    """Return what quick boosting on the `others` of the features leaves of Y in the first rows, centred."""
    Y, folds = Y[:_MOST_ROWS], clusters[:_MOST_ROWS] % N_FOLDS
    F = _joined([columns[: len(Y)] for columns in others if columns.size], len(Y))
    _, fits = Boosted.fit(F, Y, folds, Squared(), _ROUNDS, _RATE, seed=0, n_jobs=1)
    left = Y - fits[folds, np.arange(len(Y))]
    return left - left.mean(axis=0)


def _foresee(features: Floats, left: Floats) -> bool:
    """Tell whether features that start with left-out predictions of `left` lean towards it by more than chance."""
    products = (features[: len(left), : left.shape[1]] * left).sum(axis=1)
    return bool(products.sum() > _LEAST_EVIDENCE * np.linalg.norm(products))


def _joined(features: list[Floats], n_rows: int) -> Floats:
    """A table may have no others, and the learners need some."""
    return np.hstack(features) if features else np.zeros((n_rows, 1))

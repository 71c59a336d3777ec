"""The words of a text as a few numbers, by what the pilot teaches."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import ridge_regression
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from exactcp._arrays import Floats, Ints
from exactcp._frames.words import word_marks
from exactcp._pilot.storable import storable

_MOST_WORDS, _N_TOPICS, _MOST_ROWS_FOR_TOPICS = 20_000, 8, 20_000
_N_PARTS, _PENALTIES = 5, (1.0, 4.0, 16.0)


@storable
@dataclass(frozen=True)
class Words:
    """A text becomes what ridge regression on its TF-IDF predicts, its place along the main topics, and its length."""

    places: Ints  # of the word columns in a raw row
    known: Ints  # the hashes of the words that the pilot has more than once
    rarities: Floats  # their inverse document frequencies
    axes: Floats  # for each of those words, its coefficients and then its part in each topic

    @classmethod
    def fit(cls, X: Floats, places: list[int], Y: Floats, clusters: Ints) -> tuple[Self, Floats]:
        """Return also the pilot's own features. A row's prediction there is from other rows."""
        marks = word_marks(X[:, places])
        counts = marks.sum(axis=0)
        # The first word stands even if it is rare, so that there is one.
        known = np.sort(np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1).clip(1, _MOST_WORDS)])
        rarities = TfidfTransformer().fit(marks[:, known]).idf_
        weighted = _weighted(marks, known, rarities)

        left_out, coefficients = _cross_fitted(weighted, Y, clusters % _N_PARTS)
        first = weighted[:_MOST_ROWS_FOR_TOPICS]
        topics = randomized_svd(first, min(_N_TOPICS, *first.shape), random_state=0)[2].T
        words = cls(np.array(places), known, rarities, np.hstack([coefficients, topics]))
        return words, np.column_stack([left_out, weighted @ topics, _lengths(marks)])

    def of_rows(self, X: Floats) -> Floats:
        marks = word_marks(X[:, self.places])
        return np.column_stack([_weighted(marks, self.known, self.rarities) @ self.axes, _lengths(marks)])


def _weighted(marks: sparse.csr_array, known: Ints, rarities: Floats) -> sparse.csr_array:
    return normalize(marks[:, known] @ sparse.diags_array(rarities))


def _lengths(marks: sparse.csr_array) -> Floats:
    return np.log1p(marks.sum(axis=1))


def _cross_fitted(weighted: sparse.csr_array, Y: Floats, parts: Ints) -> tuple[Floats, Floats]:
    """Return each row's prediction from the other parts, and the mean of those fits, at the best penalty."""
    found = []
    for penalty in _PENALTIES:
        left_out, fits = np.zeros(Y.shape), []
        for part in range(_N_PARTS):
            is_own = parts == part
            fits.append(_coefficients(weighted[~is_own], Y[~is_own], penalty))
            left_out[is_own] = weighted[is_own] @ fits[-1]
        found.append((left_out, np.mean(fits, axis=0)))
    return min(found, key=lambda each: np.sum((Y - each[0]) ** 2))


def _coefficients(weighted: sparse.csr_array, Y: Floats, penalty: float) -> Floats:
    if not len(Y):
        return np.zeros((weighted.shape[1], Y.shape[1]))
    return ridge_regression(weighted, Y, penalty, solver="lsqr").reshape(Y.shape[1], -1).T

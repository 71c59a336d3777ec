"""The words of a text as a few numbers, by what the pilot teaches."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import sklearn
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from exactcp._arrays import Floats, Ints
from exactcp._frames.words import word_marks
from exactcp._pilot.storable import storable

_MOST_WORDS, _N_TOPICS = 20_000, 8
_N_PARTS, _PENALTIES = 6, (0.5, 2.0, 8.0)
_ROWS_TO_JUDGE, _MOST_ROWS = 10_000, 100_000


@storable
@dataclass(frozen=True)
class Words:
    """A text becomes what ridge regression on its TF-IDF predicts, its place along the main topics, and its length."""

    places: Ints  # of the word columns in a raw row
    known: Ints  # the hashes of the words that the pilot has more than once
    rarities: Floats  # their inverse document frequencies
    axes: Floats  # for each of those words, its coefficients and then its part in each topic

    @classmethod
    def fit(cls, X: Floats, places: list[int], aims: list[Floats], clusters: Ints) -> tuple[Self, Floats]:
        """Return also the pilot's own features. Each of the `aims` is predicted, and may be of the first rows alone."""
        marks = word_marks(X[:, places])
        counts = marks.sum(axis=0)
        # scikit-learn needs one word at least.
        n_known = np.clip(np.count_nonzero(counts > 1), 1, _MOST_WORDS)
        known = np.sort(np.argsort(-counts, kind="stable")[:n_known])
        rarities = sklearn.feature_extraction.text.TfidfTransformer().fit(marks[:, known]).idf_
        weighted = _weighted(marks, known, rarities)

        left_out, coefficients = zip(*(_best_ridge(weighted, Y, clusters % _N_PARTS) for Y in aims), strict=True)
        first = weighted[:_ROWS_TO_JUDGE]
        topics = randomized_svd(first, min(_N_TOPICS, *first.shape), random_state=0)[2].T
        words = cls(np.array(places), known, rarities, np.hstack([*coefficients, topics]))
        return words, np.column_stack([*left_out, weighted @ topics, _lengths(marks)])

    def of_rows(self, X: Floats) -> Floats:
        marks = word_marks(X[:, self.places])
        return np.column_stack([_weighted(marks, self.known, self.rarities) @ self.axes, _lengths(marks)])


def _weighted(marks: sparse.csr_array, known: Ints, rarities: Floats) -> sparse.csr_array:
    return sklearn.preprocessing.normalize(marks[:, known] @ sparse.diags_array(rarities))


def _lengths(marks: sparse.csr_array) -> Floats:
    return np.log1p(marks.sum(axis=1))


class _Ridge(NamedTuple):
    left_out: Floats  # each row's prediction from the other parts
    coefficients: Floats  # the mean of those of the parts


def _best_ridge(weighted: sparse.csr_array, Y: Floats, parts: Ints) -> _Ridge:
    """Return the fit at the penalty that predicts the first rows best."""
    first = Y[:_ROWS_TO_JUDGE]
    tried = {penalty: _ridge(weighted, first, parts, penalty) for penalty in _PENALTIES}
    best = min(tried, key=lambda penalty: np.sum((first - tried[penalty].left_out[: len(first)]) ** 2))
    return tried[best] if len(Y) == len(first) else _ridge(weighted, Y[:_MOST_ROWS], parts, best)


def _ridge(weighted: sparse.csr_array, Y: Floats, parts: Ints, penalty: float) -> _Ridge:
    """Learn from the first rows, for which Y is given, and predict all."""
    left_out, fits = np.zeros((len(parts), Y.shape[1])), []
    for part in np.unique(parts):
        others = np.flatnonzero(parts[: len(Y)] != part)
        coefficients = np.zeros((Y.shape[1], weighted.shape[1]))
        if len(others):
            coefficients[:] = sklearn.linear_model.ridge_regression(weighted[others], Y[others], penalty, solver="lsqr")
        left_out[parts == part] = weighted[parts == part] @ coefficients.T
        fits.append(coefficients.T)
    return _Ridge(left_out, np.mean(fits, axis=0))

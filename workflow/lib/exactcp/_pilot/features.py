"""A raw table as numbers, by what the pilot teaches."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._pilot.storable import storable
from exactcp._pilot.words import Words

_MOST_INDICATORS, _MOST_FOR_MEDIANS = 6, 1000
_MOST_SCALED, _MOST_RANKED = 3072, 48
_MOST_PRIOR_ROWS, _FEWEST_TO_COMPARE = 10.0, 20
_ENOUGH_ROWS, _N_PARTS = 200, 5
_FARTHEST = 8.0  # standard deviations
_GAP = -1.0  # no category's number is negative


def _prior_rows(numbers: Ints, Y: Floats) -> float:
    """Return the variance within categories over that between them. A mean is shrunk as if so many rows were 0."""
    counts = np.bincount(numbers)
    n, n_categories = len(numbers), len(counts)
    if not 1 < n_categories < n - _FEWEST_TO_COMPARE:
        return _MOST_PRIOR_ROWS
    means = _shrunk_means(numbers, Y, n_categories, 0)
    within = np.sum((Y - means[numbers]) ** 2) / (n - n_categories)
    # The estimate of a one-way analysis of variance.
    between = (np.sum(counts[:, None] * means**2) - (n_categories - 1) * within) / (n - np.sum(counts**2) / n)
    return max(within / between, 1e-9) if within < _MOST_PRIOR_ROWS * between else _MOST_PRIOR_ROWS


def _shrunk_means(numbers: Ints, Y: Floats, n_categories: int, prior_rows: float) -> Floats:
    sums = np.column_stack([np.bincount(numbers, target, n_categories) for target in Y.T])
    return sums / (np.bincount(numbers, minlength=n_categories) + prior_rows)[:, None]


@storable
@dataclass(frozen=True)
class Category:
    """A column of categories becomes indicators of the most frequent ones, and each one's mean target and count."""

    known: Floats  # ascending
    frequent: Ints
    # The last entry of each of these is for a category that the pilot lacks.
    counts: Ints
    means: Floats

    @classmethod
    def fit(cls, column: Floats, Y: Floats, clusters: Ints) -> tuple[Self, Floats]:
        """Return also the pilot's own features."""
        known, numbers, counts = np.unique(np.nan_to_num(column, nan=_GAP), return_inverse=True, return_counts=True)
        frequent = np.argsort(-counts, kind="stable")[: min(len(counts) - 1, _MOST_INDICATORS)]
        frequent = frequent[counts[frequent] >= 0.02 * len(column)]
        size = len(known) + 1
        prior_rows = _prior_rows(numbers, Y)
        category = cls(known, frequent, np.append(counts, 0), _shrunk_means(numbers, Y, size, prior_rows))

        # A row's own target would show in the mean of a rare category, so that is taken from other rows.
        in_each_cluster = np.unique(numbers + size * clusters) % size
        is_rare = np.bincount(in_each_cluster)[numbers] < _ENOUGH_ROWS
        means = category.means[numbers]
        parts = clusters % _N_PARTS
        for part in range(_N_PARTS):
            others = parts != part
            rows = is_rare & ~others
            means[rows] = _shrunk_means(numbers[others], Y[others], size, prior_rows)[numbers[rows]]
        # A row that is alone in its category stands for those of a new one.
        without_own = np.where(counts > 1, counts, 0)
        return category, category._columns(numbers, means, without_own[numbers])

    def of_rows(self, column: Floats) -> Floats:
        column = np.nan_to_num(column, nan=_GAP)
        places = self.known.searchsorted(column)
        numbers = np.where(self.known.take(places, mode="clip") == column, places, len(self.known))
        return self._columns(numbers, self.means[numbers], self.counts[numbers])

    def _columns(self, numbers: Ints, means: Floats, counts: Ints) -> Floats:
        if len(self.known) <= 2:
            return numbers[:, None] == 0
        columns = [means, numbers[:, None] == self.frequent]
        if len(self.known) > _MOST_INDICATORS:
            columns.append(np.log1p(counts))
        return np.column_stack(columns)


@storable
@dataclass(frozen=True)
class Features:
    """Numbers stay as they are, and come before what categories and words become. So do gaps, if the pilot has some."""

    is_number: Bools
    fills: Floats  # for a gap in each column of numbers: its median, or a gap
    categories: dict[int, Category]
    texts: dict[int, Words]

    @classmethod
    def fit(
        cls, X: Floats, categorical: Bools | None, Y: Floats, clusters: Ints, words: dict[int, list[int]] | None = None
    ) -> tuple[Self, Floats]:
        """Return also the pilot's own features. Y holds a few centred columns that stand for the target.

        `words` are the `word_columns` of a bag.
        """
        is_number = np.ones(X.shape[1], bool) if categorical is None else ~categorical
        categories, texts, encoded = {}, {}, []
        for place in np.flatnonzero(~is_number).tolist():
            categories[place], columns = Category.fit(X[:, place], Y, clusters)
            encoded.append(columns)
        for place, places in (words or {}).items():
            texts[place], columns = Words.fit(X, places, Y, clusters)
            encoded.append(columns)
            is_number[places] = False
        fills = np.median(X[:_MOST_FOR_MEDIANS, is_number], axis=0)
        fills[np.isnan(X.sum(axis=0)[is_number])] = np.nan
        return cls(is_number, fills, categories, texts), np.hstack([X[:, is_number], *encoded]) if encoded else X

    def sources(self, X: Floats) -> Ints:
        """Return the column of X behind each feature, which for words is their text. X is any rows."""
        widths = [columns.shape[1] for columns in self._encoded(X[:1])]
        of_encoded = np.repeat([*self.categories, *self.texts], widths)
        return np.append(np.flatnonzero(self.is_number), of_encoded).astype(int)

    def are_quantities(self, X: Floats) -> Bools:
        """Tell which features come of numbers or of words, and not of categories. X is any rows."""
        widths = [np.count_nonzero(self.is_number), *(columns.shape[1] for columns in self._encoded(X[:1]))]
        return np.repeat([True] + [False] * len(self.categories) + [True] * len(self.texts), widths)

    def of_rows(self, X: Floats) -> Floats:
        numbers = X[:, self.is_number]
        return np.hstack([np.where(np.isnan(numbers), self.fills, numbers), *self._encoded(X)])

    def _encoded(self, X: Floats) -> list[Floats]:
        of_categories = [category.of_rows(X[:, place]) for place, category in self.categories.items()]
        return of_categories + [words.of_rows(X) for words in self.texts.values()]


def _knots(ascending: Floats) -> tuple[Floats, Floats]:
    """Return up to 64 of the values, and their ranks on a scale with the mean 0 and the variance 1."""
    values = np.unique(ascending[np.linspace(0, len(ascending) - 1, 64).astype(int)])
    ranks = (ascending.searchsorted(values) + ascending.searchsorted(values, "right")) / len(ascending) - 1
    return values, 3**0.5 * ranks


def _centre_and_scale(ascending: Floats) -> tuple[float, float]:
    """Return the median, and the standard deviation without the wildest values, unless nothing else varies."""
    median = ascending[len(ascending) // 2]
    steps = ascending - median
    tail = len(steps) // 200
    inner = steps[tail : len(steps) - tail]
    if inner.any():
        steps = inner
    # In a unit in which no square overflows.
    unit = np.abs(steps).max() or 1.0
    return median, unit * (steps / unit).std() or 1.0


@storable
class Scales:
    """For distances and linear models: each feature as a standard score and as a rank, and a mark for its gaps."""

    def __init__(self, F: Floats, importances: Floats) -> None:
        """Of very many features, only the most important are kept, and fewer still get a rank."""
        self.kept = np.argsort(-importances, kind="stable")[:_MOST_SCALED]
        F = F[:, self.kept]
        self.marked = np.flatnonzero(np.isnan(F).any(axis=0))
        self.centre = np.zeros(F.shape[1])
        self.scale = np.ones(F.shape[1])
        self.knots = []
        for place, column in enumerate(F.T):
            present = column[~np.isnan(column)]
            ascending = np.sort(present) if len(present) else np.zeros(1)
            self.centre[place], self.scale[place] = _centre_and_scale(ascending)
            self.knots.append(_knots(ascending))
        self.ranked = np.flatnonzero([len(values) > 2 for values, _ in self.knots[:_MOST_RANKED]])
        #: The kept feature behind each column.
        self.sources = np.concatenate([np.arange(F.shape[1]), self.marked, self.ranked])
        self.n_plain = len(self.sources) - len(self.ranked)

    def __call__(self, F: Floats) -> Floats:
        F = F[:, self.kept]
        scores = ((F - self.centre) / self.scale).clip(-_FARTHEST, _FARTHEST)
        ranks = [np.interp(F[:, place], *self.knots[place]) for place in self.ranked]
        return np.nan_to_num(np.column_stack([scores, np.isnan(F[:, self.marked]), *ranks]), copy=False)


def softened(scaled: Floats) -> Floats:
    """Draw far scores in, to 3 at most, for learners that a single far row would mislead."""
    return scaled / np.sqrt(1 + (scaled / 3) ** 2)


def tempered(importances: Floats) -> Floats:
    """Return weights of the length 1 that favour the important columns, but rule none out."""
    weights = (importances / (importances.mean() or 1) + 0.1) ** 0.3
    return weights / np.linalg.norm(weights)

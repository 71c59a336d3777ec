"""A column of categories as a few numbers, by what the pilot teaches."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._pilot.storable import storable

_MOST_INDICATORS = 6
_MOST_PRIOR_ROWS, _FEWEST_TO_COMPARE = 10.0, 20
_ENOUGH_ROWS, _N_PARTS = 200, 5
_GAP = -1.0  # below any category's number, so `fmax` puts it in place of the gaps alone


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
        known, numbers, counts = np.unique(np.fmax(column, _GAP), return_inverse=True, return_counts=True)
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

    @property
    def has_means(self) -> bool:
        """Two categories need only an indicator."""
        return len(self.known) > 2

    def of_rows(self, column: Floats) -> Floats:
        column = np.fmax(column, _GAP)
        places = self.known.searchsorted(column)
        places[self.known.take(places, mode="clip") != column] = len(self.known)
        return self._by_category[places]

    @cached_property
    def _by_category(self) -> Floats:
        return self._columns(np.arange(len(self.counts)), self.means, self.counts)

    def _columns(self, numbers: Ints, means: Floats, counts: Ints) -> Floats:
        if not self.has_means:
            return numbers[:, None] == 0
        columns = [means, numbers[:, None] == self.frequent]
        if len(self.known) > _MOST_INDICATORS:
            columns.append(np.log1p(counts))
        return np.column_stack(columns)

"""A raw table as numbers, by what the pilot teaches."""

import numpy as np

from exactcp._arrays import Bools, Floats, Ints

_MOST_INDICATORS = 6
_MOST_SCALED, _MOST_RANKED = 3072, 48
_PRIOR_ROWS, _ENOUGH_ROWS, _N_PARTS = 10, 200, 5
_FARTHEST = 8.0  # standard deviations


class Category:
    """A column of categories becomes indicators of the most frequent ones, and each one's mean target and count."""

    def __init__(self, column: Floats, Y: Floats) -> None:
        self.known, self.own, counts = np.unique(np.nan_to_num(column, nan=-1), return_inverse=True, return_counts=True)
        # The last of each table is for a category that the pilot lacks.
        self.counts = np.append(counts, 0)
        self.frequent = np.argsort(-counts, kind="stable")[: min(len(counts) - 1, _MOST_INDICATORS)]
        self.frequent = self.frequent[counts[self.frequent] >= 0.02 * len(column)]
        self.means = self._means(self.own, Y)

    def _means(self, numbers: Ints, Y: Floats) -> Floats:
        sums = np.column_stack([np.bincount(numbers, target, len(self.counts)) for target in Y.T])
        return sums / (np.bincount(numbers, minlength=len(self.counts)) + _PRIOR_ROWS)[:, None]

    def _columns(self, numbers: Ints, means: Floats, counts: Ints) -> Floats:
        if len(self.known) <= 2:
            return numbers[:, None] == 0
        return np.column_stack(
            [means, numbers[:, None] == self.frequent, *[np.log1p(counts)] * (len(self.known) > _MOST_INDICATORS)]
        )

    def of_pilot(self, Y: Floats, clusters: Ints) -> Floats:
        """A row's own target would show in the mean of a rare category, so that is taken from other rows."""
        means, counts, parts = self.means[self.own], self.counts[self.own], clusters % _N_PARTS
        in_clusters = np.bincount(np.unique(self.own + len(self.counts) * clusters) % len(self.counts))[self.own]
        for part in range(_N_PARTS):
            rare = (parts == part) & (in_clusters < _ENOUGH_ROWS)
            means[rare] = self._means(self.own[parts != part], Y[parts != part])[self.own[rare]]
        return self._columns(self.own, means, counts - (counts < _ENOUGH_ROWS))

    def of_rows(self, column: Floats) -> Floats:
        places = self.known.searchsorted(column := np.nan_to_num(column, nan=-1))
        numbers = np.where(self.known.take(places, mode="clip") == column, places, len(self.known))
        return self._columns(numbers, self.means[numbers], self.counts[numbers])


class Features:
    """Numbers stay as they are, gaps included. Y holds a few centred columns that stand for the target."""

    def __init__(self, X: Floats, categorical: Bools | None, Y: Floats) -> None:
        self.is_number = np.ones(X.shape[1], bool) if categorical is None else ~categorical
        self.categories = {place: Category(X[:, place], Y) for place in np.flatnonzero(~self.is_number)}

    def of_pilot(self, X: Floats, Y: Floats, clusters: Ints) -> Floats:
        encoded = [each.of_pilot(Y, clusters) for each in self.categories.values()]
        return np.hstack([X[:, self.is_number], *encoded]) if encoded else X

    def of_rows(self, X: Floats) -> Floats:
        return np.hstack(
            [X[:, self.is_number], *(each.of_rows(X[:, place]) for place, each in self.categories.items())]
        )


class Scales:
    """For distances and linear models: each feature as a standard score and as a rank, and a mark for its gaps."""

    def __init__(self, F: Floats, importances: Floats) -> None:
        """Of very many features, only the most important are kept, and fewer still get a rank."""
        self.kept = np.argsort(-importances, kind="stable")[:_MOST_SCALED]
        F = F[:, self.kept]
        gaps, self.knots = np.isnan(F), []
        self.marked = np.flatnonzero(gaps.any(axis=0))
        self.centre, self.scale = np.zeros(F.shape[1]), np.ones(F.shape[1])
        for place, column in enumerate(F.T):
            ascending = np.sort(column[~gaps[:, place]]) if not gaps[:, place].all() else np.zeros(1)
            values = np.unique(ascending[np.linspace(0, len(ascending) - 1, 64).astype(int)])
            ranks = (ascending.searchsorted(values) + ascending.searchsorted(values, "right")) / len(ascending) - 1
            self.knots.append((values, 3**0.5 * ranks))
            steps, tail = ascending - ascending[len(ascending) // 2], len(ascending) // 200
            # Without the wildest values, unless nothing else varies.
            steps = inner if (inner := steps[tail : len(steps) - tail]).any() else steps
            unit = np.abs(steps).max() or 1.0
            self.centre[place], self.scale[place] = ascending[len(ascending) // 2], unit * (steps / unit).std() or 1.0
        self.ranked = np.flatnonzero([len(values) > 2 for values, _ in self.knots[:_MOST_RANKED]])
        #: The kept feature behind each column.
        self.sources = np.concatenate([np.arange(F.shape[1]), self.marked, self.ranked])
        self.n_plain = len(self.sources) - len(self.ranked)

    def __call__(self, F: Floats) -> Floats:
        F = F[:, self.kept]
        scores = ((F - self.centre) / self.scale).clip(-_FARTHEST, _FARTHEST)
        ranks = [np.interp(F[:, place], *self.knots[place]) for place in self.ranked]
        return np.nan_to_num(np.column_stack([scores, np.isnan(F[:, self.marked]), *ranks]), copy=False)

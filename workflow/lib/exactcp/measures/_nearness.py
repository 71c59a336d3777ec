"""Full conformal prediction for scores made of mean distances to the k nearest: `KNN` and `SimplifiedKNN`.

A test row changes an example's score only from inside that example's k-th distance. So scores are sorted once,
and a p-value is a binary search plus a correction for those few.
"""

from collections.abc import Callable, Iterator
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.p_values import Ranking, Tally, Tolerance, blank_tally, place
from exactcp._jit.compiler import bare_kernel
from exactcp._search.brute_force import Found
from exactcp._search.screen import Pairs, offer
from exactcp._search.search import NeighbourSearch
from exactcp.measures._base import ClassificationMeasure
from exactcp.measures._encoding import encode_pair
from exactcp.measures._neighbours import NeighbourMeasure, touched_rows

TOLERANCE = Tolerance(relative=1e-12)

# What is kept of a list of neighbours: with one more at distance d, its mean is (HEAD + min(d, RADIUS)) / SIZE.
HEAD, RADIUS, SIZE, MEAN = range(4)


@bare_kernel
def ratio(same: float, other: float) -> float:
    return 1.0 if same == other else same / other


class NearnessMeasure(NeighbourMeasure, ClassificationMeasure):
    # 1: near(same label). 2: that divided by near(other labels).
    _n_lists: ClassVar[int]

    def __init__(self, k: int = 15, metric: str | Callable[[Floats, Floats], float] = "euclidean") -> None:
        self.k = k
        self.metric = metric

    def score(self, X: ArrayLike, y: ArrayLike, x: ArrayLike, label: Any) -> float:
        """Return how strange the row `x` with `label` is beside the examples `X` and `y`."""
        points, point = encode_pair(self, X, x)
        return self._score(Bag(points, np.asarray(y)), point, label)

    def _near(self, distances: Floats) -> float:
        if len(distances) > self.k:
            distances = np.partition(distances, self.k - 1)[: self.k]
        return float(distances.mean()) if len(distances) else np.inf

    def _tolerance(self, bag: Bag) -> Tolerance:
        return TOLERANCE

    def _inductive(self, bag: Bag, n_jobs: int) -> Scorer:
        return _NearnessScorer(self._search(bag), self._list_length(bag), self._n_lists)

    def _optimized(self, bag: Bag, n_jobs: int) -> "FullNearness":
        search = self._search(bag)
        # The lists are several times the size of their summaries, so no name keeps them alive.
        summaries = summarise(search.of_members(self._list_length(bag), self._n_lists, n_jobs).distances)
        return FullNearness(self, bag, search, summaries)


@bare_kernel
def _mean(ascending: Floats) -> float:
    total, count = 0.0, 0
    while count < len(ascending) and ascending[count] < np.inf:
        total += ascending[count]
        count += 1
    return total / count if count else np.inf


@bare_kernel
def _fill_summaries(lists: Floats, k: int, out: Floats) -> None:
    for side in range(lists.shape[0]):
        for row in range(lists.shape[1]):
            ascending, head, size = lists[side, row, :k], 0.0, 1
            while size < k and ascending[size - 1] < np.inf:
                head += ascending[size - 1]
                size += 1
            out[row, side, HEAD], out[row, side, RADIUS] = head, ascending[k - 1]
            out[row, side, SIZE], out[row, side, MEAN] = size, _mean(ascending)


def summarise(lists: Floats, k: int | None = None) -> Floats:
    """Reduce lists of distances, cut to `k`, to an array (examples, lists, 4)."""
    summaries = np.empty((lists.shape[1], lists.shape[0], 4))
    _fill_summaries(np.ascontiguousarray(lists), k or lists.shape[2], summaries)
    return summaries


@bare_kernel
def _fill_scores(nearest: Floats, k: int, n_lists: int, best: Floats, labels: Ints, rest: Floats, out: Floats) -> None:
    for row in range(nearest.shape[1]):
        # No class holds more than k of the 2k nearest of all, so those hold the k nearest outside any class.
        best[0, 0, :] = np.inf
        for label in range(len(nearest) if n_lists == 2 else 0):
            for rank in range(k):
                offer(best, labels, 0, 0, nearest[label, row, rank], label)
        for label in range(len(nearest)):
            out[row, label] = _mean(nearest[label, row, :k])
            if n_lists == 2:
                count = 0
                for rank in range(2 * k):
                    if count < k and labels[0, 0, rank] != label:
                        rest[count] = best[0, 0, rank]
                        count += 1
                out[row, label] = ratio(out[row, label], _mean(rest[:count]))


def scores_from(nearest: Floats, k: int, n_lists: int) -> Floats:
    """Return each row's score under each label, from its nearest in each class."""
    scores = np.empty((nearest.shape[1], len(nearest)))
    best, labels = np.empty((1, 1, 2 * k)), np.full((1, 1, 2 * k), -1, dtype=np.int32)
    _fill_scores(nearest, k, n_lists, best, labels, np.empty(k), scores)
    return scores


class _NearnessScorer(Scorer):
    def __init__(self, search: NeighbourSearch, k: int, n_lists: int) -> None:
        self.search, self.k, self.n_lists = search, k, n_lists

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        scores = np.empty((len(X), self.search.n_groups))

        def score(found: Found) -> None:
            scores[found.queries] = scores_from(found.nearest.distances, self.k, self.n_lists)

        self.search.nearest(X, self.k, score, n_jobs)
        return scores


class _Counts(NamedTuple):
    low: Floats
    high: Floats
    above: Ints
    at_least: Ints


@bare_kernel
def _correct(
    pairs: Pairs, summaries: Floats, y: Ints, mondrian: bool, counts: _Counts, exact: bool, matters: Bools
) -> None:
    """Move each pair's example as if the test row were at the pair's distance.

    With exact distances, correct the counts. With lower bounds, only say which pairs matter: a score moves
    steadily with the distance, so one that crosses no test score at the bound crosses none beyond it.
    """
    two_lists = summaries.shape[1] == 2
    for pair in range(len(pairs.rows)):
        row, i, distance = pairs.rows[pair], pairs.points[pair], pairs.floors[pair]
        own, last = summaries[i, 0], summaries[i, summaries.shape[1] - 1]
        other = last[MEAN] if two_lists else 1.0
        before = as_friend = as_stranger = ratio(own[MEAN], other)
        if distance < own[RADIUS]:
            as_friend = ratio((own[HEAD] + distance) / own[SIZE], other)
        if two_lists and distance < last[RADIUS]:
            as_stranger = ratio(own[MEAN], (last[HEAD] + distance) / last[SIZE])
        # A list that is not full gains a member at any distance.
        crosses = own[RADIUS] == np.inf or last[RADIUS] == np.inf
        own_label_only = mondrian or as_stranger == before
        for label in range(y[i] if own_label_only else 0, y[i] + 1 if own_label_only else counts.low.shape[1]):
            after = as_friend if label == y[i] else as_stranger
            low, high = counts.low[row, label], counts.high[row, label]
            above, at_least = int(after > high) - int(before > high), int(after >= low) - int(before >= low)
            crosses |= above != 0 or at_least != 0
            if exact:
                counts.above[row, label] += above
                counts.at_least[row, label] += at_least
        matters[pair] = crosses


def _ratios(same: Floats, other: Floats) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(same == other, 1.0, same / other)


class FullNearness(ClassificationModel):
    tolerance = TOLERANCE

    def __init__(self, measure: NearnessMeasure, bag: Bag, search: NeighbourSearch, summaries: Floats) -> None:
        self.measure, self.bag, self.search, self.summaries = measure, bag, search, summaries
        self.k = measure._list_length(bag)
        same, other = summaries[:, 0, MEAN], summaries[:, -1, MEAN]
        scores = _ratios(same, other) if measure._n_lists == 2 else same
        self.ranking = Ranking(scores, bag.y, bag.n_classes, bag.mondrian, TOLERANCE)
        self.reach = np.maximum(summaries[:, 0, RADIUS], summaries[:, -1, RADIUS])

    def scores(self, X: Floats, n_jobs: int) -> Iterator[Floats]:
        head, radius, size, mean = self.summaries.T
        is_own = self.bag.y == np.arange(self.bag.n_classes)[:, None]
        scorer = _NearnessScorer(self.search, self.k, self.measure._n_lists)
        for x, own in zip(X, scorer.scores(X, n_jobs), strict=True):
            distances = self.measure._distances(self.bag.X, x)
            joined = np.where(distances < radius, (head + distances) / size, mean)
            if len(mean) == 2:
                others = np.where(is_own, _ratios(joined[0], mean[1]), _ratios(mean[0], joined[1]))
            else:
                others = np.where(is_own, joined[0], mean[0])
            yield np.column_stack([others, own])

    def tally(self, X: Floats, n_jobs: int) -> Tally:
        tally = blank_tally(len(X), self.bag.n_classes)
        self.search.nearest(X, self.k, lambda found: place(tally, found.queries, self.count(found)), n_jobs, self.reach)
        return tally

    def count(self, found: Found) -> Tally:
        """Tally a block of rows, from a search with this model's k and reach or larger ones."""
        tally = self.ranking.tally(scores_from(found.nearest.distances, self.k, self.measure._n_lists))
        counts = _Counts(*TOLERANCE.band(tally.scores), tally.above, tally.at_least)
        examples = self.summaries, self.bag.y, self.bag.mondrian
        matters = np.empty(len(found.pairs.rows), dtype=bool)
        _correct(found.pairs, *examples, counts, False, matters)
        measured = Pairs(found.pairs.rows[matters], found.pairs.points[matters], found.measure(matters))
        _correct(measured, *examples, counts, True, matters)
        return tally

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        search = self.measure._search(bag)
        rows = touched_rows(self.search, search, kept, self.summaries[:, :, RADIUS].T, n_jobs)
        lists = search.of_members(self.measure._list_length(bag), self.measure._n_lists, n_jobs, rows)
        summaries = np.empty((len(bag.y), *self.summaries.shape[1:]))
        summaries[: len(kept)] = self.summaries[kept]
        summaries[slice(None) if rows is None else rows] = summarise(lists.distances)
        return type(self)(self.measure, bag, search, summaries)

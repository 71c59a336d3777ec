"""Full conformal prediction for scores made of mean distances to the k nearest: `KNN` and `SimplifiedKNN`.

A test row changes an example's score only from inside that example's k-th distance. So scores are sorted once,
and a p-value is a binary search plus a correction for those few.
"""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.ranking import Ranking, RunningTally
from exactcp._conformal.ties import Tolerance
from exactcp._search.distances import Metric
from exactcp._search.lists import Found, Pairs, Rough, Wants
from exactcp._search.moves import count_moves, lowest_of_others
from exactcp._search.search import NeighbourSearch
from exactcp._search.summaries import MEAN, RADIUS, summarise
from exactcp._search.updates import carried_over, search_again, touched_lists
from exactcp.measures._base import ClassificationMeasure
from exactcp.measures._neighbour_settings import NeighbourMeasure

TOLERANCE = Tolerance(relative=1e-12)


class MeanDistanceMeasure(NeighbourMeasure, ClassificationMeasure):
    def __init__(self, k: int = 15, metric: str | Callable[[Floats, Floats], float] = "euclidean") -> None:
        self.k = k
        self.metric = metric

    def score(self, X: ArrayLike, y: ArrayLike, x: ArrayLike, label: Any) -> float:
        """Return how strange the row `x` with `label` is beside the examples `X` and `y`."""
        points, point = self._points(X, x)
        return self._score(Bag(points, np.asarray(y)), point, label)

    def _search(self, bag: Bag) -> NeighbourSearch:
        return NeighbourSearch(bag.X, bag.y, bag.n_classes, Metric(self.metric))

    def _list_length(self, bag: Bag) -> int:
        """Return k, or a smaller number that takes in the whole bag all the same."""
        return min(int(self.k), len(bag.y) + 1)

    def _near(self, distances: Floats) -> float:
        if len(distances) > self.k:
            distances = np.partition(distances, self.k - 1)[: self.k]
        return float(distances.mean()) if len(distances) else np.inf

    @abstractmethod
    def _lists(self, search: NeighbourSearch, k: int, n_jobs: int) -> Floats:
        """Return the distances that examples' scores are made of, as (lists, examples, k). The own class is first."""

    @abstractmethod
    def _of_means(self, *means: Floats) -> Floats:
        """Return the examples' scores from the mean of each of their lists."""

    @abstractmethod
    def _of_nearest(self, nearest: Floats, k: int) -> Floats:
        """Return test rows' scores under each label, from the distances to their nearest in each class."""

    def _advice(self, bag: Bag) -> str | None:
        sizes = np.bincount(bag.y)
        sizes = sizes[sizes > 0]
        if len(sizes) < 2 or 2 * np.count_nonzero(sizes < self.k) <= len(sizes):
            return None
        typical = int(np.median(sizes))
        return (
            f"k={self.k} exceeds the size of most classes, whose median is {typical}, so the score averages over a "
            f"whole class and the sets may be large. Try k={max(typical // 3, 1)}."
        )

    def _tolerance(self, bag: Bag) -> Tolerance:
        return TOLERANCE

    def _inductive(self, bag: Bag, n_jobs: int) -> Scorer:
        return _MeanDistances(self, self._search(bag), self._list_length(bag))

    def _optimized(self, bag: Bag, n_jobs: int) -> "_FullMeanDistances":
        search = self._search(bag)
        # The lists are several times the size of their summaries, so no name keeps them alive.
        return _FullMeanDistances.of(self, bag, search, summarise(self._lists(search, self._list_length(bag), n_jobs)))


class _MeanDistances(Scorer):
    def __init__(self, measure: MeanDistanceMeasure, search: NeighbourSearch, k: int) -> None:
        self.measure, self.search, self.k = measure, search, k

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        scores = np.empty((len(X), self.search.n_classes))

        def score(found: Found) -> None:
            scores[found.queries] = self.measure._of_nearest(found.nearest.distances, self.k)

        self.search.nearest(X, self.k, score, n_jobs, wants=Wants.DISTANCES)
        return scores


def _scores(measure: MeanDistanceMeasure, summaries: Floats) -> Floats:
    return measure._of_means(*summaries[:, :, MEAN].T)


def _reach(summaries: Floats) -> Floats:
    return np.maximum(summaries[:, 0, RADIUS], summaries[:, -1, RADIUS])


@dataclass(eq=False, repr=False)
class _FullMeanDistances(ClassificationModel):
    tolerance = TOLERANCE

    measure: MeanDistanceMeasure
    bag: Bag
    search: NeighbourSearch
    summaries: Floats
    ranking: Ranking
    radii: Floats

    def __post_init__(self) -> None:
        self.k = self.measure._list_length(self.bag)

    @classmethod
    def of(cls, measure: MeanDistanceMeasure, bag: Bag, search: NeighbourSearch, summaries: Floats) -> Self:
        return cls(measure, bag, search, summaries, Ranking(_scores(measure, summaries)), _reach(summaries))

    def scores(self, X: Floats, n_jobs: int) -> Iterator[Floats]:
        head, radius, size, mean = self.summaries.T
        is_own = self.bag.y == np.arange(self.bag.n_classes)[:, None]
        for x, own in zip(X, _MeanDistances(self.measure, self.search, self.k).scores(X, n_jobs), strict=True):
            distances = self.measure._distances(self.bag.X, x)
            joined = np.where(distances < radius, (head + distances) / size, mean)
            with_friend = self.measure._of_means(joined[0], *mean[1:])
            with_stranger = self.measure._of_means(mean[0], *joined[1:])
            yield np.column_stack([np.where(is_own, with_friend, with_stranger), own])

    def tally(self, X: Floats, reference: Reference, n_jobs: int) -> Tally:
        tally = Tally.blank(len(X), self.bag.n_classes)

        def count(found: Found) -> None:
            tally.fill(found.queries, self.count(found, reference.take(found.queries)))

        # Within classes, a tally does not show which label has the largest p-value, whose score must be exact.
        wants = Wants.DISTANCES if reference.strata.mondrian else Wants.ROUGH
        self.search.nearest(X, self.k, count, n_jobs, self.radii, wants)
        return tally

    def count(self, found: Found, reference: Reference) -> Tally:
        """Tally a block of rows, from a search with this model's k and radii or larger ones."""
        scores = self.measure._of_nearest(found.nearest.distances, self.k)
        if found.rough is not None:
            scores = self._settled(scores, found, found.rough, reference)
        return self._count(found, reference, *TOLERANCE.band(scores)).of(scores)

    def _settled(self, scores: Floats, found: Found, rough: Rough, reference: Reference) -> Floats:
        """Make rough scores exact where that could change a tally, or which label is best.

        A true score lies within the row's factor of the rough one. If no example's score lies in that range once the
        row has joined, then every value in it has the same tally.
        """
        is_bounded = (factors := rough.factors[:, None]) < 2
        factors = np.minimum(factors, 2)
        wide = self._count(found, reference, TOLERANCE.band(scores / factors)[0], TOLERANCE.band(scores * factors)[1])
        may_be_best = wide.at_least >= wide.above.max(axis=1, keepdims=True)
        wanted = (wide.above != wide.at_least) | may_be_best | ~is_bounded
        return np.where(wanted, self.measure._of_nearest(rough.settle(wanted), self.k), scores)

    def _count(self, found: Found, reference: Reference, low: Floats, high: Floats) -> RunningTally:
        tally = self.ranking.tally(low, high, reference)
        # Under a label of another class, a Mondrian reference does not hold the example.
        others = np.full(low.shape, np.inf) if reference.strata.mondrian else lowest_of_others(low)
        state, matters = (self.summaries, self.bag.y, tally, others), np.empty(len(found.pairs.rows), dtype=bool)
        count_moves(found.pairs, *state, False, matters)
        measured = Pairs(found.pairs.rows[matters], found.pairs.points[matters], found.measure(matters))
        count_moves(measured, *state, True, matters)
        return tally

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        search = self.measure._search(bag)
        k = self.measure._list_length(bag)
        touched = touched_lists(self.search, search, kept, self.summaries[:, :, RADIUS], self.radii, n_jobs)
        if touched is None:
            return self.of(self.measure, bag, search, summarise(self.measure._lists(search, k, n_jobs)))
        known = self.summaries, self.ranking.scores, self.radii
        summaries, scores, radii = (carried_over(part, kept, len(bag.y)) for part in known)
        summaries[touched] = summarise(search_again(search, touched, k, n_jobs).distances)[:, 0]
        rows = np.unique(touched.rows)
        scores[rows], radii[rows] = _scores(self.measure, summaries[rows]), _reach(summaries[rows])
        return type(self)(self.measure, bag, search, summaries, Ranking(scores), radii)


def p_values_for_each(
    measures: Sequence[MeanDistanceMeasure], bag: Bag, X: Floats, reference: Reference, n_jobs: int
) -> Floats:
    """Return the p-values of measures that differ in k alone, from one search."""
    p = np.empty((len(measures), len(X), bag.n_classes))
    widest = max(measures, key=lambda measure: measure.k)
    search, length = widest._search(bag), widest._list_length(bag)
    lists = widest._lists(search, length, n_jobs)
    models = [_FullMeanDistances.of(each, bag, search, summarise(lists, each._list_length(bag))) for each in measures]

    def count(found: Found) -> None:
        of_block = reference.take(found.queries)
        p[:, found.queries] = [of_block.p_values(model.count(found, of_block).at_least) for model in models]

    search.nearest(X, length, count, n_jobs, lists[:, :, -1].max(axis=0), Wants.DISTANCES)
    return p

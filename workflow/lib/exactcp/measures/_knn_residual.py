"""The residual of k-nearest-neighbours regression."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import LineConsumer, LineModel, Predictor
from exactcp._conformal.regions import Lines, Targets, centre_targets
from exactcp._conformal.stretches import Stretch
from exactcp._search.lists import Found, Lists
from exactcp._search.search import distinct_rows, including
from exactcp._search.updates import Touched, search_again, touched_lists
from exactcp.measures._base import LinearResidual
from exactcp.measures._neighbour_settings import NeighbourMeasure

_DROPPED_BITS = 16


def _rounded(distances: Floats) -> Floats:
    """Round to 37 bits, so that distances tie where only the order of a sum, or a decimal's last bit, parts them."""
    bits = np.ascontiguousarray(distances).view(np.int64) + (1 << _DROPPED_BITS - 1)
    return (bits >> _DROPPED_BITS << _DROPPED_BITS).view(np.float64)


class KNNResidual(NeighbourMeasure, LinearResidual):
    """How far a target is from the mean target of its k nearest neighbours.

    The score is ``|y − Σ w_j y_j|``. Neighbours nearer than the k-th distance have weight 1/k, and those at
    that distance share the rest equally. With fewer than k examples, all count alike.

    Parameters
    ----------
    k : int, default=10
        The number of neighbours.
    metric : str or callable, default="euclidean"
        As for `KNN`.

    Examples
    --------
    >>> from exactcp import FullConformalRegressor
    >>> model = FullConformalRegressor(KNNResidual(k=2)).fit([[0], [1], [2], [3]], [0.0, 1.0, 2.0, 3.0])
    >>> model.predict_interval([[1.5]], confidence_level=0.6).round(3)
    array([[0.667, 2.333]])
    """

    def __init__(self, k: int = 10, metric: str | Callable[[Floats, Floats], float] = "euclidean") -> None:
        self.k = k
        self.metric = metric

    def _targets(self, y: Floats) -> Targets:
        return centre_targets(y, shift=True, tolerance=1e-12)

    def _weights(self, X: Floats, x: Floats) -> Floats:
        distances = _rounded(self._distances(X, x))
        k = min(self.k, len(X))
        radius = np.partition(distances, k - 1)[k - 1]
        nearer, tied = distances < radius, distances == radius
        return (nearer + tied * (k - nearer.sum()) / tied.sum()) / k

    def _inductive(self, bag: Bag, n_jobs: int) -> Predictor:
        return _NeighbourMeans(self, bag)

    def _optimized(self, bag: Bag, n_jobs: int) -> "_FullNeighbourMeans":
        means = _NeighbourMeans(self, bag)
        return _FullNeighbourMeans(means, means.of_members(None, n_jobs))


class _Neighbourhoods(NamedTuple):
    """Counts, and sums of targets less an anchor, of the neighbours inside the k-th distance and at it."""

    radius: Floats
    n_nearer: Floats
    nearer_sum: Floats
    n_tied: Floats
    tied_sum: Floats

    def mean(self, k: int) -> Floats:
        return (self.nearer_sum + (k - self.n_nearer) * self.tied_sum / np.maximum(self.n_tied, 1)) / k

    def joined(self, distances: Floats, offsets: Floats, k: int) -> tuple[Floats, Floats]:
        """Return the means once a row within each radius has joined with a target at `offsets`, and its weights."""
        nearer = distances < self.radius
        joined = _Neighbourhoods(
            self.radius,
            self.n_nearer + nearer,
            self.nearer_sum + nearer * offsets,
            self.n_tied + ~nearer,
            self.tied_sum + ~nearer * offsets,
        )
        return joined.mean(k), np.where(nearer, 1, (k - self.n_nearer) / (self.n_tied + 1)) / k

    def select(self, rows: Ints) -> "_Neighbourhoods":
        return _Neighbourhoods(*(part[rows] for part in self))


class _NeighbourMeans(Predictor):
    def __init__(self, measure: KNNResidual, bag: Bag) -> None:
        self.measure, self.bag = measure, bag
        self.search = measure._search(bag)
        self.targets = measure._targets(bag.y)
        self.k = min(int(measure.k), len(bag.y))

    def centred(self, X: Floats, n_jobs: int) -> Floats:
        predictions = np.empty(len(X))

        def predict(found: Found) -> None:
            predictions[found.queries] = self.of_block(X, found)

        self.search.nearest(X, self.k + 1, predict, n_jobs)
        return predictions

    def of_block(self, X: Floats, found: Found) -> Floats:
        anchors = self.bag.y[found.nearest.indices[0, :, 0]]
        around = self._neighbourhoods(X[found.queries], found.nearest, anchors, None, 1)
        return (anchors - self.targets.offset) + around.mean(self.k)

    def of_members(self, touched: Touched | None, n_jobs: int) -> _Neighbourhoods:
        """Return examples' neighbourhoods among the others, each anchored at its own target."""
        members: Ints
        if touched is None:
            members, points = np.arange(len(self.bag.y)), self.bag.X
            lists = self.search.of_members(self.k + 1, n_jobs, indexed=True)
        else:
            members, points = touched.rows, self.bag.X[touched.rows]
            lists = search_again(self.search, touched, self.k + 1, n_jobs, indexed=True)
        return self._neighbourhoods(points, lists, self.bag.y[members], members, n_jobs)

    def _neighbourhoods(
        self, X: Floats, lists: Lists, anchors: Floats, members: Ints | None, n_jobs: int
    ) -> _Neighbourhoods:
        """Lists hold one neighbour more than k. Where that one ties too, a second search finds the rest."""
        distances = _rounded(lists.distances[0])
        radius = distances[:, self.k - 1].copy()
        nearer, tied = distances < radius[:, None], (distances == radius[:, None]) & (distances < np.inf)
        offsets = self.bag.y[lists.indices[0]] - anchors[:, None]
        around = _Neighbourhoods(
            radius,
            *(part.sum(axis=1, dtype=float) for part in (nearer, nearer * offsets, tied, tied * offsets)),
        )
        more = np.flatnonzero(tied[:, -1])
        if len(more):
            own = None if members is None else members[more]
            around.n_tied[more], around.tied_sum[more] = self._ties(X[more], radius[more], anchors[more], own, n_jobs)
        return around

    def _ties(
        self, X: Floats, radius: Floats, anchors: Floats, members: Ints | None, n_jobs: int
    ) -> tuple[Floats, Floats]:
        """Count and sum the examples at each row's radius, the row's own example aside. Equal rows share a search."""
        first, inverse = distinct_rows(np.column_stack([X, radius]))
        counts, sums = np.zeros(len(first)), np.zeros(len(first))
        search_of, counted_itself = np.full(len(self.bag.y), -1), np.zeros(len(self.bag.y), dtype=bool)
        if members is not None:
            search_of[members] = inverse

        def add_up(found: Found) -> None:
            tied = _rounded(found.measure(slice(None))) == radius[first[found.queries]][found.pairs.rows]
            rows, points = found.pairs.rows[tied], found.pairs.points[tied]
            offsets = self.bag.y[points] - anchors[first[found.queries]][rows]
            counts[found.queries] = np.bincount(rows, minlength=len(found.queries))
            sums[found.queries] = np.bincount(rows, offsets, minlength=len(found.queries))
            counted_itself[points[search_of[points] == found.queries[rows]]] = True

        self.search.within(X[first], including(radius[first]), add_up, n_jobs)
        tied_sum = sums[inverse] + counts[inverse] * (anchors[first][inverse] - anchors)
        return counts[inverse] - (0 if members is None else counted_itself[members]), tied_sum


class _FullNeighbourMeans(LineModel):
    """A test row changes an example's residual only from within that example's k-th distance."""

    def __init__(self, means: _NeighbourMeans, around: _Neighbourhoods) -> None:
        self.means, self.around, self.targets = means, around, means.targets
        self.padded = means.targets.padded(means.targets.values, around.mean(means.k))
        self.ascending = np.sort(self.padded)
        self.radii = including(around.radius)

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        return self.means.predict(X, n_jobs)

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        means, unmoved = self.means, self.around.mean(self.means.k)
        for x, prediction in zip(X, means.centred(X, n_jobs), strict=True):
            distances = _rounded(means.measure._distances(means.bag.X, x))
            moved = np.flatnonzero(distances <= self.around.radius)
            offsets, weights = unmoved.copy(), np.zeros(len(unmoved))
            offsets[moved], weights[moved] = self.around.select(moved).joined(
                distances[moved], prediction - self.targets.values[moved], means.k
            )
            yield [Stretch(prediction, -offsets, -weights)]

    def lines(self, X: Floats, consume: LineConsumer, n_jobs: int) -> None:
        targets, k = self.means.targets, self.means.k

        def draw(found: Found) -> None:
            predictions = self.means.of_block(X, found)
            distances = _rounded(found.measure(slice(None)))
            moved = np.flatnonzero(distances <= self.around.radius[found.pairs.points])
            moved = moved[np.argsort(found.pairs.rows[moved], kind="stable")]
            rows, examples = found.pairs.rows[moved], found.pairs.points[moved]
            own = targets.values[examples]
            offsets, weights = self.around.select(examples).joined(distances[moved], predictions[rows] - own, k)
            ends = np.searchsorted(rows, np.arange(len(predictions) + 1))
            lines = Lines(targets, predictions, ends, offsets, weights, own, self.ascending, self.padded[examples])
            consume(found.queries, lines)

        self.means.search.nearest(X, k + 1, draw, n_jobs, self.radii)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        means = _NeighbourMeans(self.means.measure, bag)
        radius = self.around.radius
        touched = touched_lists(self.means.search, means.search, kept, radius[:, None], radius, n_jobs)
        fresh = means.of_members(touched, n_jobs)
        if touched is None:
            return type(self)(means, fresh)
        around = np.empty((len(fresh), len(bag.y)))
        around[:, : len(kept)], around[:, touched.rows] = self.around.select(kept), fresh
        return type(self)(means, _Neighbourhoods(*around))

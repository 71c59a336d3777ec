"""k-NN regression: the mean target of each row's neighbours, and how a test row moves the examples' residuals."""

from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import LineConsumer, LineModel, Predictor
from exactcp._conformal.p_values import Reference
from exactcp._conformal.ranking import Ranking
from exactcp._conformal.regions import Lines, Targets, centre_targets
from exactcp._conformal.stretches import Stretch
from exactcp._search.distances import Metric
from exactcp._search.lists import Found, Lists
from exactcp._search.search import NeighbourSearch, distinct_rows, including
from exactcp._search.updates import Touched, search_again, touched_lists

_DROPPED_BITS = 16


def rounded(distances: Floats) -> Floats:
    """Round to 37 bits, so that distances tie where only the order of a sum, or a decimal's last bit, parts them."""
    bits = np.ascontiguousarray(distances).view(np.int64) + (1 << _DROPPED_BITS - 1)
    return (bits >> _DROPPED_BITS << _DROPPED_BITS).view(np.float64)


def centred_targets(y: Floats) -> Targets:
    return centre_targets(y, shift=True, tolerance=1e-12)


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


class NeighbourMeans(Predictor):
    def __init__(self, bag: Bag, k: int, metric: Metric) -> None:
        self.bag, self.wanted, self.k, self.targets = bag, k, min(k, len(bag.y)), centred_targets(bag.y)
        self.search = NeighbourSearch(bag.X, np.zeros(len(bag.y), dtype=np.intp), 1, metric)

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
        distances = rounded(lists.distances[0])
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
            tied = rounded(found.measure(slice(None))) == radius[first[found.queries]][found.pairs.rows]
            rows, points = found.pairs.rows[tied], found.pairs.points[tied]
            offsets = self.bag.y[points] - anchors[first[found.queries]][rows]
            counts[found.queries] = np.bincount(rows, minlength=len(found.queries))
            sums[found.queries] = np.bincount(rows, offsets, minlength=len(found.queries))
            counted_itself[points[search_of[points] == found.queries[rows]]] = True

        self.search.within(X[first], including(radius[first]), add_up, n_jobs)
        tied_sum = sums[inverse] + counts[inverse] * (anchors[first][inverse] - anchors)
        return counts[inverse] - (0 if members is None else counted_itself[members]), tied_sum


class FullNeighbourMeans(LineModel):
    """A test row changes an example's residual only from within that example's k-th distance."""

    def __init__(self, means: NeighbourMeans, around: _Neighbourhoods) -> None:
        self.means, self.around, self.targets = means, around, means.targets
        self.ranking = Ranking(means.targets.padded(means.targets.values, around.mean(means.k)))
        self.radii = including(around.radius)

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        return self.means.predict(X, n_jobs)

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        means, unmoved = self.means, self.around.mean(self.means.k)
        for x, prediction in zip(X, means.centred(X, n_jobs), strict=True):
            distances = rounded(means.search.metric.between(x[None], means.bag.X)[0])
            moved = np.flatnonzero(distances <= self.around.radius)
            offsets, weights = unmoved.copy(), np.zeros(len(unmoved))
            offsets[moved], weights[moved] = self.around.select(moved).joined(
                distances[moved], prediction - self.targets.values[moved], means.k
            )
            yield [Stretch(prediction, -offsets, -weights)]

    def lines(self, X: Floats, reference: Reference, consume: LineConsumer, n_jobs: int) -> None:
        targets, k, strata = self.targets, self.means.k, reference.strata

        def draw(found: Found) -> None:
            predictions, of_block = self.means.of_block(X, found), reference.take(found.queries)
            is_ranked = strata.of[found.pairs.points] == of_block.numbers[found.pairs.rows, 0]
            rows, examples = found.pairs.rows[is_ranked], found.pairs.points[is_ranked]
            distances = rounded(found.measure(is_ranked))
            moved = np.flatnonzero(distances <= self.around.radius[examples])
            moved = moved[np.argsort(rows[moved], kind="stable")]
            rows, examples = rows[moved], examples[moved]
            own, ends = targets.values[examples], np.searchsorted(rows, np.arange(len(predictions) + 1))
            offsets, slopes = self.around.select(examples).joined(distances[moved], predictions[rows] - own, k)
            moving = offsets, slopes, own, strata.weights[examples]
            lines = Lines(targets, predictions, ends, *moving, replaced=self.ranking.scores[examples])
            consume(found.queries, lines.beside(self.ranking, of_block))

        self.means.search.nearest(X, k + 1, draw, n_jobs, self.radii)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        means = NeighbourMeans(bag, self.means.wanted, self.means.search.metric)
        radius = self.around.radius
        touched = touched_lists(self.means.search, means.search, kept, radius[:, None], radius, n_jobs)
        fresh = means.of_members(touched, n_jobs)
        if touched is None:
            return type(self)(means, fresh)
        around = np.empty((len(fresh), len(bag.y)))
        around[:, : len(kept)], around[:, touched.rows] = self.around.select(kept), fresh
        return type(self)(means, _Neighbourhoods(*around))

"""Exact nearest neighbours within classes. The plain and the tiled search find the same; this picks the faster."""

from typing import Any

import numpy as np

from exactcp._arrays import Floats, Ints, rows_as_bytes
from exactcp._search.brute_force import LONGEST_INSERTED, PlainSearch
from exactcp._search.distances import Metric
from exactcp._search.lists import Consumer, Found, Lists, Wants, smallest
from exactcp._search.tiled import TiledSearch

# Below these, tiles cost more than they save.
_FEWEST_POINTS = 1000
_FEWEST_QUERIES = 4
_FEWEST_QUERIES_TO_BUILD = 128


def distinct_rows(X: Floats) -> tuple[Ints, Ints]:
    """Return the first position of each distinct row, and for each row its number among those."""
    _, first, inverse = np.unique(rows_as_bytes(X), return_index=True, return_inverse=True)
    return first, inverse


def including(radii: Floats) -> Floats:
    """Widen radii, which exclude their own distance, to take in what ties with it."""
    return radii * (1 + 1e-9) + 1e-150


class NeighbourSearch:
    """Searches `points`, each of which belongs to one of `n_classes`. Tiles are built when first worthwhile."""

    def __init__(self, points: Floats, labels: Ints, n_classes: int, metric: Metric) -> None:
        self.points, self.labels, self.n_classes, self.metric = points, labels, n_classes, metric
        self._tiled: TiledSearch | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_tiled": None}

    def _engine(self, n_queries: int, k: int, n_jobs: int) -> PlainSearch | TiledSearch:
        n, features = self.points.shape
        # Tiles spend about k² steps on filling a list, and the plain search a step on every few coordinates.
        lists_are_long = k > LONGEST_INSERTED and 8 * k * min(k * self.n_classes, n) > n * (features + 16)
        suits_tiles = self.metric.follows_euclidean and n >= _FEWEST_POINTS and not lists_are_long
        if self._tiled is None and suits_tiles and n_queries >= _FEWEST_QUERIES_TO_BUILD:
            self._tiled = TiledSearch(self.points, self.labels, self.n_classes, self.metric, n_jobs)
        if self._tiled is not None and suits_tiles and n_queries >= _FEWEST_QUERIES:
            return self._tiled
        return PlainSearch(self.points, self.labels, self.n_classes, self.metric)

    def nearest(
        self,
        queries: Floats,
        k: int,
        consume: Consumer,
        n_jobs: int,
        radii: Floats | None = None,
        wants: Wants = Wants.INDICES,
    ) -> None:
        """Find each query's k nearest in every class, and the points i that it is nearer to than `radii[i]`."""
        radii = np.zeros(len(self.points)) if radii is None else radii
        self._engine(len(queries), k, n_jobs).scan(queries, k, radii, False, consume, n_jobs, wants)

    def within(self, queries: Floats, radii: Floats, consume: Consumer, n_jobs: int) -> None:
        """Find the points that are nearer to each query than its radius."""
        self._engine(len(queries), 0, n_jobs).scan(queries, 0, radii, True, consume, n_jobs)

    def of_members(
        self, k: int, n_jobs: int, rows: Ints | None = None, outside: bool = False, indexed: bool = False
    ) -> Lists:
        """Return the k nearest other points of `rows`, or of all: in the own class and, if `outside`, in a second list.

        Unless `indexed`, the lists may hold distances only, which saves a third of their memory.
        """
        n, n_lists = len(self.points), 1 + outside
        if rows is None:
            engine = self._engine(n, k, n_jobs)
            if isinstance(engine, TiledSearch):
                return engine.among_themselves(k, n_lists, n_jobs, indexed)
            rows = np.arange(n)
        # Copies of a point have the same neighbours, and there may be masses of them.
        first, inverse = distinct_rows(np.column_stack([self.points[rows], self.labels[rows]]))
        searched, lists = rows[first], Lists.empty(n_lists, len(rows), k, indexed)

        def keep(found: Found) -> None:
            distances, indices = self._others(found.nearest, searched[found.queries], outside)
            lists.distances[:, first[found.queries]] = distances
            if indexed:
                lists.indices[:, first[found.queries]] = indices

        self.nearest(self.points[searched], k + 1, keep, n_jobs)
        copies = np.flatnonzero(first[inverse] != np.arange(len(rows)))
        originals = first[inverse[copies]]
        lists.distances[:, copies] = lists.distances[:, originals]
        if indexed:
            # Where the original lists its copy, the copy lists the original.
            theirs = lists.indices[:, originals]
            lists.indices[:, copies] = np.where(theirs == rows[copies, None], rows[originals, None], theirs)
        return lists

    def _others(self, nearest: Lists, members: Ints, outside: bool) -> Lists:
        """From members' k + 1 nearest in each class, make their lists of k others. `nearest` is used up."""
        own, k = (self.labels[members], np.arange(len(members))), nearest.distances.shape[2] - 1
        # The own list has one entry too many: the member itself or, where that is not in it, the last.
        extra = nearest.indices[own] == members[:, None]
        extra[:, k] |= ~extra.any(axis=1)
        inside = Lists(*(part[own][~extra].reshape(1, len(members), k) for part in nearest))
        if not outside:
            return inside
        nearest.distances[own], nearest.indices[own] = np.inf, -1
        distances, columns = smallest(nearest.distances.transpose(1, 0, 2).reshape(len(members), -1), k)
        indices = np.take_along_axis(nearest.indices.transpose(1, 0, 2).reshape(len(members), -1), columns, axis=1)
        return Lists(np.vstack([inside.distances, distances[None]]), np.vstack([inside.indices, indices[None]]))

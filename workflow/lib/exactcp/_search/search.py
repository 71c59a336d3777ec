"""Exact nearest neighbours within groups. The plain and the tiled search find the same; this picks the faster."""

from typing import Any

import numpy as np

from exactcp._arrays import Floats, Ints, rows_as_bytes
from exactcp._search.brute_force import Consumer, Found, Lists, PlainSearch
from exactcp._search.distances import Metric
from exactcp._search.tiled import TiledSearch

# Below these, tiles cost more than they save.
_FEWEST_POINTS = 1000
_FEWEST_POINTS_IN_GROUP = 16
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
    """Searches `points`, each of which belongs to one of `n_groups`. Tiles are built when first worthwhile."""

    def __init__(self, points: Floats, groups: Ints, n_groups: int, metric: Metric) -> None:
        self.points, self.groups, self.n_groups, self.metric = points, groups, n_groups, metric
        self._tiled: TiledSearch | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_tiled": None}

    def _engine(self, n_queries: int, n_jobs: int) -> PlainSearch | TiledSearch:
        suits_tiles = self.metric.follows_euclidean and len(self.points) >= max(
            _FEWEST_POINTS, _FEWEST_POINTS_IN_GROUP * self.n_groups
        )
        if self._tiled is None and suits_tiles and n_queries >= _FEWEST_QUERIES_TO_BUILD:
            self._tiled = TiledSearch(self.points, self.groups, self.n_groups, self.metric, n_jobs)
        if self._tiled is not None and n_queries >= _FEWEST_QUERIES:
            return self._tiled
        return PlainSearch(self.points, self.groups, self.n_groups, self.metric)

    def nearest(self, queries: Floats, k: int, consume: Consumer, n_jobs: int, radii: Floats | None = None) -> None:
        """Find each query's k nearest in every group, and the points i that it is nearer to than `radii[i]`."""
        radii = np.zeros(len(self.points)) if radii is None else radii
        self._engine(len(queries), n_jobs).scan(queries, k, radii, False, consume, n_jobs)

    def within(self, queries: Floats, radii: Floats, consume: Consumer, n_jobs: int) -> None:
        """Find the points that are nearer to each query than its radius."""
        self._engine(len(queries), n_jobs).scan(queries, 0, radii, True, consume, n_jobs)

    def of_members(
        self, k: int, n_jobs: int, rows: Ints | None = None, outside: bool = False, indexed: bool = False
    ) -> Lists:
        """Return the k nearest other points of `rows`, or of all: in the own group and, if `outside`, in a second list.

        Unless `indexed`, the lists may hold distances only, which saves a third of their memory.
        """
        n, n_lists = len(self.points), 1 + outside
        if rows is None:
            engine = self._engine(n, n_jobs)
            if isinstance(engine, TiledSearch):
                return engine.among_themselves(k, n_lists, n_jobs, indexed)
            rows = np.arange(n)
        # Copies of a point have the same neighbours, and there may be masses of them.
        first, inverse = distinct_rows(np.column_stack([self.points[rows], self.groups[rows]]))
        lists = Lists.empty(n_lists, len(first), k + 1)

        def keep(found: Found) -> None:
            own = self.groups[rows[first[found.queries]]], np.arange(len(found.queries))
            for target, source in zip(lists, found.nearest, strict=True):
                target[0, found.queries] = source[own]
            if outside:
                found.nearest.distances[own], found.nearest.indices[own] = np.inf, -1
                distances, indices = np.hstack([*found.nearest.distances]), np.hstack([*found.nearest.indices])
                order = np.argsort(distances, axis=1)[:, : k + 1]
                lists.distances[1, found.queries] = np.take_along_axis(distances, order, axis=1)
                lists.indices[1, found.queries] = np.take_along_axis(indices, order, axis=1)

        self.nearest(self.points[rows[first]], k + 1, keep, n_jobs)
        distances, indices = (part[:, inverse] for part in lists)
        # Each list has one entry too many: the point itself or, where that is not in it, the last.
        extra = indices == rows[:, None]
        extra[..., k] |= ~extra.any(axis=2)
        return Lists(*(part[~extra].reshape(n_lists, len(rows), k) for part in (distances, indices)))

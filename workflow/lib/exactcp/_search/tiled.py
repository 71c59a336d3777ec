"""The fast neighbour search: which tiles are compared, in what order, and on which thread."""

from functools import cached_property, partial

import numpy as np
from scipy.spatial.distance import cdist

from exactcp._arrays import Bools, Floats, Ints, Points, class_members
from exactcp._jit.simd import aligned_copy
from exactcp._jit.threads import map_threads
from exactcp._search.distances import MOST_BYTES, Metric, as_bytes, paired_squared_distances
from exactcp._search.grid import Grid, GridTiles
from exactcp._search.lists import Compared, Consumer, Found, Lists, Pairs, Wants
from exactcp._search.rough import RoughSearch
from exactcp._search.sketch import Sketches, choose_projection, sketch
from exactcp._search.tile_pairs import MUTUAL, NEAREST, NO_LIST, WITHIN, Side, compare_tiles
from exactcp._search.tiles import TILE, Tiles, make_tiles, members_by_class, tile_members

_MOST_PAIRS = 2**21
_MOST_LIST_ENTRIES = 2**22
# Two shards list all their tile pairs at once, which takes memory.
_TILES_IN_SHARD = 128
_NEAR_SHARE = 1 / 8
# From these features and classes on, exact distances cost more than rough lists do.
_LONG, _MANY_CLASSES = 256, 32


def _opened_from_the_left(tile_pairs: Ints) -> Ints:
    """Where a right tile's lists are still empty, compare the two tiles twice, for the left one alone each time.

    Only the left points have their likeliest neighbours measured first, which matters until they have a radius.
    """
    lists = 2 * tile_pairs[:, [0, 2]] + tile_pairs[:, [1, 3]]
    numbers, sides = np.divmod(np.unique(lists, return_index=True)[1], 2)
    opening = np.sort(numbers[sides == 1])
    swapped = tile_pairs[opening][:, [2, 3, 0, 1]]
    tile_pairs[opening, 3] = swapped[:, 3] = NO_LIST
    return np.insert(tile_pairs, opening, swapped, axis=0)


class TiledSearch:
    """Screens pairs of tiles, nearest tiles first, so that radii shrink early and rule out the most."""

    def __init__(self, points: Floats, labels: Ints, n_classes: int, metric: Metric, n_jobs: int) -> None:
        self.points, self.labels, self.n_classes, self.metric = points, labels, n_classes, metric
        # Exact distances wait on memory, and images often fit in bytes.
        n, features = points.shape
        sample = as_bytes(points, np.arange(0, n, n // 64 + 1)) if 128 <= features <= MOST_BYTES else None
        self.projection = choose_projection(points, (points if sample is None else sample)[0].nbytes)
        sketches = sketch(points, self.projection, n_jobs)
        members = [*members_by_class(sketches.coordinates, class_members(labels, n_classes))]
        self.tiles = make_tiles(sketches, labels.astype(np.intp), members)
        self.grid = Grid.of(sketches, members, are_principal=self.projection is not None)
        self.on_grid = GridTiles.of(self.tiles, sketches.coordinates, self.grid)
        if not self.on_grid.unit:
            self.grid, self.tiles = None, self.tiles.with_panels(sketches.coordinates)
        # Freed first, so that the bytes can take their memory.
        del sketches
        self.bytes = None if sample is None else as_bytes(points, self.tiles.rows)
        # A tile's first class stands for it: no other tile has any of a packed tile's classes.
        self.tile_labels = self.tiles.labels[self.tiles.start]
        self.is_packed = self.tile_labels != self.tiles.labels[self.tiles.start + self.tiles.size - 1]

    @cached_property
    def _tiles_with_panels(self) -> Tiles:
        """On a grid, these are as large as the sketches, and only a query off the grid reads them."""
        if self.grid is None:
            return self.tiles
        return self.tiles.with_panels(sketch(self.points, self.projection, n_jobs=1).coordinates)

    @cached_property
    def _slots(self) -> Ints:
        """Each point's slot."""
        return np.unique(self.tiles.rows, return_index=True)[1].astype(np.int32)

    def among_themselves(self, k: int, n_lists: int, n_jobs: int, indexed: bool = True) -> Lists:
        """Compare each pair of tiles once. Tiles are dealt into shards, and no two threads hold the same shard."""
        lists = Lists.empty(n_lists, len(self.points), k, indexed)
        radii = np.full((n_lists, len(self.tiles.rows)), np.inf)
        side = Side(self.tiles, self.on_grid, self.points if self.bytes is None else self.bytes, radii, *lists)
        least = max(1 if n_jobs == 1 else 2 * n_jobs, -(-len(self.tile_labels) // _TILES_IN_SHARD))
        n_shards = 1 << (least - 1).bit_length()

        def compare_shards(near: bool, shards: tuple[int, int]) -> None:
            tile_pairs = self._tile_pairs(*shards, n_shards, n_lists)
            cut = int(len(tile_pairs) * _NEAR_SHARE)
            compare_tiles(side, side, tile_pairs[:cut] if near else tile_pairs[cut:], MUTUAL, Pairs.empty(0))

        for near in (True, False):
            for turn in range(n_shards):
                matches = [(shard, shard ^ turn) for shard in range(n_shards) if shard <= shard ^ turn]
                map_threads(partial(compare_shards, near), matches, n_jobs)
        self.metric.from_squared(lists.distances)
        return lists

    def _tile_pairs(self, first: int, second: int, n_shards: int, n_lists: int) -> Ints:
        """Return the tile pairs of two shards' tiles, nearest first. List 0 is for the own class, 1 for the rest."""
        tiles = np.arange(len(self.tile_labels))
        left, right = tiles[first::n_shards], tiles[second::n_shards]
        apart = cdist(self.tiles.centre[left], self.tiles.centre[right], "sqeuclidean")
        s, t = np.meshgrid(left, right, indexing="ij")
        across = (self.tile_labels[s] != self.tile_labels[t]).astype(np.intp)
        wanted = (across < n_lists) & ((s <= t) | (first != second))
        tile_pairs = np.stack([s[wanted], across[wanted], t[wanted], across[wanted]], axis=1)
        tile_pairs = tile_pairs[np.argsort(apart[wanted], kind="stable")]
        if first != second:
            return tile_pairs
        # A packed tile is paired with itself a second time, for the pairs across its classes.
        packed = left[self.is_packed[left] & (n_lists > 1)]
        return _opened_from_the_left(np.vstack([np.stack([packed, np.ones_like(packed)] * 2, axis=1), tile_pairs]))

    def scan(
        self,
        queries: Floats,
        k: int,
        radii: Floats,
        of_queries: bool,
        consume: Consumer,
        n_jobs: int,
        wants: Wants = Wants.INDICES,
    ) -> None:
        sketches = sketch(queries, self.projection, n_jobs)
        points: Points = self.points
        if self.bytes is not None and (query_bytes := as_bytes(queries, np.arange(len(queries)))) is not None:
            queries, points = query_bytes, self.bytes
        squared = self.metric.to_squared(radii) * (1 + 1e-15)
        point_radii = np.zeros(len(self.tiles.rows)) if of_queries else squared[self.tiles.rows]

        is_costly = self.bytes is None and points.shape[1] >= _LONG and self.n_classes >= _MANY_CLASSES
        may_be_rough = wants is Wants.ROUGH and is_costly and self.projection is None
        roughly = RoughSearch(self.metric, self.labels, may_be_rough)

        def try_search(block: Ints) -> bool:
            """Search for a block of queries, unless it has too many pairs to hold at once."""
            slots = np.arange(len(block))
            own = Sketches(*(part[block] for part in sketches))
            tile, tiles = make_tiles(own, np.zeros_like(slots), [slots]), self.tiles
            on_grid = GridTiles.of(tile, own.coordinates, self.grid)
            if not on_grid.unit:
                tile, tiles = tile.with_panels(own.coordinates), self._tiles_with_panels
            own_radii = np.full((self.n_classes, len(tile.rows)), np.inf)
            if of_queries:
                own_radii[:] = squared[block][tile.rows]
            nearest = Lists.empty(self.n_classes, len(block), k, wants is Wants.INDICES)
            ours = Side(tile, on_grid, aligned_copy(queries[block]), own_radii, *nearest)
            theirs = Side(tiles, self.on_grid, points, point_radii[None], *Lists.empty(0, 0, 0))
            order = np.argsort(cdist(tile.centre, self.tiles.centre, "sqeuclidean")[0])
            most_pairs = min(max(_MOST_PAIRS, len(self.points)), len(block) * len(self.points))
            if roughly.pays and on_grid.unit:
                compared = roughly.compare(ours, theirs, order, most_pairs)
            else:
                compared = self._compare(ours, theirs, order, WITHIN if of_queries else NEAREST, most_pairs)
            if compared is None:
                return False
            pairs, rough = compared
            self.metric.from_squared(pairs.bounds)
            self.metric.from_squared(nearest.distances)
            consume(Found(block, nearest, pairs, partial(self._measure, ours.points, points, pairs), rough))
            return True

        def search(block: Ints) -> None:
            # A loop, because a closure that calls itself is a cycle, and would keep these arrays alive.
            waiting = [block]
            while waiting:
                # The pairs of a single query always fit.
                if not try_search(part := waiting.pop()):
                    waiting += np.array_split(part, min(len(part), 8))

        size = min(TILE, -(-len(queries) // n_jobs), _MOST_LIST_ENTRIES // (self.n_classes * (k + 1)) + 1)
        map_threads(search, tile_members(sketches.coordinates, np.arange(len(queries)), size), n_jobs)

    def _compare(self, ours: Side, theirs: Side, order: Ints, mode: int, most_pairs: int) -> Compared | None:
        """Like `RoughSearch.compare`, with exact lists."""
        zeros, room = np.zeros_like(order), Pairs.empty(most_pairs)
        count = compare_tiles(
            ours, theirs, np.stack([zeros, self.tile_labels[order], order, zeros], axis=1), mode, room
        )
        return None if count < 0 else (room.take(slice(count)), None)

    def _measure(self, queries: Points, points: Points, pairs: Pairs, chosen: Bools | slice) -> Floats:
        places = self._slots[pairs.points[chosen]] if points is self.bytes else pairs.points[chosen]
        squared = paired_squared_distances(queries, pairs.rows[chosen], points, places)
        return self.metric.from_squared(squared)

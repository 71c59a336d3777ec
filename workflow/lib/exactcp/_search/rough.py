"""Lists of nearest neighbours from the grid alone, and exact ones only where they are asked for.

With many classes of long rows, the k exact distances for each class cost as much as the whole screen. But two points
that are D apart on the 16-bit grid are between D − e and D + e apart, if they are on it whole and not as sketches. So
a *rough* list takes D + e for each distance. Its j-th entry is then at most 2e above the true j-th distance, and never
below it. A true member's D is at most 2e above the k-th least D, and such pairs are noted as *candidates*.

Here the queries are the screen's right tile, so that a strip of them fills its lists side by side, with no branch.
"""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Bools, Floats, Ints, Singles
from exactcp._jit.compiler import bare_kernel, inline_kernel, kernel
from exactcp._jit.simd import SINGLE_LANES, aligned
from exactcp._jit.threads import stop_if_abandoned
from exactcp._jit.vectors import as_bits, load, lowest_bit, maximum, minimum, store
from exactcp._search.distances import Metric, paired_squared_distances
from exactcp._search.grid import screen_on_grid
from exactcp._search.lists import Compared, Lists, Pairs, Rough, offer
from exactcp._search.screen import Screen
from exactcp._search.tile_pairs import Side
from exactcp._search.tiles import TILE

# Limits are widened by this factor, which is more than they lose as float32.
_MARGIN = 1 + 2.0**-20


class _Notes(NamedTuple):
    """Pairs with their D², in steps."""

    pairs: Pairs
    noted: Ints  # one number, which goes on counting once the pairs are full

    def taken(self) -> Pairs:
        return self.pairs.take(slice(self.noted[0]))


class RoughSearch:
    """Makes the rough lists of one search, and then some of them exact."""

    def __init__(self, metric: Metric, labels: Ints, pays: bool) -> None:
        self.metric, self.labels = metric, labels
        # Where classes overlap, most lists are asked for, and measuring them at once is quicker.
        self.pays = pays

    def compare(self, queries: Side, points: Side, order: Ints, most_pairs: int) -> Compared | None:
        """Fill the lists of one tile of queries, and return the pairs that may be inside the points' radii.

        Both hold squared distances. Return None if the pairs are too many.
        """
        n_classes, n_rows, k = queries.nearest.shape
        step, error = points.on_grid.unit, queries.on_grid.error + points.on_grid.error
        least = aligned((n_classes, -(-n_rows // SINGLE_LANES), k * SINGLE_LANES), np.float32)
        least[:] = np.inf
        candidates, inside = (_Notes(Pairs.empty(most_pairs), np.zeros(1, dtype=np.int64)) for _ in range(2))
        screen = Screen.empty()
        for tile in order:
            stop_if_abandoned()
            _compare(queries, points, tile, error / step, screen, least, candidates, inside)
            if max(candidates.noted[0], inside.noted[0]) > most_pairs:
                return None
        _fill_upper_bounds(least, step, error, queries.nearest)
        pairs = inside.taken()
        pairs.bounds[:] = np.maximum(np.sqrt(pairs.bounds) * step - error, 0) ** 2
        return pairs, self._rough(queries, points, candidates.taken(), step, error)

    def _rough(self, queries: Side, points: Side, candidates: Pairs, step: float, error: float) -> Rough:
        lists = queries.nearest
        n_classes, n_rows, k = lists.shape
        nearest = np.sqrt(lists[:, :, 0].min(axis=0))
        with np.errstate(divide="ignore"):
            squared = (nearest / np.maximum(nearest - 2 * error, 0)) ** 2
        # No class holds more than k of the 2k nearest entries, so these include the k nearest outside any class.
        furthest = np.partition(lists.transpose(1, 0, 2).reshape(n_rows, -1), 2 * k - 1)[:, 2 * k - 1]
        reach = _MARGIN * ((np.sqrt(furthest) + error) / step) ** 2

        def settle(wanted: Bools) -> Floats:
            self.pays = bool(wanted.mean() < 1 / 2)
            chosen = candidates.take(_choose(candidates, self.labels, wanted, reach))
            distances = paired_squared_distances(queries.points, chosen.rows, points.points, chosen.points)
            exact = Lists.empty(n_classes, n_rows, k, indexed=False)
            _fill_lists(chosen, self.labels, self.metric.from_squared(distances), exact)
            return exact.distances

        return Rough(self.metric.from_squared(squared) / self.metric.from_squared(np.ones(1)), settle)


@bare_kernel
def _compare(
    queries: Side,
    points: Side,
    tile: int,
    error: float,
    screen: Screen,
    least: Singles,
    candidates: _Notes,
    inside: _Notes,
) -> None:
    """Compare a tile of points with the queries. The error is in steps."""
    start, size, n_rows = points.tiles.start[tile], points.tiles.size[tile], queries.tiles.size[0]
    rows, labels, limits = points.tiles.rows[start:], points.tiles.labels[start:], screen.right_limits
    screen.left_limits[:] = np.inf
    limits[:] = np.inf
    screen_on_grid(screen, points.tiles, points.on_grid, tile, queries.tiles, queries.on_grid, 0)
    for i in range(size):
        radius = points.radii[0, start + i]
        limit = np.float32(_MARGIN * (np.sqrt(radius) / points.on_grid.unit + error) ** 2 if radius > 0 else -np.inf)
        for j in range(0, n_rows, SINGLE_LANES):
            _note(inside, screen, i, rows[i], j, n_rows, as_bits(load(screen.bounds, i * TILE + j) < limit))
    stop = 0
    # The classes of a packed tile take turns.
    while stop < size:
        first, stop = stop, stop + 1
        while stop < size and labels[stop] == labels[first]:
            stop += 1
        for j in range(0, n_rows, SINGLE_LANES):
            lists = least[labels[first], j // SINGLE_LANES]
            for i in range(first, stop):
                _insert(lists, screen.bounds, i * TILE + j)
            for lane, last in enumerate(lists[-SINGLE_LANES:]):
                limits[j + lane] = _MARGIN * (np.sqrt(np.float64(last)) + 2 * error) ** 2
        for i in range(first, stop):
            for j in range(0, n_rows, SINGLE_LANES):
                passing = as_bits(load(screen.bounds, i * TILE + j) < load(limits, j))
                _note(candidates, screen, i, rows[i], j, n_rows, passing)


@inline_kernel
def _insert(lists: Singles, bounds: Singles, offset: int) -> None:
    """Put a strip of bounds into a strip of ascending lists. Each rank keeps the lesser, and passes the other on."""
    arriving = load(bounds, offset)
    if as_bits(arriving < load(lists, len(lists) - SINGLE_LANES)):
        for rank in range(0, len(lists), SINGLE_LANES):
            here = load(lists, rank)
            store(lists, rank, minimum(here, arriving))
            arriving = maximum(here, arriving)


@inline_kernel
def _note(notes: _Notes, screen: Screen, i: int, point: int, j: int, n_rows: int, lanes: int) -> None:
    """Note a point, in slot i, with some lanes of the strip of queries from j on."""
    pairs, count = notes.pairs, notes.noted[0]
    while lanes:
        row, lanes = j + lowest_bit(lanes), lanes & lanes - 1
        if row < n_rows and count < len(pairs.rows):
            pairs.rows[count], pairs.points[count], pairs.bounds[count] = row, point, screen.bounds[i * TILE + row]
        count += row < n_rows
    notes.noted[0] = count


@bare_kernel
def _fill_upper_bounds(least: Singles, step: float, error: float, out: Floats) -> None:
    for label in range(out.shape[0]):
        for row in range(out.shape[1]):
            own, upper = least[label, row // SINGLE_LANES, row % SINGLE_LANES :], out[label, row]
            for rank in range(len(upper)):
                upper[rank] = (np.sqrt(np.float64(own[rank * SINGLE_LANES])) * step + error) ** 2


@kernel
def _choose(candidates: Pairs, labels: Ints, wanted: Bools, reach: Floats) -> Ints:
    """Return the candidates for wanted lists, and those within their row's reach."""
    chosen, count = np.empty(len(candidates.rows), dtype=np.int32), 0
    for pair, row in enumerate(candidates.rows):
        if wanted[row, labels[candidates.points[pair]]] or candidates.bounds[pair] <= reach[row]:
            chosen[count] = pair
            count += 1
    return chosen[:count]


@bare_kernel
def _fill_lists(pairs: Pairs, labels: Ints, distances: Floats, out: Lists) -> None:
    for pair, point in enumerate(pairs.points):
        offer(out.distances, out.indices, labels[point], pairs.rows[pair], distances[pair], point)

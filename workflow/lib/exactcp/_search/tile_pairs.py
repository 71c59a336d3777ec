"""Compare a pair of tiles: screen all pairs of their points, line up those that pass, and measure these exactly."""

from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints, Points, Singles
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.threads import blocks, stop_if_abandoned
from exactcp._jit.vectors import prefetch
from exactcp._search.distances import fetch, squared_distance
from exactcp._search.grid import GridTiles, screen_on_grid
from exactcp._search.lists import Pairs, offer
from exactcp._search.queue import Queue, line_up, line_up_guesses
from exactcp._search.screen import Screen, Stages, screen_pairs
from exactcp._search.singles import DOUBLE_UNDERFLOW, Rounded, gap_and_scale, round_tile, single_stages
from exactcp._search.tiles import TILE, Tiles

# What is done with a pair of points that passes the screen.
MUTUAL = 0  # offer each point to the other's list: list 0 takes pairs of one class, and list 1 the rest
NEAREST = 1  # offer b to a's list for b's class, and note the pair if a may be inside b's radius
WITHIN = 2  # note the pair if b may be inside a's radius
# As the right tile's list, this offers it nothing.
NO_LIST = -1

# Compiled code is deaf to Ctrl-C, so it returns after this many tile pairs × (features + k): about a second at worst.
_WORK_IN_CALL = 2**13
# Pairs are measured this many at a time. The processor can then overlap them, as none waits for another's verdict.
_BATCH = 32
# Exact distances wait on memory, so this much of each point is fetched early.
_FETCHED_BYTES = 1024


class Side(NamedTuple):
    """The points on one side of a search, with one or more lists of nearest neighbours for each."""

    tiles: Tiles
    on_grid: GridTiles
    points: Points  # bytes are a copy, and so can lie slot by slot, which memory serves faster
    radii: Floats  # (lists, slots), squared: only what is strictly nearer is of interest
    nearest: Floats  # (lists, points, k), squared and ascending
    indices: Ints  # likewise, or empty where they are not wanted


class _Room(NamedTuple):
    left: Rounded
    right: Rounded
    stages: Stages
    screen: Screen
    queue: Queue
    batch: Ints  # places in the queue
    distances: Floats  # of those

    @classmethod
    def empty(cls, width: int) -> Self:
        stages = single_stages(width)
        left, right = Rounded.empty(stages), Rounded.empty(stages)
        batch, distances = np.empty(_BATCH, dtype=np.uint32), np.empty(_BATCH)
        return cls(left, right, stages, Screen.empty(), Queue.empty(), batch, distances)


class _Units(NamedTuple):
    """A pair is at least √(lower bound) × `step` − `error` apart."""

    step: float
    error: float


class _Slots(NamedTuple):
    """One side of a tile pair: a tile's points, and their radii in the list at stake, whose number is `which`."""

    start: int
    rows: Ints
    radii: Floats
    which: int


def compare_tiles(a: Side, b: Side, tile_pairs: Ints, mode: int, pairs: Pairs) -> int:
    """Compare each tile pair (tile of a, its list, tile of b, its list). Return the pairs noted, or -1 if too many."""
    room, noted = _Room.empty(a.tiles.panels.shape[1]), 0
    for some in blocks(len(tile_pairs), _WORK_IN_CALL // (a.points.shape[1] + a.nearest.shape[2])):
        stop_if_abandoned()
        noted = _compare_all(a, b, tile_pairs[some], mode, pairs, noted, room)
        if noted < 0:
            break
    return noted


@bare_kernel
def _any_exceeds(radii: Floats, gap: float) -> bool:
    exceeding = 0
    for slot in range(len(radii)):
        exceeding += radii[slot] > gap
    return exceeding > 0


@inline_kernel
def _fetch_list(side: Side, slots: _Slots, slot: int) -> None:
    k = side.nearest.shape[2]
    start = (slots.which * side.nearest.shape[1] + slots.rows[slot]) * k
    prefetch(side.nearest, start)
    prefetch(side.nearest, start + k // 2)
    prefetch(side.nearest, start + k - 1)


@inline_kernel
def _limit(radius: float, units: _Units) -> np.float32:
    """Return the lower bound that rules a pair out of a squared radius. Nothing is inside a radius of 0."""
    steps = (np.sqrt(radius) + units.error) * (1 / units.step)
    return np.float32(steps**2 * (1 + 2.0**-20) if radius > 0 else -np.inf)


@inline_kernel
def _least_distance(bound: np.float32, units: _Units) -> float:
    """Return the least squared distance that a lower bound allows."""
    return max(np.sqrt(max(np.float64(bound), 0.0)) * units.step - units.error, 0.0) ** 2


@inline_kernel
def _slots(side: Side, tile: int, which: int) -> _Slots:
    start, stop = side.tiles.start[tile], side.tiles.start[tile] + side.tiles.size[tile]
    return _Slots(start, side.tiles.rows[start:stop], side.radii[which][start:stop], which)


@inline_kernel
def _row_of(points: Points, slots: _Slots, slot: int) -> int:
    return slots.start + slot if isinstance(points[0, 0], np.uint8) else slots.rows[slot]


@bare_kernel
def _set_limits(radii: Floats, units: _Units, limits: Singles) -> None:
    for slot in range(len(radii)):
        limits[slot] = _limit(radii[slot], units)


@bare_kernel
def _screen(a: Side, s: int, ours: _Slots, b: Side, t: int, theirs: _Slots, scale: float, room: _Room) -> _Units:
    """Screen two tiles: on the grid where both are on it, and otherwise in float32 at `scale`."""
    left, right, screen = a.on_grid, b.on_grid, room.screen
    on_grid = len(left.left) > 0 and len(right.right) > 0
    units = _Units(left.unit, left.error + right.error) if on_grid else _Units(1 / scale, np.sqrt(DOUBLE_UNDERFLOW))
    _set_limits(ours.radii, units, screen.left_limits)
    _set_limits(theirs.radii, units, screen.right_limits)
    if theirs.which == NO_LIST:
        screen.right_limits[:] = -np.inf
    if on_grid:
        screen_on_grid(screen, a.tiles, left, s, b.tiles, right, t)
    else:
        round_tile(a.tiles, s, b.tiles.centre[t], scale, -2.0, room.stages.edges, room.left)
        round_tile(b.tiles, t, b.tiles.centre[t], scale, 1.0, room.stages.edges, room.right)
        screen_pairs(screen, room.left, room.right, room.stages, len(ours.rows), len(theirs.rows))
    return units


@bare_kernel
def _hide_unwanted(screen: Screen, labels: Ints, within_classes: bool) -> None:
    """In a tile that is paired with itself, hide each point from itself and the pairs that belong to the other list.

    Every pair shows twice, so each serves its left point alone.
    """
    screen.right_limits[:] = -np.inf
    for i in range(len(labels)):
        bounds = screen.bounds[i * TILE :]
        for j in range(len(labels)):
            bounds[j] = bounds[j] if (labels[i] == labels[j]) == within_classes else np.inf
        bounds[i] = np.inf


@bare_kernel
def _measure(
    a: Side,
    ours: _Slots,
    b: Side,
    theirs: _Slots,
    mode: int,
    units: _Units,
    room: _Room,
    count: int,
    pairs: Pairs,
    noted: int,
) -> int:
    """Work through `count` queued pairs. Return how many pairs are noted after that, or -1 if too many."""
    queue, screen, size = room.queue, room.screen, 0
    for place in range(count):
        i, j, bound = queue.left[place], queue.right[place], queue.bounds[place]
        for_a, for_b = bound < screen.left_limits[i], bound < screen.right_limits[j]
        if mode == WITHIN or (mode == NEAREST and for_b):
            if noted == len(pairs.rows):
                return -1
            pairs.rows[noted], pairs.points[noted] = ours.rows[i], theirs.rows[j]
            pairs.bounds[noted] = _least_distance(bound, units)
            noted += 1
        room.batch[size] = place
        size += (for_a & (mode != WITHIN)) | (for_b & (mode == MUTUAL))
        if size == _BATCH or place == count - 1:
            # A long queue uses each point many times, so it finds them in the cache.
            _measure_batch(a, ours, b, theirs, mode, units, room, size, count < 4 * TILE)
            size = 0
    return noted


@inline_kernel
def _measure_batch(
    a: Side, ours: _Slots, b: Side, theirs: _Slots, mode: int, units: _Units, room: _Room, size: int, is_cold: bool
) -> None:
    queue, screen, distances = room.queue, room.screen, room.distances
    if is_cold:
        for place in room.batch[:size]:
            fetch(a.points, _row_of(a.points, ours, queue.left[place]), _FETCHED_BYTES)
            fetch(b.points, _row_of(b.points, theirs, queue.right[place]), _FETCHED_BYTES)
    for number, place in enumerate(room.batch[:size]):
        i, j = queue.left[place], queue.right[place]
        _fetch_list(a, ours, i)
        _fetch_list(b, theirs, j)
        row, point = _row_of(a.points, ours, i), _row_of(b.points, theirs, j)
        distances[number] = squared_distance(a.points, row, b.points, point)
    for number, place in enumerate(room.batch[:size]):
        i, j, distance = queue.left[place], queue.right[place], distances[number]
        row, point = ours.rows[i], theirs.rows[j]
        if distance < ours.radii[i]:
            _offer(a, ours, i, distance, point, units, screen.left_limits)
        if mode == MUTUAL and queue.bounds[place] < screen.right_limits[j] and distance < theirs.radii[j]:
            _offer(b, theirs, j, distance, row, units, screen.right_limits)


@inline_kernel
def _offer(side: Side, slots: _Slots, slot: int, distance: float, other: int, units: _Units, limits: Singles) -> None:
    radius = offer(side.nearest, side.indices, slots.which, slots.rows[slot], distance, other)
    if radius < np.inf:
        slots.radii[slot], limits[slot] = radius, _limit(radius, units)


@bare_kernel
def _compare_all(a: Side, b: Side, tile_pairs: Ints, mode: int, pairs: Pairs, noted: int, room: _Room) -> int:
    k = a.nearest.shape[2]
    for number in range(len(tile_pairs)):
        s, t = tile_pairs[number, 0], tile_pairs[number, 2]
        ours, theirs = _slots(a, s, tile_pairs[number, 1]), _slots(b, t, tile_pairs[number, 3])
        gap, scale = gap_and_scale(a.tiles, s, b.tiles, t)
        if not (_any_exceeds(ours.radii, gap) or _any_exceeds(theirs.radii, gap)):
            continue
        units = _screen(a, s, ours, b, t, theirs, scale, room)
        labels, stop = b.tiles.labels[b.tiles.start[t] :][: len(theirs.rows)], 0
        if mode == MUTUAL and s == t:
            _hide_unwanted(room.screen, labels, ours.which == 0)
        # A query has a list for each class, so the classes of a packed tile take turns.
        while stop < len(labels):
            first, stop = stop, len(labels)
            if mode == NEAREST and labels[first] != labels[-1]:
                stop = first + 1
                while labels[stop] == labels[first]:
                    stop += 1
            if first:
                ours = _slots(a, s, labels[first])
                _set_limits(ours.radii, units, room.screen.left_limits)
            for guessing in (True, False):
                if guessing and not 0 < 2 * k < stop - first:
                    continue
                if guessing:
                    count = line_up_guesses(room.screen, len(ours.rows), first, stop, k, room.queue)
                else:
                    count = line_up(room.screen, len(ours.rows), first, stop, room.queue)
                noted = _measure(a, ours, b, theirs, mode, units, room, count, pairs, noted)
                if noted < 0:
                    return -1
    return noted

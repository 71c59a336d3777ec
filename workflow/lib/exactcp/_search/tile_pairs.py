"""Compare a pair of tiles: screen all pairs of their points, line up those that pass, and measure these exactly."""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints, Points, Singles
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.threads import blocks, stop_if_abandoned
from exactcp._jit.vectors import prefetch
from exactcp._search.distances import squared_distance
from exactcp._search.grid import GridTiles, grid_error
from exactcp._search.lists import Pairs, offer
from exactcp._search.queue import Queue, line_up, line_up_guesses
from exactcp._search.screen import Screen, screen_pairs
from exactcp._search.singles import DOUBLE_UNDERFLOW, Rounded, gap_and_scale, round_tile
from exactcp._search.tiles import TILE, Tiles

# What is done with a pair of points that passes the screen.
MUTUAL = 0  # offer each point to the other's list: list 0 takes pairs of one class, and list 1 the rest
NEAREST = 1  # offer b to a's list for b's class, and note the pair if a may be inside b's radius
WITHIN = 2  # note the pair if b may be inside a's radius
ROUGH = 3  # as NEAREST, but offer an upper bound from the grid, and note those pairs too

# Compiled code is deaf to Ctrl-C, so it returns after this many tile pairs × (features + k): about a second at worst.
_WORK_IN_CALL = 2**13
# Exact distances wait on memory, so the start of a point is fetched this many pairs early.
_AHEAD, _FETCHED_BYTES = 4, 1024


class Side(NamedTuple):
    """The points on one side of a search, with one or more lists of nearest neighbours for each."""

    tiles: Tiles
    on_grid: GridTiles
    points: Points
    radii: Floats  # (lists, slots), squared: only what is strictly nearer is of interest
    nearest: Floats  # (lists, points, k), squared and ascending
    indices: Ints  # likewise, or empty where they are not wanted


class _Room(NamedTuple):
    left: Rounded
    right: Rounded
    screen: Screen
    queue: Queue


class _Units(NamedTuple):
    """A pair's squared distance is at least its lower bound / `scale` − `slack`."""

    scale: float
    slack: float
    step: float  # on a grid: the distance is at most √(lower bound) × `step` + `error`
    error: float


class _Slots(NamedTuple):
    """One side of a tile pair: a tile's points, and their radii in the list at stake, whose number is `which`."""

    rows: Ints
    radii: Floats
    which: int


def compare_tiles(a: Side, b: Side, tile_pairs: Ints, mode: int, pairs: Pairs) -> int:
    """Compare each tile pair (tile of a, its list, tile of b, its list). Return the pairs noted, or -1 if too many."""
    width, noted = a.tiles.panels.shape[1], 0
    room = _Room(Rounded.empty(width), Rounded.empty(width), Screen.empty(), Queue.empty())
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
def _fetch(points: Points, row: int) -> None:
    for axis in range(0, min(points.shape[1], _FETCHED_BYTES // points.itemsize), 64 // points.itemsize):
        prefetch(points, row * points.shape[1] + axis)


@inline_kernel
def _limit(radius: float, units: _Units) -> np.float32:
    """Return the lower bound that rules a pair out of a squared radius. Nothing is inside a radius of 0."""
    return np.float32((radius + units.slack) * units.scale * (1 + 2.0**-20) if radius > 0 else -np.inf)


@inline_kernel
def _slots(side: Side, tile: int, which: int) -> _Slots:
    start, stop = side.tiles.start[tile], side.tiles.start[tile] + side.tiles.size[tile]
    return _Slots(side.tiles.rows[start:stop], side.radii[which][start:stop], which)


@bare_kernel
def _set_limits(radii: Floats, units: _Units, limits: Singles) -> None:
    for slot in range(len(radii)):
        limits[slot] = _limit(radii[slot], units)


@bare_kernel
def _screen(a: Side, s: int, ours: _Slots, b: Side, t: int, theirs: _Slots, scale: float, room: _Room) -> _Units:
    """Screen two tiles: on the grid where both are on it, and otherwise in float32 at `scale`."""
    left, right, screen, width = a.on_grid, b.on_grid, room.screen, a.tiles.panels.shape[1]
    on_grid, units = len(left.words) > 0 and len(right.words) > 0, _Units(scale**2, DOUBLE_UNDERFLOW, 0.0, 0.0)
    if on_grid:
        # A hair more than η is given up, for rounding the integer lower bound to float32.
        slack = ((left.moved + right.moved) / left.scale) ** 2 / left.share
        units = _Units(left.scale**2 / (1 - left.share - 2.0**-20), slack, 1 / left.scale, grid_error(left, right))
    _set_limits(ours.radii, units, screen.left_limits)
    _set_limits(theirs.radii, units, screen.right_limits)
    rows, columns = len(ours.rows), len(theirs.rows)
    if on_grid:
        width = -(-width // 2)
        doubled, words = left.doubled[a.tiles.start[s] * width :], right.words[b.tiles.start[t] * width :]
        screen_pairs(screen, (doubled, left.norms[s]), (words, right.norms[t]), rows, columns, width)
    else:
        round_tile(a.tiles, s, b.tiles.centre[t], scale, -2.0, room.left)
        round_tile(b.tiles, t, b.tiles.centre[t], scale, 1.0, room.right)
        screen_pairs(screen, room.left, room.right, rows, columns, width)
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
    queue, screen = room.queue, room.screen
    # A long queue uses each point many times, so it finds them in the cache.
    fetching = count - _AHEAD if count < 4 * TILE and mode != ROUGH else 0
    for place in range(count):
        if place < fetching:
            _fetch(a.points, ours.rows[queue.left[place + _AHEAD]])
            _fetch(b.points, theirs.rows[queue.right[place + _AHEAD]])
        i, j, bound = queue.left[place], queue.right[place], queue.bounds[place]
        row, point = ours.rows[i], theirs.rows[j]
        for_a, for_b = bound < screen.left_limits[i], bound < screen.right_limits[j]
        if mode == WITHIN or (mode != MUTUAL and for_b) or (mode == ROUGH and for_a):
            if noted == len(pairs.rows):
                return -1
            pairs.rows[noted], pairs.points[noted] = row, point
            pairs.bounds[noted] = max(bound / units.scale - units.slack, 0.0)
            noted += 1
        for_a, for_b = for_a and mode != WITHIN, for_b and mode == MUTUAL
        if not (for_a or for_b):
            continue
        if mode == ROUGH:
            distance = (np.sqrt(np.float64(bound)) * units.step + units.error) ** 2
        else:
            distance = squared_distance(a.points, row, b.points, point)
        if distance < ours.radii[i]:
            ours.radii[i] = offer(a.nearest, a.indices, ours.which, row, distance, point)
            screen.left_limits[i] = _limit(ours.radii[i], units)
        if for_b and distance < theirs.radii[j]:
            theirs.radii[j] = offer(b.nearest, b.indices, theirs.which, point, distance, row)
            screen.right_limits[j] = _limit(theirs.radii[j], units)
    return noted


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
            if mode in (NEAREST, ROUGH) and labels[first] != labels[-1]:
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

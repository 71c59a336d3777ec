"""A meeting of two tiles: screen all their pairs, line up those that pass, and measure these exactly."""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints, Points, Singles
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.simd import SINGLE_LANES, lowest_bit, prefetch
from exactcp._jit.threads import blocks, stop_if_abandoned
from exactcp._search.distances import squared_distance
from exactcp._search.grid import GridTiles
from exactcp._search.lists import Pairs, offer
from exactcp._search.screen import Screen, screen_pairs
from exactcp._search.singles import DOUBLE_UNDERFLOW, Rounded, gap_and_scale, round_tile
from exactcp._search.tiles import TILE, Tiles

# What a meeting does with a pair that passes the screen.
MUTUAL = 0  # offer each point to the other's list: list 0 takes pairs of one group, and list 1 the rest
NEAREST = 1  # offer b to a's list for b's group, and note the pair if a may be inside b's radius
WITHIN = 2  # note the pair if b may be inside a's radius

# Compiled code is deaf to Ctrl-C, so it returns after this many meetings × (features + k): about a second at worst.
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


class _Queue(NamedTuple):
    """Pairs that passed the screen, by their slots in the two tiles."""

    left: Ints
    right: Ints
    floors: Singles


class _Room(NamedTuple):
    left: Rounded
    right: Rounded
    screen: Screen
    queue: _Queue


class _Units(NamedTuple):
    """A pair's squared distance is at least its floor / `scale` − `slack`."""

    scale: float
    slack: float


def meet_tiles(a: Side, b: Side, meetings: Ints, mode: int, pairs: Pairs) -> int:
    """Hold each meeting (tile of a, its list, tile of b, its list). Return the pairs noted, or -1 if too many."""
    width, noted = a.tiles.panels.shape[1], 0
    queue = _Queue(*(np.empty(TILE * TILE, dtype=kind) for kind in (np.uint16, np.uint16, np.float32)))
    room = _Room(Rounded.empty(width), Rounded.empty(width), Screen.empty(), queue)
    for some in blocks(len(meetings), _WORK_IN_CALL // (a.points.shape[1] + a.nearest.shape[2])):
        stop_if_abandoned()
        noted = _meet_all(a, b, meetings[some], mode, pairs, noted, room)
        if noted < 0:
            break
    return noted


@bare_kernel
def _any_exceeds(radii: Floats, gap: float) -> bool:
    exceeding = 0
    for slot in range(len(radii)):
        exceeding += radii[slot] > gap
    return exceeding > 0


@bare_kernel
def _lowest_first(right: Ints, floors: Singles, k: int) -> None:
    """Move about k of the lowest floors to the front: once these are measured, the radius rules out most others."""
    low = high = floors[0]
    for place in range(0, len(floors), len(floors) // 32 + 1):
        low, high = min(low, floors[place]), max(high, floors[place])
    for _ in range(8):
        middle, count = np.float32(0.5) * (low + high), np.int32(0)
        for place in range(len(floors)):
            count = np.int32(count + (floors[place] <= middle))
        low, high = (middle, high) if count < k else (low, middle)
        if count == k:
            break
    front = 0
    for place in range(len(floors)):
        if floors[place] <= high:
            right[front], right[place] = right[place], right[front]
            floors[front], floors[place] = floors[place], floors[front]
            front += 1


@bare_kernel
def _line_up(screen: Screen, a_groups: Ints, b_groups: Ints, mode: int, own: bool, k: int, queue: _Queue) -> int:
    """Queue the pairs that passed the screen, row by row, and clear its marks. Return how many they are."""
    count = 0
    for i in range(len(a_groups)):
        strips, screen.strips[i], first = screen.strips[i], 0, count
        while strips:
            strip = lowest_bit(strips)
            strips &= strips - 1
            lanes = screen.lanes[i, strip]
            while lanes:
                j = strip * SINGLE_LANES + lowest_bit(lanes)
                lanes &= lanes - 1
                if mode != MUTUAL or (a_groups[i] == b_groups[j]) == own:
                    queue.left[count], queue.right[count], queue.floors[count] = i, j, screen.floors[i * TILE + j]
                    count += 1
        while 0 < k < (count - first) // 2:
            # The pairs that compete for one list.
            stop = count if mode == MUTUAL else first + 1
            while stop < count and b_groups[queue.right[stop]] == b_groups[queue.right[first]]:
                stop += 1
            if k < (stop - first) // 2:
                _lowest_first(queue.right[first:stop], queue.floors[first:stop], k)
            first = stop
    return count


@inline_kernel
def _fetch(points: Points, row: int) -> None:
    for axis in range(0, min(points.shape[1], _FETCHED_BYTES // points.itemsize), 64 // points.itemsize):
        prefetch(points, row * points.shape[1] + axis)


@inline_kernel
def _limit(radius: float, units: _Units) -> np.float32:
    """Return the floor that rules a pair out of a squared radius. Nothing is inside a radius of 0."""
    return np.float32((radius + units.slack) * units.scale * (1 + 2.0**-20) if radius > 0 else -np.inf)


@bare_kernel
def _screen(
    a: Side, s: int, a_radii: Floats, b: Side, t: int, b_radii: Floats, scale: float, with_itself: bool, room: _Room
) -> _Units:
    """Screen two tiles: on the grid where both are on it, and otherwise in float32 at `scale`."""
    left, right, screen, width = a.on_grid, b.on_grid, room.screen, a.tiles.panels.shape[1]
    on_grid, sizes = len(left.words) > 0 and len(right.words) > 0, (len(a_radii), len(b_radii))
    units = _Units(scale**2, DOUBLE_UNDERFLOW)
    if on_grid:
        # A hair more than η is given up, for rounding the integer floor to float32.
        slack = ((left.moved + right.moved) / left.scale) ** 2 / left.share
        units = _Units(left.scale**2 / (1 - left.share - 2.0**-20), slack)
    for slot in range(len(a_radii)):
        screen.left_limits[slot] = _limit(a_radii[slot], units)
    for slot in range(len(b_radii)):
        screen.right_limits[slot] = _limit(b_radii[slot], units)
    if on_grid:
        width = -(-width // 2)
        ours, theirs = left.doubled[a.tiles.start[s] * width :], right.words[b.tiles.start[t] * width :]
        screen_pairs(screen, (ours, left.norms[s]), (theirs, right.norms[t]), sizes, width, with_itself)
    else:
        round_tile(a.tiles, s, b.tiles.centre[t], scale, -2.0, room.left)
        round_tile(b.tiles, t, b.tiles.centre[t], scale, 1.0, room.right)
        screen_pairs(screen, room.left, room.right, sizes, width, with_itself)
    return units


@bare_kernel
def _meet_all(a: Side, b: Side, meetings: Ints, mode: int, pairs: Pairs, noted: int, room: _Room) -> int:
    queue, b_limits = room.queue, room.screen.right_limits
    for meeting in range(len(meetings)):
        s, a_list, t, b_list = meetings[meeting, 0], meetings[meeting, 1], meetings[meeting, 2], meetings[meeting, 3]
        a_start, b_start = a.tiles.start[s], b.tiles.start[t]
        a_slots, b_slots = slice(a_start, a_start + a.tiles.size[s]), slice(b_start, b_start + b.tiles.size[t])
        a_radii, b_radii = a.radii[a_list][a_slots], b.radii[b_list][b_slots]
        gap, scale = gap_and_scale(a.tiles, s, b.tiles, t)
        if not (_any_exceeds(a_radii, gap) or _any_exceeds(b_radii, gap)):
            continue
        with_itself = mode == MUTUAL and s == t
        units = _screen(a, s, a_radii, b, t, b_radii, scale, with_itself, room)
        rows, points, groups = a.tiles.rows[a_slots], b.tiles.rows[b_slots], b.tiles.groups[b_slots]
        count = _line_up(room.screen, a.tiles.groups[a_slots], groups, mode, a_list == 0, a.nearest.shape[2], queue)
        # A long queue uses each point many times, so it finds them in the cache.
        fetching, i, a_limit = count - _AHEAD if count < 16 * TILE else 0, TILE, np.float32(0)
        for place in range(count):
            if place < fetching:
                _fetch(a.points, rows[queue.left[place + _AHEAD]])
                _fetch(b.points, points[queue.right[place + _AHEAD]])
            j, floor = queue.right[place], queue.floors[place]
            if queue.left[place] != i or (mode == NEAREST and groups[j] != a_list):
                i, a_list = queue.left[place], groups[j] if mode == NEAREST else a_list
                a_limit = _limit(a.radii[a_list, a_start + i], units)
            for_a, for_b = floor < a_limit, floor < b_limits[j]
            if not (for_a | for_b) or (with_itself and j <= i):
                continue
            if mode == WITHIN or (mode == NEAREST and for_b):
                if noted == len(pairs.rows):
                    return -1
                pairs.rows[noted], pairs.points[noted] = rows[i], points[j]
                pairs.floors[noted] = max(floor / units.scale - units.slack, 0.0)
                noted += 1
            if mode == WITHIN or (mode == NEAREST and not for_a):
                continue
            distance = squared_distance(a.points, rows[i], b.points, points[j])
            if distance < a.radii[a_list, a_start + i]:
                a.radii[a_list, a_start + i] = radius = offer(
                    a.nearest, a.indices, a_list, rows[i], distance, points[j]
                )
                a_limit = _limit(radius, units)
            if mode == MUTUAL and distance < b_radii[j]:
                b_radii[j] = offer(b.nearest, b.indices, b_list, points[j], distance, rows[i])
                b_limits[j] = _limit(b_radii[j], units)
    return noted

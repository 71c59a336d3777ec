"""A meeting of two tiles: screen all their pairs, line up those that pass, and measure these exactly."""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints, Points, Singles
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.simd import SINGLE_LANES, lowest_bit, prefetch
from exactcp._jit.threads import blocks, stop_if_abandoned
from exactcp._search.distances import squared_distance
from exactcp._search.lists import Pairs, offer
from exactcp._search.screen import Screen, gap_and_scale, round_tile, scaled_limit, screen_pairs, unscaled_floor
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
    points: Points
    radii: Floats  # (lists, slots), squared: only what is strictly nearer is of interest
    nearest: Floats  # (lists, points, k), squared and ascending
    indices: Ints  # likewise, or empty where they are not wanted


class _Queue(NamedTuple):
    """Pairs that passed the screen, by their slots in the two tiles."""

    left: Ints
    right: Ints
    floors: Singles


def meet_tiles(a: Side, b: Side, meetings: Ints, mode: int, pairs: Pairs) -> int:
    """Hold each meeting (tile of a, its list, tile of b, its list). Return the pairs noted, or -1 if too many."""
    screen, noted = Screen.empty(a.tiles.panels.shape[1]), 0
    queue = _Queue(*(np.empty(TILE * TILE, dtype=kind) for kind in (np.uint16, np.uint16, np.float32)))
    for some in blocks(len(meetings), _WORK_IN_CALL // (a.points.shape[1] + a.nearest.shape[2])):
        stop_if_abandoned()
        noted = _meet_all(a, b, meetings[some], mode, pairs, noted, screen, queue)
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
    for floor in floors:
        low, high = min(low, floor), max(high, floor)
    for _ in range(12):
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


@bare_kernel
def _meet_all(
    a: Side, b: Side, meetings: Ints, mode: int, pairs: Pairs, noted: int, screen: Screen, queue: _Queue
) -> int:
    for meeting in range(len(meetings)):
        s, a_list, t, b_list = meetings[meeting, 0], meetings[meeting, 1], meetings[meeting, 2], meetings[meeting, 3]
        a_start, b_start = a.tiles.start[s], b.tiles.start[t]
        a_slots, b_slots = slice(a_start, a_start + a.tiles.size[s]), slice(b_start, b_start + b.tiles.size[t])
        a_radii, b_radii = a.radii[a_list][a_slots], b.radii[b_list][b_slots]
        gap, scale = gap_and_scale(a.tiles, s, b.tiles, t)
        if not (_any_exceeds(a_radii, gap) or _any_exceeds(b_radii, gap)):
            continue
        # The sign and the factor 2 of −2a·b go on the left side.
        round_tile(a.tiles, s, a_radii, b.tiles.centre[t], scale, -2.0, screen.left)
        round_tile(b.tiles, t, b_radii, b.tiles.centre[t], scale, 1.0, screen.right)
        with_itself = mode == MUTUAL and s == t
        screen_pairs(screen, len(a_radii), len(b_radii), a.tiles.panels.shape[1], with_itself)
        rows, points, groups = a.tiles.rows[a_slots], b.tiles.rows[b_slots], b.tiles.groups[b_slots]
        count = _line_up(screen, a.tiles.groups[a_slots], groups, mode, a_list == 0, a.nearest.shape[2], queue)
        # A long queue uses each point many times, so it finds them in the cache.
        fetching = count - _AHEAD if count < 8 * TILE else 0
        for place in range(count):
            if place < fetching:
                _fetch(a.points, rows[queue.left[place + _AHEAD]])
                _fetch(b.points, points[queue.right[place + _AHEAD]])
            i, j, floor = queue.left[place], queue.right[place], queue.floors[place]
            if with_itself and j <= i:
                continue
            a_list = groups[j] if mode == NEAREST else a_list
            for_a = floor < scaled_limit(a.radii[a_list, a_start + i], scale)
            for_b = floor < screen.right.limit[j]
            if mode == WITHIN or (mode == NEAREST and for_b):
                if noted == len(pairs.rows):
                    return -1
                pairs.rows[noted], pairs.points[noted] = rows[i], points[j]
                pairs.floors[noted] = unscaled_floor(floor, scale)
                noted += 1
            for_a, for_b = for_a and mode != WITHIN, for_b and mode == MUTUAL
            if not (for_a or for_b):
                continue
            distance = squared_distance(a.points, rows[i], b.points, points[j])
            if distance < a.radii[a_list, a_start + i]:
                a.radii[a_list, a_start + i] = offer(a.nearest, a.indices, a_list, rows[i], distance, points[j])
            if for_b and distance < b_radii[j]:
                b_radii[j] = offer(b.nearest, b.indices, b_list, points[j], distance, rows[i])
                screen.right.limit[j] = scaled_limit(b_radii[j], scale)
    return noted

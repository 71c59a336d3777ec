"""The inner loop of the neighbour search: rule pairs out in float32, and measure the rest exactly.

For two tiles, both are centred on the second's centre, scaled by a power of two and rounded to float32.
With u = 2⁻²⁴, width m and N = ‖a‖² + ‖b‖², the sum ‖a‖² + ‖b‖² − 2a·b is then off by at most

- 4uN from rounding the coordinates,
- (m + 2)uN from the two norms,
- (2m + m/8 + 4)uN from the additions, whose partial sums stay below 2N.

Sketches that are off by e_a and e_b add at most 8uN + 2²³(e_a² + e_b²), because
(D − e)² ≥ (1 − η)D² − e²/η with η = 4u. The *floor* subtracts (4m + 64)uN, that last term, and a
constant for underflow. So it never exceeds the exact squared distance, and a pair whose floor is not
below a radius is not inside that radius.

The sum is taken in stages of 32 coordinates. Each stage's total is the floor of the coordinates so far, which
bounds the distance too, so a block of pairs is dropped at the first stage that rules all of them out.
"""

import math
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints, Points, Singles
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.simd import (
    SINGLE_LANES,
    add,
    below,
    load,
    lowest_bit,
    maximum,
    multiply,
    multiply_add,
    splat,
    store,
)
from exactcp._jit.threads import blocks, stop_if_abandoned
from exactcp._search.distances import squared_distance
from exactcp._search.tiles import PANEL, STAGE, TILE, Tiles

# What `meet` does with a pair that passes the screen.
MUTUAL = 0  # offer each point to the other's list
NEAREST = 1  # offer b to a's list, and note the pair if a may be inside b's radius
WITHIN = 2  # note the pair if b may be inside a's radius

# Coordinates are scaled to just under 2⁵⁰: sums of squares cannot overflow, and little underflows.
_TOP_EXPONENT = 50
_SINGLE_UNDERFLOW = 2.0**-60
_DOUBLE_UNDERFLOW = 1e-300
_ROWS = 4
# Compiled code is deaf to Ctrl-C, so it returns after this many meetings × (features + k): about a second at worst.
_WORK_IN_CALL = 2**13


class Side(NamedTuple):
    """The points on one side of a search, with one or more lists of nearest neighbours for each."""

    tiles: Tiles
    points: Points
    radii: Floats  # (lists, slots), squared: only what is strictly nearer is of interest
    nearest: Floats  # (lists, points, k), squared and ascending
    indices: Ints  # likewise, or empty where they are not wanted


class Pairs(NamedTuple):
    """Pairs of a query and a point, each with a lower bound on its distance."""

    rows: Ints
    points: Ints
    floors: Floats


class _Rounded(NamedTuple):
    """One tile in float32."""

    panels: Singles
    base: Singles  # for each stage, each point's share of the floor
    limit: Singles  # its scaled radius


def meet_tiles(a: Side, b: Side, meetings: Ints, mode: int, pairs: Pairs) -> int:
    """Screen each (tile of a, its list, tile of b, its list). Return how many pairs were noted, or -1 if too many."""
    width = a.tiles.panels.shape[1]
    left, right = (
        _Rounded(_aligned(TILE * width), _aligned(TILE * -(-width // STAGE)), _aligned(TILE)) for _ in range(2)
    )
    floors, masks, noted = _aligned(_ROWS * SINGLE_LANES), np.empty(_ROWS, dtype=np.int64), 0
    for some in blocks(len(meetings), _WORK_IN_CALL // (a.points.shape[1] + a.nearest.shape[2])):
        stop_if_abandoned()
        noted = _meet_all(a, b, meetings[some], mode, pairs, noted, left, right, floors, masks)
        if noted < 0:
            break
    return noted


def _aligned(size: int) -> Singles:
    """Return a buffer that starts on a cache line, so that no vector load straddles two."""
    buffer = np.zeros(size + 16, dtype=np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][:size]


@bare_kernel
def offer(nearest: Floats, indices: Ints, group: int, row: int, distance: float, index: int) -> float:
    """Put a neighbour in an ascending list if it belongs there, and return the list's last distance."""
    last = place = nearest.shape[2] - 1
    if distance < nearest[group, row, last]:
        while place > 0 and distance < nearest[group, row, place - 1]:
            nearest[group, row, place] = nearest[group, row, place - 1]
            if indices.size:
                indices[group, row, place] = indices[group, row, place - 1]
            place -= 1
        nearest[group, row, place] = distance
        if indices.size:
            indices[group, row, place] = index
    return nearest[group, row, last]


@bare_kernel
def _limit(radius: float, scale: float) -> np.float32:
    """Scale a squared radius, rounding up. Nothing is inside a radius of 0, however low its floor."""
    return np.float32((radius + _DOUBLE_UNDERFLOW) * scale * scale * (1 + 2.0**-20) if radius > 0 else -np.inf)


@bare_kernel
def _round_tile(side: Side, tile: int, group: int, centre: Floats, scale: float, out: _Rounded) -> None:
    tiles, width = side.tiles, len(centre)
    start, size = tiles.start[tile], tiles.size[tile]
    slots = -(-size // PANEL) * PANEL
    kept = splat(np.float32(1 - (width + 16) * 2.0**-22))
    for first in range(0, slots, PANEL):
        source = tiles.panels[(start + first) // PANEL]
        target = out.panels[first * width :]
        for axis in range(width):
            middle, line, rounded = centre[axis], source[axis], target[axis * PANEL :]
            for lane in range(PANEL):
                rounded[lane] = (line[lane] - middle) * scale
        for stage in range(0, width, STAGE):
            for strip in range(0, PANEL, SINGLE_LANES):
                norms = splat(np.float32(0))
                for axis in range(stage, min(stage + STAGE, width)):
                    values = load(target, axis * PANEL + strip)
                    norms = multiply_add(values, values, norms)
                store(out.base, stage // STAGE * TILE + first + strip, multiply(norms, kept))
    error, radii = tiles.error[start:], side.radii[group, start:]
    for slot in range(size):
        out.base[slot] -= 2.0**23 * (error[slot] * scale) ** 2 + _SINGLE_UNDERFLOW
        out.limit[slot] = _limit(radii[slot], scale)
    for slot in range(size, slots):
        out.base[slot] = np.inf


@bare_kernel
def _any_radius_exceeds(side: Side, tile: int, group: int, gap: float) -> bool:
    radii = side.radii[group, side.tiles.start[tile] :]
    exceeding = 0
    for slot in range(side.tiles.size[tile]):
        exceeding += radii[slot] > gap
    return exceeding > 0


@bare_kernel
def _gap_and_scale(a: Tiles, s: int, b: Tiles, t: int) -> tuple[float, float]:
    """Return a lower bound on the squared distance of two boxes, and the scale that fits both in float32."""
    gap, extent = 0.0, 2.0**-400
    for axis in range(a.low.shape[1]):
        gap += max(a.low[s, axis] - b.high[t, axis], b.low[t, axis] - a.high[s, axis], 0.0) ** 2
        extent = max(extent, max(a.high[s, axis], b.high[t, axis]) - min(a.low[s, axis], b.low[t, axis]))
    return max(gap * (1 - 2.0**-20) - _DOUBLE_UNDERFLOW, 0.0), 2.0 ** (_TOP_EXPONENT - math.frexp(extent)[1])


@bare_kernel
def _next_block(
    left: _Rounded, i: int, stop: int, right: _Rounded, j: int, width: int, floors: Singles, masks: Ints
) -> int:
    """From row i on, find the first four rows with a floor below a limit in the strip at j, or return `stop`."""
    strip = j // PANEL * PANEL * width + j % PANEL
    limit = load(right.limit, j)
    while i < stop:
        f0 = f1 = f2 = f3 = splat(np.float32(0))
        m0 = m1 = m2 = m3 = 0
        # Unsigned, so that indexing needs no test for negative positions.
        at = np.uint64(i // PANEL * PANEL * width + i % PANEL)
        for stage in range(0, width, STAGE):
            base, own = load(right.base, stage // STAGE * TILE + j), left.base[stage // STAGE * TILE + i :]
            f0, f1 = add(f0, add(base, splat(own[0]))), add(f1, add(base, splat(own[1])))
            f2, f3 = add(f2, add(base, splat(own[2]))), add(f3, add(base, splat(own[3])))
            for axis in range(stage, min(stage + STAGE, width)):
                column = load(right.panels, strip + axis * PANEL)
                f0 = multiply_add(splat(left.panels[at]), column, f0)
                f1 = multiply_add(splat(left.panels[at + np.uint64(1)]), column, f1)
                f2 = multiply_add(splat(left.panels[at + np.uint64(2)]), column, f2)
                f3 = multiply_add(splat(left.panels[at + np.uint64(3)]), column, f3)
                at += np.uint64(PANEL)
            m0 = below(f0, maximum(limit, splat(left.limit[i])))
            m1 = below(f1, maximum(limit, splat(left.limit[i + 1])))
            m2 = below(f2, maximum(limit, splat(left.limit[i + 2])))
            m3 = below(f3, maximum(limit, splat(left.limit[i + 3])))
            if not m0 | m1 | m2 | m3:
                break
        if m0 | m1 | m2 | m3:
            masks[0], masks[1], masks[2], masks[3] = m0, m1, m2, m3
            store(floors, 0, f0)
            store(floors, SINGLE_LANES, f1)
            store(floors, 2 * SINGLE_LANES, f2)
            store(floors, 3 * SINGLE_LANES, f3)
            return i
        i += _ROWS
    return stop


@bare_kernel
def _meet_all(
    a: Side,
    b: Side,
    meetings: Ints,
    mode: int,
    pairs: Pairs,
    noted: int,
    left: _Rounded,
    right: _Rounded,
    floors: Singles,
    masks: Ints,
) -> int:
    width = a.tiles.panels.shape[1]
    for meeting in range(len(meetings)):
        s, a_list, t, b_list = (
            meetings[meeting, 0],
            meetings[meeting, 1],
            meetings[meeting, 2],
            meetings[meeting, 3],
        )
        gap, scale = _gap_and_scale(a.tiles, s, b.tiles, t)
        if not (_any_radius_exceeds(a, s, a_list, gap) or _any_radius_exceeds(b, t, b_list, gap)):
            continue
        # The sign and the factor 2 of −2a·b go on the left side.
        _round_tile(a, s, a_list, b.tiles.centre[t], -scale, left)
        _round_tile(b, t, b_list, b.tiles.centre[t], scale, right)
        for entry in range(len(left.panels)):
            left.panels[entry] *= np.float32(2)
        a_start, b_start, unscale = a.tiles.start[s], b.tiles.start[t], 1 / scale**2
        with_itself = mode == MUTUAL and s == t
        for strip in range(0, b.tiles.size[t], SINGLE_LANES):
            stop = min(a.tiles.size[s], strip + SINGLE_LANES) if with_itself else a.tiles.size[s]
            block = -_ROWS
            while True:
                block = _next_block(left, block + _ROWS, stop, right, strip, width, floors, masks)
                if block == stop:
                    break
                for offset in range(_ROWS):
                    i, mask = block + offset, masks[offset]
                    while mask:
                        lane = lowest_bit(mask)
                        mask &= mask - 1
                        j, floor = strip + lane, floors[offset * SINGLE_LANES + lane]
                        if with_itself and j <= i:
                            continue
                        for_a, for_b = floor < left.limit[i], floor < right.limit[j]
                        row, point = a.tiles.rows[a_start + i], b.tiles.rows[b_start + j]
                        if mode == WITHIN or (mode == NEAREST and for_b):
                            if noted == len(pairs.rows):
                                return -1
                            pairs.rows[noted], pairs.points[noted] = row, point
                            pairs.floors[noted] = max(floor * unscale - _DOUBLE_UNDERFLOW, 0.0)
                            noted += 1
                        for_a, for_b = for_a and mode != WITHIN, for_b and mode == MUTUAL
                        if not (for_a or for_b):
                            continue
                        distance = squared_distance(a.points, row, b.points, point)
                        if distance < a.radii[a_list, a_start + i]:
                            radius = offer(a.nearest, a.indices, a_list, row, distance, point)
                            a.radii[a_list, a_start + i], left.limit[i] = radius, _limit(radius, scale)
                        if for_b and distance < b.radii[b_list, b_start + j]:
                            radius = offer(b.nearest, b.indices, b_list, point, distance, row)
                            b.radii[b_list, b_start + j], right.limit[j] = radius, _limit(radius, scale)
    return noted

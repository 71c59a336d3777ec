"""The inner loop of the neighbour search: rule pairs out in float32.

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
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints, Singles
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.simd import SINGLE_LANES, add, below, load, maximum, multiply, multiply_add, splat, store
from exactcp._search.tiles import PANEL, STAGE, TILE, Tiles

# Coordinates are scaled to just under 2⁵⁰: sums of squares cannot overflow, and little underflows.
_TOP_EXPONENT = 50
_SINGLE_UNDERFLOW = 2.0**-60
_DOUBLE_UNDERFLOW = 1e-300
_ROWS = 4


class _Rounded(NamedTuple):
    """One tile in float32."""

    panels: Singles
    base: Singles  # for each stage, each point's share of the floor
    limit: Singles  # its scaled radius


class Screen(NamedTuple):
    """Room for two tiles, and for the pairs of them that pass. A strip is one vector's worth of the right tile."""

    left: _Rounded
    right: _Rounded
    strips: Ints  # for each left slot, a bit for each strip with a pair that passed
    lanes: Ints  # (left slots, strips): in those strips, a bit for each such pair
    floors: Singles  # (left slots × right slots), written for those strips only

    @classmethod
    def empty(cls, width: int) -> Self:
        stages = -(-width // STAGE)
        left, right = (_Rounded(_aligned(TILE * width), _aligned(TILE * stages), _aligned(TILE)) for _ in range(2))
        lanes = np.empty((TILE, TILE // SINGLE_LANES), dtype=np.int64)
        return cls(left, right, np.zeros(TILE, dtype=np.int64), lanes, _aligned(TILE * TILE))


def _aligned(size: int) -> Singles:
    """Return a buffer that starts on a cache line, so that no vector load straddles two."""
    buffer = np.empty(size + 16, dtype=np.float32)
    return buffer[-buffer.ctypes.data % 64 // 4 :][:size]


@inline_kernel
def scaled_limit(radius: float, scale: float) -> np.float32:
    """Scale a squared radius, rounding up. Nothing is inside a radius of 0, however low its floor."""
    return np.float32((radius + _DOUBLE_UNDERFLOW) * scale * scale * (1 + 2.0**-20) if radius > 0 else -np.inf)


@inline_kernel
def unscaled_floor(floor: float, scale: float) -> float:
    return max(floor / scale**2 - _DOUBLE_UNDERFLOW, 0.0)


@bare_kernel
def round_tile(
    tiles: Tiles, tile: int, radii: Floats, centre: Floats, scale: float, factor: float, out: _Rounded
) -> None:
    """Centre and scale a tile. Its coordinates, but not its norms, are also multiplied by `factor`, a power of two."""
    start, size, width = tiles.start[tile], tiles.size[tile], len(centre)
    slots, stretch = -(-size // PANEL) * PANEL, scale * factor
    kept = splat(np.float32((1 - (width + 16) * 2.0**-22) / factor**2))
    for first in range(0, slots, PANEL):
        source = tiles.panels[(start + first) // PANEL]
        target = out.panels[first * width :]
        for stage in range(0, width, STAGE):
            for axis in range(stage, min(stage + STAGE, width)):
                middle, line, rounded = centre[axis], source[axis], target[axis * PANEL :]
                for lane in range(PANEL):
                    rounded[lane] = (line[lane] - middle) * stretch
            for strip in range(0, PANEL, SINGLE_LANES):
                norms = splat(np.float32(0))
                for axis in range(stage, min(stage + STAGE, width)):
                    values = load(target, axis * PANEL + strip)
                    norms = multiply_add(values, values, norms)
                store(out.base, stage // STAGE * TILE + first + strip, multiply(norms, kept))
    error = tiles.error[start:]
    for slot in range(size):
        out.base[slot] -= 2.0**23 * (error[slot] * scale) ** 2 + _SINGLE_UNDERFLOW
        out.limit[slot] = scaled_limit(radii[slot], scale)
    for slot in range(size, slots):
        out.base[slot], out.limit[slot] = np.inf, -np.inf


@bare_kernel
def gap_and_scale(a: Tiles, s: int, b: Tiles, t: int) -> tuple[float, float]:
    """Return a lower bound on the squared distance of two boxes, and the scale that fits both in float32."""
    gap, extent = 0.0, 2.0**-400
    for axis in range(a.low.shape[1]):
        gap += max(a.low[s, axis] - b.high[t, axis], b.low[t, axis] - a.high[s, axis], 0.0) ** 2
        extent = max(extent, max(a.high[s, axis], b.high[t, axis]) - min(a.low[s, axis], b.low[t, axis]))
    return max(gap * (1 - 2.0**-20) - _DOUBLE_UNDERFLOW, 0.0), 2.0 ** (_TOP_EXPONENT - math.frexp(extent)[1])


@bare_kernel
def screen_pairs(screen: Screen, a_size: int, b_size: int, width: int, with_itself: bool) -> None:
    """Mark the pairs whose floor is below either limit. A tile that meets itself needs only those above the diagonal."""
    for j in range(0, b_size, SINGLE_LANES):
        _screen_strip(screen, min(a_size, j + SINGLE_LANES) if with_itself else a_size, j, width)


@inline_kernel
def _mark(screen: Screen, i: int, j: int, lanes: int, floors: Any) -> None:
    if lanes:
        screen.strips[i] |= 1 << j // SINGLE_LANES
        screen.lanes[i, j // SINGLE_LANES] = lanes
        store(screen.floors, i * TILE + j, floors)


@bare_kernel
def _screen_strip(screen: Screen, rows: int, j: int, width: int) -> None:
    left, right = screen.left, screen.right
    first, limit = j // PANEL * PANEL * width + j % PANEL, load(right.limit, j)
    for i in range(0, rows, _ROWS):
        f0 = f1 = f2 = f3 = splat(np.float32(0))
        m0 = m1 = m2 = m3 = 0
        # Unsigned, so that indexing needs no test for negative positions.
        at = np.uint64(i // PANEL * PANEL * width + i % PANEL)
        for stage in range(0, width, STAGE):
            base, own = load(right.base, stage // STAGE * TILE + j), left.base[stage // STAGE * TILE + i :]
            f0, f1 = add(f0, add(base, splat(own[0]))), add(f1, add(base, splat(own[1])))
            f2, f3 = add(f2, add(base, splat(own[2]))), add(f3, add(base, splat(own[3])))
            for axis in range(stage, min(stage + STAGE, width)):
                column = load(right.panels, first + axis * PANEL)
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
            _mark(screen, i, j, m0, f0)
            _mark(screen, i + 1, j, m1, f1)
            _mark(screen, i + 2, j, m2, f2)
            _mark(screen, i + 3, j, m3, f3)

"""Tiles rounded to float32 afresh for each tile pair, which suits data of any scale and spread.

For two tiles, both are centred on the second's centre, scaled by a power of two and rounded to float32.
With u = 2⁻²⁴, width m and N = ‖a‖² + ‖b‖², the sum ‖a‖² + ‖b‖² − 2a·b is then off by at most

- 4uN from rounding the coordinates,
- (m + 2)uN from the two norms,
- (2m + m/8 + 4)uN from the additions, whose partial sums stay below 2N.

Sketches that are off by e_a and e_b add at most 2ηN + 2(e_a² + e_b²)/η, because (D − e)² ≥ (1 − η)D² − e²/η for any
η between 0 and 1. It is 4u, but larger for light sketches. The *lower bound* subtracts (4m + 56)uN, those two terms,
and a constant for underflow. So it never exceeds the exact squared distance, and a pair whose lower bound is not
below a radius is not inside that radius.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints, Singles
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.simd import SINGLE_LANES, aligned
from exactcp._jit.vectors import load, multiply_add, splat, store
from exactcp._search.screen import Stages, stage_edges
from exactcp._search.tiles import PANEL, TILE, Tiles

_FIRST_STAGE = 32  # coordinates
# Coordinates are scaled to just under 2⁵⁰: sums of squares cannot overflow, and little underflows.
_TOP_EXPONENT = 50
_SINGLE_UNDERFLOW = 2.0**-60
DOUBLE_UNDERFLOW = 1e-300


def single_stages(width: int) -> Stages:
    edges = stage_edges(width, _FIRST_STAGE)
    return Stages(edges, np.ones(len(edges) - 1, dtype=np.float32))


class Rounded(NamedTuple):
    """One tile in float32."""

    panels: Singles
    base: Singles  # for each stage, each point's share of the lower bound

    @classmethod
    def empty(cls, stages: Stages) -> Self:
        return cls(aligned(TILE * stages.edges[-1], np.float32), aligned(TILE * len(stages.weights), np.float32))


@bare_kernel
def round_tile(tiles: Tiles, tile: int, centre: Floats, scale: float, factor: float, edges: Ints, out: Rounded) -> None:
    """Centre and scale a tile. Its coordinates, but not its norms, are also multiplied by `factor`, a power of two."""
    start, size, width = tiles.start[tile], tiles.size[tile], len(centre)
    slots, stretch = -(-size // PANEL) * PANEL, scale * factor
    kept = (1 - (width + 14) * 2.0**-22 - 2 * tiles.share) / factor**2
    for first in range(0, slots, PANEL):
        source = tiles.panels[(start + first) // PANEL]
        target = out.panels[first * width :]
        for stage in range(len(edges) - 1):
            for axis in range(edges[stage], edges[stage + 1]):
                middle, line, rounded = centre[axis], source[axis], target[axis * PANEL :]
                for lane in range(PANEL):
                    rounded[lane] = (line[lane] - middle) * stretch
            for strip in range(0, PANEL, SINGLE_LANES):
                norms = splat(np.float32(0))
                for axis in range(edges[stage], edges[stage + 1]):
                    values = load(target, axis * PANEL + strip)
                    norms = multiply_add(values, values, norms)
                store(out.base, stage * TILE + first + strip, norms * kept)
    error = tiles.error[start:]
    for slot in range(size):
        out.base[slot] -= 2 / tiles.share * (error[slot] * scale) ** 2 + _SINGLE_UNDERFLOW


@bare_kernel
def gap_and_scale(a: Tiles, s: int, b: Tiles, t: int) -> tuple[float, float]:
    """Return a lower bound on the squared distance of two boxes, and the scale that fits both in float32."""
    gap, extent = 0.0, 2.0**-400
    for axis in range(a.low.shape[1]):
        gap += max(a.low[s, axis] - b.high[t, axis], b.low[t, axis] - a.high[s, axis], 0.0) ** 2
        extent = max(extent, max(a.high[s, axis], b.high[t, axis]) - min(a.low[s, axis], b.low[t, axis]))
    return max(gap * (1 - 2.0**-20) - DOUBLE_UNDERFLOW, 0.0), 2.0 ** (_TOP_EXPONENT - math.frexp(extent)[1])

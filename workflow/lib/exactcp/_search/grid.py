"""Tiles rounded once to 16-bit integers, whose products run at twice the rate of float32 on x86 processors.

Sketches are centred, scaled and rounded. Two of them are then D apart, which the screen computes exactly: their
lengths stay below 2¹⁴, so every sum fits 32 bits. If rounding, here and in the sketch, has moved the two by e in
all, the points are at least D − e apart. Squared, that is at least (1 − η)D² − e²/η, for any η between 0 and 1.

So the bound holds on any grid, but it is tight only where neighbours are many steps apart. Other data, and queries
that lie off the grid, are screened in float32.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.spatial.distance import cdist

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel, inline_kernel, shared_kernel
from exactcp._jit.simd import HAS_PAIRED_PRODUCTS, SINGLE_LANES, aligned
from exactcp._search.screen import ROWS
from exactcp._search.sketch import Sketches
from exactcp._search.tiles import PANEL, STAGE, TILE, Tiles

_LONGEST = 16_000
# Room for queries that lie a little further out than any point.
_HEADROOM = 1.25
_FEWEST_STEPS_APART = 100
_FEWEST_COORDINATES = 8


class Grid(NamedTuple):
    centre: Floats
    scale: float
    share: float  # η

    @classmethod
    def of(cls, sketches: Sketches, members: list[Ints]) -> Self | None:
        """Return a grid that holds the points, or None where it would be too coarse or no faster."""
        points = sketches.coordinates
        if not HAS_PAIRED_PRODUCTS or points.shape[1] < _FEWEST_COORDINATES:
            return None
        centre = points[:: len(points) // 1024 + 1].mean(axis=0)
        reach = _HEADROOM * cdist(points, centre[None]).max()
        several = [rows for rows in members if len(rows) > 1]
        sample = (points[rows] for rows in several[:: len(several) // 8 + 1])
        apart = np.quantile(np.concatenate([np.sort(cdist(tile[::32], tile))[:, 1] for tile in sample]), 0.25)
        # Rounding moves two points by about 0.6 steps for each √coordinate. The bound is tightest where D = e/η.
        moved = 0.6 * np.sqrt(points.shape[1]) * reach / _LONGEST + 2 * sketches.error.max()
        if not (1e-100 < reach < 1e100 and apart > _FEWEST_STEPS_APART * moved):
            return None
        return cls(centre, _LONGEST / reach, moved / apart)


class GridTiles(NamedTuple):
    """Panels as in `Tiles`, with two coordinates in each word. All are empty for tiles that are on no grid.

    A panel is only as wide as the screen's step on its side, so that the screen reads straight through memory.
    """

    words: Ints
    doubled: Ints  # the same, times −2
    norms: Ints  # (tiles, stages × TILE): each slot's squared length within a stage
    scale: float = 1.0
    share: float = 0.5
    moved: float = 0.0  # the furthest that rounding has moved a point, in steps

    @classmethod
    def of(cls, tiles: Tiles, grid: Grid | None) -> Self:
        absent = cls(np.empty(0, dtype=np.int32), np.empty(0, dtype=np.int32), np.empty((0, 0), dtype=np.int32))
        if grid is None:
            return absent
        width = -(-len(grid.centre) // 2)
        words, doubled = (aligned(len(tiles.rows) * width, np.int32) for _ in range(2))
        norms = np.zeros((len(tiles.start), -(-width // STAGE) * TILE), dtype=np.int32)
        moved = _round(tiles, grid, words, doubled, norms, *np.empty((2, PANEL)))
        if moved == np.inf:
            return absent
        # The last term is far more than centring and scaling in float64 can add.
        return cls(words, doubled, norms, grid.scale, grid.share, moved + tiles.error.max() * grid.scale + 1e-6)


@shared_kernel
def grid_error(left: GridTiles, right: GridTiles) -> float:
    """Return e. A hundredth of a step is far more than D can lose when its square is rounded to float32."""
    return (left.moved + right.moved + 0.01) / left.scale


@inline_kernel
def _place(slot: int, word: int, n_words: int, panel: int) -> int:
    return (slot // panel * n_words + word) * panel + slot % panel


@bare_kernel
def _round(tiles: Tiles, grid: Grid, words: Ints, doubled: Ints, norms: Ints, lengths: Floats, moves: Floats) -> float:
    """Fill the three arrays, and return the furthest that a point moved, or ∞ if one lies off the grid."""
    width, n_words, furthest = len(grid.centre), -(-len(grid.centre) // 2), 0.0
    for tile in range(len(tiles.start)):
        for first in range(0, tiles.size[tile], PANEL):
            panel = (tiles.start[tile] + first) // PANEL
            lengths[:], moves[:] = 0.0, 0.0
            for axis in range(width):
                at, word = panel * n_words * PANEL, axis // 2
                line, middle, shift = tiles.panels[panel, axis], grid.centre[axis], 16 * (axis % 2)
                plain, twice, norm = words[at:], doubled[at:], norms[tile, axis // 2 // STAGE * TILE + first :]
                for lane in range(PANEL):
                    exact = min(max((line[lane] - middle) * grid.scale, -2.0 * _LONGEST), 2.0 * _LONGEST)
                    whole = np.int32(np.rint(exact))
                    lengths[lane] += np.float64(whole) ** 2
                    moves[lane] += (exact - whole) ** 2
                    norm[lane] += whole * whole
                    one, two = _place(lane, word, n_words, SINGLE_LANES), _place(lane, word, n_words, ROWS)
                    plain[one] = (plain[one] if shift else 0) | (whole & 0xFFFF) << shift
                    twice[two] = (twice[two] if shift else 0) | (-2 * whole & 0xFFFF) << shift
            for lane in range(PANEL):
                if lengths[lane] > _LONGEST**2:
                    return np.inf
                furthest = max(furthest, moves[lane])
    return np.sqrt(furthest)

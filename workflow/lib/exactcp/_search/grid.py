"""Sketches rounded once to integers. On x86, 16-bit products run at twice the rate of float32, and bytes at four times.

Sketches are centred, and rounded to whole steps. Two of them are then D apart. The screen computes each stage's part
of D² exactly: their lengths stay below 2¹⁴ steps, so every sum fits 32 bits. If rounding, here and in the sketch, has
moved the two by e in all, the points are at least D − e apart.

A byte has few steps, so three things make the most of them. Each stage has a step of its own. The coordinates of the
first stage are rotated to one spread, which changes no distance. And the few that still overflow are clipped, which
can only bring two points closer.

So the bound holds on any grid, but it is tight only where neighbours are many steps apart. Other data, and queries
that lie off the grid, are screened in float32.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import hadamard
from scipy.spatial.distance import cdist

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import inline_kernel
from exactcp._jit.simd import HAS_BYTE_PRODUCTS, HAS_PAIRED_PRODUCTS, SINGLE_LANES, aligned
from exactcp._search.screen import Screen, Stages, screen_pairs, stage_edges
from exactcp._search.sketch import Sketches
from exactcp._search.tiles import PANEL, TILE, Tiles

_LONGEST = 16_000
# Room for queries that lie a little further out than any point.
_HEADROOM = 1.25
_FEWEST_STEPS_APART = 100
_FEWEST_COORDINATES = 8
_FIRST_STAGE = 64  # coordinates
_ROTATION = hadamard(_FIRST_STAGE) / np.sqrt(_FIRST_STAGE)
_LARGEST_BYTE = 127
_CLIPPED_SHARE = 0.001
# Bytes pay if their rounding lets no more points than this seem as near as a nearest neighbour.
_MOST_RIVALS = 2.5


def _stage_starts(width: int) -> Ints:
    return stage_edges(width, _FIRST_STAGE)[:-1]


def _rotate(points: Floats) -> Floats:
    points[:, :_FIRST_STAGE] = points[:, :_FIRST_STAGE] @ _ROTATION
    return points


def _longest(vectors: Floats) -> float:
    return float(np.sqrt(np.einsum("ij,ij->i", vectors, vectors).max()))


class Grid(NamedTuple):
    centre: Floats
    steps: Floats  # for each coordinate, alike within a stage, and at least `reach` / 16,000
    reach: float  # a point further than this from the centre is off the grid
    most_error: float  # so is one whose sketch is off by more, as it would widen e for all
    of_bytes: bool = False

    @classmethod
    def of(cls, sketches: Sketches, members: list[Ints], are_principal: bool) -> Self | None:
        """Return the fastest grid that holds the points, or None where it would be too coarse or no faster."""
        points, width = sketches.coordinates, sketches.coordinates.shape[1]
        if not HAS_PAIRED_PRODUCTS or width < _FEWEST_COORDINATES:
            return None
        sample = points[:: len(points) // 1024 + 1]
        centre = sample.mean(axis=0, dtype=float)
        reach = _HEADROOM * max(_longest(points[rows] - centre) for rows in members)
        if not 1e-100 < reach < 1e100:
            return None
        several = [rows for rows in members if len(rows) > 1]
        tiles = (points[rows] for rows in several[:: len(several) // 8 + 1])
        neighbours = [row[1:] for tile in tiles for row in np.sort(cdist(tile[::32], tile))]

        apart = np.quantile([row[0] for row in neighbours], 0.25)
        fine, most_error = np.full(width, reach / _LONGEST), apart / _FEWEST_STEPS_APART
        if HAS_BYTE_PRODUCTS and are_principal and width >= _FIRST_STAGE:
            coarse = np.maximum(_byte_steps(sample - centre), fine)
            blur = _blur(coarse)
            if np.mean([np.sum(row <= row[0] + blur) for row in neighbours]) <= _MOST_RIVALS:
                return cls(centre, coarse, reach, most_error, of_bytes=True)
        return cls(centre, fine, reach, most_error) if apart > _FEWEST_STEPS_APART * _blur(fine) else None

    def in_steps(self, points: Floats) -> Floats | None:
        """Return the points' places before rounding, or None if one is off the grid."""
        centred = points - self.centre
        if not _longest(centred) <= self.reach:
            return None
        if self.of_bytes:
            return np.clip(_rotate(centred) / self.steps, -_LARGEST_BYTE, _LARGEST_BYTE)
        return centred / self.steps


def _blur(steps: Floats) -> float:
    """Return about how far rounding moves two points in all: each by 0.3 steps in each coordinate."""
    return 0.6 * float(np.linalg.norm(steps))


def _byte_steps(centred: Floats) -> Floats:
    """Return the steps at which a small share of each stage's coordinates is clipped."""
    stages = np.split(np.abs(_rotate(centred)), _stage_starts(centred.shape[1])[1:], axis=1)
    largest = [np.full(stage.shape[1], np.quantile(stage, 1 - _CLIPPED_SHARE)) for stage in stages]
    return np.concatenate(largest) / _LARGEST_BYTE


class GridTiles(NamedTuple):
    """Tiles as the screen takes them on either side, with two or four coordinates in each word. Empty if on no grid.

    The screen reads both straight through memory.
    """

    left: Ints  # in each tile stage by stage, then slot by slot. Unsigned for bytes, so the screen knows them
    right: Ints  # strip by strip, with the like words of a strip side by side
    left_base: Ints  # (tiles, stages × TILE)
    right_base: Ints
    stages: Stages
    unit: float  # the D of a lower bound of 1
    error: float  # the furthest that rounding has moved a point

    @classmethod
    def absent(cls) -> Self:
        words, base = np.empty(0, dtype=np.int32), np.empty((0, 0), dtype=np.int32)
        return cls(words, words, base, base, Stages(np.empty(0, dtype=np.int64), np.empty(0, np.float32)), 0.0, 0.0)

    @classmethod
    def of(cls, tiles: Tiles, coordinates: Floats, grid: Grid | None) -> Self:
        if grid is None or tiles.error.max() > grid.most_error:
            return cls.absent()
        in_word = 4 if grid.of_bytes else 2
        width, starts = -(-len(grid.centre) // in_word), _stage_starts(len(grid.centre))
        edges = np.append(starts // in_word, width)
        left, right = (aligned((len(tiles.rows), width), np.int32) for _ in range(2))
        left_base, right_base = np.zeros((2, len(tiles.start), len(starts), TILE), dtype=np.int32)
        moved = 0.0
        for tile, slots in enumerate(tiles.slots()):
            exact = grid.in_steps(coordinates[tiles.rows[slots]])
            if exact is None:
                return cls.absent()
            whole = np.rint(exact)
            moved = max(moved, _longest((exact - whole) * grid.steps))
            ours, theirs, bases = _encoded(whole, starts, in_word)
            left[slots] = np.concatenate(np.split(ours, edges[1:-1], axis=1), axis=None).reshape(-1, width)
            right[slots] = theirs.reshape(-1, SINGLE_LANES, width).swapaxes(1, 2).reshape(-1, width)
            left_base[tile, :, : len(whole)], right_base[tile, :, : len(whole)] = bases
        weights = (grid.steps[starts] / grid.steps[0]) ** 2
        return cls(
            left=left.ravel().view(np.uint32 if grid.of_bytes else np.int32),
            right=right.ravel(),
            left_base=left_base.reshape(len(tiles.start), -1),
            right_base=right_base.reshape(len(tiles.start), -1),
            stages=Stages(edges, weights.astype(np.float32)),
            unit=np.sqrt(in_word / 2) * grid.steps[0],
            # The last term is more than float64 can add here, and float32 in adding up the stages.
            error=tiles.error.max() + moved + 2e-6 * grid.reach,
        )


def _encoded(places: Floats, starts: Ints, in_word: int) -> tuple[Ints, Ints, tuple[Ints, Ints]]:
    """Return points' left words, their right words, and their two bases in each stage.

    The screen adds two bases and the products of the words. For 16 bits, that is ‖a‖² + ‖b‖² − 2a·b = D².
    Bytes have no room for the 2, and the left ones are unsigned: ‖a‖²/2 + (‖b‖²/2 − 128Σb) + (128 − a)·b = D²/2.
    Their halves are rounded down.
    """
    n, width = places.shape
    whole = np.zeros((n, width + -width % in_word), dtype=np.int32)
    whole[:, :width] = places
    norms = np.add.reduceat(whole * whole, starts, axis=1, dtype=np.int32).T
    if in_word == 2:
        return (-2 * whole).astype(np.int16).view(np.int32), whole.astype(np.int16).view(np.int32), (norms, norms)
    sums = np.add.reduceat(whole, starts, axis=1, dtype=np.int32).T
    bases = norms // 2, norms // 2 - 128 * sums
    return (128 - whole).astype(np.uint8).view(np.int32), whole.astype(np.int8).view(np.int32), bases


@inline_kernel
def screen_on_grid(screen: Screen, a: Tiles, ours: GridTiles, s: int, b: Tiles, theirs: GridTiles, t: int) -> None:
    """Screen tile s of a, on the left, with tile t of b."""
    width, slots = ours.stages.edges[-1], -(-a.size[s] // PANEL) * PANEL
    left = ours.left[a.start[s] * width :][: slots * width], ours.left_base[s]
    right = theirs.right[b.start[t] * width :], theirs.right_base[t]
    screen_pairs(screen, left, right, ours.stages, a.size[s], b.size[t])

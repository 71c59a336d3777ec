"""Points cut into tiles, laid out for vector loads: the leaves of a k-d tree over one class, or some small classes."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.simd import SINGLE_LANES, aligned
from exactcp._search.sketch import Sketches

PANEL = 64
TILE = 8 * PANEL
# Points with more coordinates are ordered inside a tile too, by this many of them.
_LONG = 32


class Tiles(NamedTuple):
    """A tile is a run of panels, and a slot is a place in a panel. Unused slots repeat the tile's last point."""

    panels: Floats  # (panels, width, PANEL), or none of them: only the float32 screen reads these
    rows: Ints  # for each slot, the point in it
    labels: Ints  # for each slot, its point's class
    error: Floats  # for each slot, the rounding error of its sketch
    start: Ints  # for each tile, its first slot
    size: Ints
    centre: Floats  # (tiles, width)
    low: Floats  # the corners of each tile's box, widened by the sketches' error
    high: Floats
    share: float  # η in `singles.py`

    def slots(self) -> list[slice]:
        """Return each tile's slots, with the unused ones."""
        return [slice(*ends) for ends in pairwise([*self.start, len(self.rows)])]

    def with_panels(self, coordinates: Floats) -> Self:
        return self._replace(panels=to_panels(coordinates, self.rows))


@bare_kernel
def _fill_panels(points: Floats, rows: Ints, panels: Floats) -> None:
    for slot in range(len(rows)):
        panel, lane = divmod(slot, panels.shape[2])
        for axis in range(points.shape[1]):
            panels[panel, axis, lane] = points[rows[slot], axis]


def whole_panels(rows: Ints) -> Ints:
    """Repeat the last row until the rows fill whole panels."""
    return np.concatenate([rows, np.repeat(rows[-1:], -len(rows) % PANEL)])


def to_panels(points: Floats, rows: Ints, size: int = PANEL) -> Floats:
    """Lay out `points[rows]`, whole panels of them, with each coordinate of a panel side by side."""
    panels = aligned((len(rows) // size, points.shape[1], size))
    _fill_panels(points, rows, panels)
    return panels


def leaves(coordinates: Floats, rows: Ints, size: int) -> Iterator[Ints]:
    """Halve `rows` along their widest axis until each part has at most `size`."""
    if len(rows) <= size:
        if len(rows):
            yield rows
        return
    axis = coordinates[rows[:: len(rows) // 256 + 1]].var(axis=0).argmax()
    cut = size * (-(-len(rows) // size) // 2)
    rows = rows[np.argpartition(coordinates[rows, axis], cut)]
    yield from leaves(coordinates, rows[:cut], size)
    yield from leaves(coordinates, rows[cut:], size)


def tile_members(coordinates: Floats, rows: Ints, size: int = TILE) -> Iterator[Ints]:
    """Cut `rows` into tiles. Long points are ordered inside a tile too, so that a strip is ruled out as one."""
    for leaf in leaves(coordinates, rows, size):
        is_long = coordinates.shape[1] > _LONG
        yield (
            leaf[np.concatenate([*leaves(coordinates[leaf, :_LONG], np.arange(len(leaf)), SINGLE_LANES)])]
            if is_long
            else leaf
        )


def members_by_class(coordinates: Floats, by_class: Sequence[Ints]) -> Iterator[Ints]:
    """Cut large classes into tiles, and pack small ones whole, one after another, so that few slots go unused."""
    packed: list[Ints] = []
    size = 0
    for rows in by_class:
        if len(rows) > TILE // 2:
            yield from tile_members(coordinates, rows)
            continue
        if size + len(rows) > TILE:
            yield np.concatenate(packed)
            packed, size = [], 0
        packed.append(rows)
        size += len(rows)
    if size:
        yield np.concatenate(packed)


def make_tiles(sketches: Sketches, labels: Ints, members: Sequence[Ints]) -> Tiles:
    padded = [whole_panels(rows) for rows in members]
    rows = np.concatenate(padded)
    start = np.cumsum([0, *map(len, padded[:-1])])
    error = sketches.error[rows]
    slack = np.maximum.reduceat(error, start)[:, None]
    centre, low, high = np.empty((3, len(members), sketches.coordinates.shape[1]))
    for tile, own in enumerate(members):
        points = sketches.coordinates[own]
        # A median, so that one wild point does not drag the centre from the others.
        centre[tile] = np.median(points[::16], axis=0)
        low[tile], high[tile] = points.min(axis=0), points.max(axis=0)
    return Tiles(
        panels=np.empty((0, centre.shape[1], PANEL)),
        rows=rows,
        labels=labels[rows],
        error=error,
        start=start,
        size=np.array([len(rows) for rows in members]),
        centre=centre,
        low=low - slack,
        high=high + slack,
        share=2.0**-9 if sketches.coordinates.dtype == np.float32 else 2.0**-22,
    )

"""Nearby rows. Among the pilot any fixed rule will do, so the search there looks in the nearest few cells only."""

import math
from typing import Any

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel, int64
from exactcp._jit.threads import blocks
from exactcp._pilot.metric import squared_distances

_MOST_SCANNED = 2500


@bare_kernel
def fill_squares(coordinates: Floats, start: int, point: Floats, squares: Floats) -> None:
    """Write the squared distances to the points from `start` on. Either way round, a pair gives the same bits."""
    squares[:] = 0
    for axis in range(len(point)):
        along = coordinates[axis, start : start + len(squares)]
        own = point[axis]
        for place in range(len(squares)):
            squares[place] += (along[place] - own) ** 2


@bare_kernel
def keep_nearest(squares: Floats, start: int, least: Floats, nearest: Ints) -> None:
    """Merge the points from `start` on into a list, which ascends. Among equals, the earlier stays ahead."""
    for offset in range(len(squares)):
        if squares[offset] < least[-1]:
            place = len(least) - 1
            while place > 0 and least[place - 1] > squares[offset]:
                least[place], nearest[place] = least[place - 1], nearest[place - 1]
                place -= 1
            least[place], nearest[place] = squares[offset], start + offset


@bare_kernel
def _fill_lists(centres: Floats, ends: Ints, coordinates: Floats, queries: Floats, lists: Ints, room: Any) -> None:
    squares, least, cells = room
    n_cells = len(ends) - 1
    for row in range(len(queries)):
        least[:] = np.inf
        fill_squares(centres, int64(0), queries[row], squares[:n_cells])
        keep_nearest(squares[:n_cells], int64(0), least, cells)
        least[:] = np.inf
        left = _MOST_SCANNED
        for cell in cells[:n_cells]:
            size = min(ends[cell + 1] - ends[cell], left)
            fill_squares(coordinates, ends[cell], queries[row], squares[:size])
            keep_nearest(squares[:size], ends[cell], least, lists[row])
            left -= size


class Cells:
    """The pilot's points, which come in random order, each in the cell of the nearest of the first √n."""

    def __init__(self, points: Floats) -> None:
        centres = points[: math.isqrt(len(points))]
        nearest = [squared_distances(points[rows], centres).argmin(axis=1) for rows in blocks(len(points), 256)]
        used, cells, sizes = np.unique(np.concatenate(nearest), return_inverse=True, return_counts=True)
        self.order = np.argsort(cells, kind="stable")
        self.ends = np.append(0, np.cumsum(sizes))
        self.centres = centres[used].T.copy()
        self.coordinates = points.T.take(self.order, axis=1)

    def nearest(self, queries: Floats, k: int) -> Ints:
        lists = np.zeros((len(queries), k), np.int64)
        room = np.empty(max(_MOST_SCANNED, len(self.ends))), np.empty(k), np.zeros(k, np.int64)
        _fill_lists(self.centres, self.ends, self.coordinates, queries, lists, room)
        return self.order[lists]

    def nearest_others(self, points: Floats, k: int) -> Ints:
        """Return the lists of the first points of the pilot, each without itself."""
        lists = self.nearest(points, k + 1)
        is_own = lists == np.arange(len(points))[:, None]
        is_own[:, -1] |= ~is_own.any(axis=1)
        return lists[~is_own].reshape(-1, k)

"""What a neighbour search collects: lists of the nearest, and pairs that lie inside a radius."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._jit.compiler import bare_kernel


class Lists(NamedTuple):
    """Nearest neighbours, of shape (lists, rows, k) and ascending. Short lists end in ∞ and -1."""

    distances: Floats
    indices: Ints

    @classmethod
    def empty(cls, lists: int, rows: int, k: int, indexed: bool = True) -> Self:
        indices = np.full((lists, rows if indexed else 0, k), -1, dtype=np.int32)
        return cls(np.full((lists, rows, k), np.inf), indices)


class Pairs(NamedTuple):
    """Pairs of a query and a point, each with a lower bound on its distance."""

    rows: Ints
    points: Ints
    bounds: Floats


class Found(NamedTuple):
    """The result for a block of queries. Rows in `nearest` and `pairs` count within the block."""

    queries: Ints
    nearest: Lists  # a list for each class
    pairs: Pairs  # every pair inside a radius, and perhaps a few more
    measure: Callable[[Bools | slice], Floats]  # the exact distances of the chosen pairs


Consumer = Callable[[Found], None]


@bare_kernel
def offer(nearest: Floats, indices: Ints, label: int, row: int, distance: float, index: int) -> float:
    """Put a neighbour in an ascending list if it belongs there, and return the list's last distance."""
    last = place = nearest.shape[2] - 1
    if distance < nearest[label, row, last]:
        while place > 0 and distance < nearest[label, row, place - 1]:
            nearest[label, row, place] = nearest[label, row, place - 1]
            if indices.size:
                indices[label, row, place] = indices[label, row, place - 1]
            place -= 1
        nearest[label, row, place] = distance
        if indices.size:
            indices[label, row, place] = index
    return nearest[label, row, last]


def smallest(distances: Floats, k: int) -> tuple[Floats, Ints]:
    """Return each row's k smallest distances, ascending, and their columns. It does not slow down as k grows."""
    columns = np.argpartition(distances, min(k, distances.shape[1]) - 1, axis=1)[:, :k]
    columns = np.take_along_axis(columns, np.take_along_axis(distances, columns, axis=1).argsort(axis=1), axis=1)
    return np.take_along_axis(distances, columns, axis=1), columns

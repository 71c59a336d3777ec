"""What a neighbour search collects: lists of the nearest, and pairs that lie inside a radius."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.vectors import LANES, load_short, maximum, minimum, store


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

    @classmethod
    def empty(cls, count: int) -> Self:
        return cls(np.empty(count, dtype=np.int32), np.empty(count, dtype=np.int32), np.empty(count))

    def take(self, chosen: Ints | slice) -> "Pairs":
        return Pairs(self.rows[chosen], self.points[chosen], self.bounds[chosen])


class Wants(Enum):
    """The least that a caller needs of the lists. Each is quicker than the one before."""

    INDICES = auto()
    DISTANCES = auto()
    ROUGH = auto()


class Rough(NamedTuple):
    """Lists of upper bounds (rough.py)."""

    factors: Floats  # for each row, how many times too long a listed distance can be
    # Gives lists in which the chosen (rows, classes) are exact, and so are the k nearest outside any class.
    settle: Callable[[Bools], Floats]


class Found(NamedTuple):
    """The result for a block of queries. Rows in `nearest` and `pairs` count within the block."""

    queries: Ints
    nearest: Lists  # a list for each class
    pairs: Pairs  # every pair inside a radius, and perhaps a few more
    measure: Callable[[Bools | slice], Floats]  # the exact distances of the chosen pairs
    rough: Rough | None = None  # where the lists are not exact


Compared = tuple[Pairs, Rough | None]
Consumer = Callable[[Found], None]


@inline_kernel
def _insert(ascending: Floats, distance: float) -> float:
    """Each rank takes the middle one of its own distance, the one below it and the new one. Return the last.

    That needs no branch, which the processor would guess wrong once for each neighbour.
    """
    k = len(ascending)
    last = min(ascending[k - 1], max(ascending[k - 2], distance) if k > 1 else distance)
    if k > LANES:
        # These may overlap the next vector, so they are read before it is written.
        lowest = _inserted(ascending, 1, distance)
        for first in range(k - LANES, 1, -LANES):
            store(ascending, first, _inserted(ascending, first, distance))
        store(ascending, 1, lowest)
    else:
        for rank in range(k - 1, 0, -1):
            ascending[rank] = min(ascending[rank], max(ascending[rank - 1], distance))
    ascending[0] = min(ascending[0], distance)
    return last


@inline_kernel
def _inserted(ascending: Floats, first: int, distance: float) -> Any:
    return minimum(load_short(ascending, first), maximum(load_short(ascending, first - 1), distance))


@bare_kernel
def offer(nearest: Floats, indices: Ints, label: int, row: int, distance: float, index: int) -> float:
    """Put a neighbour in an ascending list if it belongs there, and return the list's last distance."""
    last = place = nearest.shape[2] - 1
    if not indices.size:
        return _insert(nearest[label, row], distance)
    if distance < nearest[label, row, last]:
        while place > 0 and distance < nearest[label, row, place - 1]:
            nearest[label, row, place] = nearest[label, row, place - 1]
            indices[label, row, place] = indices[label, row, place - 1]
            place -= 1
        nearest[label, row, place], indices[label, row, place] = distance, index
    return nearest[label, row, last]


def smallest(distances: Floats, k: int) -> tuple[Floats, Ints]:
    """Return each row's k smallest distances, ascending, and their columns. It does not slow down as k grows."""
    columns = np.argpartition(distances, min(k, distances.shape[1]) - 1, axis=1)[:, :k]
    columns = np.take_along_axis(columns, np.take_along_axis(distances, columns, axis=1).argsort(axis=1), axis=1)
    return np.take_along_axis(distances, columns, axis=1), columns

"""Fill a few lists of neighbours in one pass over the points, with no tiles to build.

Points are centred, rounded to float32 and clipped to ±2⁵⁰ as they pass, a strip of one vector's worth at a time.
Clipping can only bring two points closer, and it keeps sums of squares finite. So the lower bound of `singles.py`
applies: with width m, (1 − (4m + 64)2⁻²⁴)(‖a‖² + ‖b‖²) − 2a·b, less a constant for underflow, never exceeds the exact
squared distance. A point is measured exactly wherever that lower bound is below a list's last distance.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints, Singles
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.simd import SINGLE_LANES, aligned
from exactcp._jit.threads import blocks, stop_if_abandoned
from exactcp._jit.vectors import as_bits, load, lowest_bit, multiply_add, prefetch, store, zeros_for
from exactcp._search.distances import squared_distance
from exactcp._search.lists import Lists, offer
from exactcp._search.search import NeighbourSearch

_LARGEST = np.float32(2.0**50)
_UNDERFLOW = np.float32(2.0**-100)
# Compiled code is deaf to Ctrl-C, so it returns after this many coordinates.
_WORK_IN_CALL = 2**22


class _Strip(NamedTuple):
    coordinates: Singles  # (width × lanes)
    base: Singles  # each point's share of the lower bound

    @classmethod
    def empty(cls, width: int) -> Self:
        coordinates = aligned(width * SINGLE_LANES, np.float32)
        coordinates[:] = 0
        return cls(coordinates, aligned(SINGLE_LANES, np.float32))


class _Seekers(NamedTuple):
    """What each list needs of the point that it belongs to."""

    rows: Ints
    outside: Bools
    coordinates: Singles  # (lists, width), times −2
    base: Singles
    limits: Singles  # the list's last squared distance, rounded up


@bare_kernel
def _round(points: Floats, rows: Ints, centre: Floats, out: _Strip) -> None:
    """Round the first of `rows` into a strip, and start to fetch those for the next."""
    width, coordinates = len(centre), out.coordinates
    for lane in range(min(len(rows), SINGLE_LANES)):
        ahead, point = rows[min(lane + SINGLE_LANES, len(rows) - 1)] * width, points[rows[lane]]
        for axis in range(0, min(width, 64), 8):
            prefetch(points, ahead + axis)
        for axis in range(width):
            coordinates[np.uint64(axis * SINGLE_LANES + lane)] = point[axis] - centre[axis]
    for at in range(len(coordinates)):
        coordinates[at] = min(max(coordinates[at], -_LARGEST), _LARGEST)
    norms = zeros_for(coordinates)
    for axis in range(width):
        values = load(coordinates, axis * SINGLE_LANES)
        norms = multiply_add(values, values, norms)
    store(out.base, 0, multiply_add(norms, 1 - (width + 16) * 2.0**-22, -_UNDERFLOW))


@inline_kernel
def _bounds(strip: _Strip, seekers: _Seekers, seeker: int) -> Any:
    bounds, own = load(strip.base, 0) + seekers.base[seeker], seekers.coordinates[seeker]
    for axis in range(len(own)):
        bounds = multiply_add(own[axis], load(strip.coordinates, axis * SINGLE_LANES), bounds)
    return bounds


@bare_kernel
def _pass(
    points: Floats,
    labels: Ints,
    sought: Ints,
    centre: Floats,
    seekers: _Seekers,
    strip: _Strip,
    lanes: Ints,
    out: Lists,
) -> None:
    """Offer the points in `sought` to the lists. `lanes` is room for a bit for each class's points in a strip."""
    for start in range(0, len(sought), SINGLE_LANES):
        _round(points, sought[start:], centre, strip)
        rows, used = sought[start : start + SINGLE_LANES], 0
        for lane in range(len(rows)):
            lanes[labels[rows[lane]]] |= 1 << lane
            used |= 1 << lane
        for seeker in range(len(seekers.rows)):
            own = seekers.rows[seeker]
            passed = lanes[labels[own]] ^ (used if seekers.outside[seeker] else 0)
            if passed:
                passed &= as_bits(_bounds(strip, seekers, seeker) < seekers.limits[seeker])
            while passed:
                point = rows[int(lowest_bit(passed))]
                passed &= passed - 1
                if point != own:
                    squared = squared_distance(points, own, points, point)
                    last = offer(out.distances, out.indices, 0, seeker, squared, point)
                    # Nothing is nearer than a copy, and there may be masses of those.
                    seekers.limits[seeker] = last * (1 + 2.0**-22) if last else -np.inf
        for lane in range(len(rows)):
            lanes[labels[rows[lane]]] = 0


def one_pass(search: NeighbourSearch, rows: Ints, outside: Bools, k: int) -> Lists:
    """Return one list for each of `rows`: its k nearest others in its own class or, where `outside`, in the rest."""
    points, labels, width = search.points, search.labels, search.points.shape[1]
    centre, strip = points[rows].mean(axis=0), _Strip.empty(width)
    base, limits = np.full((2, len(rows)), np.inf, dtype=np.float32)
    seekers = _Seekers(rows, outside, np.empty((len(rows), width), dtype=np.float32), base, limits)
    for part in blocks(len(rows), SINGLE_LANES):
        _round(points, rows[part], centre, strip)
        seekers.coordinates[part] = -2 * strip.coordinates.reshape(width, -1).T[: len(rows[part])]
        base[part] = strip.base[: len(rows[part])]
    is_sought = ((np.arange(search.n_classes)[:, None] == labels[rows]) != outside).any(axis=1)
    sought = np.flatnonzero(is_sought.take(labels))
    lists, lanes = Lists.empty(1, len(rows), k), np.zeros(search.n_classes, dtype=np.int64)
    for part in blocks(len(sought), _WORK_IN_CALL // width):
        stop_if_abandoned()
        _pass(points, labels, sought[part], centre, seekers, strip, lanes, lists)
    search.metric.from_squared(lists.distances)
    return lists

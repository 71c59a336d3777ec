"""Ordinary kriging: the weights that predict a value from its neighbours' values, when their mean is unknown.

With C the neighbours' covariances and c theirs with the query, the weights are C⁻¹c + C⁻¹1·(1 − 1ᵀC⁻¹c) / 1ᵀC⁻¹1.
Let C = LLᵀ be Cholesky's factorisation, a = L⁻¹c and e = L⁻¹1. The weights are then L⁻ᵀ(a + e·(1 − eᵀa) / eᵀe).
A neighbour adds one row to L and one entry to a and e, and changes nothing before those. So to try another last
neighbour, a *guest*, costs O(k²), where a new solve costs O(k³).

One system is too small to fill the processor's vectors, so each lane of a vector solves that of another query. No lane
touches another, and so a query gets the same bits in any batch. An absent neighbour has zeros in C, c and 1, but for
the diagonal, and so gets the weight 0.
"""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel, inline_kernel
from exactcp._jit.powers import powers_of_two, taylor_series
from exactcp._jit.simd import DOUBLE_LANES, aligned
from exactcp._jit.vectors import load, maximum, multiply_add, splat, square_root, store
from exactcp._pilot.metric import Covariance

ABSENT = -1
_SERIES = taylor_series(12)  # the next term is below a float's rounding
_MINUS_LOG2_E = -math.log2(math.e)


class Points(NamedTuple):
    """They are numbered through both arrays, so that those of a large pilot need not be copied beside a few more."""

    first: Floats
    more: Floats

    @classmethod
    def of(cls, points: Floats) -> Self:
        return cls(points, points[:0])


class Guests(NamedTuple):
    """Query q has the guests from ends[q] to ends[q + 1], in turn. Each is the number of a point, or `ABSENT`."""

    points: Points
    numbers: Ints
    ends: Ints


class _Systems(NamedTuple):
    """Those of one vector of queries. The last axis is that of the lanes."""

    points: Floats  # of the neighbours, and last of the query
    present: Floats  # 1 or 0 for each neighbour
    factor: Floats  # L, with the inverse of its diagonal
    solved: Floats  # a, e, the weights, and the variance that those explain


_A, _E, _WEIGHTS, _EXPLAINED = range(4)


@inline_kernel
def _at(lanes: Floats, place: int) -> Any:
    return load(lanes, place * DOUBLE_LANES)


@inline_kernel
def _dot(first: Floats, second: Floats, size: int) -> Any:
    total = splat(0.0)
    for place in range(size):
        total = multiply_add(_at(first, place), _at(second, place), total)
    return total


@inline_kernel
def _covariance(first: Floats, second: Floats, smoothness: float) -> Any:
    square = splat(0.0)
    for axis in range(len(first)):
        step = _at(first, axis) - _at(second, axis)
        square = multiply_add(step, step, square)
    distance = square_root(square)
    return multiply_add(distance, smoothness, 1.0) * powers_of_two(distance * _MINUS_LOG2_E, _SERIES)


@bare_kernel
def _put(points: Points, number: int, systems: _Systems, place: int, lane: int) -> None:
    systems.present[place, lane] = number != ABSENT
    n_first = len(points.first)
    point = points.first[max(number, 0)] if number < n_first else points.more[number - n_first]
    for axis in range(len(point)):
        systems.points[place, axis, lane] = point[axis]


@bare_kernel
def _add_neighbour(systems: _Systems, place: int, covariance: Covariance) -> None:
    """Work out a neighbour's row of L, and its entries of a and e."""
    points, present, factor, solved = systems
    row, is_present = factor[place], _at(present, place)
    # The query comes after the earlier neighbours, and its entry stands on the diagonal for now.
    for other in range(place + 1):
        among = other if other < place else len(points) - 1
        found = _covariance(points[place], points[among], covariance.smoothness)
        store(row, other * DOUBLE_LANES, found * is_present * _at(present, among))
    for other in range(place):
        left = _at(row, other) - _dot(row, factor[other], other)
        store(row, other * DOUBLE_LANES, left * _at(factor[other], other))
    variance = splat(1 + covariance.nugget) - _dot(row, row, place)
    inverse = splat(1.0) / square_root(maximum(variance, covariance.nugget))
    store(solved[_A], place * DOUBLE_LANES, (_at(row, place) - _dot(row, solved[_A], place)) * inverse)
    store(solved[_E], place * DOUBLE_LANES, (is_present - _dot(row, solved[_E], place)) * inverse)
    store(row, place * DOUBLE_LANES, inverse)


@bare_kernel
def _find_weights(factor: Floats, solved: Floats) -> None:
    a, e, weights, size = solved[_A], solved[_E], solved[_WEIGHTS], len(factor)
    lack = splat(1.0) - _dot(e, a, size)
    share = lack / _dot(e, e, size)
    store(solved[_EXPLAINED], 0, _dot(a, a, size) - lack * share)
    for place in range(size):
        store(weights, place * DOUBLE_LANES, multiply_add(_at(e, place), share, _at(a, place)))
    for place in range(size - 1, -1, -1):
        weight = _at(weights, place) * _at(factor[place], place)
        store(weights, place * DOUBLE_LANES, weight)
        for other in range(place):
            store(weights, other * DOUBLE_LANES, _at(weights, other) - weight * _at(factor[place], other))


@bare_kernel
def _solve(
    points: Points,
    lists: Ints,
    queries: Points,
    guests: Guests,
    order: Ints,
    covariance: Covariance,
    systems: _Systems,
    found: tuple[Floats, Floats],
) -> None:
    """Fill in the weights and the explained variance for each guest. The queries with the most guests come first."""
    weights, explained = found
    last = lists.shape[1]
    for first in range(0, len(order), DOUBLE_LANES):
        own = order[first : first + DOUBLE_LANES]
        for lane in range(len(own)):
            _put(queries, own[lane], systems, last + 1, lane)
        for place in range(last):
            for lane in range(len(own)):
                _put(points, lists[own[lane], place], systems, place, lane)
            _add_neighbour(systems, place, covariance)
        for turn in range(guests.ends[own[0] + 1] - guests.ends[own[0]]):
            n_hosts = 0
            while n_hosts < len(own) and guests.ends[own[n_hosts]] + turn < guests.ends[own[n_hosts] + 1]:
                n_hosts += 1
            for lane in range(n_hosts):
                _put(guests.points, guests.numbers[guests.ends[own[lane]] + turn], systems, last, lane)
            _add_neighbour(systems, last, covariance)
            _find_weights(systems.factor, systems.solved)
            for lane in range(n_hosts):
                guest = guests.ends[own[lane]] + turn
                explained[guest] = systems.solved[_EXPLAINED, 0, lane]
                for place in range(last + 1):
                    weights[guest, place] = systems.solved[_WEIGHTS, place, lane]


def krige_with_guests(
    points: Points, lists: Ints, queries: Floats, guests: Guests, covariance: Covariance
) -> tuple[Floats, Floats]:
    """Return for each guest the weights of its query's list and last its own, and the query's deviation."""
    size = lists.shape[1] + 1
    shapes = [(size + 1, queries.shape[1]), (size + 1,), (size, size), (4, size)]
    systems = _Systems._make(aligned((*shape, DOUBLE_LANES)) for shape in shapes)
    # Spare lanes are computed too, and stray bits could be subnormal numbers, which are slow.
    systems.points[:] = systems.present[:] = 0

    weights, explained = np.empty((len(guests.numbers), size)), np.empty(len(guests.numbers))
    order = np.argsort(-np.diff(guests.ends), kind="stable")
    _solve(points, lists, Points.of(queries), guests, order, covariance, systems, (weights, explained))
    return weights, np.sqrt(np.maximum(1 - explained, 0) + covariance.nugget)


def krige(points: Points, lists: Ints, queries: Floats, covariance: Covariance) -> tuple[Floats, Floats]:
    """Return the weights of each query's neighbours, some of which may be `ABSENT`, and its deviation."""
    last = Guests(points, lists[:, -1].copy(), ends=np.arange(len(lists) + 1))
    return krige_with_guests(points, lists[:, :-1].copy(), queries, last, covariance)

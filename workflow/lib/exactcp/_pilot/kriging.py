"""Ordinary kriging: the weights that predict a value from its neighbours' values, when their mean is unknown.

With C the neighbours' covariances and c theirs with the query, the weights are C⁻¹c + C⁻¹1·(1 − 1ᵀC⁻¹c) / 1ᵀC⁻¹1.
We keep the *factor* M, which is lower triangular with C⁻¹ = MᵀM. Its first rows are the factor of the first neighbours.
One more neighbour, whose covariances with the others are g, adds the row (−lᵀM, 1) / √(1 + nugget − lᵀl), where l = Mg.
So to drop the last neighbours and add one costs O(k²), where a new solve costs O(k³).
"""

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import inline_kernel, int64, kernel, sum_kernel
from exactcp._jit.sums import dot
from exactcp._pilot.metric import Covariance


@inline_kernel
def _squared(value: float) -> float:
    """Numba compiles `**` once in a process, with its first user's rounding, so a sum of those depends on the past."""
    return value * value


@sum_kernel
def fill_covariances(points: Floats, members: Ints, point: Floats, covariance: Covariance, found: Floats) -> None:
    for place in range(len(members)):
        other, square = points[members[place]], 0.0
        for axis in range(len(point)):
            square += _squared(other[axis] - point[axis])
        found[place] = np.sqrt(square)
    for place in range(len(members)):
        found[place] = (1 + covariance.smoothness * found[place]) * np.exp(-found[place])


@sum_kernel
def _add(row: Floats, times: float, sums: Floats) -> None:
    for place in range(len(row)):
        sums[place] += times * row[place]


@sum_kernel
def row_start(i: int) -> int:
    """A factor is stored row after row, without its zeros."""
    return i * (i + 1) // 2


@sum_kernel
def fill_next_row(factor: Floats, covariances: Floats, nugget: float, row: Floats) -> None:
    """Write the row that follows the first len(row) − 1, for a neighbour with these covariances."""
    row[:-1] = 0
    row[-1] = 1
    variance = 1 + nugget
    for i in range(len(row) - 1):
        part = dot(factor[row_start(i) : row_start(i + 1)], covariances)
        _add(factor[row_start(i) : row_start(i + 1)], -part, row)
        variance -= part * part
    scale = 1 / np.sqrt(max(variance, nugget))
    for place in range(len(row)):
        row[place] *= scale


@sum_kernel
def fill_weights(factor: Floats, last: Floats, covariances: Floats, weights: Floats, even: Floats) -> float:
    """Write the weights for a factor that ends with the row `last`, and return the variance that they explain."""
    weights[:] = 0
    even[:] = 0
    explained = shared = total = 0.0
    for i in range(len(last)):
        row = factor[row_start(i) : row_start(i + 1)] if i < len(last) - 1 else last
        of_query = dot(row, covariances)
        of_ones = 0.0
        for place in range(len(row)):
            of_ones += row[place]
        _add(row, of_query, weights)
        _add(row, of_ones, even)
        total += _squared(of_ones)
        shared += of_query * of_ones
        explained += _squared(of_query)
    _add(even, (1 - shared) / total, weights)
    return explained - _squared(1 - shared) / total


@kernel
def krige(
    points: Floats, lists: Ints, queries: Floats, covariance: Covariance, factors: Floats
) -> tuple[Floats, Floats]:
    """Return the weights of each query's neighbours, and its deviation. A list may end early, with −1.

    `factors` receives each query's factor or, if it has one row, serves as room to work in.
    """
    weights, deviations = np.empty(lists.shape), np.empty(len(lists))
    covariances, even = np.empty(lists.shape[1]), np.empty(lists.shape[1])
    for row in range(len(lists)):
        members = lists[row]
        factor = factors[row % len(factors)]
        size = int64(0)
        while size < len(members) and members[size] >= 0:
            fill_covariances(points, members[:size], points[members[size]], covariance, covariances)
            fill_next_row(factor, covariances, covariance.nugget, factor[row_start(size) : row_start(size + 1)])
            size += 1
        fill_covariances(points, members[:size], queries[row], covariance, covariances)
        last = factor[row_start(size - 1) : row_start(size)]
        explained = fill_weights(factor, last, covariances, weights[row], even)
        deviations[row] = np.sqrt(max(1 - explained, 0) + covariance.nugget)
    return weights, deviations


def blank_factors(n: int, k: int) -> Floats:
    return np.empty((n, k * (k + 1) // 2))

"""Sums of Gaussian kernel values, in logarithms and from exact distances, and how a test row's term moves them."""

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.ranking import RunningTally, count_move, weight_in
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.simd import DOUBLE_LANES
from exactcp._jit.sorting import total
from exactcp._jit.threads import blocks, map_threads, stop_if_abandoned
from exactcp._jit.vectors import load, multiply_add, splat, store
from exactcp._search.tiles import to_panels, whole_panels

_BLOCK_ENTRIES = 2**20
# log 2 in two parts, the first short enough that its multiples are exact.
_LOG2_HIGH = 0.6931471803691238
_LOG2_LOW = 1.9082149292705877e-10
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


@bare_kernel
def _fill_squared_distances(queries: Floats, panels: Floats, out: Floats) -> None:
    """Four queries against a strip of points at a time. Past the last query, it is repeated."""
    last, features, stride = len(queries) - 1, queries.shape[1], out.shape[1]
    for column in range(0, len(panels) * DOUBLE_LANES, DOUBLE_LANES):
        for i0 in range(0, len(queries), 4):
            i1, i2, i3 = min(i0 + 1, last), min(i0 + 2, last), min(i0 + 3, last)
            q0, q1, q2, q3 = queries[i0], queries[i1], queries[i2], queries[i3]
            s0 = s1 = s2 = s3 = splat(0.0)
            for axis in range(features):
                points = load(panels, column * features + axis * DOUBLE_LANES)
                d0, d1, d2, d3 = points - q0[axis], points - q1[axis], points - q2[axis], points - q3[axis]
                s0, s1 = multiply_add(d0, d0, s0), multiply_add(d1, d1, s1)
                s2, s3 = multiply_add(d2, d2, s2), multiply_add(d3, d3, s3)
            store(out, i0 * stride + column, s0)
            store(out, i1 * stride + column, s1)
            store(out, i2 * stride + column, s2)
            store(out, i3 * stride + column, s3)


@bare_kernel
def _fill_exponentials(squared: Floats, least: float, gamma: float, out: Floats) -> None:
    """Write exp(−γ(squared − least)), to within 2 units in the last place. The C library's exp does not vectorise."""
    for j in range(len(squared)):
        x = max((least - squared[j]) * gamma, -700.0)
        twos = np.floor(x * (1 / math.log(2)) + 0.5)
        rest = x - twos * _LOG2_HIGH - twos * _LOG2_LOW
        value = 0.0
        for coefficient in _TAYLOR:
            value = value * rest + coefficient
        out[j] = value * np.int64((np.int32(twos) + 1023) << 52).view(np.float64)


@bare_kernel
def _fill_log_sums(squared: Floats, size: int, gamma: float, scratch: Floats, out: Floats) -> None:
    for row in range(len(squared)):
        # Non-negative floats sort like their bits, and a minimum of integers vectorises.
        bits = squared[row].view(np.int64)
        lowest = bits[0]
        for j in range(size):
            lowest = min(lowest, bits[j])
        least = np.int64(lowest).view(np.float64)
        scaled = 0.0
        for start in range(0, size, len(scratch)):
            part = squared[row, start : min(start + len(scratch), size)]
            _fill_exponentials(part, least, gamma, scratch)
            scaled += total(scratch[: len(part)])
        out[row] = math.log(scaled) - least * gamma if least < np.inf else -np.inf


class GaussianSums:
    """Computes log Σ exp(−γ‖x − point‖²) over some points."""

    def __init__(self, X: Floats, members: Ints, gamma: float) -> None:
        self.X, self.members, self.size, self.gamma = X, members, len(members), gamma

    @cached_property
    def panels(self) -> Floats:
        """They are as wide as a vector, so that a strip lies in one piece."""
        return to_panels(self.X, whole_panels(self.members), DOUBLE_LANES)

    def __getstate__(self) -> dict[str, Any]:
        """The processor that opens a pickle may have vectors of another width."""
        return {name: value for name, value in vars(self).items() if name != "panels"}

    def log_sums(
        self,
        queries: Floats,
        n_jobs: int,
        without: Ints | None = None,
        consume: Callable[[slice, Floats, Floats], None] | None = None,
    ) -> Floats:
        """Return each query's log sum, leaving out its point in `without`.

        `consume` gets each block of queries, with its log sums and its squared distances.
        """
        sums = np.full(len(queries), -np.inf)
        if self.size == 0:
            return sums
        width = len(self.panels) * DOUBLE_LANES
        most = min(max(_BLOCK_ENTRIES // width // 4 * 4, 8), 64)

        def add_up(share: slice) -> None:
            buffer, scratch = np.empty((min(most, share.stop - share.start), width)), np.empty(1024)
            for start in range(share.start, share.stop, most):
                stop_if_abandoned()
                rows = slice(start, min(start + most, share.stop))
                squared = buffer[: rows.stop - start]
                _fill_squared_distances(queries[rows], self.panels, squared)
                if without is not None:
                    squared[np.arange(len(squared)), without[rows]] = np.inf
                _fill_log_sums(squared, self.size, self.gamma, scratch, sums[rows])
                if consume is not None:
                    consume(rows, sums[rows], squared)

        map_threads(add_up, blocks(len(queries), 1024, n_jobs), n_jobs)
        return sums


@bare_kernel
def count_moves(
    squared: Floats, gamma: float, log_sums: Floats, members: Ints, tally: RunningTally, rows: Ints, label: int
) -> None:
    """Start the rows' tallies afresh, with the members whose log sum a row's term lifts to its own or past it."""
    for place, row in enumerate(rows):
        bottom, top = -tally.high[row, label], -tally.low[row, label]
        tally.above[row, label] = tally.at_least[row, label] = 0
        for start in range(0, len(log_sums), 64):
            own, distances, unsure = log_sums[start : start + 64], squared[place, start:], 0
            for j in range(len(own)):
                unsure += (not _surely_below(own[j], -gamma * distances[j], bottom)) & (own[j] <= top)
            for j in range(len(own) if unsure else 0):
                term, i = -gamma * distances[j], members[start + j]
                if own[j] <= top and not _surely_below(own[j], term, bottom) and weight_in(tally, row, label, i):
                    count_move(tally, row, label, i, -own[j], -np.logaddexp(own[j], term))


@bare_kernel
def _surely_below(log_sum: float, term: float, bound: float) -> bool:
    """Whether logaddexp(log_sum, term) < bound, since 2e⁻¹, e^−0.02 + e⁻⁴ and e^−0.001 + e⁻⁷ are below 1."""
    larger, smaller = max(log_sum, term) - bound, min(log_sum, term) - bound
    return (larger < -1) | ((larger < -0.02) & (smaller < -4)) | ((larger < -0.001) & (smaller < -7))

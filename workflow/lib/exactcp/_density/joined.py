"""Compare log kernel sums, each with one more term, with a test row's, and take a logarithm only where it is close."""

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.ties import compare
from exactcp._jit.compiler import bare_kernel


@bare_kernel
def count_joined(
    squared: Floats, gamma: float, log_sums: Floats, low: Floats, high: Floats, above: Ints, at_least: Ints
) -> None:
    """Count the log sums that, with the test row's term added, lie below `low`, and at or below `high`."""
    for row in range(len(squared)):
        bottom, top, sure, close_below, close_level = low[row], high[row], 0, 0, 0
        for start in range(0, len(log_sums), 64):
            own, distances = log_sums[start : start + 64], squared[row, start:]
            unsure = 0
            for j in range(len(own)):
                settled = _surely_below(own[j], -gamma * distances[j], bottom)
                sure += settled
                unsure += (not settled) & (own[j] <= top)
            for j in range(len(own) if unsure else 0):
                term = -gamma * distances[j]
                if own[j] <= top and not _surely_below(own[j], term, bottom):
                    is_below, is_level = compare(-np.logaddexp(own[j], term), -top, -bottom)
                    close_below, close_level = close_below + is_below, close_level + is_level
        above[row], at_least[row] = sure + close_below, sure + close_level


@bare_kernel
def _surely_below(log_sum: float, term: float, bound: float) -> bool:
    """Whether logaddexp(log_sum, term) < bound, since 2e⁻¹, e^−0.02 + e⁻⁴ and e^−0.001 + e⁻⁷ are below 1."""
    larger, smaller = max(log_sum, term) - bound, min(log_sum, term) - bound
    return (larger < -1) | ((larger < -0.02) & (smaller < -4)) | ((larger < -0.001) & (smaller < -7))

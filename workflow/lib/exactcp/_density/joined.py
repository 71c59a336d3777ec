"""Compare log kernel sums, each with one more term, with a test row's, and take a logarithm only where it is close."""

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.ranking import RunningTally, count_move, weight_in
from exactcp._jit.compiler import bare_kernel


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

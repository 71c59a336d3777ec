"""How a test row moves the k-NN scores of the few examples whose nearest neighbours it joins."""

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.ranking import RunningTally, count_move
from exactcp._conformal.ties import compare
from exactcp._jit.compiler import bare_kernel
from exactcp._search.lists import Pairs
from exactcp._search.summaries import HEAD, MEAN, RADIUS, SIZE


@bare_kernel
def ratio(same: float, other: float) -> float:
    return 1.0 if same == other else same / other


def ratios(same: Floats, other: Floats) -> Floats:
    with np.errstate(all="ignore"):
        return np.where(same == other, 1.0, same / other)


def lowest_of_others(low: Floats) -> Floats:
    """Return for each row and label the least of the row's values under the other labels, if it has any."""
    least = np.sort(low)[:, :2]
    return np.where(low == least[:, :1], least[:, -1:], least[:, :1])


@bare_kernel
def count_moves(
    pairs: Pairs, summaries: Floats, y: Ints, tally: RunningTally, lowest_other: Floats, exact: bool, matters: Bools
) -> None:
    """Move each pair's example as if the test row were at the pair's distance.

    With exact distances, correct the tally. With lower bounds, only say which pairs matter: a score moves
    steadily with the distance, so one that crosses no test score at the bound crosses none beyond it.
    """
    # A score without a second list is its ratio to 1.
    has_denominator = summaries.shape[1] > 1
    for pair in range(len(pairs.rows)):
        row, i, distance = pairs.rows[pair], pairs.points[pair], pairs.bounds[pair]
        own, last = summaries[i, 0], summaries[i, summaries.shape[1] - 1]
        other = last[MEAN] if has_denominator else 1.0
        before = as_friend = as_stranger = ratio(own[MEAN], other)
        if distance < own[RADIUS]:
            as_friend = ratio((own[HEAD] + distance) / own[SIZE], other)
        if has_denominator and distance < last[RADIUS]:
            as_stranger = ratio(own[MEAN], (last[HEAD] + distance) / last[SIZE])
        # A list that is not full gains a member at any distance.
        crosses = own[RADIUS] == np.inf or last[RADIUS] == np.inf
        own_label_only = as_stranger == before or max(as_stranger, before) < lowest_other[row, y[i]]
        for label in range(y[i] if own_label_only else 0, y[i] + 1 if own_label_only else tally.low.shape[1]):
            after = as_friend if label == y[i] else as_stranger
            if exact:
                count_move(tally, row, label, i, before, after)
            else:
                low, high = tally.low[row, label], tally.high[row, label]
                crosses |= compare(before, low, high) != compare(after, low, high)
        matters[pair] = crosses

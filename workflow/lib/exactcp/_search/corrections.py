"""Correct the counts of k-NN scores for the few examples whose nearest neighbours a test row joins."""

from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Floats, Ints
from exactcp._conformal.ties import compare
from exactcp._jit.compiler import bare_kernel
from exactcp._search.lists import Pairs
from exactcp._search.summaries import HEAD, MEAN, RADIUS, SIZE


@bare_kernel
def ratio(same: float, other: float) -> float:
    return 1.0 if same == other else same / other


@bare_kernel
def _fill_ratios(same: Floats, other: Floats, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = ratio(same[i], other[i])


def ratios(same: Floats, other: Floats) -> Floats:
    out = np.empty(same.shape)
    _fill_ratios(same.ravel(), other.ravel(), out.ravel())
    return out


class Counts(NamedTuple):
    """For each test row and label, the band of scores that tie with its own, and how many examples reach it."""

    low: Floats
    high: Floats
    above: Ints
    at_least: Ints
    lowest_other: Floats  # the least `low` of the row's other labels

    @classmethod
    def of(cls, low: Floats, high: Floats, above: Ints, at_least: Ints) -> Self:
        least = np.partition(np.concatenate([low, np.full((len(low), 1), np.inf)], axis=1), 1, axis=1)
        return cls(low, high, above, at_least, np.where(low == least[:, :1], least[:, 1:2], least[:, :1]))


@bare_kernel
def correct_counts(
    pairs: Pairs, summaries: Floats, y: Ints, mondrian: bool, counts: Counts, exact: bool, matters: Bools
) -> None:
    """Move each pair's example as if the test row were at the pair's distance.

    With exact distances, correct the counts. With lower bounds, only say which pairs matter: a score moves
    steadily with the distance, so one that crosses no test score at the bound crosses none beyond it.
    """
    # A score without a second list is its ratio to 1.
    has_denominator = summaries.shape[1] > 1
    for pair in range(len(pairs.rows)):
        row, i, distance = pairs.rows[pair], pairs.points[pair], pairs.floors[pair]
        own, last = summaries[i, 0], summaries[i, summaries.shape[1] - 1]
        other = last[MEAN] if has_denominator else 1.0
        before = as_friend = as_stranger = ratio(own[MEAN], other)
        if distance < own[RADIUS]:
            as_friend = ratio((own[HEAD] + distance) / own[SIZE], other)
        if has_denominator and distance < last[RADIUS]:
            as_stranger = ratio(own[MEAN], (last[HEAD] + distance) / last[SIZE])
        # A list that is not full gains a member at any distance.
        crosses = own[RADIUS] == np.inf or last[RADIUS] == np.inf
        own_label_only = mondrian or as_stranger == before or max(as_stranger, before) < counts.lowest_other[row, y[i]]
        for label in range(y[i] if own_label_only else 0, y[i] + 1 if own_label_only else counts.low.shape[1]):
            after = as_friend if label == y[i] else as_stranger
            low, high = counts.low[row, label], counts.high[row, label]
            now, then = compare(after, low, high), compare(before, low, high)
            above, at_least = int(now[0]) - int(then[0]), int(now[1]) - int(then[1])
            crosses |= above != 0 or at_least != 0
            if exact:
                counts.above[row, label] += above
                counts.at_least[row, label] += at_least
        matters[pair] = crosses

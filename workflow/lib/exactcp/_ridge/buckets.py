"""Count the LS-SVM scores above a test row's, and compute only those that a bound cannot settle.

Example i has the target 1 for its own class, and its score s_i is minus its left-out prediction. By the update in
`smoother`, a test row of leverage h and residual r changes that score by

    −(g_i·r + g_i²·(1 + s_i)) / ((1 + h)(1 − h_i) + g_i²).

The Cauchy–Schwarz inequality gives |g_i| ≤ √(h_i·h), so the change is at most (linear·√h·|r| + quadratic·h) / (1 + h),
with linear = √h_i / (1 − h_i) and quadratic = h_i·|1 + s_i| / (1 − h_i). Examples of like leverage share a bucket and
its largest bound. A bucket is sorted by score, so two binary searches find the few that could cross the test row's.
"""

import math
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.ranking import RunningTally
from exactcp._conformal.strata import Strata, cumulative
from exactcp._conformal.ties import compare
from exactcp._jit.compiler import bare_kernel, sum_kernel
from exactcp._jit.sorting import first_at_least
from exactcp._jit.vectors import prefetch
from exactcp._ridge.smoother import Probe


class LeftOut(NamedTuple):
    basis: Floats
    slot: Ints
    y: Ints
    from_others: Floats  # for the example's own class
    one_minus_h: Floats


class Buckets(NamedTuple):
    """Examples by stratum and by leverage, and sorted by score within each bucket."""

    order: Ints
    scores: Floats
    before: Ints  # the weight before each position
    ends: Ints
    firsts: Ints  # each stratum's first bucket
    linear: Floats
    quadratic: Floats


def fill_buckets(examples: LeftOut, leverage: Floats, strata: Strata) -> Buckets:
    # The margins cover rounding in the leverages. An example of leverage 1 has no score yet, and is always computed.
    leverage, unsure = leverage * 1.001 + 1e-14, examples.one_minus_h < 1e-8
    one_minus_h = np.where(unsure, 1, examples.one_minus_h)
    scores = -examples.from_others / one_minus_h
    linear = np.where(unsure, np.inf, np.sqrt(leverage) / one_minus_h)
    quadratic = leverage * np.abs(1 + scores) / one_minus_h
    bucket = 32 * strata.of + np.ceil(np.log2(np.clip(linear, 2.0**-20, 2.0**11))).astype(np.intp) + 20
    order = np.argsort(scores)
    order = order[np.argsort(bucket[order].astype(np.min_scalar_type(bucket.max())), kind="stable")]
    starts = np.flatnonzero(np.diff(bucket[order], prepend=-1))
    return Buckets(
        order,
        scores[order],
        cumulative(strata.weights[order]),
        np.append(starts, len(order)),
        starts.searchsorted(strata.ends),
        np.maximum.reduceat(linear[order], starts),
        np.maximum.reduceat(quadratic[order], starts),
    )


@sum_kernel
def _dot(a: Floats, i: int, b: Floats, j: int) -> float:
    total = 0.0
    for axis in range(a.shape[1]):
        total += a[i, axis] * b[j, axis]
    return total


@bare_kernel
def count_scores(examples: LeftOut, buckets: Buckets, probe: Probe, tally: RunningTally) -> None:
    """Settle by the buckets' bounds all scores but those near the test row's, and update those."""
    width = examples.basis.shape[1]
    for row, predictions in enumerate(probe.predictions):
        h, largest_residual = probe.leverage[row], 1.0
        for prediction in predictions:
            largest_residual = max(largest_residual, 1 + abs(prediction))
        pull = math.sqrt(h * 1.001 + 1e-14) * largest_residual
        for label, stratum in enumerate(tally.row_strata[row]):
            low, high = tally.low[row, label], tally.high[row, label]
            for bucket in range(buckets.firsts[stratum], buckets.firsts[stratum + 1]):
                move = (buckets.linear[bucket] * pull + buckets.quadratic[bucket] * h) / (1 + h) + 1e-12
                stop = buckets.ends[bucket + 1]
                first = first_at_least(buckets.scores, buckets.ends[bucket], stop, low - move)
                last = first_at_least(buckets.scores, first, stop, high + move)
                above = at_least = buckets.before[stop] - buckets.before[last]
                for place in range(first, last):
                    # The loop waits on memory, so a later example's row is sent for now.
                    for axis in range(0, min(width, 64), 8):
                        prefetch(examples.basis, buckets.order[min(place + 6, stop - 1)] * width + axis)
                    i, weight = buckets.order[place], buckets.before[place + 1] - buckets.before[place]
                    slot, own = examples.slot[i], examples.y[i]
                    influence = probe.dense[row, slot] if slot >= 0 else _dot(examples.basis, i, probe.direction, row)
                    residual = (1.0 if own == label else -1.0) - predictions[own]
                    score = -(examples.from_others[i] + influence * (influence + residual) / (1 + h)) / (
                        examples.one_minus_h[i] + influence * influence / (1 + h)
                    )
                    is_above, is_at_least = compare(score, low, high)
                    above, at_least = above + is_above * weight, at_least + is_at_least * weight
                tally.above[row, label] += above
                tally.at_least[row, label] += at_least

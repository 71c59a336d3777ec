"""Rank test rows within a class from estimated kernel sums, and leave undecided the rows that the error could change.

**The estimate.** With a row x and a point y measured from the class's centre, the exponent t = −γ‖x − y‖² is
γ(2x·y − ‖x‖² − ‖y‖²), which takes half the arithmetic of the differences. For d features and the unit of rounding u,
this and the exact path together err by less than κγ(‖x‖ + ‖y‖)², with κ = (4d + 32)·u. Since ‖y‖ ≤ ‖x‖ + ‖x − y‖, that
is at most κ(8γ‖x‖² + 2|t|), however wild the point. Scaling all n exponents by 1 ± 2κ moves their log sum L by at most
2κ(|L| + log n). So, with the error of a short series for the exponential, the estimate of L is within

    δ = κ(8γ‖x‖² + 2|L| + 2 log n) + the series' error.

**The count.** Once the row has joined, example j's log sum L_j becomes log(exp L_j + exp t_j), and its score is above
the row's if that is below L. The terms are not kept, only *partial sums* of 16. If the partial sum with j holds the
share s < 1 of the row's sum, the example stays below L wherever L_j < L + log(1 − s), and log(1 − s) ≥ −s / (1 − s).
An example with L_j > L stays above. The few in between get their exact term. If one of those lands within δ of L, or
ties with it, the row is undecided.
"""

import math
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.ranking import RunningTally, count_move, weight_in
from exactcp._conformal.ties import Tolerance
from exactcp._density.gaussian import GaussianSums
from exactcp._jit.compiler import bare_kernel, sum_kernel
from exactcp._jit.powers import powers_of_two, taylor_series
from exactcp._jit.simd import DOUBLE_LANES, aligned
from exactcp._jit.threads import blocks, map_threads, stop_if_abandoned
from exactcp._jit.vectors import as_bits, largest, load, lowest_bit, maximum, multiply_add, splat, store
from exactcp._search.distances import squared_distance

# A strip is one vector of points, and a chunk is 16 strips. A partial sum is one lane of a chunk.
_CHUNK = 16 * DOUBLE_LANES
_FEWEST_POINTS, _FEWEST_ROWS, _FEWEST_PAIRS = 768, 64, 2**17
_TRIAL_ROWS, _BLOCK_ROWS, _WORK_IN_CALL = 8, 128, 2**31
_LOG2 = math.log(2)
_TAYLOR = taylor_series(7)
# The series stops before z⁸/8!, for |z| ≤ log(2)/2, and so leaves out at most √2·z⁸/8! of the value. The second term
# covers the rounding of the sums themselves.
_LEAST_ERROR, _MOST_ERROR = 7.4e-9 + 2e-9, 1e-4


class Screened(NamedTuple):
    """For each row: its log sum, and a bound on that number's error, which is infinite if the row is undecided."""

    log_sums: Floats
    errors: Floats


class _Class(NamedTuple):
    X: Floats
    members: Ints
    log_sums: Floats  # of the members, and then ∞ up to a whole chunk
    panels: Floats
    centre: Floats
    gamma: float
    scale: float  # √(γ / log 2): in these units a term is 2 to the minus squared distance
    ties: Tolerance
    label: int


class _PartialSums(NamedTuple):
    """A partial sum's terms add up to sums[row, chunk, lane]·2^(peaks[row, chunk] − ‖x‖²).

    Once a row's sum is known, its peaks give way to the factors that turn `sums` into shares of it.
    """

    sums: Floats
    peaks: Floats


def screen_pays(sums: GaussianSums, n_rows: int) -> bool:
    return sums.size >= _FEWEST_POINTS and n_rows >= _FEWEST_ROWS and sums.size * n_rows >= _FEWEST_PAIRS


def screen(
    rows: Floats, sums: GaussianSums, log_sums: Floats, ties: Tolerance, tally: RunningTally, label: int, n_jobs: int
) -> Screened:
    """Write under a label each row's band, and how it moves the points of `sums`, which have these own log sums."""
    X, members = sums.X, sums.members
    # A median, so that one wild point does not drag the centre from the others.
    centre = np.median(X[members[:: len(members) // 64 + 1]], axis=0)
    padded = aligned(-(-len(members) // _CHUNK) * _CHUNK)
    padded[: len(members)], padded[len(members) :] = log_sums, np.inf
    points = _Class(X, members, padded, sums.panels, centre, sums.gamma, math.sqrt(sums.gamma / _LOG2), ties, label)
    found = Screened(np.zeros(len(rows)), np.full(len(rows), np.inf))
    chunks, features = len(padded) // _CHUNK, X.shape[1]
    calls = blocks(chunks, _WORK_IN_CALL // (_BLOCK_ROWS * _CHUNK * (features + 16)))

    def rank(share: slice) -> None:
        most = min(_BLOCK_ROWS, share.stop - share.start)
        partial = _PartialSums(aligned((most, chunks, DOUBLE_LANES)), np.empty((most, chunks)))
        # Rows a power of two apart would compete for the same places in the cache.
        strip, exponents = aligned((features, DOUBLE_LANES)), aligned((most, _CHUNK + DOUBLE_LANES))
        block = slice(share.start, min(share.start + _TRIAL_ROWS, share.stop))
        while block.start < share.stop:
            doubled = (rows[block] - centre) * (2 * points.scale)
            for call in calls:
                stop_if_abandoned()
                _fill_partial_sums(doubled, points, call.start, call.stop, strip, exponents, partial)
            part = Screened(found.log_sums[block], found.errors[block])
            _fill_estimates(doubled, partial, len(members), part)
            _count(rows, block.start, points, partial, strip[0], part, tally)
            # Where most rows are undecided, as copies of examples are, the others are not worth trying.
            if 2 * np.count_nonzero(part.errors == np.inf) > len(doubled):
                return
            block = slice(block.stop, min(block.stop + _BLOCK_ROWS, share.stop))

    map_threads(rank, blocks(len(rows), 1024, n_jobs), n_jobs)
    return found


@bare_kernel
def _fill_exponents(doubled: Floats, points: _Class, first: int, strip: Floats, out: Floats) -> None:
    """Write 2x·y − ‖y‖² for the strip from point `first` on, four rows at a time. Past the last row, it is repeated."""
    (n_rows, features), stride, column = doubled.shape, out.shape[1], first % _CHUNK
    lengths = splat(0.0)
    for axis in range(features):
        scaled = (load(points.panels, first * features + axis * DOUBLE_LANES) - points.centre[axis]) * points.scale
        store(strip, axis * DOUBLE_LANES, scaled)
        lengths = multiply_add(scaled, scaled, lengths)
    for i0 in range(0, n_rows, 4):
        i1, i2, i3 = min(i0 + 1, n_rows - 1), min(i0 + 2, n_rows - 1), min(i0 + 3, n_rows - 1)
        q0, q1, q2, q3 = doubled[i0], doubled[i1], doubled[i2], doubled[i3]
        s0 = s1 = s2 = s3 = splat(0.0) - lengths
        for axis in range(features):
            scaled = load(strip, axis * DOUBLE_LANES)
            s0, s1 = multiply_add(scaled, q0[axis], s0), multiply_add(scaled, q1[axis], s1)
            s2, s3 = multiply_add(scaled, q2[axis], s2), multiply_add(scaled, q3[axis], s3)
        store(out, i0 * stride + column, s0)
        store(out, i1 * stride + column, s1)
        store(out, i2 * stride + column, s2)
        store(out, i3 * stride + column, s3)


@bare_kernel
def _fill_partial_sums(
    doubled: Floats, points: _Class, start: int, stop: int, strip: Floats, exponents: Floats, partial: _PartialSums
) -> None:
    """Add up the terms of the chunks from `start` to `stop`. `doubled` holds each row's 2x."""
    for chunk in range(start, stop):
        size = min(len(points.members) - chunk * _CHUNK, _CHUNK)
        for column in range(0, size, DOUBLE_LANES):
            _fill_exponents(doubled, points, chunk * _CHUNK + column, strip, exponents)
        for row in range(len(doubled)):
            own, peaks, total = exponents[row], splat(-1e300), splat(0.0)
            for column in range(size, _CHUNK):
                own[column] = -np.inf
            for column in range(0, size, DOUBLE_LANES):
                peaks = maximum(load(own, column), peaks)
            peak = partial.peaks[row, chunk] = largest(peaks)
            for column in range(0, size, DOUBLE_LANES):
                total = total + powers_of_two(load(own, column) - peak, _TAYLOR)
            store(partial.sums[row, chunk], 0, total)


@sum_kernel
def _fill_estimates(doubled: Floats, partial: _PartialSums, size: int, out: Screened) -> None:
    """Write the log sums and their errors, and turn each chunk's peak into what scales its sums to shares."""
    rounding = (4 * doubled.shape[1] + 32) * 2.0**-53
    for row in range(len(doubled)):
        peaks, peak, length, total = partial.peaks[row], -np.inf, 0.0, 0.0
        for axis in range(doubled.shape[1]):
            length += doubled[row, axis] ** 2 / 4
        for chunk in range(len(peaks)):
            peak = max(peak, peaks[chunk])
        for chunk in range(len(peaks)):
            peaks[chunk], of_chunk = np.exp2(peaks[chunk] - peak), 0.0
            for lane in range(DOUBLE_LANES):
                of_chunk += partial.sums[row, chunk, lane]
            total += peaks[chunk] * of_chunk
        for chunk in range(len(peaks)):
            peaks[chunk] /= total
        log_sum = out.log_sums[row] = (peak - length) * _LOG2 + math.log(total)
        out.errors[row] = rounding * (8 * length + 2 * abs(log_sum) + 2 * math.log(size)) + _LEAST_ERROR


@bare_kernel
def _count(
    queries: Floats,
    start: int,
    points: _Class,
    partial: _PartialSums,
    bounds: Floats,
    out: Screened,
    tally: RunningTally,
) -> None:
    tolerance, label = points.ties, points.label
    for row in range(len(out.errors)):
        query, log_sum, error = start + row, out.log_sums[row], out.errors[row]
        tally.low[query, label] = tally.high[query, label] = -log_sum
        margin = error + tolerance.relative * (abs(log_sum) + math.log(len(points.members))) + tolerance.absolute
        bottom, top, undecided = log_sum - margin, log_sum + margin, not margin < _MOST_ERROR
        # A wide kernel makes many examples close, and the exact path is then the quicker.
        terms_left = 64 + len(points.members) // 32
        for chunk in range(0 if undecided else partial.peaks.shape[1]):
            # The factor covers the errors of the terms, of their sum and of `bottom`.
            sums, to_share = partial.sums[row, chunk], 1.001 * partial.peaks[row, chunk]
            for lane in range(DOUBLE_LANES):
                share = sums[lane] * to_share
                bounds[lane] = bottom - share / max(1 - share, 0.0)
            bound = load(bounds, 0)
            for first in range(chunk * _CHUNK, (chunk + 1) * _CHUNK, DOUBLE_LANES):
                own = load(points.log_sums, first)
                close = as_bits(own < top) & ~as_bits(own < bound)
                while close:
                    j, close = first + lowest_bit(close), close & (close - 1)
                    i = points.members[j]
                    if weight_in(tally, query, label, i):
                        term = -points.gamma * squared_distance(queries, query, points.X, i)
                        joined, terms_left = np.logaddexp(points.log_sums[j], term), terms_left - 1
                        count_move(tally, query, label, i, -points.log_sums[j], -joined)
                        undecided |= bottom <= joined < top
            if undecided or terms_left < 0:
                undecided = True
                break
        out.errors[row] = np.inf if undecided else error

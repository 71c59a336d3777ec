"""The Kalman filter of one structural model of a series, which forecasts from each origin as it passes.

A value is z = level + swing + x·β + noise, where x holds the time, the waves of the seasons and the other columns.
In a step, level += momentum, momentum *= φ and swing *= ρ. Each of these, and each wave's β, then gets a shock.

Over h steps, with G(h) = (1 − φʰ)/(1 − φ) and S(h) = (1 − φ²ʰ)/(1 − φ²), the level gains G(h)·momentum. A shock to the
momentum j steps before the end adds φʲ to it, and G(j) to the level. Summed over j < h, shocks of variance 1 thus give
the momentum the variance S, the level (h − 2G + S)/(1 − φ)², and both the covariance (G − S)/(1 − φ).

All variances are in a unit that is left open. They do not depend on the values, so one pass serves several scales of
the target. Each scale has its own means, and estimates its unit from its errors so far.
"""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import inline_kernel, kernel, sum_kernel

LEVEL, MOMENTUM, SWING = 0, 1, 2  # the first three states
PLAIN, ROOT, LOGARITHM = 0, 1, 2  # the scales
# What is said of each forecast. NEAR is the deviation that it would have if it were of the next row.
CENTRE, DEVIATION, NEAR, SCORE = 0, 1, 2, 3
_WILD, _ROWS_TO_KNOW_WILD = 4.0, 8  # in deviations
_RARE = 0.04
_DEVIATION_PER_SIZE = np.sqrt(np.pi / 2)  # of normal errors


class Model(NamedTuple):
    noise: float
    damping: float  # φ
    persistence: float  # ρ
    forgetting: float  # the least weight of the latest error in the unit
    first: Floats  # each state's variance at the start
    shocks: Floats  # each state's variance in a step. For the swing, its variance in the long run


class Rows(NamedTuple):
    steps: Floats
    columns: Floats  # (rows, states): x, after (1, 0, 1) for the level, the momentum and the swing


@sum_kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for place in range(len(first)):
        total += first[place] * second[place]
    return total


@sum_kernel
def _times(matrix: Floats, vector: Floats, product: Floats) -> None:
    for row in range(len(vector)):
        product[row] = _dot(matrix[row], vector)


@sum_kernel
def _subtract_outer(matrix: Floats, vector: Floats) -> None:
    for row in range(len(vector)):
        factor = vector[row]
        for column in range(len(vector)):
            matrix[row, column] -= factor * vector[column]


@inline_kernel
def _unit(size: float, square: float) -> float:
    """A long calm does not wipe out a series' rare jumps."""
    return max(_DEVIATION_PER_SIZE * size, 0.3 * np.sqrt(square))


@inline_kernel
def _back(value: float, scale: int) -> float:
    if scale == LOGARITHM:
        return np.exp(min(value, 300.0))
    return value * abs(value) if scale == ROOT else value


@inline_kernel
def _as_target(mean: float, deviation: float, scale: int) -> tuple[float, float]:
    """Return the centre and the deviation in the target's own units."""
    return _back(mean, scale), (_back(mean + deviation, scale) - _back(mean - deviation, scale)) / 2


@inline_kernel
def _passage(model: Model, n_steps: float) -> tuple[float, float, float, float, float, float]:
    """Return G, φʰ and ρʰ, and what the momentum's shocks add to the level's variance, the covariance and its own."""
    damping, shock = model.damping, model.shocks[MOMENTUM]
    kept = np.exp(n_steps * np.log(damping))
    gained = (1 - kept) / (1 - damping)
    squares = (1 - kept * kept) / (1 - damping * damping)
    # Within a step the sums above do not hold, and the momentum's shocks have not reached the level.
    of_level = max(n_steps - 2 * gained + squares, 0.0) / ((1 - damping) * (1 - damping)) if n_steps > 1 else 0.0
    of_both = (gained - squares) / (1 - damping) if n_steps > 1 else 0.0
    return gained, kept, np.exp(n_steps * np.log(model.persistence)), shock * of_level, shock * of_both, shock * squares


@inline_kernel
def _advance(model: Model, n_steps: float, means: Floats, covariance: Floats) -> None:
    gained, kept, swing_kept, of_level, of_both, of_momentum = _passage(model, n_steps)
    _move(means.T, gained, kept, swing_kept)
    _move(covariance, gained, kept, swing_kept)
    _move(covariance.T, gained, kept, swing_kept)
    covariance[LEVEL, LEVEL] += of_level + n_steps * model.shocks[LEVEL]
    covariance[LEVEL, MOMENTUM] += of_both
    covariance[MOMENTUM, LEVEL] += of_both
    covariance[MOMENTUM, MOMENTUM] += of_momentum
    covariance[SWING, SWING] += (1 - swing_kept * swing_kept) * model.shocks[SWING]
    for state in range(SWING + 1, len(covariance)):
        covariance[state, state] += n_steps * model.shocks[state]


@inline_kernel
def _move(by_state: Floats, gained: float, kept: float, swing_kept: float) -> None:
    for column in range(by_state.shape[1]):
        by_state[LEVEL, column] += gained * by_state[MOMENTUM, column]
        by_state[MOMENTUM, column] *= kept
        by_state[SWING, column] *= swing_kept


@inline_kernel
def _look_ahead(model: Model, n_steps: float, columns: Floats, loadings: Floats) -> float:
    """Fill in how a later value depends on today's states. Return the variance of all that comes in between."""
    gained, _, swing_kept, of_level, _, _ = _passage(model, n_steps)
    wandering = model.shocks[LEVEL]
    for state in range(SWING + 1, len(columns)):
        loadings[state] = columns[state]
        wandering += model.shocks[state] * columns[state] * columns[state]
    loadings[LEVEL] = 1
    loadings[MOMENTUM] = gained
    loadings[SWING] = swing_kept
    return model.noise + of_level + n_steps * wandering + (1 - swing_kept * swing_kept) * model.shocks[SWING]


@kernel
def run(model: Model, past: Rows, values: Floats, asked: Rows, n_known: Ints, found: Floats) -> None:
    """Learn the past rows in turn, and forecast each asked row once its first `n_known` are learnt, which ascend.

    `values` is (rows, scales), with NaN where a scale cannot take the target. `found` is (asked, scales, 4). A score is
    the mean log-likelihood of the forecasts of each next row so far, in the target's own units.
    """
    n_states, n_scales = len(model.first), values.shape[1]
    covariance = np.zeros((n_states, n_states))
    for state in range(n_states):
        covariance[state, state] = model.first[state]
    means = np.zeros((n_scales, n_states))
    for scale in range(n_scales):
        means[scale, LEVEL] = values[0, scale]
    # The mean absolute and the mean squared error, each over the deviation that the model gave it.
    sizes = np.zeros(n_scales)
    squares = np.zeros(n_scales)
    scores = np.zeros(n_scales)
    was_wild = np.zeros(n_scales, np.bool_)
    wild_shares = np.zeros(n_scales)
    gains = np.zeros(n_states)
    loadings = np.zeros(n_states)

    place = 0
    for row in range(n_known[-1]):
        if row and past.steps[row] > past.steps[row - 1]:
            _advance(model, past.steps[row] - past.steps[row - 1], means, covariance)
        _times(covariance, past.columns[row], gains)
        deviation = np.sqrt(_dot(gains, past.columns[row]) + model.noise)
        for state in range(n_states):
            gains[state] /= deviation
        _subtract_outer(covariance, gains)

        # The weight of an error grows with its row's number, so that the early ones fade at any length of history.
        rate = min(3 / (row + 2), 1.0)
        for scale in range(n_scales):
            mean = _dot(means[scale], past.columns[row])
            error = (values[row, scale] - mean) / deviation
            unit = _unit(sizes[scale], squares[scale])
            # A rare wild value teaches no more than a large one. A second in a row shows a change.
            is_wild = row >= _ROWS_TO_KNOW_WILD and abs(error) > _WILD * unit > 0
            if is_wild and not was_wild[scale] and wild_shares[scale] < _RARE:
                error = np.sign(error) * _WILD * unit
            was_wild[scale] = is_wild
            wild_shares[scale] += rate * (is_wild - wild_shares[scale])
            for state in range(n_states):
                means[scale, state] += gains[state] * error
            sizes[scale] += max(rate, model.forgetting) * (abs(error) - sizes[scale])
            squares[scale] += rate * (error * error - squares[scale])
            if row > 2:
                centre, spread = _as_target(mean, unit * deviation, scale)
                spread += 1e-14 * abs(centre) + 1e-150
                miss = min(abs(values[row, PLAIN] - centre) / spread, 1e100)
                # Student's t with 5 degrees of freedom.
                score = -np.log(spread) - 3 * np.log1p(miss * miss / 4)
                scores[scale] += 2 / (row - 1) * (score - scores[scale])

        while place < len(n_known) and n_known[place] == row + 1:
            variance = _look_ahead(model, asked.steps[place] - past.steps[row], asked.columns[place], loadings)
            _times(covariance, loadings, gains)
            later_deviation = np.sqrt(variance + max(_dot(gains, loadings), 0.0))
            for scale in range(n_scales):
                unit = _unit(sizes[scale], squares[scale])
                centre, spread = _as_target(_dot(means[scale], loadings), unit * later_deviation, scale)
                found[place, scale, CENTRE] = centre
                found[place, scale, DEVIATION] = spread
                found[place, scale, NEAR] = spread * min(deviation / later_deviation, 1.0)
                found[place, scale, SCORE] = scores[scale]
            place += 1

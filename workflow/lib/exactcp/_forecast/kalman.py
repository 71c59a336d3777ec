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
from exactcp._forecast.scales import PLAIN, Noise, as_target, note_error, score, unit_of
from exactcp._jit.compiler import inline_kernel, kernel, sum_kernel
from exactcp._jit.sums import dot

LEVEL, MOMENTUM, SWING = 0, 1, 2  # the first three states
# What is said of each forecast. NEAR is the deviation that it would have if it were of the next row.
CENTRE, DEVIATION, NEAR, SCORE = 0, 1, 2, 3
_AGE_OVER_DISTANCE = 15  # a series' rows, over the most by which its far forecasts look ahead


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
def _times(matrix: Floats, vector: Floats, product: Floats) -> None:
    for row in range(len(vector)):
        product[row] = dot(matrix[row], vector)


@sum_kernel
def _subtract_outer(matrix: Floats, vector: Floats) -> None:
    for row in range(len(vector)):
        factor = vector[row]
        for column in range(len(vector)):
            matrix[row, column] -= factor * vector[column]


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


@inline_kernel
def _learn_columns(model: Model, columns: Floats, covariance: Floats, gains: Floats) -> float:
    """Return the deviation of a row's error. Fill in how far the means move for an error of that size."""
    _times(covariance, columns, gains)
    deviation = np.sqrt(dot(gains, columns) + model.noise)
    for state in range(len(gains)):
        gains[state] /= deviation
    _subtract_outer(covariance, gains)
    return deviation


@inline_kernel
def _added_since(model: Model, past: Rows, origin: int, row: int, loadings: Floats) -> float:
    """Return about how much larger a row's variance is from this origin than from the row before. Fill its loadings."""
    near = _look_ahead(model, past.steps[row] - past.steps[max(row - 1, 0)], past.columns[row], loadings)
    far = _look_ahead(model, past.steps[row] - past.steps[origin], past.columns[row], loadings)
    return max(far - near, 0.0)


@kernel
def run(model: Model, past: Rows, values: Floats, asked: Rows, n_known: Ints, found: Floats) -> None:
    """Learn the past rows in turn, and forecast each asked row once its first `n_known` are learnt, which ascend.

    `values` is (rows, scales), and `found` is (asked, scales, 4). A score is the mean over two forecasts of each row so
    far: one from the row before, and one from an origin that moves up only now and then. By the first alone, a model
    that follows the latest rows would always win, however badly it does farther ahead.
    """
    n_states, n_scales = len(model.first), values.shape[1]
    covariance = np.diag(model.first)
    means = np.zeros((n_scales, n_states))
    for scale in range(n_scales):
        means[scale, LEVEL] = values[0, scale]
    noise = Noise(np.zeros(n_scales), np.zeros(n_scales), np.zeros(n_scales), np.zeros(n_scales))
    scores = np.zeros(n_scales)
    origin, means_then, units_then = 0, means.copy(), np.zeros(n_scales)
    gains, loadings = np.zeros(n_states), np.zeros(n_states)
    usual_deviation = np.inf

    place = 0
    for row in range(n_known[-1]):
        if row and past.steps[row] > past.steps[row - 1]:
            _advance(model, past.steps[row] - past.steps[row - 1], means, covariance)
        deviation = _learn_columns(model, past.columns[row], covariance, gains)
        # The least of late, since a row with unusual columns has a larger one.
        usual_deviation = min(deviation, 1.01 * usual_deviation)
        deviation_then = np.sqrt(deviation * deviation + _added_since(model, past, origin, row, loadings))
        for scale in range(n_scales):
            mean, target = dot(means[scale], past.columns[row]), values[row, PLAIN]
            if row > 2:
                near = score(mean, unit_of(noise, scale) * deviation, scale, target)
                far = score(dot(means_then[scale], loadings), units_then[scale] * deviation_then, scale, target)
                scores[scale] += 2 / (row - 1) * ((near + far) / 2 - scores[scale])
            error = note_error(noise, scale, row, (values[row, scale] - mean) / deviation, model.forgetting)
            for state in range(n_states):
                means[scale, state] += gains[state] * error

        if row - origin >= row // _AGE_OVER_DISTANCE:
            origin, means_then = row, means.copy()
            for scale in range(n_scales):
                units_then[scale] = unit_of(noise, scale)

        while place < len(n_known) and n_known[place] == row + 1:
            variance = _look_ahead(model, asked.steps[place] - past.steps[row], asked.columns[place], loadings)
            _times(covariance, loadings, gains)
            later_deviation = np.sqrt(variance + max(dot(gains, loadings), 0.0))
            for scale in range(n_scales):
                centre, spread = as_target(dot(means[scale], loadings), unit_of(noise, scale) * later_deviation, scale)
                found[place, scale, CENTRE] = centre
                found[place, scale, DEVIATION] = spread
                found[place, scale, NEAR] = spread * min(usual_deviation / later_deviation, 1.0)
                found[place, scale, SCORE] = scores[scale]
            place += 1

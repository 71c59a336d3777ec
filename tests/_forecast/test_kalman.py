"""The filter against the plain definition: the joint normal distribution of all values, built one step at a time."""

import numpy as np
import pytest

from exactcp._forecast import kalman, scales


def joint_covariance(model, steps, columns):
    n_states = len(model.first)
    move = np.eye(n_states)
    move[kalman.LEVEL, kalman.MOMENTUM] = 1
    move[kalman.MOMENTUM, kalman.MOMENTUM] = model.damping
    move[kalman.SWING, kalman.SWING] = model.persistence
    shocks = model.shocks.copy()
    shocks[kalman.SWING] *= 1 - model.persistence**2
    at_step = [np.diag(model.first)]
    for _ in range(steps[-1]):
        at_step.append(move @ at_step[-1] @ move.T + np.diag(shocks))
    joint = model.noise * np.eye(len(steps))
    for late, early in zip(*np.tril_indices(len(steps)), strict=True):
        moved = np.linalg.matrix_power(move, steps[late] - steps[early]) @ at_step[steps[early]]
        joint[late, early] += columns[late] @ moved @ columns[early]
        joint[early, late] = joint[late, early]
    return joint


@pytest.mark.parametrize("seed", range(4))
def test_a_forecast_is_the_conditional_distribution_with_gaps_and_shared_times(seed):
    rng = np.random.default_rng(seed)
    steps = np.append(0, rng.choice([0, 1, 1, 4], size=7).cumsum())
    steps = np.append(steps, steps[-1] + [1, 2, 9])
    columns = np.column_stack([np.tile([1, 0, 1], (11, 1)), rng.normal(size=(11, 2))])
    model = kalman.Model(0.4, 0.85, 0.6, 0.0, rng.uniform(0.5, 3, 5), rng.uniform(0, 0.5, 5))
    y = rng.uniform(5, 9, 8)
    values = np.column_stack([y, np.sqrt(y), np.log(y)])
    found = np.empty((3, 3, 4))
    past, asked = (kalman.Rows(steps[rows].astype(float), columns[rows]) for rows in (slice(8), slice(8, None)))
    kalman.run(model, past, values, asked, np.full(3, 8), found)

    joint = joint_covariance(model, steps, columns)
    weights = np.linalg.solve(joint[:8, :8], joint[:8, 8:]).T
    means = values[0] + weights @ (values - values[0])
    expected = np.column_stack([means[:, 0], means[:, 1] ** 2, np.exp(means[:, 2])])
    np.testing.assert_allclose(found[:, :, kalman.CENTRE], expected)
    deviations = np.sqrt(np.diag(joint[8:, 8:] - weights @ joint[:8, 8:]))
    in_own_unit = found[:, scales.PLAIN, kalman.DEVIATION]
    np.testing.assert_allclose(in_own_unit / in_own_unit[0], deviations / deviations[0])

"""The benchmark's metric, against values known in closed form."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from exactcp_studies.crps.trial import crps_on_grid, grid_around, linear_cdf, trials

# The expected CRPS of a standard normal distribution on its own draws.
OF_UNIT_NOISE = 1 / np.sqrt(np.pi)


def test_the_grid_reaches_a_twentieth_past_the_targets():
    np.testing.assert_allclose(grid_around(np.array([30.0, 10, 15])), np.linspace(9, 31, 200))


def test_the_score_of_a_normal_distribution():
    grid, y = np.linspace(-8, 8, 4000), norm.ppf((np.arange(200) + 0.5) / 200)
    assert crps_on_grid(y, np.tile(norm.cdf(grid), (200, 1)), grid) == pytest.approx(OF_UNIT_NOISE, rel=2e-3)


def test_the_linear_model_reads_categories_and_columns_of_any_scale():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"large": rng.normal(0, 1e6, 4000), "small": rng.normal(0, 1e-4, 4000), "kind": ["a", "b"] * 2000})
    y = (1e4 * X.small + 2 * (X.kind == "b")).to_numpy() + rng.normal(size=4000)
    new, grid = pd.DataFrame({"large": 0, "small": [1e-4, -1], "kind": "b"}), grid_around(y)
    usual, far_below = linear_cdf(X, y, new, grid)
    np.testing.assert_allclose(usual, norm.cdf(grid, 3), atol=0.04)
    np.testing.assert_allclose(far_below, 1)


@pytest.mark.slow
def test_both_models_come_near_the_true_distribution():
    rng = np.random.default_rng(0)
    x = rng.normal(size=1000)
    (trial,) = trials(pd.DataFrame({"x": x, "target": 3 * x + rng.normal(size=1000)}), 1, seed=0)
    assert trial["linear_crps"] == pytest.approx(OF_UNIT_NOISE, rel=0.12)
    assert trial["crps"] == pytest.approx(trial["linear_crps"], rel=0.06)

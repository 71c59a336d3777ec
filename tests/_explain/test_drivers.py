"""The stand-in of a regressor."""

import numpy as np
import pytest

from exactcp._conformal.bag import Bag
from exactcp._explain.drivers import TargetDrivers


@pytest.mark.slow
def test_a_few_wild_answers_hide_no_driver():
    X = np.random.default_rng(0).normal(size=(3000, 2))
    predictions = np.where(np.arange(3000) < 10, 1e80, 3 * X[:, 0])
    glance = predictions[:, None] + [0, -1, 1]
    drivers = TargetDrivers.fit(Bag(X, None, categorical=np.zeros(2, bool)), glance, X, 1)
    assert drivers.least_effect < 0.1
    assert drivers.stand_in.effects(np.array([[1.0, 0.0]]))[0] == pytest.approx([1.5, 0], abs=0.3)

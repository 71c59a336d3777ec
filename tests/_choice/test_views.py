"""The scale and the wild targets of a small table, as functions of the bag with the test row in it."""

import numpy as np
import pytest

from cases import assert_exact, each, full
from exactcp._choice.views import View, zones
from exactcp.measures import AutoResidual
from identity import assert_identity


def table(name, n=51):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2))
    y = X[:, 0] + 0.3 * rng.normal(size=n)
    if name == "magnitudes":
        return X, np.exp(3 * y)
    if name == "nearly magnitudes":
        # Without one of its smallest or largest targets, this bag is seen on the plain scale.
        sizes = np.sort(np.exp(y))
        return X, np.exp(y * np.log(101) / np.log(sizes[-2] / sizes[n // 10]))
    low, high = np.sort(y[1:])[[1, -1]]
    y[0] = {"wild": 1e6, "barely wild": high + 10.01 * (high - low)}[name]
    return X, y


TABLES = ["magnitudes", "nearly magnitudes", "wild", "barely wild"]


@each("name", TABLES)
def test_a_zone_has_the_view_of_each_of_its_candidates(name):
    _, y = table(name)
    found = zones(y[:-1])
    assert len(found) > 2
    sizes = 10 ** np.random.default_rng(1).uniform(-4, 8, 200)
    ends = np.array([zone.low for zone in found[1:]])
    for candidate in np.concatenate([sizes, -sizes, y, ends, np.nextafter(ends, -np.inf)]):
        (zone,) = (zone for zone in found if zone.low <= candidate < zone.high)
        assert zone.view == View.of(np.append(y[:-1], candidate))


@pytest.mark.slow
@each("name", TABLES)
def test_the_identity(name, ranks_alone):
    X, y = table(name)
    assert View.of(y) != View(None, ())
    assert len(set(assert_identity(full(AutoResidual(), random_state=0), X, y))) > 45


@pytest.mark.slow
@each("name", ["magnitudes", "wild"])
def test_optimized_equals_standard(name):
    X, y = table(name)
    assert_exact(AutoResidual(), X[:-1], y[:-1], X[-1:], random_state=0)


def test_a_level_that_a_wild_example_decides_is_finite():
    X, y = table("wild", 100)
    model = full(AutoResidual(), random_state=0).fit(X[:99], y[:99])
    np.testing.assert_allclose(model.predict_interval(X[99:], 0.99), [[-1e6, 1e6]], rtol=1e-4)

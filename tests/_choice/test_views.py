"""The scale and the wild targets of a small table, as functions of the bag with the test row in it."""

from dataclasses import replace
from itertools import chain

import numpy as np
import pytest

from cases import assert_exact, each, full
from exactcp._choice.cutting import Wanted
from exactcp._choice.views import PLAIN, Outline, zones
from exactcp._conformal.models import RegressionModel
from exactcp._conformal.p_values import Reference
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
        return X, np.exp(y * np.log(101) / np.log(sizes[-3] / sizes[n // 10 + 1]))
    if name == "nearly a tenth are zero":
        return X, np.append(np.zeros(n // 10), np.exp(3 * y[n // 10 :]))
    if name == "two with a reason":
        X[:2, 1], y[:2] = 0.5, [1e6, 1.1e6]
        return X, y
    low, high = np.sort(y[1:])[[2, -2]]
    y[0] = {"wild": 1e6, "barely wild": high + 10.01 * (high - low)}[name]
    return X, y


TABLES = ["magnitudes", "nearly magnitudes", "nearly a tenth are zero", "two with a reason", "wild", "barely wild"]


@pytest.mark.slow
def test_a_zone_has_the_outline_of_each_of_its_candidates():
    rng = np.random.default_rng(1)
    for _ in range(60):
        n = rng.integers(49, 70)
        y = np.round(rng.lognormal(0, rng.choice([0.3, 2]), n) - rng.choice([0, 0, 1]), rng.choice([0, 9]))
        # Ties just short of a tenth or of three quarters, and far targets.
        y[: rng.choice([0, (n + 1) // 10, n - 2 * ((n + 1) // 4) + 1, 3 * n // 4])] = rng.choice([0, np.median(y)])
        y[n - rng.integers(5) :] *= 10 ** rng.uniform(0, 4)
        found = zones(y)
        assert len(found) < 40
        ends = np.array([zone.low for zone in found[1:]])
        sizes = 10 ** rng.uniform(-6, 7, 60)
        for candidate in np.concatenate([sizes, -sizes, y, y + 1e-3, ends, np.nextafter(ends, -np.inf)]):
            (zone,) = (zone for zone in found if zone.low <= candidate < zone.high)
            assert zone.outline == Outline.of(np.append(y, candidate))


@pytest.mark.slow
@each("name", TABLES)
def test_the_identity(name, ranks_alone):
    X, y = table(name)
    assert Outline.of(y).view(X) != PLAIN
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


def test_logarithms_do_not_explode_beyond_the_examples():
    X, y = table("magnitudes", 100)
    answers = full(AutoResidual(), random_state=0).fit(X, y).predict_frame([[999, 0]], quantiles=[0.5])
    assert (answers.abs() < 1e7 * y.max()).all(axis=None)


@each("name", ["magnitudes", "two with a reason", "wild", "leaning", "ties"])
def test_regions_lose_nothing_by_the_parts_that_they_skip(name):
    X, y = table(name if name in TABLES else "wild")
    if name not in TABLES:
        y = np.exp(X[:, 0] / 2) * np.random.default_rng(2).exponential(size=len(y))
    if name == "ties":
        X, y = X.round(), y.round()
    state, rng = full(AutoResidual(), random_state=0).fit(X, y)._state, np.random.default_rng(3)
    model, rows = state.model, np.vstack([X[:2], rng.normal(size=(2, 2))])
    strata = replace(state.strata, groups=np.arange(len(y)) % 2.0, given_weights=rng.uniform(0.2, 1, len(y)))
    reference = Reference.of(strata, 4, np.array([0.0, 1, 0, 1]), np.array([1, 0.5, 0.1, 30]))
    thresholds = np.column_stack([reference.thresholds(level) for level in (0.3, 0.8)])

    fast, plain = (kind.regions(model, rows, thresholds, reference, 1) for kind in (type(model), RegressionModel))
    for found, expected in zip(chain(*fast), chain(*plain), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-12)


def test_regions_skip_most_parts():
    X, y = table("wild")
    model = full(AutoResidual(), random_state=0).fit(X[1:], y[1:])._state.model.model.own
    wanted = [Wanted(), Wanted(-50.0, 50.0, np.ones(50, np.int64), 40)]
    every, kept = model.wanted_stretches(X[[0, 0]], wanted, 1)
    assert 0 < len(kept) < len(every) / 2

"""Scores that lean to one side, and targets beyond the ends of their range."""

import numpy as np
import pytest

from cases import among_all, each, full
from exactcp import InductiveConformalRegressor
from exactcp._choice.lean import lean_of, leans
from exactcp._conformal.ends import strays
from exactcp._conformal.regions import centre_targets, weight_below
from exactcp._conformal.stretches import Stretch, regions_in
from exactcp.measures import AutoResidual
from identity import assert_identity

ESTIMATORS = [full, InductiveConformalRegressor]


@each("skew", [0.3, 1.0, 1.8, 4.0])
def test_skewed_lines_against_their_scores(skew):
    rng, stratum = np.random.default_rng(0), among_all(30).stratum(0)
    targets, spreads = centre_targets(rng.normal(size=30), True, 1e-10), rng.lognormal(size=31)
    stretch = Stretch(0.3, rng.normal(size=30), 0.8 * rng.normal(size=30), spreads, skew=skew)
    candidates = 2 * rng.standard_cauchy(400)
    u = (candidates - targets.offset - 0.3)[:, None]
    z = np.hstack([stretch.residuals + stretch.slopes * u, u]) / spreads
    scores = np.where(z > 0, z / skew, -z * skew)
    below = (scores[:, :-1] < scores[:, -1:]).sum(axis=1)
    assert [weight_below(stretch.lines(targets, stratum), t)[0] for t in candidates[:, None]] == below.tolist()
    (region,) = regions_in([stretch], np.array([15]), targets, stratum)
    np.testing.assert_array_equal(
        ((region[:, :1] <= candidates) & (candidates <= region[:, 1:])).any(axis=0), below < 15
    )


@each("seed", range(4))
def test_the_leans_along_a_line_against_the_definition(seed):
    rng = np.random.default_rng(seed)
    z, slopes, v = rng.exponential(size=60) - 1, 0.05 * rng.normal(-0.5, size=60), rng.uniform(-50, 50, 1000)
    starts, found = zip(*((start, tuple(lean)) for start, *lean in leans(z, slopes, 1e-9, -50.0, 50.0)), strict=True)
    assert len(set(found)) > 4
    assert [found[i - 1] for i in np.searchsorted(starts, v)] == [lean_of(z + slopes * each, 1e-9) for each in v]


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([-1, 0, 3], [-1, 0, 0]),
        ([-1, -2, 3], [0, 0, 0]),
        ([-1, -1, 3], [0, 0, 0]),
        ([1, 2, 3], [0, 0, 0]),
        ([9, 1] + [5] * 6, [1, -1] + [0] * 6),
        ([9, 1] + [5] * 5, [0] * 7),
        ([-1], [0]),
    ],
)
def test_which_targets_stray(y, expected):
    assert strays(np.array(y, float)).tolist() == expected


@pytest.mark.slow
@pytest.mark.parametrize("outer", [[-0.5], [-0.5, -0.2], [9.0] * 6 + [11.0], [-1.0] + [9.0] * 6 + [11.0], [9.0] * 6])
def test_the_identity_with_strays(outer):
    rng = np.random.default_rng(1)
    y = np.append(outer, rng.uniform(0, 4, 10))
    p = assert_identity(full(AutoResidual(), random_state=0), rng.normal(size=(len(y), 1)), y)
    is_stray = strays(y) != 0
    np.testing.assert_allclose(p[is_stray], is_stray.sum() / len(y))


def test_the_identity_where_the_lean_changes_with_the_test_row():
    rng = np.random.default_rng(4)
    X = rng.normal(size=(40, 1))
    y = 5 * X[:, 0] + rng.exponential(size=40)
    assert_identity(full(AutoResidual(), random_state=0), X, y)
    model = full(AutoResidual(), random_state=0).fit(X[1:], y[1:])._state.model
    assert len({each.skew for each in next(model.stretches(X[:1], 1)) if y.min() < each.low < y.max()}) > 1


@pytest.mark.slow
@each("n", [50, 1600])
@each("estimator", ESTIMATORS)
def test_nothing_goes_below_zero_or_past_a_cap(estimator, n):
    rng = np.random.default_rng(2)
    X = rng.normal(size=(n + 30, 2))
    y, rows = (3 + 4 * X[:n, 0] + rng.normal(size=n)).clip(0, 6), 2 * X[n:]
    model = estimator(AutoResidual(), random_state=0).fit(X[:n], y)
    for found in model.predict_interval(rows), model.predict_quantiles(rows, [0.1, 0.5, 0.9]), model.predict(rows):
        assert found.min() >= 0 and found.max() <= 6
    assert (model.predict_interval(rows).min(), model.predict_interval(rows).max()) == (0, 6)
    assert model.predict_p(rows, np.tile([-1e-9, 6.001], 15)).max() <= 1 / 26
    with pytest.warns(UserWarning, match="needs at least"):
        assert np.isinf(model.predict_interval(rows[:1], 0.9999)).all()


@pytest.mark.slow
@each("side", [1, -1])
@each("n", [500, 3000])
@each("estimator", ESTIMATORS)
def test_intervals_follow_skewed_noise(estimator, n, side):
    rng = np.random.default_rng(3)
    X = rng.uniform(-1, 1, size=(n + 20, 1))
    model = estimator(AutoResidual(), random_state=0).fit(X[:n], 5 * X[:n, 0] + side * rng.exponential(size=n))
    short, long = np.sort(side * (model.predict_interval(X[n:], 0.95) - 5 * X[n:])).mean(axis=0)
    # The shortest interval is 0 to 3, and one that is even about the mean is −1 to 3.
    assert short > -0.7
    assert 2.3 < long < 3.8


def test_a_lean_is_centred_on_the_quartile_of_the_short_side():
    z = np.random.default_rng(5).exponential(size=400) - 1
    (shift, skew), mirrored = lean_of(z, 1e-9), lean_of(-z, 1e-9)
    assert abs(np.log2(shift / np.quantile(z, 0.25))) < 0.26
    assert (skew, mirrored) == (1.8, (-shift, 1 / 1.8))
    assert lean_of(z - np.median(z), 1e-9) == lean_of(1e-12 * z, 1e-9) == (0, 1)

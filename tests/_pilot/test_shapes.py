"""Each row's scale, its quantile forest, and the learners' gradients."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.stats import norm

from cases import each
from exactcp._pilot.bins import Bins
from exactcp._pilot.network import _Layers
from exactcp._pilot.process import loss_and_gradient
from exactcp._pilot.quantile_forest import QuantileForest
from exactcp._pilot.ridge import ridge
from exactcp._pilot.shapes import LEVELS, SCORES, Atoms, Shapes

NO_ATOMS = Atoms(*np.empty((3, 0)))


def test_a_normal_shape_is_straight_without_end():
    shapes = Shapes(10 + 2 * SCORES[None], NO_ATOMS)
    np.testing.assert_allclose(shapes.targets([[-50, 0.1, 1e6]]), [[-90, 10.2, 2_000_010]])
    np.testing.assert_allclose(shapes.spans([13.0]), [[1.5, 1.5]])
    assert shapes.means(np.array([0.5])) == pytest.approx(11)


def test_a_span_is_just_the_scores_that_give_its_target():
    rng = np.random.default_rng(0)
    steps = rng.exponential(size=(200, len(SCORES))) * rng.integers(2, size=(200, len(SCORES)))
    steps[:, [1, -1]] += 0.1
    shapes = Shapes(steps.cumsum(axis=1), Atoms(*np.array([[3.0, 7.0], [2.5, 6.0], [4.0, 7.0]])))
    targets = np.append(rng.uniform(-5, 25, 100), rng.choice([3.0, 7.0], 100))[:, None]
    spans = shapes.spans(targets[:, 0])
    assert (shapes.targets(spans) * [1, -1] >= targets * [1, -1]).all()
    assert (shapes.targets(np.nextafter(spans, [-np.inf, np.inf])) * [1, -1] < targets * [1, -1]).all()
    assert (np.diff(spans[100:]) > 0).all()


def test_an_atom_gets_its_share_though_the_quantiles_miss_it():
    y = np.maximum(np.random.default_rng(1).normal(size=2000) - norm.ppf(0.7), 0)
    knots = np.tile(SCORES, (2000, 1))
    shapes = Shapes(knots[:1], Atoms.fit(y, knots))
    assert norm.cdf(shapes.spans([0.0])[0, 1]) == pytest.approx(np.mean(y == 0), abs=0.05)
    assert shapes.openness() == pytest.approx(1 - 0.7**3, abs=0.08)


@each("has_signal", [False, True])
def test_the_forest_finds_the_quantiles_and_no_more(has_signal):
    rng = np.random.default_rng(2)
    X = rng.uniform(-1, 1, size=(3000, 3))
    centres = 3.0 * (X[:, 0] > 0) * has_signal
    y = centres + rng.exponential(size=3000)
    codes = Bins(X).codes(X)
    forest, left_out = QuantileForest.fit(codes[:, :2000].copy(), y[:2000], np.arange(2000), 3, 0, 1)
    inner = (LEVELS > 0.1) & (LEVELS < 0.9)
    errors = np.vstack([left_out, forest.quantiles(codes[:, 2000:])]) - centres[:, None] + np.log1p(-LEVELS)
    assert np.median(np.abs(errors[:, inner]), axis=0).max() < 0.25
    # A row's own target does not show in its left-out quantiles.
    assert abs(np.corrcoef(errors[:2000, len(SCORES) // 2], (y - centres)[:2000])[0, 1]) < 0.07


def test_a_flat_ridge_does_not_show_the_left_out_target():
    Y = np.random.default_rng(3).normal(size=(50, 1))
    np.testing.assert_allclose(ridge(np.zeros((50, 1)), Y, slice(None)).left_out, Y.mean())


def test_the_gradient_of_the_gaussian_process():
    rng = np.random.default_rng(4)
    S, Y, logs = rng.normal(size=(20, 3)), rng.normal(size=(20, 2)), rng.normal(size=4) / 2
    expected = approx_fprime(logs, lambda at: loss_and_gradient(at, S, Y)[0], 1e-6)
    np.testing.assert_allclose(loss_and_gradient(logs, S, Y)[1], expected, atol=1e-4)


def test_the_gradient_of_the_network():
    rng, widths = np.random.default_rng(5), [3, 4, 4, 2]
    values, x, by_output = (rng.normal(size=shape) for shape in [(1, _Layers.size(widths)), (1, 6, 3), (1, 6, 2)])
    layers, gradient = _Layers.within(values, widths), np.zeros_like(values)
    taken, slopes, _ = layers.forward(x)
    layers.backward(x, taken, slopes, by_output, _Layers.within(gradient, widths))
    expected = approx_fprime(values[0], lambda at: np.sum(_Layers.within(at[None], widths).forward(x)[-1] * by_output))
    np.testing.assert_allclose(gradient[0], expected, atol=1e-4)

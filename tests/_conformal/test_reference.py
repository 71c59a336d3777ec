"""Weights, groups and classes in the reference: every shortcut against the formula, applied to all scores."""

from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy.optimize import isotonic_regression

from cases import each, examples, full
from exactcp import InductiveConformalClassifier, InductiveConformalRegressor
from exactcp._conformal import venn_abers
from exactcp._conformal.distributions import LOWER, UPPER
from exactcp._conformal.p_values import Reference
from exactcp._conformal.strata import Strata
from exactcp._conformal.ties import Tolerance
from exactcp.measures import (
    KDE,
    KNN,
    LSSVM,
    Forest,
    ForestResidual,
    KNNResidual,
    RegressionMeasure,
    RidgeResidual,
    SimplifiedKNN,
)

WEIGHTS = {
    "none": lambda rng, n: None,
    "small whole numbers": lambda rng, n: rng.integers(0, 4, n).astype(float),
    "of every size": lambda rng, n: rng.lognormal(0, 2, n),
}
# The larger size takes the search's tiles, the screen of KDE and the window of ridge regression.
SIZES = [(40, 6), (3000, 140)]
SHAPES = ["normal", "integers"]


class FromMedian(RegressionMeasure):
    def score(self, X, y, x, target):
        return abs(target - np.median(y))


def weighted(estimator, shape, size, weights, task):
    """Return a model, test rows, their reference, and each row's given weight of every example and last of itself."""
    (n, n_test), rng = size, np.random.default_rng(0)
    X, y, X_test = examples(shape, n, n_test=n_test, task=task)
    state = estimator.fit(X, y)._state
    n = len(state.strata.y)
    # The last row's group has no examples.
    groups, new = rng.integers(0, 3, n).astype(float), np.append(rng.integers(0, 3, n_test - 1), 7.0)
    given = WEIGHTS[weights](rng, n)
    own = None if given is None else rng.uniform(0.5, 3, n_test)
    reference = Reference.of(replace(state.strata, groups=groups, given_weights=given), n_test, new, own)
    by_row = (groups == new[:, None]) * (1.0 if given is None else given)
    return state.model, X_test, reference, np.column_stack([by_row, np.ones(n_test) if own is None else own])


def by_the_formula(scores, tolerance, weights, tau=1.0):
    low, high = tolerance.band(scores[-1:])
    above, at_least = weights[:-1] @ (scores[:-1] > high), weights[:-1] @ (scores[:-1] >= low)
    return (above + tau * (at_least - above + weights[-1])) / weights.sum()


@pytest.mark.slow
@each("weights", WEIGHTS)
@each(
    ("shape", "mondrian", "size"),
    [*product(SHAPES, [False, True], SIZES[:1]), *zip(SHAPES, [False, True], SIZES[1:] * 2, strict=True)],
)
@each("measure", [KNN(3), SimplifiedKNN(3), KDE(0.5), LSSVM(), Forest(10), "inductive"])
def test_classes(measure, size, shape, mondrian, weights):
    estimator = (
        InductiveConformalClassifier(random_state=0) if measure == "inductive" else full(measure, random_state=0)
    )
    model, X, reference, by_row = weighted(
        estimator.set_params(mondrian=mondrian), shape, size, weights, "classification"
    )
    tally = model.tally(X, reference, 2)
    for row, scores in enumerate(model.scores(X, 1)):
        of_label = [np.append((model.bag.y == label) | (not mondrian), True) * by_row[row] for label in range(3)]
        expected = [by_the_formula(scores[label], model.tolerance, of_label[label], 0.25) for label in range(3)]
        np.testing.assert_allclose(reference.p_values(tally.at_least, tally.above, 0.25)[row], expected, atol=1e-12)


@pytest.mark.slow
@each("weights", WEIGHTS)
@each(
    ("estimator", "size", "shape"),
    [
        *product(map(full, [KNNResidual(1), KNNResidual(4), RidgeResidual()]), SIZES, SHAPES),
        *product([full(ForestResidual(10), random_state=0)], SIZES[:1], SHAPES),
        *product([InductiveConformalRegressor(RidgeResidual(), random_state=0)], SIZES[1:], SHAPES),
        # A search among candidates misses a region that is a single whole number.
        (InductiveConformalRegressor(FromMedian(), random_state=0), SIZES[0], "normal"),
    ],
)
def test_targets_and_regions(estimator, size, shape, weights):
    model, X, reference, by_row = weighted(estimator, shape, size, weights, "regression")
    levels, rng = [0.5, 0.85], np.random.default_rng(1)
    regions = model.regions(X, np.column_stack([reference.thresholds(level) for level in levels]), reference, 1)
    # Just inside and outside the regions' ends, and anywhere.
    ends = np.clip([[row[level][0, 0], row[level][-1, 1]] for level in (0, 1) for row in regions], -50, 50)
    ends = ends.reshape(2, len(X), 2).transpose(0, 2, 1).reshape(4, -1)
    for y in [*(ends - 1e-6), *(ends + 1e-6), rng.normal(1, 2, len(X)), rng.integers(0, 4, len(X)) + 0.0]:
        p = reference.p_values(reference.totals[:, 0, None] - np.c_[model.weight_below(X, y, reference, 1)])[:, 0]
        rows = zip(model.scores_at(X, y, 1), by_row, strict=True)
        np.testing.assert_allclose(p, [by_the_formula(each[0], tie, w) for (each, tie), w in rows], atol=1e-12)
        for place, level in enumerate(levels):
            inside = [
                ((row[place][:, 0] <= t) & (t <= row[place][:, 1])).any() for row, t in zip(regions, y, strict=True)
            ]
            np.testing.assert_array_equal(inside, p > float(1 - Fraction(str(level))))


@each("weights", WEIGHTS)
def test_quantiles_are_those_of_the_weighted_residuals(weights):
    estimator = InductiveConformalRegressor(RidgeResidual(), random_state=0)
    model, X, reference, by_row = weighted(estimator, "normal", (400, 6), weights, "regression")
    for row, distribution in enumerate(model.distributions(X, reference, 1)):
        for side in (UPPER, LOWER):
            residuals = np.append(side * model.residuals, np.inf)
            expected = side * np.quantile(residuals, 0.83, weights=by_row[row], method="inverted_cdf")
            bound = distribution.bound(side, reference.thresholds(0.83)[row])
            assert bound == pytest.approx(model.predict(X, 1)[row] + expected)


def test_probabilities_are_a_weighted_isotonic_fit():
    rng = np.random.default_rng(0)
    predictions, y, weights = rng.random((31, 2)), rng.integers(0, 2, 30), rng.lognormal(size=31)
    reference = Reference.of(Strata(y, 2, given_weights=weights[:-1]), 1, weights=weights[-1:])
    order = np.argsort(predictions[:, 1])
    fits = [isotonic_regression(np.append(y, label)[order], weights=weights[order]).x for label in (0, 1)]
    bounds = venn_abers.bounds([predictions] * 2, reference, Tolerance(0.0), shared=False)
    np.testing.assert_allclose(bounds[1], [fit[order == 30].item() for fit in fits])


@each("factor", [1e-200, 0.1, 1 / 7, 3e150])
def test_equal_weights_are_no_weights_to_the_last_bit(factor):
    plain = Reference.of(Strata(np.zeros(19, int)), 1)
    scaled = Reference.of(Strata(np.zeros(19, int), given_weights=np.full(19, factor)), 1, weights=np.full(1, factor))
    assert scaled.p_values(scaled.weights(0)[0, :3].sum()) == plain.p_values(3) == 4 / 20
    assert scaled.thresholds(0.9) == plain.thresholds(0.9) == 18


@pytest.mark.slow
def test_likelihood_ratios_keep_the_level_under_a_shift():
    """The examples' x is N(0, 1) and the test rows' is N(1, 1). The noise grows with x."""
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        x = rng.normal(size=220) + (np.arange(220) >= 200)
        y, ratios = x + rng.normal(size=220) * np.exp(x / 2), np.exp(x - 0.5)
        state = full(RidgeResidual()).fit(x[:200, None], y[:200])._state
        shifted = Reference.of(replace(state.strata, given_weights=ratios[:200]), 20, weights=ratios[200:])
        covered.append(
            [
                state.model.weight_below(x[200:, None], y[200:], reference, 1) < reference.thresholds(0.9)
                for reference in (Reference.of(state.strata, 20), shifted)
            ]
        )
    plain, with_ratios = np.mean(covered, axis=(0, 2))
    assert plain < 0.8
    assert 0.88 < with_ratios < 0.95

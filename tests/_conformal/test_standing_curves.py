"""The shortcut to Venn–Abers probabilities against their definition."""

import numpy as np
import pytest

from cases import each
from exactcp._conformal import venn_abers
from exactcp._conformal.p_values import Reference
from exactcp._conformal.standing_curves import Joined, StandingCurves
from exactcp._conformal.strata import Strata, cumulative
from exactcp._conformal.ties import Tolerance

N_ROWS = 6
PREDICTIONS = {
    "distinct": (lambda rng, shape: rng.random(shape), Tolerance(0.0)),
    "equal": (lambda rng, shape: rng.integers(0, 6, shape) / 5, Tolerance(0.0)),
    # Ties form chains here, which a moved example breaks or joins.
    "chained": (lambda rng, shape: rng.random(shape), Tolerance(0.0, 0.01)),
    "chained and equal": (lambda rng, shape: rng.integers(0, 90, shape) / 89, Tolerance(0.02)),
    "infinite": (lambda rng, shape: rng.choice([-np.inf, 0.3, 0.6, np.inf], shape), Tolerance(1e-9)),
}


def joined_at_random(rng, draw, standing):
    n, n_classes = standing.shape
    moved = [rng.permutation(n)[: rng.integers(0, 6)] for _ in range(N_ROWS)]
    examples = np.concatenate(moved)
    shape = len(examples), n_classes
    unlike = np.where(rng.random(shape) < 0.5, standing[examples], draw(rng, shape))
    alike = np.where(rng.random(shape) < 0.3, unlike, draw(rng, shape))
    return Joined(draw(rng, (N_ROWS, n_classes)), cumulative([*map(len, moved)]), examples, unlike, alike)


def by_label(standing, joined, row):
    moves = slice(*joined.ends[row : row + 2])
    for label in range(standing.shape[1]):
        predictions = np.vstack([standing, joined.own[row]])
        predictions[joined.examples[moves]] = joined.unlike[moves]
        predictions[joined.examples[moves], label] = joined.alike[moves, label]
        yield predictions


def reference_at_random(rng, y, n_classes, kind):
    groups = own_groups = weights = own_weights = None
    if "groups" in kind:
        # The last group has no examples.
        groups, own_groups = rng.integers(0, 2, len(y)).astype(float), np.arange(N_ROWS) % 3.0
    if "weights" in kind:
        weights = rng.lognormal(sigma=3, size=len(y)) * (rng.random(len(y)) < 0.9)
        own_weights = np.append([0, 1e250], rng.lognormal(sigma=3, size=N_ROWS - 2))
    return Reference.of(Strata(y, n_classes, "classes" in kind, groups, weights), N_ROWS, own_groups, own_weights)


def assert_as_defined(rng, name, n, n_classes, kind, shared):
    draw, tolerance = PREDICTIONS[name]
    standing = draw(rng, (n, n_classes))
    y = (standing + rng.random(standing.shape)).argmax(axis=1)
    joined, reference = joined_at_random(rng, draw, standing), reference_at_random(rng, y, n_classes, kind)
    found = StandingCurves(tolerance).bounds(standing.copy, joined, reference, shared)
    for row in range(N_ROWS):
        expected = venn_abers.bounds(by_label(standing, joined, row), reference.take([row]), tolerance, shared)
        np.testing.assert_allclose(found[row], expected, rtol=0, atol=1e-10)


@each("name", PREDICTIONS)
@each("kind", ["plain", "weights", "groups and classes", "groups and weights"])
def test_edits_of_the_standing_curves_give_the_defined_bounds(name, kind):
    rng = np.random.default_rng(0)
    for n, n_classes, shared in [(1, 2, True), (80, 2, False), (5, 3, True), (60, 4, True), (150, 3, False)]:
        assert_as_defined(rng, name, n, n_classes, kind, shared)


def test_the_weights_of_many_classes_do_not_overflow():
    rng = np.random.default_rng(1)
    standing, y = rng.random((60, 40)), rng.integers(0, 40, 60)
    reference = Reference.of(Strata(y, 40, given_weights=rng.uniform(0.5, 1, 60)), 1)
    joined = Joined.moving_none(rng.random((1, 40)))
    expected = venn_abers.bounds(by_label(standing, joined, 0), reference, Tolerance(0.0), shared=True)
    assert StandingCurves(Tolerance(0.0)).bounds(standing.copy, joined, reference, True)[0] == pytest.approx(expected)

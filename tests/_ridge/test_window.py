"""Regions from a window of the examples, against the sweep over all of them and against a real join."""

import numpy as np
import pytest

from cases import among_all, each, full
from exactcp._conformal.models import LineModel
from exactcp._conformal.regions import exclusion
from exactcp._ridge import window
from exactcp.measures import RidgeResidual
from hostile import HOSTILE

N = 6000
NEEDED = [0, 1, 2, 40, N // 10, N // 2, N - 1, N]


def _rare_columns(rng, n, d):
    """Leverage points, and examples that are nearly so."""
    rare = np.eye(n, 6) * [1e4, 1e3, 30, 3, 1, 0.3]
    return np.hstack([rng.normal(size=(n, d)), rare])


ROWS = HOSTILE | {
    "rare columns": _rare_columns,
    # With one column and no intercept, the Cauchy–Schwarz inequality is an equality.
    "one column": lambda rng, n, d: rng.standard_t(2, size=(n, 1)),
    "one hot": lambda rng, n, d: np.eye(d)[rng.integers(0, d, n)],
    "nearly collinear": lambda rng, n, d: 1e4 * rng.normal(size=(n, 1)) + 1e-4 * rng.normal(size=(n, d)),
}
del ROWS["every scale"]  # too ill-conditioned to fit
TARGETS = {
    "noise": lambda rng, X: rng.normal(size=len(X)),
    "no noise": lambda rng, X: X.sum(axis=1),
    "three values": lambda rng, X: rng.integers(0, 3, len(X)).astype(float),
    "constant": lambda rng, X: np.full(len(X), 0.1),
    "offset": lambda rng, X: 1e13 + rng.normal(size=len(X)),
    "subnormal": lambda rng, X: 1e-318 * rng.normal(size=len(X)),
}


def fitted(kind, targets, intercept):
    """Return the model and test rows: new ones, copies of examples, and ones ever further out."""
    rng = np.random.default_rng(0)
    X = ROWS[kind](rng, N + 8, 4)
    model = full(RidgeResidual(fit_intercept=intercept)).fit(X[:N], TARGETS[targets](rng, X)[:N])
    return model._state.model, np.vstack([X[N:], X[:8], X[:8] * np.logspace(0, 4, 8)[:, None], 0 * X[:1]])


def assert_same_regions(model, X, needed):
    assert window.window_pays(model.fit, len(X))
    n = len(model.residuals)
    question = X, np.tile(n + 1 - np.array(needed), (len(X), 1)), among_all(n, len(X)), 2
    for ours, swept in zip(model.regions(*question), LineModel.regions(model, *question), strict=True):
        for region, expected in zip(ours, swept, strict=True):
            # BLAS rounds an influence by its place in the product.
            np.testing.assert_allclose(region, expected, rtol=model.fit.rounding, strict=True)


@pytest.mark.slow
@each("intercept", [False, True])
@each("kind", ROWS)
def test_hostile_rows(kind, intercept):
    assert_same_regions(*fitted(kind, "noise", intercept), NEEDED)


@pytest.mark.slow
@each("kind", ["normal", "lattice", "rare columns"])
@each("targets", TARGETS)
def test_hostile_targets(targets, kind):
    assert_same_regions(*fitted(kind, targets, True), NEEDED)


@pytest.mark.slow
@each("targets", ["noise", "no noise"])
@each("kind", ["one column", "rare columns", "nearly collinear", "heavy tails"])
def test_every_exclusion_starts_within_its_bounds(kind, targets):
    model, X = fitted(kind, targets, False)
    windowed = window.WindowedRegions(model.fit, model.residuals, model.targets)
    for x in X[::3, None]:
        earliest, latest = windowed.bounds(model.fit.probe(x))
        ((stretch,),) = model.stretches(x, 1)
        lines, bounded = stretch.lines(model.targets, among_all(N).stratum(0)), np.flatnonzero(latest < np.inf)[:300]
        assert len(bounded) == 300
        for sign in -1.0, 1.0:
            start, stop = np.transpose([exclusion(lines, 0, sign, line) for line in bounded])
            origin = sign * stretch.prediction
            assert ((origin + earliest[bounded] <= start) & (start <= origin + latest[bounded])).all()
            assert (stop == np.inf).all()


def test_few_examples_are_swept_before_and_after_updates(monkeypatch):
    rng, sizes, sweep = np.random.default_rng(1), [], window.regions
    monkeypatch.setattr(window, "regions", lambda lines, needed: sizes.append(lines.ends[1]) or sweep(lines, needed))
    X, y = rng.normal(size=(N + 50, 4)), rng.normal(size=N + 50)
    model = full(RidgeResidual()).fit(X[:N], y[:N])
    for step in (lambda: model, lambda: model.partial_fit(8 * X[N : N + 2], y[N : N + 2]), lambda: model.forget([0])):
        sizes.clear()
        assert_same_regions(step()._state.model, X[N:], [N // 10])
        assert 0 < max(sizes) < N / 50


@each("level", [0.5, 0.9])
def test_the_ends_against_a_real_join(level):
    rng = np.random.default_rng(2)
    X, y = rng.standard_t(3, size=(N + 3, 4)), rng.normal(size=N)
    intervals = full(RidgeResidual(fit_intercept=False)).fit(X[:N], y).predict_interval(X[N:], level)
    for x, (low, high) in zip(X[N:], intervals, strict=True):
        q = np.linalg.qr(np.vstack([X[:N], x, np.eye(4)])).Q[: N + 1]
        for target, is_inside in (low - 1e-9, False), (low + 1e-9, True), (high - 1e-9, True), (high + 1e-9, False):
            joined = np.append(y, target)
            scores = np.abs(joined - q @ (q.T @ joined)) / (1 - (q**2).sum(axis=1))
            assert (np.mean(scores >= scores[-1]) > 1 - level) == is_inside

"""The bounds that rule far targets out, against the scores of the forest that has been grown again."""

from math import fsum

import numpy as np
import pytest
from numba import njit

from cases import each
from exactcp import FullConformalRegressor
from exactcp._forest import regression
from exactcp._forest.far_targets import FarTargets
from exactcp._forest.votes import _sum_in_any_order
from exactcp.measures import ForestResidual

N = 600
ABOUT = {"plain": {}, "groups": {"groups": np.arange(N) % 2}, "weights": {"weights": np.arange(N) % 5}}
add_up = njit(lambda values, rows: _sum_in_any_order(values, rows))
KINDS = {
    "smooth": lambda X, y: (X, y),
    "twins": lambda X, y: (X.round(), y),
    "few targets": lambda X, y: (X, y.round()),
    "mostly equal": lambda X, y: (X, np.where(y > 2, y, 0.0)),
    "wild": lambda X, y: (X, np.where(np.arange(len(y)) % 97, y, 1e9)),
    "skewed": lambda X, y: (X, np.exp(y)),
    "far from zero": lambda X, y: (X, y + 1e14),
}


def fitted(kind, about="plain"):
    rng = np.random.default_rng(4)
    X = rng.normal(size=(N + 8, 3))
    X, y = KINDS[kind](X, X[:, 0] + X[:, 1] + 0.3 * rng.normal(size=len(X)))
    return FullConformalRegressor(ForestResidual(), random_state=0, n_jobs=1).fit(X[:N], y[:N], **ABOUT[about]), X[N:]


@pytest.fixture(autouse=True)
def bounded(monkeypatch):
    monkeypatch.setattr(regression, "_BOUNDED_FROM", 0)


@pytest.mark.slow
@each("kind", KINDS)
@each("about", ABOUT)
def test_regions_are_those_of_all_pieces(kind, about, monkeypatch):
    model, new = fitted(kind, about)
    of_new = {key: np.ones(len(new), int) for key in ABOUT[about]}
    trimmed = [model.predict_region(new, level, **of_new) for level in (0.1, 0.9, 0.99)]
    monkeypatch.setattr(FarTargets, "trim", lambda self, pieces, *_: pieces)
    np.testing.assert_equal(trimmed, [model.predict_region(new, level, **of_new) for level in (0.1, 0.9, 0.99)])


@pytest.mark.slow
@each("kind", KINDS)
def test_an_example_that_is_said_to_score_below_does(kind, monkeypatch):
    model, new = fitted(kind)
    claims, below, joined = [], FarTargets._below, regression.JoinedRegression._joined

    def claim(self, piece, *others):
        claims.append((piece, below(self, piece, *others)))
        return np.ones(N, bool)  # so that every piece is asked about

    def check(self, asked, row, pieces):
        for piece, said in claims:
            stretch = joined(self, asked, row, [piece])[0]
            for target in np.clip([piece.low, piece.high], -1e30, 1e30):
                scores = stretch.scores_at(target, self.targets)[0][0]
                assert (scores[:-1][said] < scores[-1]).all()
        shares.extend(said.mean() for _, said in claims)
        claims.clear()
        return joined(self, asked, row, self.pieces)

    shares = []
    monkeypatch.setattr(FarTargets, "_below", claim)
    monkeypatch.setattr(regression.JoinedRegression, "_joined", check)
    model.predict_interval(new)
    # Without a clip, the outer pieces have no bound.
    assert max(shares) > 0.5 or (kind == "mostly equal" and shares)


@each("size", [1, 3, 4, 1000, 200_000])
def test_a_leafs_sum_is_accurate_and_the_same_in_any_order(size):
    rng = np.random.default_rng(size)
    for values in (rng.normal(size=size) * 10.0 ** rng.integers(-9, 9, size), np.full(size, 0.1), np.zeros(size)):
        sums = {add_up(values, rng.permutation(size)) for _ in range(5)}
        assert len(sums) == 1
        assert sums.pop() == pytest.approx(fsum(values), rel=1e-13)

"""Candidates that have learnt and forgotten rows, against a new fit."""

import pickle
from copy import copy

import numpy as np
import pytest
from sklearn.base import clone

from cases import assert_same, each, full
from exactcp._choice.candidates import TIE
from exactcp._choice.smoothers import Smoothers
from exactcp._conformal.bag import Bag
from exactcp.measures import Auto, AutoResidual
from identity import NUMBERS, outcomes, raw_table


@pytest.mark.slow
@each("shape", [*NUMBERS.values(), lambda rng, n: rng.normal(size=(n, 150))])
def test_joinings_after_random_changes(shape):
    rng = np.random.default_rng(0)
    X, Y, rows, most = shape(rng, 160), rng.normal(size=(160, 2)), np.arange(100), 0
    smoothers = Smoothers(Bag(X[rows], Y[rows]), Y[rows])
    for new in range(100, 150):
        kept = np.arange(len(rows)) if new % 3 else np.delete(np.arange(len(rows)), [rng.integers(len(rows)), -1])
        rows = np.append(rows, new) if new % 3 else rows[kept]
        smoothers = smoothers.updated(bag := Bag(X[rows], Y[rows]), Y[rows], kept)
        (ours,), (fresh,) = (each.joinings(X[[new + 1]], 1) for each in (smoothers, Smoothers(bag, Y[rows])))
        for part, expected in zip(ours, fresh, strict=True):
            np.testing.assert_allclose(part, expected, atol=TIE)
        most = max(most, *(len(fit.candidates.signs) for fit in smoothers.fits.entries.values()))
    assert most >= 10


@pytest.mark.slow
@each("measure", [Auto(), AutoResidual()])
def test_two_futures_of_one_model_on_a_raw_table(measure):
    X = raw_table(rng := np.random.default_rng(0), 90)
    y, rows = outcomes(rng, X["gappy"], measure.task), np.arange(90)
    model = full(measure, random_state=0).fit(X[4:], y[4:])
    for row in 0, 1:
        model.predict(X[:1])
        model.partial_fit(X[row : row + 1], y[row : row + 1]).predict(X[:1])
    futures = {2: copy(model), 3: copy(model), 40: pickle.loads(pickle.dumps(model))}
    for row, future in futures.items():
        future.partial_fit(X[row : row + 1], y[row : row + 1]).predict(X[:1])
    for row, future in futures.items():
        learnt = np.append(np.delete(rows, [2, 3]), row)
        assert_same(future, clone(model).fit(X.iloc[learnt], y[learnt]), X[38:41])


@pytest.mark.parametrize("wild", [1e3, 1e14])
def test_a_wild_target_leaves_nothing_behind(wild):
    X, y = (rng := np.random.default_rng(0)).normal(size=(81, 2)), rng.normal(size=80)
    model = full(AutoResidual(), random_state=0).fit(X[:80], y)
    before = model.predict_interval(X[80:])
    model.partial_fit(X[80:], [wild]).predict_interval(X[80:])
    np.testing.assert_allclose(model.forget(80).predict_interval(X[80:]), before, atol=1e-8)

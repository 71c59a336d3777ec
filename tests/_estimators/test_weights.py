"""Weighted p-values: the identity, what changes nothing, coverage under a known shift, and bad weights."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from cases import FAST_CLASSIFICATION, FAST_REGRESSION, each, examples, full
from exactcp import ConformalAnomalyDetector, InductiveConformalRegressor, load, save
from exactcp.measures import KNN, Auto, AutoResidual, Forest, ForestResidual, RidgeResidual

MEASURES = [*FAST_CLASSIFICATION, *FAST_REGRESSION, Forest(10), ForestResidual(10), Auto(), AutoResidual()]


def p_at(model, X, y, weights):
    if hasattr(model, "classes_"):
        return model.predict_p(X, weights=weights)[np.arange(len(y)), y]
    return model.predict_p(X, y, weights=weights)


@pytest.mark.slow
@each("measure", MEASURES)
def test_the_identity(measure):
    X, y, _ = examples("integers", 14, task=measure.task)
    w, model = np.random.default_rng(1).choice([0.25, 1.0, 3.0, 40.0], len(y)), full(measure, random_state=0)
    others = [np.arange(len(y)) != i for i in range(len(y))]
    p = np.hstack([p_at(model.fit(X[o], y[o], weights=w[o]), X[~o], y[~o], w[~o]) for o in others])
    np.testing.assert_allclose(p, (p <= p[:, None] + 1e-12) @ w / w.sum())


@each("measure", MEASURES)
def test_equal_weights_and_a_common_factor_change_nothing(measure):
    (X, y, X_new), w = examples(n=30, task=measure.task), np.random.default_rng(0).random(34)
    model, y_new = full(measure, random_state=0), y[:4]
    plain = p_at(model.fit(X, y), X_new, y_new, None)
    np.testing.assert_array_equal(p_at(model.fit(X, y, weights=np.full(30, 0.1)), X_new, y_new, 0.1), plain)
    found = [p_at(model.fit(X, y, weights=w[:30] * c), X_new, y_new, w[30:] * c) for c in (1, 7e-250, 3e90)]
    np.testing.assert_allclose(found[1:], [found[0]] * 2)
    assert not np.allclose(found[0], plain)


@pytest.mark.slow
@each("model", [full(RidgeResidual()), InductiveConformalRegressor(RidgeResidual(), random_state=0)])
def test_true_ratios_restore_the_level(model):
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        x = rng.normal(np.repeat([0, 1], [200, 40]))
        X, y, w = x[:, None], x + np.exp(x / 2) * rng.normal(size=240), np.exp(x)
        with pytest.warns(UserWarning, match="outweigh"):
            weighted = model.fit(X[:200], y[:200], weights=w[:200]).predict_interval(X[199:], weights=[1e6, *w[200:]])
        assert weighted[0].tolist() == [-np.inf, np.inf]
        both = model.fit(X[:200], y[:200]).predict_interval(X[200:]), weighted[1:]
        covered.append([np.mean((each[:, 0] <= y[200:]) & (y[200:] <= each[:, 1])) for each in both])
    plain, weighted = np.mean(covered, axis=0)
    assert plain < 0.8 and 0.885 < weighted < 0.94


def test_weights_follow_their_rows_through_updates_a_pilot_and_a_file(tmp_path, monkeypatch):
    (X, y, X_new), w = examples(n=120, task="regression"), np.random.default_rng(0).random(120)
    model = full(RidgeResidual()).fit(X[:50], y[:50], weights=w[:50]).partial_fit(X[50:], y[50:], weights=w[50:])
    fresh = clone(model).fit(X[3:], y[3:], weights=w[3:])
    np.testing.assert_allclose(*(each.predict_interval(X_new, weights=1) for each in (model.forget([0, 1, 2]), fresh)))
    monkeypatch.setattr(AutoResidual, "_pilot_from", 90)
    save(model := full(AutoResidual()).fit(X, y, weights=w), tmp_path / "model")
    assert model.effective_size_ == pytest.approx(w[model.ranked_].sum() ** 2 / (w[model.ranked_] ** 2).sum())
    both = model, load(tmp_path / "model")
    np.testing.assert_array_equal(*(each.predict_quantiles(X_new, [0.2, 0.8], weights=0.5) for each in both))


def test_an_example_of_no_weight_is_not_ranked():
    detector = ConformalAnomalyDetector().fit(np.c_[:20], weights=np.arange(20) % 2)
    assert detector.predict_p([[99], [99]], weights=[1, 0]) == pytest.approx([1 / 11, 0])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1, -1, 1, 1], "negative.*position 1"),
        ([1, 1, np.inf, 1], "position 2 has inf"),
        ([1, 1, 1, np.nan], "missing value at position 3"),
        (pd.array([1, None, 1, 1], "Int64"), "missing value at position 1"),
        (np.ma.array([1, 2, 3, 4], mask=[1, 0, 0, 0]), "missing value at position 0"),
        ([0, 0, 0, 0], "all zero"),
        (list("abcd"), "must be numbers"),
        ([1, 2], "each of the 4 rows"),
    ],
)
def test_bad_weights(weights, message):
    with pytest.raises(ValueError, match=message):
        full(KNN(1)).fit(np.c_[:4], [0, 0, 1, 1], weights=weights)


def test_weights_are_given_on_both_sides_or_neither():
    X, y, X_new = examples()
    with pytest.raises(ValueError, match="the examples have none"):
        full(KNN(1)).fit(X, y).predict_set(X_new, weights=1)
    model = full(Forest(10)).fit(X, y, weights=np.arange(len(y)))
    assert len(model.predict(X_new)) == len(model.predict_proba(X_new)) == len(X_new)
    with pytest.raises(ValueError, match="pass weights"):
        model.predict_set(X_new)
    with pytest.raises(ValueError, match="weights must be given for all"):
        model.partial_fit(X, y)

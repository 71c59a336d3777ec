"""Rows of new clusters."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from cases import assert_same, each, full
from exactcp import InductiveConformalRegressor, evaluate, load, save
from exactcp._estimators.draw import LEFT_OUT
from exactcp._pilot.ridge import _without_parts
from exactcp.measures import AutoResidual, ForestResidual, KNNResidual, ModelResidual, RidgeResidual
from exactcp.metrics import interval_coverage


def people(rng, n, rows=6):
    """Each person's rows are nearly alike, and their number says something of the noise."""
    person = np.repeat(np.arange(n), sizes := rng.integers(1, 2 * rows, n))
    X = rng.normal(size=(n, 3))[person] + 0.02 * rng.normal(size=(len(person), 3))
    return X, X[:, 0] + (rng.normal(size=n) * rows / sizes)[person] + 0.1 * rng.normal(size=len(person)), person


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "n", "repeats", "margin"),
    [
        (full(KNNResidual(2)), 60, 150, 0.025),
        (InductiveConformalRegressor(KNNResidual(2)), 100, 100, 0.035),
        (full(AutoResidual()), 40, 12, 0.08),
        (full(AutoResidual()), 200, 8, 0.06),
    ],
)
def test_new_people_get_the_level(model, n, repeats, margin):
    rng, shares, plain = np.random.default_rng(0), [], []
    for seed in range(repeats):
        (X, y, person), (X_new, y_new, new) = people(rng, n), people(rng, 25)
        first = np.unique(new, return_index=True)[1]
        intervals = model.set_params(random_state=seed).fit(X, y, clusters=person).predict_interval(X_new[first])
        shares.append(interval_coverage(y_new[first], intervals))
        if seed < 4:
            plain.append(interval_coverage(y_new[first], model.fit(X, y).predict_interval(X_new[first])))
    assert np.mean(shares) == pytest.approx(0.9, abs=margin) and np.mean(plain) < np.mean(shares[:4])


@pytest.mark.slow
@each("measure", [RidgeResidual(), ForestResidual(10), AutoResidual(), ModelResidual(LinearRegression())])
@each("n", [5, 12, 45, 200])
def test_a_ranked_row_is_alone_in_its_cluster_whatever_the_order(measure, n):
    (X, y, person), model = people(np.random.default_rng(n), n), full(measure, random_state=0)
    model.fit(X, y, clusters=person)
    in_bag = np.bincount(person[model._state.draw.roles != LEFT_OUT], minlength=n)
    assert model.ranked_.sum() >= min(n, 9) and (in_bag[person[model.ranked_]] == 1).all()
    order = np.random.default_rng(0).permutation(len(y))
    shuffled = clone(model).fit(X[order], y[order], clusters=pd.Series(person[order]).astype(str))
    np.testing.assert_array_equal(shuffled.ranked_, model.ranked_[order])


def test_whole_clusters_calibrate_with_one_weight_each():
    model = InductiveConformalRegressor(KNNResidual(1), None).fit([[0]], [0])
    model.calibrate([[0]] * 6, [1, 2, 3, 4, 5, 6], clusters=list("aaaabc"))
    assert model.predict_p([[0]] * 3, [2.5, 5.5, 7]) == pytest.approx([3.5 / 4, 2 / 4, 1 / 4])
    with pytest.raises(ValueError, match="none of those"):
        model.fit(np.c_[:4], range(4), clusters=list("aabb")).calibrate([[0], [1]], [1, 2], clusters=list("bc"))


@pytest.mark.slow
def test_an_update_and_a_saved_model_answer_as_a_fresh_fit(tmp_path):
    X, y, person = people(np.random.default_rng(0), 200)
    model = full(AutoResidual(), random_state=0).fit(X[::2], y[::2], clusters=person[::2])
    save(model.partial_fit(X[1::2], y[1::2], clusters=person[1::2]), tmp_path / "model")
    fresh = clone(model).fit(X, y, clusters=person)
    assert_same(model, fresh, X[:3] + 1)
    assert_same(load(tmp_path / "model"), fresh, X[:3] + 1)
    # The pilot judges kriging on other people, so it is not taken in by a person's own rows.
    assert fresh.candidates_.error.min() > 1


def test_ridge_without_a_part_against_a_refit():
    rng = np.random.default_rng(0)
    B, Y, parts = rng.normal(size=(30, 4)), rng.normal(size=(30, 1)), rng.integers(0, 3, 30)
    U, lengths, _ = np.linalg.svd(B - B.mean(axis=0), full_matrices=False)
    found, A, rest = _without_parts(U, Y, parts)(lengths**2 / (lengths**2 + 2)), np.c_[B, np.ones(30)], parts != 0
    coefficients = np.linalg.solve(A[rest].T @ A[rest] + np.diag([2, 2, 2, 2, 0]), A[rest].T @ Y[rest])
    np.testing.assert_allclose(found[~rest], (Y - A @ coefficients)[~rest])


@each("model", [full(RidgeResidual()), InductiveConformalRegressor(RidgeResidual())])
@pytest.mark.parametrize(("clusters", "message"), [("aaaa", "single cluster"), ([1, None, 2, 2], "position 1")])
def test_bad_clusters(model, clusters, message):
    with pytest.raises(ValueError, match=message):
        model.fit(np.c_[:4], range(4), clusters=list(clusters))
    with pytest.raises(ValueError, match=message):
        evaluate(model, np.c_[:4], range(4), clusters=list(clusters))


def test_tiny_groups_point_to_clusters():
    X, y, person = people(np.random.default_rng(0), 30, rows=3)
    with pytest.warns(UserWarning, match="they are `clusters`"):
        full(RidgeResidual()).fit(X, y, person).predict_interval(X, groups=person)


@pytest.mark.slow
def test_evaluate_holds_out_whole_clusters_and_copies():
    rng, model = np.random.default_rng(0), full(KNNResidual(1))
    X, y, person = people(rng, 150)
    rows, new = (evaluate(model, X, y, clusters=each).iloc[0] for each in (None, person))
    assert new.mean_size > 3 * rows.mean_size and new.coverage_low < 0.9 < new.coverage_high + 0.05
    assert new.coverage_high - new.coverage_low > rows.coverage_high - rows.coverage_low
    assert evaluate(make_pipeline(FunctionTransformer(), model), X, y, clusters=person).coverage.iloc[0] == new.coverage
    twice = np.tile(np.arange(len(y)), 2)
    assert evaluate(model, X[twice], y[twice]).coverage.iloc[0] < 0.1

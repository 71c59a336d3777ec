"""Copies that cannot be chance, and those that can."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from cases import assert_same, each, full
from exactcp import DriftMonitor, InductiveConformalClassifier, InductiveConformalRegressor, evaluate, load, save
from exactcp._estimators.copies import Copies
from exactcp._estimators.copy_signs import Repeated
from exactcp.measures import Auto, AutoResidual, Forest, ForestResidual, KNNResidual, ModelResidual
from exactcp.metrics import coverage, interval_coverage, interval_width


def table(measure, n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 3))
    y = X[:, 0] + rng.normal(size=n)
    return X, np.digitize(y, [0]) if measure.task == "classification" else y


@pytest.mark.slow
@each("measure", [Auto(), AutoResidual(), Forest(10), ForestResidual(10)])
@each("times", [np.full(60, 2), np.arange(60) % 3 // 2 + 1, np.arange(60) % 7 + 1])
def test_copies_give_the_clean_tables_answers(measure, times):
    (X, y), rows, model = table(measure, 64), np.repeat(np.arange(60), times), full(measure, random_state=0)
    assert_same(model.fit(X[rows], y[rows]), clone(model).fit(X[:60], y[:60]), X[60:])
    assert model.n_examples_ == len(rows) and model.ranked_.sum() == 60
    model.partial_fit(X[[0, 60]], y[[0, 60]]).forget(np.flatnonzero(rows == 1))
    assert_same(model, clone(model).fit(np.delete(X[:61], 1, axis=0), np.delete(y[:61], 1)), X[61:])


@each("model", [full(AutoResidual()), InductiveConformalRegressor()])
def test_a_copy_is_never_ruled_out(model, tmp_path):
    X, y = table(AutoResidual(), 60)
    y[0] = 50
    save(model.fit(np.vstack([X, X]), np.tile(y, 2)), tmp_path / "model")
    for each_model in model, load(tmp_path / "model"):
        assert each_model.predict_p(X[[0, 0]], [50, 51]).round().tolist() == [1, 0]
        assert each_model.predict_interval(X[:1])[0, 1] >= 50 <= each_model.predict_quantiles(X[:1], 0.6)


@pytest.mark.slow
@each("n_twice", [11, 12, 13, 14])
def test_the_error_bound_holds_in_every_bag_around_the_rules_edge(n_twice):
    (X, y), rows = table(Forest(), 30, n_twice), np.append(np.arange(30), np.arange(n_twice))
    model, p = full(Forest(10), random_state=0), []
    for i, row in enumerate(rows):
        p.append(model.fit(X[np.delete(rows, i)], y[np.delete(rows, i)]).predict_p(X[[row]])[0, y[row]])
    assert all(np.mean(np.array(p) <= each_p) <= each_p + 1e-12 for each_p in p)


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.integers(0, 3, (500, 4)),
        lambda rng: rng.integers(0, 5, (3000, 6)),
        lambda rng: rng.poisson(0.3, (700, 9)),
        lambda rng: rng.normal(size=(20, 5))[rng.integers(0, 20, 600)],
        lambda rng: np.hstack([np.eye(4)[rng.integers(0, 4, 300)] for _ in range(2)]),
        lambda rng: rng.normal(size=(400, 3)) * (rng.random((400, 1)) < 0.6),
    ],
)
@each("noise", [0, 1])
def test_chance_copies_stay(draw, noise):
    X = draw(rng := np.random.default_rng(0)).astype(float)
    found = Copies.among(X, y := X[:, 0] + noise * rng.normal(size=len(X)) > 0.5)
    if noise == 0 and len(np.unique(X, axis=0)) <= 20:
        # Such a table is a price list, whose rows each get their own label.
        assert np.array_equal(full(Forest(10)).fit(X, y).predict_set(X), np.column_stack([~y, y]))
    else:
        assert not found.are_beyond_chance and not found.may_tip


@pytest.mark.slow
@each("n_rows", [150, 500, 2000])
def test_independent_rows_of_a_crowded_table_seldom_come_near_a_sign(n_rows):
    rng, n_near = np.random.default_rng(0), 0
    for _ in range(300):
        X = rng.integers(0, 7, (n_rows, 2)) * 1.0
        n_near += Copies.among(X, np.round(X[:, 0] + 2.5 * rng.normal(size=n_rows))).may_tip
    assert n_near <= 3


def test_a_few_categories_with_rare_exceptions_stay():
    rng = np.random.default_rng(0)
    category = rng.integers(100, size=10_000)
    assert not Copies.among(np.c_[category] * 1.0, (category < 50) ^ (rng.random(10_000) < 0.005)).may_tip


def test_the_drift_monitor_ranks_every_copy():
    X, y = table(Forest(), 41)
    model = full(Forest(10)).fit(np.vstack([X[:40]] * 2), np.tile(y[:40], 2))
    assert DriftMonitor(model).update(X[40:], y[40:]).model_.ranked_.all() and model.ranked_.sum() == 40


def test_a_full_grid_that_stands_twice_is_no_chance():
    X, y = np.indices((5, 5, 4)).reshape(3, -1).T * 1.0, np.arange(100) % 2
    numbers, are_beyond_chance, *_ = Copies.among(np.vstack([X, X]), np.tile(y, 2))
    assert are_beyond_chance and numbers.max() == 99 and (numbers[:100] == numbers[100:]).all()


def rule_without(X, row):
    return Copies.among(np.delete(X, row, axis=0), np.zeros(len(X) - 1))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("n_distinct", "times", "shares"),
    [
        (24, [1, 2, 3], [0.1, 0.85, 0.05]),
        (50, [1, 4, 5, 6], [0.5, 0.05, 0.35, 0.1]),
        (30, [1, 3, 7], [0.75, 0.1, 0.15]),
        (9, [1, 2, 9], [0.15, 0.15, 0.7]),
    ],
)
def test_a_row_that_tips_the_rule_is_a_copy_that_is_spared(n_distinct, times, shares):
    rng, tipped = np.random.default_rng(0), 0
    for _ in range(400):
        distinct = rng.integers(0, rng.choice([6, 12, 40]), (n_distinct, 2)) * 1.0
        X = distinct.repeat(rng.choice(times, n_distinct, p=shares), axis=0)
        _, rows, counts = np.unique(X, axis=0, return_index=True, return_counts=True)
        without = partial(rule_without, X)
        of_singles = {without(row).are_beyond_chance for row in rows[counts == 1]}
        assert len(of_singles) <= 1
        if of_singles == {True}:
            found = list(map(without, rows[counts > 1]))
            assert all(each.may_tip for each in found)
            tipped += not all(each.are_beyond_chance for each in found)
        if tipped > 10:
            break
    assert tipped > 5


def survey(rng, n):
    """Whole numbers, with many rows that are equal in their features, or in all but one column."""
    X = np.column_stack([rng.integers(8, 19, n), rng.integers(30, size=n), rng.integers(2, size=(n, 2))]) * 1.0
    return X, np.round(X[:, 0] + 0.1 * X[:, 1] + 4 * rng.normal(size=n))


JOINS = {
    "one to five": lambda rng, n: rng.integers(1, 6, n),
    "once or twice": lambda rng, n: rng.integers(1, 3, n),
    "geometric": lambda rng, n: rng.geometric(0.4, n),
    "a few, twenty times": lambda rng, n: np.where(np.arange(n) < 40, 20, 1),
    "a few, often": lambda rng, n: np.where(np.arange(n) < 10, rng.integers(20, 80, n), 1),
}


@pytest.mark.slow
@pytest.mark.parametrize("join", JOINS)
def test_a_join_of_whole_numbers_is_found_and_fresh_rows_get_the_level(join):
    rng = np.random.default_rng(0)
    (X, y), (X_new, y_new) = survey(rng, 1000), survey(rng, 2000)
    rows, model = np.arange(1000).repeat(JOINS[join](rng, 1000)), full(AutoResidual(), random_state=0)
    assert not Copies.among(X, y).are_beyond_chance
    with pytest.warns(UserWarning, match="pass copies='keep'"):
        intervals = model.fit(X[rows], y[rows]).predict_interval(X_new)
    assert interval_coverage(y_new, intervals) > 0.87
    assert interval_width(intervals) < 1.15 * interval_width(model.fit(X, y).predict_interval(X_new))


def crowded(rng, n):
    """So few different rows that a third of them are copies by chance."""
    X = np.column_stack([rng.integers(12, size=(n, 2)), rng.integers(2, size=(n, 3))]) * 1.0
    return X, X[:, 0] + 6 * rng.normal(size=n) > 8


@pytest.mark.slow
def test_a_join_of_a_crowded_table_is_found_by_its_targets():
    rng = np.random.default_rng(0)
    (X, y), (X_new, y_new) = crowded(rng, 2000), crowded(rng, 2000)
    # Equal rows get equal sets, so each is asked about once.
    distinct, numbers = np.unique(X_new, axis=0, return_inverse=True)
    rows, model = np.arange(2000).repeat(rng.geometric(0.4, 2000)), full(Auto(), random_state=0)
    assert Copies.among(X, y).n_rows > 500 and not Copies.among(X, y).may_tip
    for copies, covers in ("auto", True), ("keep", False):
        sets = model.set_params(copies=copies).fit(X[rows], y[rows]).predict_set(distinct)[numbers]
        assert (coverage(y_new, sets, model.classes_) > 0.88) == covers


@pytest.mark.slow
def test_one_more_copy_tips_the_agreement_only_where_copies_are_spared():
    rng, tipped = np.random.default_rng(0), 0
    for n in range(300, 900, 10):
        X, y = crowded(rng, n)
        X, counts = X[:, 1:4], rng.geometric(0.4, n)
        X, outcomes = np.column_stack([X, rng.integers(8, size=n)]), np.column_stack([y, np.zeros(n)])
        rows = np.hstack([X, outcomes]).repeat(counts, axis=0)
        rows, counts = np.unique(rows, axis=0, return_counts=True)

        def agree(counts, leeway, rows=rows):
            kept = rows[counts > 1]
            return Repeated(kept[:, :4], kept[:, 4:], counts[counts > 1], 0)._agree_too_well(leeway)

        if agree(counts, 0):
            fewer = [counts - (np.arange(len(counts)) == row) for row in rng.choice(np.flatnonzero(counts > 1), 25)]
            assert all(agree(each, 1) for each in fewer)
            tipped += not all(agree(each, 0) for each in fewer)
    assert tipped > 0


def price_list(n_products, n=1000):
    rng = np.random.default_rng(0)
    product = rng.integers(n_products, size=n)
    return pd.DataFrame({"product": product.astype(str)}), rng.uniform(1, 100, n_products).round(2)[product]


@pytest.mark.filterwarnings("error", "ignore:The column")
@each("model", [full(AutoResidual()), full(ForestResidual(10), target_transform="log"), InductiveConformalRegressor()])
@each("n_products", [6, 60])
def test_a_price_list_gives_each_known_product_its_price(model, n_products, tmp_path):
    X, y = price_list(n_products)
    save(model.fit(X, y), tmp_path / "model")
    for each_model in model, load(tmp_path / "model"):
        found = [each_model.predict_interval(X[:20], 0.99).T, each_model.predict_quantiles(X[:20], [0.1, 0.9]).T]
        np.testing.assert_allclose([*np.vstack(found), each_model.predict(X[:20])], np.tile(y[:20], (5, 1)))
        assert (each_model.predict_p(X[:20], y[:20] + 1) < 0.01).all()
        assert each_model.predict_cdf(X[:1], [[y[0] - 1, y[0] + 1]]).round(2).tolist() == [[0, 1]]


@pytest.mark.filterwarnings("ignore:The column")
def test_a_new_product_is_answered_as_from_the_clean_table():
    X, y = price_list(60)
    first, rows = ~X.duplicated(), pd.DataFrame({"product": ["new", "7", "other"]})
    found = full(AutoResidual(), random_state=0).fit(X, y).predict_interval(rows)
    clean = full(AutoResidual(), random_state=0).fit(X[first], y[first]).predict_interval(rows)
    assert np.array_equal(found[::2], clean[::2]) and np.ptp(found[1]) == 0 and np.ptp(found[0]) > 50


@each("model", [full(Auto()), full(Auto(), mondrian=True), InductiveConformalClassifier()])
def test_labels_that_the_features_fix(model):
    _, y = price_list(60)
    labels = np.array(["low", "middle", "high"])[np.digitize(y, [33, 66])]
    codes = np.c_[np.sin(1000 * y)]
    model.fit(codes, labels)
    rows = codes[:50]
    assert np.array_equal(model.predict_set(rows, 0.95), labels[:50, None] == model.classes_)
    assert np.array_equal(model.predict(rows), labels[:50]) and (model.predict_proba(rows).max(axis=1) > 0.95).all()


@pytest.mark.slow
@each("n_contradicted", [0, 1, 2])
def test_the_error_bound_holds_in_a_bag_whose_features_nearly_fix_the_label(n_contradicted):
    X, y = table(Forest(), 30)
    rows = np.append(np.arange(30), np.arange(16).repeat(2))
    X, y = np.vstack([X[rows], X[:n_contradicted]]), np.append(y[rows], 1 - y[:n_contradicted])
    model = full(Forest(10), random_state=0)
    p = np.array([model.fit(np.delete(X, i, 0), np.delete(y, i)).predict_p(X[[i]])[0, y[i]] for i in range(len(y))])
    assert all(np.mean(p <= epsilon) <= epsilon for epsilon in np.linspace(2 / 32, 1, 50))


def test_calibration_rows_that_contradict_a_price_list_end_its_single_prices():
    X, y = price_list(60)
    model = InductiveConformalRegressor(calibration_size=None, random_state=0).fit(X, y)
    assert interval_coverage(y[200:300] + 5, model.calibrate(X[:200], y[:200] + 5).predict_interval(X[200:300])) > 0.8


@pytest.mark.slow
def test_the_user_settles_a_table_that_allows_both_readings():
    X, y = price_list(60)
    y[::25] = np.round(0.9 * y[::25], 2)
    with pytest.warns(UserWarning, match="independent rows that happen to be equal"):
        as_join = full(AutoResidual(), random_state=0).fit(X, y)
    kept = clone(as_join).set_params(copies="keep").fit(X, y)
    assert interval_width(kept.predict_interval(X[:50])) < 0.2 * interval_width(as_join.predict_interval(X[:50]))

    X, y = table(KNNResidual(), 60)
    dropped = full(KNNResidual(1), copies="drop").fit(X[[0, *range(50)]], y[[0, *range(50)]])
    assert_same(dropped, full(KNNResidual(1)).fit(X[:50], y[:50]), X[50:])
    for model, message in (full(Auto(), copies=True), "must be"), (full(ModelResidual(), copies="drop"), "encode"):
        with pytest.raises(ValueError, match=message):
            model.fit(X, y > 0)


@pytest.mark.slow
def test_evaluate_gives_a_figure_for_each_reading():
    found = evaluate(None, *price_list(60), max_rows=200).droplevel(0)
    assert found.mean_size["full CP"] > 50 and found.mean_size["full CP, known features"] == 0

    (X, y), rows = survey(np.random.default_rng(0), 300), np.arange(300).repeat(4)
    found = evaluate(full(KNNResidual(1), copies="keep"), X[rows], y[rows]).droplevel(0)
    assert found.coverage_high["full CP, new features"] < 0.6 < found.coverage_low["full CP"]

"""The default measures on a column of text: that they use its words, and that the guarantee stands."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone

from cases import assert_same, each, full
from exactcp import InductiveConformalRegressor, load, metrics, save
from exactcp._estimators.base import fitted_of
from exactcp.measures import Auto, AutoResidual, ForestResidual
from identity import assert_identity, outcomes

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:The column .product. has categories")]
BOTH = [Auto(), AutoResidual()]
WORDS = ["amber", "brisk", "cedar", "dusty", "eager", "fancy", "grand", "hazel", "ivory", "jolly", "kindly", "lunar"]


def goods(measure, n, seed=0, worth=3):
    """The outcome is higher by `worth` if the name has the word gold. A category stands before it, a number after."""
    rng = np.random.default_rng(seed)
    is_gold = rng.random(n) < 0.5
    names = [" ".join([*rng.choice(WORDS, 4, replace=False), "gold" if gold else "tin"]) for gold in is_gold]
    X = pd.DataFrame({"shop": rng.choice(list("ab"), n), "product": names, "size": rng.normal(size=n)})
    signal = worth * is_gold + 0.5 * X["size"].to_numpy() + 0.3 * rng.normal(size=n)
    return X, outcomes(rng, signal, measure.task) if measure.task == "classification" else signal


def texts_of(model):
    return fitted_of(model).columns.texts


@each("n", [100, 600])
@each("estimator", [full(AutoResidual(), random_state=0), InductiveConformalRegressor(random_state=0)])
def test_a_name_that_is_new_is_priced_by_its_words(estimator, n):
    model = clone(estimator).fit(*goods(AutoResidual(), n))
    rows = pd.DataFrame({"shop": "a", "product": ["hazel tin amber eager", "Hazel GOLD, amber eager"], "size": 0.0})
    np.testing.assert_allclose(model.predict(rows), [0, 3], atol=0.6)
    assert model.feature_names_in_.tolist() == ["shop", "product", "size"]
    assert model.feature_importances_.idxmax() == "product"


@each("n", [100, 600])
def test_words_that_say_nothing_cost_little(n):
    """Another column changes which rows are ranked. That alone can move one table's width by a tenth."""
    with_words, without = [], []
    for seed in range(8):
        X, y = goods(AutoResidual(), n + 50, seed, worth=0)
        for table, sizes in (X, with_words), (X.drop(columns="product"), without):
            intervals = full(AutoResidual(), random_state=0).fit(table[:n], y[:n]).predict_interval(table[n:])
            sizes.append(np.ptp(intervals, axis=1).mean())
    assert np.mean(with_words) < 1.1 * np.mean(without)


def test_to_a_named_measure_a_text_is_a_category():
    X, y = goods(ForestResidual(), 63)
    of_texts, of_categories = (full(ForestResidual(), random_state=0) for _ in range(2))
    categories = X.astype({"product": "category"})
    assert_same(of_texts.fit(X[3:], y[3:]), of_categories.fit(categories[3:], y[3:]), X[:3])


@each("measure", BOTH)
def test_the_identity_with_copies_a_gap_and_a_cell_without_words(measure, ranks_alone):
    X, y = goods(measure, 24)
    X.loc[1, "product"], X.loc[2, "product"], X.loc[3, "product"] = X["product"][0], None, "?!"
    X["product"] = X["product"].str.split()
    model = full(measure, random_state=0)
    assert_identity(model, X, y)
    assert model.fit(X, y).candidates_.model[:20].str.contains("words").any()


@each("measure", BOTH)
@each("last", ["makes it text", "makes it none"])
def test_the_identity_where_one_row_tips_the_rule(measure, last, ranks_alone):
    X, y = goods(measure, 31 if last == "makes it text" else 35)
    if last == "makes it none":
        X.loc[31:, "product"] = ["Maria Stone", "John Brook", "Omar Field", "Anna Marsh"]
    model = full(measure, random_state=0)
    assert texts_of(clone(model).fit(X, y)) != texts_of(clone(model).fit(X[:-1], y[:-1]))
    assert_identity(model, X, y)


@each("measure", BOTH)
def test_the_fast_form_equals_the_definition_after_updates(measure):
    X, y = goods(measure, 44)
    X.loc[42, "product"] = "quite other words"
    model = full(measure, random_state=0).fit(X[:38], y[:38])
    model.predict_frame(X[40:41])
    model.partial_fit(X[38:40], y[38:40]).forget(0)
    standard = full(measure, algorithm="standard", random_state=0).fit(X[1:40], y[1:40])
    assert texts_of(model) == (1,)
    assert_same(model, standard, X[40:])


@each("measure", BOTH)
def test_updates_can_make_a_column_text_and_undo_that(measure):
    X, y = goods(measure, 44)
    model = full(measure, random_state=0).fit(X[:25], y[:25]).partial_fit(X[25:40], y[25:40])
    assert texts_of(model) == (1,)
    assert_same(model, clone(model).fit(X[:40], y[:40]), X[40:])
    assert texts_of(model.forget(np.arange(25, 40))) == ()
    assert_same(model, clone(model).fit(X[:25], y[:25]), X[40:])


@pytest.mark.parametrize(("measure", "n"), [(Auto(), 60), (AutoResidual(), 60), (AutoResidual(), 330)])
def test_a_saved_model_equals_the_definition_and_holds_no_words(measure, n, tmp_path):
    X, y = goods(measure, n)
    save(full(measure, random_state=0).fit(X[4:], y[4:]), tmp_path / "model")
    standard = full(measure, algorithm="standard", random_state=0).fit(X[4:], y[4:])
    assert_same(load(tmp_path / "model"), standard, X[:4])
    assert b"gold" not in (tmp_path / "model").read_bytes()


@each("n", [100, 420])
def test_a_saved_split_estimator_knows_the_words_of_the_rows_that_calibrate(n, tmp_path):
    X, y = goods(AutoResidual(), n)
    model = InductiveConformalRegressor(random_state=0).fit(X[4:], y[4:])
    save(model, tmp_path / "model")
    assert texts_of(model) == (1,)
    np.testing.assert_allclose(load(tmp_path / "model").predict_interval(X[:4]), model.predict_interval(X[:4]))


@pytest.mark.parametrize(("n", "n_fits"), [(40, 20), (400, 8)])
def test_coverage(n, n_fits):
    shares = []
    for seed in range(n_fits):
        X, y = goods(AutoResidual(), n + 50, seed)
        model = full(AutoResidual(), random_state=seed).fit(X[:n], y[:n])
        shares.append(metrics.interval_coverage(y[n:], model.predict_interval(X[n:], 0.8)))
    assert np.mean(shares) == pytest.approx(0.81, abs=0.06)

"""Labels that come as an ordered categorical: the order of the columns, and sets without holes."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB

from cases import assert_same, each
from exactcp import (
    AdaptiveConformal,
    FullConformalClassifier,
    InductiveConformalClassifier,
    evaluate,
    load,
    metrics,
    p_values_by_k,
    save,
)
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel
from exactcp._conformal.unimodal import without_dips
from exactcp._estimators.base import fitted_of
from exactcp.measures import KDE, KNN, LSSVM, Auto, Bootstrap, Forest, Model

ORDER = ["poor", "fair", "good", "best"]
KINDS = [FullConformalClassifier, InductiveConformalClassifier]
SMALL, WITH_PILOT = 60, 300


@pytest.fixture(autouse=True)
def early_pilot(monkeypatch):
    monkeypatch.setattr(Auto, "_pilot_from", 90)


def ordered(labels, order=ORDER):
    return pd.Categorical(labels, order, ordered=True)


def ratings(n, seed=0):
    """Labels that are far apart in the order look alike, so sets that ignore the order have holes."""
    rng = np.random.default_rng(seed)
    codes = rng.integers(4, size=n)
    X = rng.normal(size=(n, 2)) + np.array([[0, 0], [3, 0], [0.5, 1], [3, 1]])[codes]
    return X, ordered(np.array(ORDER)[codes])


def has_hole(sets):
    return (np.diff(sets.astype(int), axis=1, prepend=0) > 0).sum(axis=1) > 1


def has_dip(p):
    """Whether any level gives a set with a hole."""
    return any(has_hole(p >= p[:, [column]]).any() for column in range(p.shape[1]))


def reloaded(model):
    with TemporaryDirectory() as folder:
        save(model, path := Path(folder) / "model.exactcp")
        return load(path)


def test_the_envelope_follows_its_definition():
    values = np.random.default_rng(0).integers(5, size=(200, 6))
    expected = [[min(max(row[: k + 1]), max(row[k:])) for k in range(6)] for row in values]
    np.testing.assert_array_equal(without_dips(values, Bag(None, None, label_order=np.arange(6))), expected)
    np.testing.assert_array_equal(without_dips(values, Bag(None, None)), values)


@pytest.mark.slow
@each("measure", [KNN(3), KDE(), LSSVM(), Forest()])
def test_full_p_values_are_the_envelope_of_those_without_an_order(measure):
    X, y = ratings(80)
    model = FullConformalClassifier(measure, random_state=0)
    plain = model.fit(X[:60], y.codes[:60]).predict_p(X[60:])
    model.fit(X[:60], y[:60])
    assert has_dip(plain)
    np.testing.assert_array_equal(model.predict_p(X[60:]), without_dips(plain, fitted_of(model).bag))


@pytest.mark.slow
@each("option", ["mondrian", "smoothed", "groups", "weights"])
@each("n", [SMALL, WITH_PILOT])
@each("kind", KINDS)
def test_no_answer_has_a_hole(kind, n, option):
    X, y = ratings(n + 20)
    about = {"groups": np.arange(n + 20) % 2, "weights": 1 + np.arange(n + 20) % 3}
    theirs, own = ({option: about[option][rows]} if option in about else {} for rows in (slice(n), slice(n, None)))
    model = kind(random_state=0, **({} if option in about else {option: True})).fit(X[:n], y[:n], **theirs)
    assert model.classes_.tolist() == ORDER

    p = model.predict_p(X[n:], **own)
    assert not has_dip(p)
    np.testing.assert_array_equal(model.predict_set(X[n:], 0.5, **own), p > 0.5)
    sets = model.predict_set(X[n:], 0.3, non_empty=True, **own)
    assert sets.any(axis=1).all()
    assert not has_hole(sets).any()
    frame = model.predict_frame(X[n:], 0.5, **own)
    assert frame.filter(regex="^p_").columns.tolist() == [f"p_{label}" for label in ORDER]
    np.testing.assert_array_equal(frame.filter(regex="^p_"), p)


@pytest.mark.slow
@each("n", [30, 150])
def test_the_fast_form_of_auto_equals_the_standard_one(n):
    X, y = ratings(n + 4)
    fast, plain = (FullConformalClassifier(algorithm=name, random_state=0) for name in ("optimized", "standard"))
    assert_same(fast.fit(X[:n], y[:n]), plain.fit(X[:n][::-1], y[:n][::-1]), X[n:])


def test_the_pilots_shortcut_counts_the_scores_that_a_row_moves():
    X = np.random.default_rng(0).uniform(size=(460, 2))
    codes = np.array([0, 2, 3, 1])[np.digitize(np.sin(12 * X[:, 0]) * np.sin(12 * X[:, 1]), [-0.3, 0, 0.3])]
    y = ordered(np.array(ORDER)[codes])
    query = fitted_of(FullConformalClassifier(random_state=0).fit(X[:400], y[:400])).ask(X[400:], None, None, 1)
    model, arguments = query.model, (query.points, query.reference, 1)
    assert all(np.ptp(scores[:, :-1], axis=0).any() for scores in model.scores(query.points, 1))
    np.testing.assert_allclose(model.tally(*arguments), ClassificationModel.tally(model, *arguments))


@pytest.mark.slow
@each("n", [30, 96])
def test_the_ranks_of_auto_keep_the_identity_and_p_values_are_no_smaller(n):
    X, y = ratings(n)
    model = FullConformalClassifier(random_state=0).fit(X, y)
    whole, ranks = fitted_of(model), []
    for i in np.flatnonzero(model.ranked_):
        query = whole.forget(np.array([i]), 1).ask(X[[i]], None, None, 1)
        p, _, tally = query.evaluate(np.ones(1))
        ranks.append(tally.at_least[0, y.codes[i]] + 1)
        assert p[0, y.codes[i]] >= ranks[-1] / model.ranked_.sum()
    np.testing.assert_array_equal(ranks, pd.Series(ranks).rank(method="max"))
    assert len(set(ranks)) > 10


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "n"), [(KINDS[0], 39), (KINDS[0], 150), (KINDS[1], 100)])
def test_auto_covers_at_the_level_and_not_far_above(kind, n):
    shares = []
    for seed in range(40):
        X, y = ratings(n + 25, seed)
        model = kind(smoothed=True, random_state=seed).fit(X[:n], y[:n])
        shares.append(metrics.coverage(y[n:], model.predict_set(X[n:], 0.7), model.classes_))
    assert abs(np.mean(shares) - 0.7) < 3 * np.std(shares) / np.sqrt(len(shares))


@pytest.mark.slow
@each("kind", KINDS)
@each("measure", [Model(GaussianNB()), Bootstrap(estimator=GaussianNB(), n_estimators=5)])
def test_the_columns_of_a_users_model_follow_the_order(kind, measure):
    X, y = ratings(60)
    X[:, 0] += 30 * y.codes
    model = kind(measure, random_state=0).fit(X[4:], y[4:])
    assert model.predict(X[:4]).tolist() == y[:4].tolist()


@each("kind", KINDS)
def test_probabilities_and_selection_follow_the_order(kind):
    X, y = ratings(240)
    X[:, 0] += 30 * y.codes
    model = kind(Model(GaussianNB()), random_state=0).fit(X[:200], y[:200])
    np.testing.assert_array_equal(model.predict_proba(X[200:210]).argmax(axis=1), y.codes[200:210])
    assert model.select(X[200:], label="fair", false_discovery_rate=0.2)[y[200:] == "fair"].all()


def test_a_frozen_model_with_sorted_columns():
    X, y = ratings(200)
    X[:, 0] += 30 * y.codes
    frozen = FrozenEstimator(GaussianNB().fit(X[:100], y[:100]))
    model = InductiveConformalClassifier(Model(frozen)).calibrate(X[100:190], y[100:190])
    assert model.classes_.tolist() == ORDER
    assert model.predict(X[190:]).tolist() == y[190:].tolist()


@each("wrap", [pd.Series, pd.CategoricalIndex])
@each("order", [ORDER, [4, 3, 2, 1], list(pd.interval_range(0, 4))])
def test_any_ordered_categorical_gives_its_order(wrap, order):
    X, y = ratings(40)
    model = FullConformalClassifier(KNN(3))
    expected = model.fit(X, y).predict_p(X[:5] + 1)
    model.fit(X, wrap(y.rename_categories(order)))
    assert model.classes_.tolist() == order
    np.testing.assert_array_equal(model.predict_p(X[:5] + 1), expected)
    assert model.fit(X, wrap(y.as_unordered())).classes_.tolist() == sorted(ORDER)


def test_a_category_without_examples_has_a_column_only_between_others():
    X, y = ratings(60)
    rows = y.isin(["poor", "good"])
    assert FullConformalClassifier(KNN(3)).fit(X[rows], y[rows]).classes_.tolist() == ORDER[:3]


@pytest.mark.slow
@each("measure", [KNN(3), KDE(), LSSVM(), Forest(), Auto()])
@each("new", ["poor", "fair", "best"])
def test_updates_with_a_new_label_equal_a_fresh_fit(measure, new):
    X, y = ratings(50)
    is_new, rows = y == new, X[:5] + 0.5
    model = FullConformalClassifier(measure, random_state=0)
    first = clone(model).fit(X[~is_new], y[~is_new].remove_unused_categories())
    as_text = clone(model).fit(X[~is_new], y[~is_new]).partial_fit(X[is_new], y[is_new].tolist())
    with_more_categories = reloaded(first).partial_fit(X[is_new], y[is_new])
    for updated in as_text, with_more_categories:
        assert updated.classes_.tolist() == ORDER
        assert_same(updated, model.fit(X, y), rows)
    as_text.forget(np.arange((~is_new).sum(), len(y)))
    assert_same(as_text, model.fit(X[~is_new], y[~is_new]), rows)


def test_a_label_or_an_order_that_does_not_fit_is_refused():
    X, y = ratings(40)
    model = FullConformalClassifier(KNN(3)).fit(X, y)
    with pytest.raises(ValueError, match="'superb' has no place in the order"):
        model.partial_fit(X[:1], ["superb"])
    with pytest.raises(ValueError, match="must keep the earlier categories"):
        model.partial_fit(X[:1], ordered(["poor"], ORDER[::-1]))
    assert model.partial_fit(X[:1], ordered(["best"], ["fair", "best"])).classes_.tolist() == ORDER
    assert model.n_examples_ == 41


def test_calibration_may_bring_a_category():
    X, y = ratings(120)
    known = np.flatnonzero(y[:60] != "fair")
    model = InductiveConformalClassifier(KNN(3), calibration_size=None)
    expected = model.fit(X[known], y[known]).calibrate(X[60:], y[60:].tolist()).predict_p(X[:20])
    model.fit(X[known], y[known].remove_unused_categories()).calibrate(X[60:], y[60:])
    for each_model in model, reloaded(model):
        assert each_model.classes_.tolist() == ORDER
        np.testing.assert_array_equal(each_model.predict_p(X[:20]), expected)


@pytest.mark.slow
@each("n", [SMALL, WITH_PILOT])
@each("kind", KINDS)
def test_a_saved_model_keeps_the_order(kind, n):
    X, y = ratings(n + 10)
    model = kind(random_state=0).fit(X[:n], y[:n])
    again = reloaded(model)
    assert again.classes_.tolist() == ORDER
    assert_same(again, model, X[n:])


@each("kind", KINDS)
def test_the_labels_of_a_rows_copies_leave_no_hole_between_them(kind):
    X, y = ratings(60)
    X[1], y[:2] = X[0], ["poor", "best"]
    rows = np.tile(np.arange(60), 3)
    model = kind(KNN(3), copies="drop", random_state=0).fit(X[rows], y[rows])
    np.testing.assert_array_equal(model.predict_p(X[:1]), 1)


def test_a_stream_has_no_holes_and_takes_plain_labels():
    X, y = ratings(100)
    first = np.flatnonzero(y[:50] != "poor")
    stream = AdaptiveConformal(FullConformalClassifier(KNN(3)).fit(X[first], y[first]), 0.7)
    for row in range(50, 100):
        sets, classes = stream.predict_set(X[[row]]), stream.classes_
        stream.update(X[[row]], [y[row]])
        assert not has_hole(sets).any()
        assert stream.covered_[-1] == (y[row] in classes[sets[0]])
    assert reloaded(stream).classes_.tolist() == ORDER


def test_p_values_by_k_are_those_of_the_classifier():
    X, y = ratings(60)
    expected = FullConformalClassifier(KNN(3)).fit(X[:40], y[:40]).predict_p(X[40:])
    np.testing.assert_array_equal(p_values_by_k(X[:40], y[:40], X[40:], [1, 3])[1], expected)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:The scores of KNN tie")
@each("is_timed", [False, True])
@each("is_searched", [False, True])
def test_evaluate_fills_holes_even_where_no_row_has_the_label(is_timed, is_searched):
    X, y = ratings(120)
    X, y = np.random.default_rng(0).normal(size=X.shape), ordered(np.where(y.codes % 2, "poor", "best"))
    model = FullConformalClassifier(KNN(3))
    model = GridSearchCV(model, {"measure__k": [3]}, cv=2) if is_searched else model
    time = np.arange(120) if is_timed else None
    with_order, without = (evaluate(model, X, labels, time=time) for labels in (y, y.as_unordered()))
    assert (without.mean_size <= 2).all()
    assert (with_order.mean_size > 2.5).all()
    # No row has a label that was filled in.
    np.testing.assert_array_equal(with_order.coverage, without.coverage)

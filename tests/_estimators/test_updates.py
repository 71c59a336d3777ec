"""`partial_fit` and `forget` against a fresh fit."""

import copy
import pickle

import numpy as np
import pytest
from sklearn.preprocessing import StandardScaler

from cases import FAST_CLASSIFICATION, FAST_REGRESSION, answers, assert_same, each, examples, full
from exactcp import ConformalAnomalyDetector
from exactcp._ridge.primal import PrimalRidge
from exactcp._search.one_pass import one_pass
from exactcp._search.search import NeighbourSearch
from exactcp.measures import KDE, KNN, LSSVM, Bootstrap, KNNResidual, RidgeResidual, SimplifiedKNN

MEASURES = [*FAST_CLASSIFICATION, *FAST_REGRESSION, KDE(0.05), LSSVM(1e-4, True)]


def run_mixed_updates(measure, X, y, X_test, start, steps, checks, **settings):
    rng, held = np.random.default_rng(0), list(range(start))
    model = full(measure, random_state=0, **settings).fit(X[held], y[held])
    for step in range(1, steps + 1):
        count = rng.integers(1, 3)
        if len(held) < 0.8 * start or rng.random() < 0.5:
            new = list(rng.integers(0, len(X), count))
            model.partial_fit(X[new], y[new])
            held += new
        else:
            gone = rng.choice(len(held), count, replace=False)
            model.forget(gone)
            held = list(np.delete(held, gone))
        if step % (steps // checks) == 0:
            assert_same(model, full(measure, random_state=0, **settings).fit(X[held], y[held]), X_test)


@pytest.mark.slow
@each("measure", MEASURES)
def test_hundreds_of_mixed_updates(measure):
    run_mixed_updates(measure, *examples(n=300, n_test=10, task=measure.task), start=80, steps=400, checks=10)


@pytest.mark.slow
@each("shape", ["integers", "duplicates", "wide"])
@each("measure", [*MEASURES, KNN(50), KNNResidual(50), KNN(2, "manhattan"), KNNResidual(2, "chebyshev")])
def test_updates_among_ties(measure, shape):
    run_mixed_updates(measure, *examples(shape, n=60, task=measure.task), start=40, steps=24, checks=12)


@pytest.mark.slow
@each("mondrian", [False, True])
@each("shape", ["normal", "integers", "duplicates"])
@each("measure", [KNN(2), SimplifiedKNN(2), KNN(2, "manhattan"), KNN(49)])
def test_updates_that_touch_few_lists(measure, shape, mondrian):
    X, y, X_test = examples(shape, n=700, n_test=30)
    run_mixed_updates(measure, X, y, X_test, start=600, steps=30, checks=10, mondrian=mondrian)


@pytest.mark.filterwarnings("error")
@each("measure", [KNN(3), KNNResidual(3)])
def test_forgetting_an_example_that_is_no_one_s_neighbour(measure):
    X, y, X_test = examples(n=200, task=measure.task)
    X[0] = 1e3
    assert_same(full(measure).fit(X, y).forget(0), full(measure).fit(X[1:], y[1:]), X_test)


@each("measure", [KNN(3), KNNResidual(3)])
def test_copies_are_updated_apart_and_keep_no_forgotten_row(measure):
    X, y, X_test = examples(n=503, n_test=30, task=measure.task)
    first = full(measure).fit(X[:500], y[:500]).partial_fit(X[500:501], y[500:501])
    second, third = copy.copy(first).partial_fit(X[501:502], y[501:502]), copy.copy(first).forget(7)
    first.partial_fit(X[502:], y[502:])
    for model, lacks in [(first, [501]), (second, [502]), (third, [7, 501, 502])]:
        assert_same(model, full(measure).fit(np.delete(X, lacks, axis=0), np.delete(y, lacks)), X_test)
        stored = pickle.dumps(model)
        assert [row for row in range(503) if X[row].tobytes() not in stored] == lacks


@each("measure", [KNN(3), SimplifiedKNN(3, "cosine"), KNNResidual(3), KDE(), LSSVM()])
def test_batches_at_a_size_where_tiles_are_in_use(measure):
    X, y, X_test = examples(n=3000, n_test=20, task=measure.task)
    model = full(measure, n_jobs=2).fit(X[:2850], y[:2850]).partial_fit(X[2850:], y[2850:]).forget(range(140))
    assert_same(model, full(measure).fit(X[140:], y[140:]), X_test)


@each("measure", MEASURES)
def test_a_wild_example_leaves_no_trace(measure):
    X, y, X_test = examples(n=60, task=measure.task)
    wild_target = 1e12 if measure.task == "regression" else 0
    model = full(measure).fit(X, y).partial_fit([[1e12, 0, 0]], [wild_target]).forget(60)
    assert_same(model, full(measure).fit(X, y), X_test)


@each("measure", [LSSVM(1e-6), RidgeResidual(1e-6)])
def test_updates_beside_examples_that_fix_a_direction_alone(measure):
    X, y, X_test = examples(n=120, task=measure.task)
    X, X_test = np.hstack([X, np.eye(120, 3)]), np.hstack([X_test, np.eye(4, 3)])
    run_mixed_updates(measure, X, y, X_test, start=80, steps=60, checks=20)


@pytest.mark.slow
@each("algorithm", ["optimized", "standard"])
@each("mondrian", [False, True])
@each("measure", FAST_CLASSIFICATION)
def test_a_class_appears_and_vanishes(measure, mondrian, algorithm):
    X, y, X_test = examples(n=30, n_test=2)
    labels = np.array(["b", "c", "d"])[y]
    model, fresh = (full(measure, mondrian=mondrian, algorithm=algorithm) for _ in range(2))
    model.fit(X[:29], labels[:29]).partial_fit(X[29:], ["a longer one"])
    assert list(model.classes_) == ["a longer one", "b", "c", "d"]
    assert_same(model, fresh.fit(X, [*labels[:29], "a longer one"]), X_test)
    assert list(model.forget(29).classes_) == ["b", "c", "d"]
    assert_same(model, fresh.fit(X[:29], labels[:29]), X_test)


@each("measure", [Bootstrap(n_estimators=2), LSSVM(feature_map=StandardScaler())])
def test_measures_that_refit(measure):
    run_mixed_updates(measure, *examples(n=30, n_test=2), start=20, steps=4, checks=2)


def test_the_anomaly_detector_learns_and_forgets():
    X, _, X_test = examples(n=50)
    detector = ConformalAnomalyDetector().partial_fit(X[:45]).partial_fit(X[45:]).forget([0, 1])
    np.testing.assert_array_equal(detector.predict_p(X_test), ConformalAnomalyDetector().fit(X[2:]).predict_p(X_test))


def test_an_update_searches_for_few_neighbours_and_factors_nothing(monkeypatch):
    X, y, _ = examples(n=2000)
    models = [full(measure).fit(X[1:], y[1:]) for measure in (KNN(5), KNNResidual(5), LSSVM())]
    searched = []

    def recorded(search, rows, *others):
        searched.append(len(rows))
        return one_pass(search, rows, *others)

    monkeypatch.setattr("exactcp._search.updates.one_pass", recorded)
    monkeypatch.delattr(NeighbourSearch, "of_members")
    monkeypatch.delattr(PrimalRidge, "of_rows")
    for model in models:
        model.partial_fit(X[:1], y[:1]).forget(5)
    assert len(searched) == 4
    assert max(searched) < 40


@pytest.mark.parametrize(
    ("update", "message"),
    [
        (lambda model: model.partial_fit([[np.nan, 0, 0]], [0]), "X contains NaN"),
        (lambda model: model.partial_fit([[0, 0]], [0]), "3 features"),
        (lambda model: model.partial_fit([[1, 1, 1]], ["text"]), "same kind"),
        (lambda model: model.partial_fit([[1, 1, 1], [0, 0, 0]], [7, 7], classes=[8]), "Row 1 of X is all zeros"),
        (lambda model: model.forget([20]), "indices must lie from 0 to 19"),
        (lambda model: model.forget([-1]), "indices must lie"),
        (lambda model: model.forget([1.5]), "indices must be whole"),
        (lambda model: model.forget([True] * 20), "indices must be whole"),
        (lambda model: model.forget(range(20)), "at least one must stay"),
        (lambda model: model.forget(np.flatnonzero(model._state.examples.y)), "ConformalAnomalyDetector"),
        (lambda model: model.fit([[1], [2]], [0, 0]), "ConformalAnomalyDetector"),
    ],
)
def test_a_failed_update_leaves_the_model_as_it_was(update, message):
    X, y, X_test = examples()
    model = full(KNN(3, "cosine")).fit(X, y)
    before, p = pickle.dumps(model), answers(model, X_test)
    with pytest.raises(ValueError, match=message):
        update(model)
    assert pickle.dumps(model) == before
    np.testing.assert_array_equal(answers(model, X_test), p)

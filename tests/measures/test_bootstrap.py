import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from cases import each, examples, full
from exactcp import InductiveConformalClassifier
from exactcp._estimators.refits import refits_of
from exactcp.measures import KNN, Bootstrap
from exactcp.measures._samples import draw_samples


@pytest.mark.slow
@each("mondrian", [False, True])
@each("estimator", [KNeighborsClassifier(1), GaussianNB(var_smoothing=0.1)])
def test_equals_a_plain_recomputation_from_the_same_samples(estimator, mondrian):
    X, y, X_test = examples(n=21)
    model = full(Bootstrap(estimator, 3), mondrian=mondrian, random_state=0).fit(X, y)
    bag = model._state.model.slots
    samples = list(draw_samples(22, 3, bag.seed))
    for label, p in enumerate(model.predict_p(X_test[:1])[0]):
        rows, labels = np.vstack([bag.X, X_test[0]]), np.append(bag.y, label)
        votes = np.zeros(22)
        for slot in range(22):
            for counts in [counts for counts in samples if counts[slot] == 0][:3]:
                drawn = np.repeat(np.arange(22), counts)
                votes[slot] += estimator.fit(rows[drawn], labels[drawn]).predict(rows[[slot]])[0] == labels[slot]
        assert p == np.mean((votes[labels == label] if mondrian else votes) <= votes[-1])


def test_sampling_stops_as_soon_as_every_slot_has_been_missed_enough():
    missing = np.array(list(draw_samples(50, 4, 0))) == 0
    assert missing.sum(axis=0).min() == 4
    assert missing[:-1].sum(axis=0).min() == 3


@pytest.mark.slow
@each("algorithm", ["optimized", "standard"])
def test_a_seed_fixes_the_result_whatever_the_batch_threads_or_order(algorithm):
    X, y, X_test = examples(n=9, n_test=2)
    model = full(Bootstrap(n_estimators=3), algorithm=algorithm, random_state=0)
    p = model.fit(X, y).predict_p(X_test)
    np.testing.assert_array_equal(model.predict_p(X_test[1:]), p[1:])
    np.testing.assert_array_equal(model.set_params(n_jobs=2).fit(X[::-1], y[::-1]).predict_p(X_test), p)


def test_each_sample_is_fitted_once_for_each_row_and_label(monkeypatch):
    X, y, X_test = examples(n=40)
    model = full(Bootstrap(), random_state=0).fit(X, y)
    with_test = sum(counts[-1] > 0 for counts in draw_samples(41, 10, model._state.settings.seed))
    fits, fit = [], DecisionTreeClassifier.fit
    monkeypatch.setattr(DecisionTreeClassifier, "fit", lambda *args, **kwargs: fits.append(1) or fit(*args, **kwargs))
    model.predict_p(X_test[:1])
    assert 0 < len(fits) == len(refits_of(model, X_test[0])) <= 3 * with_test


def test_refits_are_those_of_a_standard_prediction():
    X, y, X_test = examples()
    refits = refits_of(full(KNN(), algorithm="standard").fit(X, y), X_test[0])
    scores = np.reshape([refit() for refit in refits], (3, 21))
    np.testing.assert_array_equal((scores >= scores[:, -1:]).mean(axis=1), full(KNN()).fit(X, y).predict_p(X_test)[0])
    assert len(refits_of(full(KNN()).fit(X, y), X_test[0])) == 0
    assert len(refits_of(InductiveConformalClassifier().fit(X, y), X_test[0])) == 0


def test_a_classifier_that_refuses_a_sample_of_one_class():
    measure = Bootstrap(make_pipeline(StandardScaler(), LogisticRegression()), 2)
    p = full(measure, random_state=0).fit([[0], [1], [2], [9]], [0, 0, 0, 1]).predict_p([[0.5]])
    assert p[0, 0] == 1


@pytest.mark.slow
def test_smoothed_p_values_are_uniform():
    rng, p = np.random.default_rng(0), []
    for seed in range(150):
        y = rng.integers(0, 2, 10)
        X = rng.normal(size=(10, 2)) + y[:, None]
        model = full(Bootstrap(n_estimators=2), smoothed=True, random_state=seed).partial_fit(X[1:], y[1:], [0, 1])
        p.append(model.predict_p(X[:1])[0, y[0]])
    for level in (0.2, 0.5, 0.8):
        assert abs(np.mean(np.less_equal(p, level)) - level) < 3 * np.sqrt(level * (1 - level) / len(p))


def test_the_estimator_sees_the_users_labels():
    X, y, X_test = examples(n=30)
    measure = Bootstrap(LogisticRegression(class_weight={1: 1000}), 3)
    model = InductiveConformalClassifier(measure, random_state=0).fit(X, y % 2 + 1)
    np.testing.assert_array_equal(model._state.fitted_measure.scores(X_test, 1), [[-1, 0]] * 4)


@each("classes", [(-1, 1), ("no", "yes")])
def test_a_frozen_estimator_with_its_own_labels_and_columns(classes):
    X = pd.DataFrame({"noise": 0.0, "x": np.linspace(-1, 1, 20)})
    y = np.array(classes)[(X["x"] > 0).astype(int)]
    fitted = make_pipeline(make_column_transformer(("passthrough", ["x"])), GaussianNB()).fit(X, y)
    model = full(Bootstrap(FrozenEstimator(fitted), 2), random_state=0).fit(X, y)
    assert model.predict_set(X.iloc[[0, -1]]).tolist() == [[True, False], [False, True]]


def test_votes_that_rule_nothing_out_are_reported():
    X, y, X_test = examples(n=30, n_test=2)
    with pytest.warns(UserWarning, match="tie so often.*Raise n_estimators"):
        assert full(Bootstrap(GaussianNB(), 2), random_state=0).fit(X, y).predict_set(X_test).all()

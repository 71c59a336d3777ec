import numpy as np
import pandas as pd
import pytest
from sklearn.isotonic import IsotonicRegression
from sklearn.model_selection import cross_validate

from cases import each, examples, full
from exactcp import FullConformalClassifier, InductiveConformalClassifier
from exactcp.measures import KNN, LSSVM, Auto

MEASURE = LSSVM(fit_intercept=True)


def plain_bounds(predict, y, n_classes, members=slice(None)):
    """`predict(labels, c)` rates class c for all n + 1 examples. Rounding makes equal ratings tie."""
    values = np.empty((n_classes, n_classes))
    for c, label in np.ndindex(values.shape):
        labels = np.append(y, label)
        ratings = np.round(predict(labels, c), 9)
        values[c, label] = IsotonicRegression().fit_transform(ratings[members], labels[members] == c)[-1]
    return np.column_stack([values.min(axis=1), values.max(axis=1)])


def left_out(X):
    return lambda y, c: [-MEASURE.score(np.delete(X, i, axis=0), np.delete(y, i), X[i], c) for i in range(len(y))]


@pytest.mark.slow
@each("algorithm", ["optimized", "standard"])
@each("n_classes", [2, 3])
@each("shape", ["normal", "integers"])
def test_the_plain_definition(shape, n_classes, algorithm):
    X, y, X_test = examples(shape, n=18, n_test=2)
    y %= n_classes
    expected = [plain_bounds(left_out(np.vstack([X, x])), y, n_classes) for x in X_test]
    model = full(MEASURE, algorithm=algorithm).fit(X, y)
    np.testing.assert_allclose(model.predict_proba_bounds(X_test), expected, atol=1e-12)
    np.testing.assert_allclose(model.predict_proba(X_test).sum(axis=1), 1)


def test_within_groups_and_in_a_new_one():
    X, y, X_test = examples(n=24, n_test=2)
    groups = np.arange(24) % 2
    model = full(MEASURE).fit(X, y, groups=groups)
    with pytest.warns(UserWarning, match="in each group"):
        known, new = model.predict_proba_bounds(X_test, groups=[1, 5])
    members = np.append(groups == 1, True)
    np.testing.assert_allclose(known, plain_bounds(left_out(np.vstack([X, X_test[0]])), y, 3, members), atol=1e-12)
    assert new.tolist() == [[0, 1]] * 3


def test_inductive():
    X, y, X_test = examples("integers", n=40, n_test=2)
    model = InductiveConformalClassifier(MEASURE, None).fit(X[:15], y[:15]).calibrate(X[15:], y[15:])

    def rate(_, c):
        return [-MEASURE.score(X[:15], y[:15], x, c) for x in [*X[15:], X_test[0]]]

    np.testing.assert_allclose(model.predict_proba_bounds(X_test)[0], plain_bounds(rate, y[15:], 3), atol=1e-12)


def test_the_value_under_the_true_label_is_calibrated_in_every_bag():
    """Left out in turn, the examples given the value v hold the share v of the class: with a raw frame, and exactly."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"kind": rng.choice(["a", "b", None], 30), "size": 100.0 * rng.integers(0, 4, 30)})
    y = (frame["size"] + 100 * rng.normal(size=30) > 150).to_numpy().astype(int)
    model, values = full(LSSVM(5, True), encode=True), np.empty(30)
    for i in range(30):
        values[i] = model.fit(frame.drop(i), np.delete(y, i)).predict_proba_bounds(frame[i : i + 1])[0, 1, y[i]]
    assert len(set(values.round(9))) > 2
    np.testing.assert_allclose(pd.Series(y).groupby(values.round(9)).transform("mean"), values)


def test_scorers():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 2))
    y = np.where(2 * X[:, 0] + rng.logistic(size=200) > 0, "yes", "no")
    scores = cross_validate(full(MEASURE), X, y, cv=2, scoring=["roc_auc", "neg_log_loss"], error_score="raise")
    assert scores["test_roc_auc"].min() > 0.75
    assert scores["test_neg_log_loss"].min() > -0.6


def test_offered_only_for_measures_that_predict_a_class():
    X, y, _ = examples()
    assert hasattr(FullConformalClassifier(), "predict_proba")
    assert not hasattr(full(KNN()), "predict_proba")
    assert not hasattr(full(KNN(2)).fit(X, y).set_params(measure=MEASURE), "predict_proba_bounds")
    assert hasattr(full(MEASURE), "predict_proba")


@each("shape", ["normal", "integers"])
def test_more_classes_share_one_curve(shape):
    X, y, X_test = examples(shape, n=18, n_test=1)
    predict, values = left_out(np.vstack([X, X_test])), []
    for labels in (np.append(y, label) for label in range(3)):
        ratings = np.column_stack([predict(labels, c) for c in range(3)]).round(9)
        values.append(IsotonicRegression().fit_transform(ratings.ravel(), np.eye(3)[labels].ravel())[-3:])
    merged = np.max(values, axis=0) / (1 + np.ptp(values, axis=0))
    np.testing.assert_allclose(full(MEASURE).fit(X, y).predict_proba(X_test)[0], merged / merged.sum())


@pytest.mark.slow
def test_many_well_separated_classes_get_high_probabilities():
    rng, y = np.random.default_rng(0), np.arange(240) % 20
    X = 6 * rng.normal(size=(20, 10))[y] + rng.normal(size=(240, 10))
    probabilities = FullConformalClassifier(Auto(), random_state=0).fit(X[:200], y[:200]).predict_proba(X[200:])
    assert probabilities[np.arange(40), y[200:]].mean() >= 0.93

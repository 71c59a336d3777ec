"""A subclass that has only `score`."""

import numpy as np
import pytest

from cases import answers, assert_same, each, examples, full
from exactcp import ConformalAnomalyDetector, InductiveConformalClassifier, InductiveConformalRegressor
from exactcp.measures import KNN, ClassificationMeasure, RegressionMeasure, RidgeResidual
from identity import assert_identity, outcomes, raw_table


class Nearest(ClassificationMeasure):
    def score(self, X, y, x, label):
        distances = np.linalg.norm(X - x, axis=1)
        return distances[y == label].min() / distances[y != label].min()


class FirstRow(ClassificationMeasure):
    """Minds the order of rows and columns, and writes to its arguments."""

    def score(self, X, y, x, label):
        X -= x
        return abs(X[0] @ np.arange(1, len(x) + 1)) + (y[0] != label)


class Ridge(RegressionMeasure):
    def __init__(self, rho=1.0):
        self.rho = rho

    def score(self, X, y, x, target):
        return abs(target - x @ np.linalg.solve(X.T @ X + self.rho * np.eye(len(x)), X.T @ y))


@each("settings", [{}, {"mondrian": True}, {"smoothed": True}])
@each("estimator", [full, InductiveConformalClassifier])
def test_equals_the_built_in_measure(estimator, settings):
    X, y, X_test = examples(n=30)
    labels = np.array(["x", "y", "z"])[y]
    ours, theirs = (estimator(measure, random_state=0, **settings).fit(X, labels) for measure in (Nearest(), KNN(1)))
    np.testing.assert_array_equal(ours.predict_p(X_test[:3]), theirs.predict_p(X_test[:3]))


@each("estimator", [full, InductiveConformalRegressor])
def test_regression_equals_the_built_in_measure(estimator):
    X, y, X_test = examples(n=24, n_test=2, task="regression")
    ours, theirs = (estimator(each, random_state=0).fit(X, y) for each in (Ridge(0.5), RidgeResidual(0.5, False)))
    np.testing.assert_array_equal(ours.predict_p(X_test, [0.3, -1]), theirs.predict_p(X_test, [0.3, -1]))
    np.testing.assert_allclose(answers(ours, X_test), answers(theirs, X_test), atol=1e-7)
    np.testing.assert_allclose(ours.predict(X_test), theirs.predict(X_test), atol=1e-6)


def test_a_score_that_minds_the_order_is_exact_all_the_same():
    rng = np.random.default_rng(0)
    X = raw_table(rng, 16)
    assert len(set(assert_identity(full(FirstRow(), encode=True), X, outcomes(rng, X["count"], "classification")))) > 5


def test_it_sees_the_users_labels():
    class Distrust(ClassificationMeasure):
        def score(self, X, y, x, label):
            assert set(y) == {"fraud", "fine"}
            return label == "fraud"

    model = full(Distrust()).fit([[0]] * 9, ["fraud"] * 2 + ["fine"] * 7)
    np.testing.assert_array_equal(model.predict_p([[0]]), [[1, 0.3]])


def test_a_fast_form_is_used_and_checked_by_the_standard_one():
    class Centre(ClassificationMeasure):
        def score(self, X, y, x, label):
            return np.linalg.norm(x - X.mean(axis=0))

    class FastCentre(Centre):
        def left_out_scores(self, X, y):
            calls.append(len(y))
            return np.linalg.norm(X - (X.sum(axis=0) - X) / (len(X) - 1), axis=1)

    (X, _, X_test), calls = examples(), []
    fast, standard = (
        ConformalAnomalyDetector(FastCentre(), algorithm=name).fit(X) for name in ("optimized", "standard")
    )
    np.testing.assert_array_equal(fast.predict_p(X_test), standard.predict_p(X_test))
    assert calls == [21] * 4


def test_a_new_score_replaces_an_inherited_fast_form():
    class Farthest(KNN):
        score = FirstRow.score

    X, y, X_test = examples()
    assert_same(full(Farthest()).fit(X, y), full(FirstRow()).fit(X, y), X_test)


@each("result", [np.nan, None, "high", [1, 2]])
def test_a_score_that_is_no_number(result):
    class Broken(ClassificationMeasure):
        def score(self, X, y, x, label):
            return result

    X, y, X_test = examples()
    with pytest.raises(ValueError, match=r"Broken\.score must return one number"):
        full(Broken()).fit(X, y).predict(X_test)

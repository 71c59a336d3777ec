"""Input as it comes: any labels and arrays give one result, and bad input a clear error."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.base import is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

from cases import FAST_CLASSIFICATION, FAST_REGRESSION, answers, case_name, each, examples, full
from exactcp import (
    ConformalAnomalyDetector,
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
)
from exactcp.measures import KDE, KNN, LSSVM, Bootstrap, KNNResidual, RidgeResidual, SimplifiedKNN
from identity import raw_table

CLASSIFIERS = [FullConformalClassifier, InductiveConformalClassifier]
SUPERVISED = [*CLASSIFIERS, FullConformalRegressor, InductiveConformalRegressor]
MEASURES = [*FAST_CLASSIFICATION, *FAST_REGRESSION, Bootstrap(n_estimators=2)]
LABELS = {
    "from 1": lambda y: y + 1,
    "negative floats": lambda y: y * 2.0 - 1,
    "strings": lambda y: ["ab"[label] for label in y],
    "booleans": lambda y: y == 1,
    "objects": lambda y: y.astype(object),
    "nullable": lambda y: pd.Series(y, dtype="Int64"),
    "categorical": lambda y: pd.Series(pd.Categorical.from_codes(y, ["no", "yes", "unused"])),
    "shuffled index": lambda y: pd.Series(y.astype(str), index=np.random.default_rng(0).permutation(len(y))),
}


def inductive(measure):
    estimator = InductiveConformalClassifier if measure.task == "classification" else InductiveConformalRegressor
    return estimator(measure, random_state=0)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@each("kind", LABELS)
@each("estimator", CLASSIFIERS)
@each("measure", [KNN(3), LSSVM()])
def test_any_labels(measure, estimator, kind):
    X, y, X_test = examples()
    y, labels = y % 2, LABELS[kind](y % 2)
    model, numbered = (estimator(measure, random_state=0).fit(X, each_y) for each_y in (labels, y))
    np.testing.assert_array_equal(model.predict_p(X_test), numbered.predict_p(X_test))
    assert list(model.predict(X_test)) == [sorted(set(labels))[label] for label in numbered.predict(X_test)]


@pytest.mark.slow
@each("convert", [np.float32, np.uint8, np.asfortranarray, read_only, np.ndarray.tolist, pd.DataFrame])
@each("measure", MEASURES)
def test_any_array(measure, convert):
    X, y, X_test = examples("integers", task=measure.task)
    for model in (full(measure, random_state=0), inductive(measure)):
        expected = answers(model.fit(X * 100, y), X_test * 100)
        np.testing.assert_array_equal(answers(model.fit(convert(X * 100), y), convert(X_test * 100)), expected)


@each("measure", [*MEASURES, KNN(metric="cosine"), LSSVM(feature_map=lambda X: np.negative(X, out=X))])
def test_the_callers_arrays_are_neither_changed_nor_kept(measure):
    for model in (full(measure, random_state=0), inductive(measure)):
        X, y, X_test = examples(task=measure.task)
        before = answers(model.fit(X, y), X_test)
        for given, original in zip((X, y, X_test), examples(task=measure.task), strict=True):
            np.testing.assert_array_equal(given, original)
        X[:], y[:] = 0, 0
        np.testing.assert_array_equal(answers(model, X_test), before)


@each("n", [40, 1500])
@each("measure", FAST_CLASSIFICATION[:4] + FAST_REGRESSION[:2])
def test_a_row_alone_in_a_batch_on_two_threads_and_in_another_order(measure, n):
    X, y, X_test = examples("decimals", n=n, n_test=9, task=measure.task)
    extra = np.full(9, 0.25) if measure.task == "classification" else y[:9]
    model = full(measure).fit(X, y)
    batch = model.predict_p(X_test, extra)
    np.testing.assert_array_equal([model.predict_p(X_test[[i]], extra[[i]])[0] for i in range(9)], batch)
    np.testing.assert_array_equal(full(measure, n_jobs=2).fit(X[::-1], y[::-1]).predict_p(X_test, extra), batch)


@each("estimator", [*SUPERVISED, ConformalAnomalyDetector])
@pytest.mark.parametrize(("value", "message"), [(np.nan, "X contains NaN"), (np.inf, "X contains"), (1e200, "X has")])
def test_bad_numbers_in_x(estimator, value, message):
    X, y, X_test = examples()
    model = estimator(KNNResidual() if is_regressor(estimator()) else SimplifiedKNN()).fit(X, y)
    X[3, 1] = X_test[0, 0] = value
    with pytest.raises(ValueError, match=message):
        model.predict(X_test)
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)


@each("estimator", [*SUPERVISED, ConformalAnomalyDetector])
def test_the_default_takes_a_raw_frame_but_no_infinity(estimator):
    X, y = raw_table(np.random.default_rng(0), 60), np.arange(60) % 2
    model = estimator(random_state=0).fit(X, y)
    assert model.predict(X[:3]).shape == (3,)
    with pytest.raises(ValueError, match=r"infinity.*'size'"):
        model.predict(X[:3].assign(size=np.inf))


@each("estimator", SUPERVISED)
def test_bad_y_and_no_rows(estimator):
    X, y, _ = examples()
    for missing in (np.nan, np.inf, None):
        with pytest.raises(ValueError, match="y contains NaN"):
            estimator().fit(X, [*y[1:], missing])
    with pytest.raises(ValueError, match="X has 20 rows and y 19"):
        estimator().fit(X, y[1:])
    with pytest.raises(ValueError, match="X has no rows"):
        estimator().fit(X[:0], y[:0])
    with pytest.raises(ValueError, match="X has no rows"):
        estimator().fit(X, y).predict(X[:0])


@each("level", [5, 0, 1, -0.1, np.nan, "0.9", None, [], [0.9, 90]])
@each("estimator", SUPERVISED)
def test_bad_levels(estimator, level):
    X, y, X_test = examples()
    model = estimator().fit(X, y)
    with pytest.raises(ValueError, match="confidence_level"):
        (model.predict_set if estimator in CLASSIFIERS else model.predict_interval)(X_test, level)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (full(KNN(0)), "k must"),
        (full(SimplifiedKNN(2.5)), "k must"),
        (full(KNNResidual(0)), "k must"),
        (full(KNN(metric="mahalanobis")), "metric must"),
        (full(KDE(0)), "bandwidth must"),
        (full(KDE(-1)), "bandwidth must"),
        (full(LSSVM(0)), "rho must"),
        (full(LSSVM(kernel="gauss")), "kernel must"),
        (full(LSSVM(1e-9, kernel="sigmoid")), "not positive definite"),
        (full(RidgeResidual(gamma=-1)), "gamma must"),
        (full(RidgeResidual(feature_map=lambda X: X[1:])), "feature_map must return one row"),
        (full(Bootstrap(n_estimators=0)), "n_estimators must"),
        (full(Bootstrap("tree")), "estimator must"),
        (FullConformalClassifier(KNNResidual()), "measure must be a classification"),
        (FullConformalRegressor(Ridge()), "Wrap a model of your own in exactcp.measures.ModelResidual"),
        (FullConformalRegressor("knn"), "measure must be a regression"),
        (FullConformalClassifier(algorithm="fast"), "algorithm must"),
        (FullConformalClassifier(mondrian="no"), "mondrian must"),
        (FullConformalClassifier(n_jobs=0), "n_jobs must"),
        (InductiveConformalClassifier(calibration_size=1.0), "calibration_size must"),
        (InductiveConformalRegressor(calibration_size=20), "calibration_size must"),
        (ConformalAnomalyDetector(KNN()), "measure must work with one class"),
        (ConformalAnomalyDetector(confidence_level=95), "confidence_level must"),
    ],
    ids=case_name,
)
def test_bad_settings(model, message):
    X, y, X_test = examples()
    with pytest.raises(ValueError, match=message):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X_test)


@each("estimator", CLASSIFIERS)
@each("measure", [KNN(), LSSVM(), Bootstrap()])
def test_one_class_points_to_the_anomaly_detector(measure, estimator):
    with pytest.raises(ValueError, match="ConformalAnomalyDetector"):
        estimator(measure).fit(examples()[0], np.zeros(20))


@each("estimator", CLASSIFIERS)
@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (pd.array([5, 7], dtype="Int64"), np.array([5, 7])),
        (pd.array([False, True], dtype="boolean"), np.array([False, True])),
        (pd.Series([2**53, 2**53 + 1], dtype="Int64"), np.array([2**53, 2**53 + 1])),
        (pd.Series([2**63, 2**63 + 1], dtype="UInt64"), np.array([2**63, 2**63 + 1], dtype=np.uint64)),
        (pd.Categorical([2**60, 2**60 + 1]), np.array([2**60, 2**60 + 1])),
        (pl.Series([2**60, 2**60 + 1]), np.array([2**60, 2**60 + 1])),
        ([-1, 2**63 + 1], np.array([-1, 2**63 + 1], dtype=object)),
    ],
    ids=case_name,
)
def test_labels_keep_their_type(labels, classes, estimator):
    model = estimator(KNN(1), random_state=0).fit([[0], [1]], labels)
    np.testing.assert_array_equal(model.classes_, classes, strict=True)


def test_large_labels_of_two_types_stay_apart():
    model = full(KNN(1)).fit([[0], [1]], np.array([2**60, 2**60 + 1]))
    model.partial_fit([[2]], np.array([2**60 + 2], dtype=np.uint64))
    assert model.predict([[0], [1], [2]]).tolist() == [2**60, 2**60 + 1, 2**60 + 2]


DAYS = np.array([1, 2, 3, "NaT"], dtype="m8[D]")
MASKED = np.ma.array([1, 2, 1, 2], mask=[0, 0, 0, 1])


@each("estimator", SUPERVISED)
@each(
    "y", [DAYS, pd.Series(DAYS), MASKED, ["a", "b", "a", np.nan], pd.array([1, 2, 1, None]), pa.array([1, 2, 1, None])]
)
def test_every_kind_of_missing_target(y, estimator):
    with pytest.raises(ValueError, match="y contains NaN"):
        estimator().fit([[0], [1], [2], [3]], y)


@each("X", [DAYS[:, None], pd.DataFrame(np.datetime64("2020-01-01") + DAYS), MASKED[:, None], list(MASKED[:, None])])
def test_every_kind_of_missing_feature(X):
    with pytest.raises(ValueError, match="X contains NaN"):
        full(KNNResidual(1)).fit(X, [1, 2, 3, 4])
    with pytest.raises(ValueError, match="X contains NaN"):
        full(KNNResidual(1)).fit([[0], [1]], [1, 2]).predict(X)
    assert np.isnan(full(KNNResidual(1), encode=True).fit(X, [1, 2, 3, 4])._state.examples.X[3, 0])


@each("convert", [pa.table, pl.from_pandas])
@each("estimator", SUPERVISED)
def test_frames_of_arrow_and_polars(estimator, convert):
    X, y, X_test = examples()
    X, X_test = (pd.DataFrame(rows, columns=list("abc")) for rows in (X, X_test))
    model, expected = estimator(random_state=0).fit(convert(X), y), estimator(random_state=0).fit(X, y)
    np.testing.assert_array_equal(model.predict(convert(X_test)), expected.predict(X_test))
    with pytest.raises(ValueError, match="same order"):
        model.predict(convert(X_test[list("bac")]))
    with pytest.raises(TypeError, match="collect"):
        model.predict(pl.from_pandas(X_test).lazy())


@pytest.mark.parametrize(
    ("about", "message"), [({"groups": "junk"}, "one value for each"), ({"weights": -5}, "negative")]
)
def test_a_point_prediction_checks_its_groups_and_weights(about, message):
    X, y = np.c_[:30] * 1.0, np.arange(30)
    model = FullConformalRegressor().fit(X, y, y % 2, weights=1)
    with pytest.raises(ValueError, match=message):
        model.predict(X, **about)


def test_text_in_a_column_that_was_empty_costs_one_fit(monkeypatch):
    X = pd.DataFrame({"x": np.arange(30.0), "note": None})
    model, new = FullConformalRegressor(random_state=0).fit(X, np.sin(X.x)), X[:3].assign(note="late")
    first = model.predict_interval(new)
    monkeypatch.setattr("exactcp._estimators.full_fit.fit_full", lambda *_: pytest.fail("It was fitted again."))
    assert np.array_equal(model.predict_interval(new), first)
    assert np.array_equal(model.predict_interval(new.assign(note="other")), first)

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_classifiers_train,
    check_dataframe_column_names_consistency,
    check_estimator,
)

from cases import FAST_CLASSIFICATION, FAST_REGRESSION, assert_same, each, examples, full
from exactcp import (
    ConformalAnomalyDetector,
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
)
from exactcp._estimators.base import measure_of
from exactcp.measures import KDE, KNN, LSSVM, Bootstrap, KNNResidual, RidgeResidual

ESTIMATORS = [
    FullConformalClassifier(),
    InductiveConformalClassifier(),
    FullConformalRegressor(),
    InductiveConformalRegressor(),
    ConformalAnomalyDetector(),
]
OTHER_MEASURES = [
    FullConformalClassifier(KNN()),
    FullConformalRegressor(KNNResidual()),
    FullConformalClassifier(KDE()),
    FullConformalClassifier(LSSVM(fit_intercept=True)),
    FullConformalRegressor(RidgeResidual()),
]


@pytest.mark.slow
@pytest.mark.filterwarnings(
    "ignore:confidence_level", "ignore:k=15 exceeds", "ignore::sklearn.exceptions.SkipTestWarning"
)
@each("estimator", ESTIMATORS + OTHER_MEASURES)
def test_check_estimator(estimator, monkeypatch):
    if hasattr(estimator, "predict_proba"):
        reason = "predict follows the p-values, so it need not be the most probable label"
        check_estimator(estimator, expected_failed_checks={"check_classifiers_train": reason})
        # The rest of that check must pass all the same.
        monkeypatch.setattr(type(measure_of(estimator)), "_predicts_classes", False)
        check_classifiers_train(type(estimator).__name__, estimator)
    else:
        check_estimator(estimator)
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.slow
@each("measure", [*FAST_CLASSIFICATION, *FAST_REGRESSION, Bootstrap(n_estimators=2), LSSVM(feature_map=np.tanh)])
def test_pickle_and_clone(measure):
    X, y, X_test = examples(task=measure.task)
    model = full(measure, random_state=0).fit(X, y)
    assert_same(pickle.loads(pickle.dumps(model)), model, X_test)
    assert_same(clone(model).fit(X, y), model, X_test)


def test_settings_reach_a_default_measure_that_has_them():
    detector = ConformalAnomalyDetector().set_params(measure__k=3)
    assert (detector.measure.k, detector.encode) == (3, True)
    with pytest.raises(ValueError, match=r"Auto\(\), has no settings"):
        FullConformalClassifier().set_params(measure__k=3)


def test_grid_search_over_k_in_a_pipeline():
    X, y = load_wine(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler(), FullConformalClassifier(KNN()))
    search = GridSearchCV(pipeline, {"fullconformalclassifier__measure__k": [1, 5]}, error_score="raise").fit(X, y)
    assert search.best_score_ > 0.9
    assert search.best_estimator_[-1].measure_.k in (1, 5)


@each("estimator", ESTIMATORS)
def test_columns_in_another_order_are_named(estimator):
    X, y, _ = examples()
    frame = pd.DataFrame(X, columns=["age", "height", "weight"])
    with pytest.raises(ValueError, match=r"Expected \['age', 'height', 'weight'\], got \['height', 'age', 'weight'\]"):
        clone(estimator).fit(frame, y).predict(frame[["height", "age", "weight"]])


@pytest.mark.slow
def test_the_estimators_load_nothing_of_the_workflow():
    code = "from exactcp import *; import sys; print({'snakemake', 'matplotlib', 'umap'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


def test_changing_the_measure_after_fit_changes_nothing():
    X, y, X_test = examples()
    measure = KNN(3)
    model = full(measure, algorithm="standard").fit(X, y)
    p = model.predict_p(X_test)
    measure.k = 1
    np.testing.assert_array_equal(model.predict_p(X_test), p)

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.model_selection import GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from cases import FAST_CLASSIFICATION, FAST_REGRESSION, each, examples, full
from exactcp import (
    ConformalAnomalyDetector,
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
)
from exactcp.measures import KNN, LSSVM, Bootstrap, RidgeResidual

GROUPS, NEW = np.array(list("ab" * 15)), list("abba")


def p_values(model, X, groups):
    return model.predict_p(X, np.full(len(X), 0.25), groups)


@each("measure", FAST_CLASSIFICATION + FAST_REGRESSION)
def test_optimized_equals_standard_after_updates(measure):
    X, y, X_test = examples("decimals", n=30, task=measure.task)
    model = full(measure).fit(X[:20], y[:20], GROUPS[:20]).partial_fit(X[20:], y[20:], groups=GROUPS[20:]).forget(0)
    standard = full(measure, algorithm="standard").fit(X[1:], y[1:], GROUPS[1:])
    np.testing.assert_array_equal(p_values(model, X_test, NEW), p_values(standard, X_test, NEW))


@pytest.mark.slow
@each("measure", [*FAST_CLASSIFICATION, *FAST_REGRESSION, Bootstrap(n_estimators=2)])
def test_the_groups_counts_add_up_to_those_of_all_rows(measure):
    """So the model has learnt from every row."""
    X, y, X_test = examples(n=30, task=measure.task)
    grouped, whole = (full(measure, random_state=0).fit(X, y, groups) for groups in (X[:, 0] > 0, None))
    extra, sizes = y[:4] if measure.task == "regression" else None, np.bincount(X[:, 0] > 0)
    counts = [grouped.predict_p(X_test, extra, [group] * 4) * (sizes[int(group)] + 1) - 1 for group in (False, True)]
    np.testing.assert_allclose(sum(counts), whole.predict_p(X_test, extra) * 31 - 1, atol=1e-9)


@pytest.mark.parametrize("estimator", [FullConformalRegressor, InductiveConformalRegressor])
def test_a_noisy_group_is_covered(estimator):
    rng = np.random.default_rng(0)
    X, noisy = rng.normal(size=(3000, 2)), rng.random(3000) < 0.25
    y, covered = X[:, 0] + rng.normal(size=3000) * np.where(noisy, 5, 1), {}
    for name, fitted, new in (("by group", noisy[:2000], noisy[2000:]), ("overall", None, None)):
        model = estimator(RidgeResidual(), random_state=0).fit(X[:2000], y[:2000], fitted)
        low, high = model.predict_interval(X[2000:], 0.9, new).T
        covered[name] = pd.Series((low <= y[2000:]) & (y[2000:] <= high)).groupby(noisy[2000:]).mean()
    assert covered["overall"][True] < 0.75
    np.testing.assert_allclose(covered["by group"], 0.9, atol=0.06)


@each("estimator", [FullConformalClassifier, InductiveConformalClassifier])
def test_a_new_or_tiny_group_gets_every_label(estimator):
    X, y, X_test = examples(n=80)
    model = estimator(LSSVM(), random_state=0).fit(X, y, ["tiny"] * 4 + ["big"] * 76)
    with pytest.warns(UserWarning, match=r"9 examples in each group, but there are .*0 in 'new'"):
        assert model.predict_set(X_test, groups=["new", "tiny", "big", "big"])[:2].all()


def test_a_new_group_gets_the_whole_line_and_no_alarm():
    X, y, X_test = examples(n=30, task="regression")
    with pytest.warns(UserWarning, match="0 in 'c'"):
        assert np.isinf(full(RidgeResidual()).fit(X, y, GROUPS).predict_interval(X_test, groups=["c"] * 4)).all()
    detector = ConformalAnomalyDetector(confidence_level=0.9).fit(X, groups=GROUPS)
    with pytest.warns(UserWarning, match="0 in 'c'"):
        assert detector.predict(X_test + 100, list("abcc")).tolist() == [-1, -1, 1, 1]


def test_groups_of_any_type_and_with_gaps():
    X, y, X_test = examples(n=30)
    expected = p_values(full(KNN(3)).fit(X, y, GROUPS), X_test, NEW)
    model = full(KNN(3)).fit(X, y, pd.Series([7, None] * 15, dtype="Int64"))
    np.testing.assert_array_equal(p_values(model, X_test, np.array([7.0, np.nan, np.nan, 7.0])), expected)


@pytest.mark.parametrize(
    ("fitted", "call", "message"),
    [
        (GROUPS, lambda model, X: model.predict_set(X), "pass groups for the rows to predict"),
        (None, lambda model, X: model.predict_set(X, groups=NEW), "the examples have none"),
        (GROUPS, lambda model, X: model.predict_set(X, groups=NEW[1:]), "one value for each of the 4 rows"),
        (GROUPS, lambda model, X: model.partial_fit(X, [0] * 4), "for all examples or for none"),
    ],
)
def test_groups_that_do_not_match(fitted, call, message):
    X, y, X_test = examples(n=30)
    with pytest.raises(ValueError, match=message):
        call(full(KNN(3)).fit(X, y, fitted), X_test)


def test_metadata_routing():
    X, y, X_test = examples(n=30)
    with config_context(enable_metadata_routing=True):
        model = full(KNN(3)).set_fit_request(groups=True).set_predict_request(groups=True)
        pipeline = make_pipeline(FunctionTransformer(), model).fit(X, y, groups=GROUPS)
        expected = full(KNN(3)).fit(X, y, GROUPS)
        np.testing.assert_array_equal(p_values(pipeline[-1], X_test, NEW), p_values(expected, X_test, NEW))
        np.testing.assert_array_equal(pipeline.predict(X_test, groups=NEW), expected.predict(X_test, NEW))
        # Groups that are meant for the splitter do not reach an estimator that has not asked for them.
        folds = cross_validate(full(KNN(3)), X, y, cv=GroupKFold(2), params={"groups": GROUPS}, return_estimator=True)
    assert folds["estimator"][0].predict_p(X_test).shape == (4, 3)

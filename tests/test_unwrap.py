import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.datasets import load_diabetes, load_wine
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from exactcp import FullConformalClassifier, FullConformalRegressor, InductiveConformalRegressor, metrics, unwrap
from exactcp.measures import KNN, RidgeResidual

X, y = load_wine(return_X_y=True, as_frame=True)
PATIENTS, PROGRESSION = load_diabetes(return_X_y=True)


def scaled(estimator):
    return Pipeline([("nothing", "passthrough"), ("scale", StandardScaler()), ("cp", estimator)])


def searched(estimator, name="measure__k", **settings):
    return GridSearchCV(estimator, {name: [3]}, cv=2, **settings)


@pytest.mark.parametrize(
    "model",
    [
        scaled(FullConformalClassifier(KNN(3))),
        scaled(searched(FullConformalClassifier(KNN()))),
        searched(scaled(FullConformalClassifier(KNN())), "cp__measure__k"),
        make_pipeline(MinMaxScaler(), scaled(make_pipeline(FullConformalClassifier(KNN(3))))),
    ],
)
def test_any_nesting_predicts_as_the_steps_do_by_hand(model):
    scaler = StandardScaler().fit(X[::2])
    by_hand = FullConformalClassifier(KNN(3)).fit(scaler.transform(X[::2]), y[::2])
    model.fit(X[::2], y[::2])
    for view in unwrap(model), unwrap(FrozenEstimator(model)), pickle.loads(pickle.dumps(unwrap(unwrap(model)))):
        assert np.array_equal(view.predict_p(X[1::2]), by_hand.predict_p(scaler.transform(X[1::2])))
        assert np.array_equal(view.predict_set(X[1::2], 0.8), by_hand.predict_set(scaler.transform(X[1::2]), 0.8))
        assert view.classes_.tolist() == [0, 1, 2]
        assert "predict_set" in dir(view)
        assert not hasattr(view, "predict_interval")


def test_calibration_rows_pass_through_the_steps():
    pipeline = scaled(InductiveConformalRegressor(RidgeResidual(), None)).fit(PATIENTS[:200], PROGRESSION[:200])
    intervals = unwrap(pipeline).calibrate(PATIENTS[200:299], PROGRESSION[200:299]).predict_interval(PATIENTS[300:])
    residuals = np.sort(np.abs(PROGRESSION[200:299] - pipeline.predict(PATIENTS[200:299])))
    assert np.allclose(intervals, pipeline.predict(PATIENTS[300:])[:, None] + [-residuals[89], residuals[89]])


def test_what_holds_no_fitted_conformal_estimator_is_refused():
    with pytest.raises(ValueError, match="got StandardScaler"):
        unwrap(make_pipeline(StandardScaler()))
    with pytest.raises(NotFittedError):
        unwrap(searched(FullConformalClassifier(KNN())))
    with pytest.raises(ValueError, match="refit=True"):
        unwrap(searched(FullConformalClassifier(KNN()), refit=False).fit(X, y))
    with pytest.raises(ValueError, match="confidence_level"):
        metrics.set_size_scorer(90)


def test_a_search_picks_the_smallest_sets():
    folds = KFold(2, shuffle=True, random_state=0)
    choices = {"scale": ["passthrough", StandardScaler()]}
    search = GridSearchCV(
        scaled(FullConformalClassifier(KNN())), choices, scoring=metrics.set_size_scorer(0.95), cv=folds
    )
    train, test = next(folds.split(X))
    sets = FullConformalClassifier(KNN()).fit(X.iloc[train], y[train]).predict_set(X.iloc[test], 0.95)
    assert search.fit(X, y).cv_results_["split0_test_score"][0] == -sets.sum(axis=1).mean()
    assert isinstance(pickle.loads(pickle.dumps(search)).best_params_["scale"], StandardScaler)


def test_cross_validation_scores_a_search_by_its_widths():
    scorer = metrics.interval_width_scorer(0.8)
    search = GridSearchCV(
        scaled(FullConformalRegressor(RidgeResidual())), {"cp__measure__rho": [1, 1e9]}, scoring=scorer
    )
    found = cross_validate(search, PATIENTS, PROGRESSION, scoring={"width": scorer, "r2": "r2"}, cv=2)
    best = scaled(FullConformalRegressor(RidgeResidual())).fit(PATIENTS[221:], PROGRESSION[221:])
    intervals = best[-1].predict_interval(best[:-1].transform(PATIENTS[:221]), 0.8)
    assert found["test_width"][0] == pytest.approx(-np.diff(intervals).mean())


def test_a_scorer_gets_the_groups_that_it_requests():
    groups, folds = np.arange(len(PATIENTS)) % 2, [(np.arange(300), np.arange(300, 442))]
    model = FullConformalRegressor(RidgeResidual()).fit(PATIENTS[:300], PROGRESSION[:300], groups[:300])
    expected = -metrics.interval_width(model.predict_interval(PATIENTS[300:], groups=groups[300:]))
    with config_context(enable_metadata_routing=True):
        pipeline, scorer = (
            make_pipeline(model.set_fit_request(groups="sex")),
            metrics.interval_width_scorer(groups="sex"),
        )
        for scoring in scorer, {"score": scorer}:
            found = cross_validate(pipeline, PATIENTS, PROGRESSION, scoring=scoring, cv=folds, params={"sex": groups})
            assert found["test_score"] == [expected]

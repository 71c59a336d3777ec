"""`Model` and `ModelResidual`: against their definitions, the leave-one-out identity and MAPIE."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes, load_iris, load_wine
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge, RidgeClassifier, SGDRegressor
from sklearn.model_selection import GridSearchCV, KFold, train_test_split
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

from cases import full
from exactcp import InductiveConformalClassifier, InductiveConformalRegressor
from exactcp._frames.rows import own_rows, take_rows
from exactcp.measures import Model, ModelResidual

N = 14
RNG = np.random.default_rng(0)
NUMBERS = RNG.normal(size=(10, 3))[RNG.integers(0, 10, N)]
LABELS = np.array(["no", "yes"])[np.arange(N) % 2]
TARGETS = np.round(NUMBERS[:, 0] * 3 + RNG.normal(size=N))
COLUMNS = {"size": NUMBERS[:, 0], "town": RNG.choice(list("abcdefg"), N).tolist(), "unused": list(range(N))}
TEXTS = [" ".join(RNG.choice(["red", "green", "apple", "pear", "ripe"], 3)) for _ in range(N)]
BY_NAME = make_column_transformer((StandardScaler(), ["size"]), (OneHotEncoder(handle_unknown="ignore"), ["town"]))


class FirstRowsOnly(ClassifierMixin, BaseEstimator):
    """Has nothing but `predict`, and minds the order of its rows as much as a model can."""

    def fit(self, X, y):
        self.classes_, self.rows_, self.labels_ = np.unique(y), X[:3], y[:3]
        return self

    def predict(self, X):
        return self.labels_[np.linalg.norm(X[:, None] - self.rows_, axis=2).argmin(axis=1)]


def assert_identity(measure, X, y):
    rows, p = own_rows(X), []
    for i in range(len(y)):
        others, x = np.delete(np.arange(len(y)), i), take_rows(rows, np.array([i]))
        model = full(measure, random_state=3).fit(take_rows(rows, others), y[others])
        is_class = measure.task == "classification"
        p.append(model.predict_p(x)[0, model.classes_ == y[i]].item() if is_class else model.predict_p(x, [y[i]])[0])
    ranks = np.rint(len(y) * np.array(p))
    assert ranks.tolist() == [np.sum(ranks <= rank) for rank in ranks]
    assert len(set(ranks)) > 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "X"),
    [
        (RandomForestClassifier(3, max_depth=2), NUMBERS),
        (RidgeClassifier(), sparse.coo_array(np.maximum(NUMBERS, 0))),
        (FirstRowsOnly(), NUMBERS),
        (GridSearchCV(GaussianNB(), {"var_smoothing": [0.1, 1]}, cv=KFold(2, shuffle=True)), NUMBERS),
        (make_pipeline(TfidfVectorizer(), MultinomialNB()), TEXTS),
        (make_pipeline(BY_NAME, RidgeClassifier()), pd.DataFrame(COLUMNS, index=np.arange(N)[::-1])),
        (make_pipeline(BY_NAME, RidgeClassifier()), pl.DataFrame(COLUMNS)),
    ],
    ids=["forest", "sparse", "predict only", "tuned", "text", "pandas", "polars"],
)
def test_the_leave_one_out_identity_holds_for_classes(estimator, X):
    assert_identity(Model(estimator), X, LABELS)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("measure", "X"),
    [
        (ModelResidual(SGDRegressor(max_iter=5, tol=None), grid=4), NUMBERS),
        (ModelResidual(ExtraTreesRegressor(2, max_depth=2), grid=[-3, 0, 2]), NUMBERS),
        (ModelResidual(make_pipeline(TfidfVectorizer(), Ridge())), pd.Series(TEXTS)),
        (ModelResidual(make_pipeline(BY_NAME, Ridge())), pa.table(COLUMNS)),
    ],
    ids=["learnt grid", "fixed grid", "text", "arrow"],
)
def test_the_leave_one_out_identity_holds_for_targets(measure, X):
    assert_identity(measure, X, TARGETS)


@pytest.mark.slow
def test_lightgbm_reads_categories_and_gaps():
    lightgbm = pytest.importorskip("lightgbm")
    X = pd.DataFrame(COLUMNS).astype({"town": "category"}).assign(size=lambda X: X["size"].where(X.index != 3))
    settings = {"n_estimators": 3, "min_child_samples": 2, "subsample": 0.7, "subsample_freq": 1, "verbose": -1}
    assert_identity(Model(lightgbm.LGBMClassifier(**settings, n_jobs=1)), X, LABELS)
    assert_identity(ModelResidual(lightgbm.LGBMRegressor(**settings, n_jobs=1)), X, TARGETS)


def test_p_values_are_those_of_a_refit_with_the_users_labels():
    X, y = load_iris(return_X_y=True)
    seen, labels, estimator = X[::5], y[::5] + 1, RidgeClassifier(class_weight={1: 1, 2: 9, 3: 1})
    model = full(Model(estimator)).fit(seen, labels)
    for x, p in zip(X[[51, 133]], model.predict_p(X[[51, 133]]), strict=True):
        for label in 1, 2, 3:
            rows, outcomes = np.vstack([seen, x]), np.append(labels, label)
            scores = -clone(estimator).fit(rows, outcomes).decision_function(rows)[np.arange(31), outcomes - 1]
            assert p[label - 1] == np.mean(scores >= scores[-1])
            assert Model(estimator).score(seen, labels, x, label) == pytest.approx(scores[-1])


def test_a_region_holds_the_targets_that_a_refit_on_rounded_targets_accepts():
    grid, x = np.array([-4.0, 0, 4]), np.array([0.3, 0.1, -1])
    measure = ModelResidual(LinearRegression(), grid)
    (region,) = full(measure).fit(NUMBERS, TARGETS).predict_region([x], 0.7)
    accepted = []
    for target in (candidates := np.linspace(-9.01, 9, 60)):
        rows, y = np.vstack([NUMBERS, x]), np.append(TARGETS, target)
        scores = np.abs(y - LinearRegression().fit(rows, grid[np.digitize(y, [-2, 2])]).predict(rows))
        accepted.append(np.mean(scores >= scores[-1]) > 0.3)
    assert 5 < sum(accepted) < 55
    assert [any(low <= target <= high for low, high in region) for target in candidates] == accepted
    assert measure.score(NUMBERS, TARGETS, x, 9) == pytest.approx(scores[-1])


@pytest.mark.slow
def test_regions_cover_at_the_level_though_the_model_overfits_and_the_grid_is_coarse():
    rng, covered = np.random.default_rng(0), []
    for _ in range(150):
        X, y = rng.normal(size=(10, 6)), rng.exponential(size=10)
        (region,) = full(ModelResidual(LinearRegression(), 2)).fit(X[1:], y[1:]).predict_region(X[:1], 0.7)
        covered.append(any(low <= y[0] <= high for low, high in region))
    assert abs(np.mean(covered) - 0.7) < 3 * np.sqrt(0.7 * 0.3 / 150)


@pytest.mark.slow
@pytest.mark.parametrize("level", [0.8, 0.9, 0.95])
@pytest.mark.parametrize("frozen", [False, True])
def test_inductive_results_equal_mapies(level, frozen):
    split_classifier = pytest.importorskip("mapie.classification").SplitConformalClassifier
    split_regressor = pytest.importorskip("mapie.regression").SplitConformalRegressor

    def both(ours, theirs, measure, estimator, X, y):
        seen, rest, y_seen, y_rest = train_test_split(X, y, train_size=0.3, random_state=0)
        calibration = rest[:73], y_rest[:73]
        peer = theirs(estimator, level, prefit=False).fit(seen, y_seen).conformalize(*calibration)
        if frozen:
            return ours(measure(FrozenEstimator(clone(estimator).fit(seen, y_seen)))).fit(*calibration), peer, rest[73:]
        return ours(measure(estimator), None).fit(seen, y_seen).calibrate(*calibration), peer, rest[73:]

    forest = RandomForestClassifier(10, random_state=1)
    ours, peer, X = both(InductiveConformalClassifier, split_classifier, Model, forest, *load_wine(return_X_y=True))
    assert np.array_equal(ours.predict_set(X, level), peer.predict_set(X)[1][..., 0])
    trees, data = ExtraTreesRegressor(5, random_state=1), load_diabetes(return_X_y=True)
    ours, peer, X = both(InductiveConformalRegressor, split_regressor, ModelResidual, trees, *data)
    np.testing.assert_allclose(ours.predict_interval(X, level), peer.predict_interval(X)[1][..., 0], atol=1e-8)


def test_a_frozen_model_is_calibrated_on_every_row_and_keeps_its_classes():
    X, y = load_iris(return_X_y=True)
    frozen = FrozenEstimator(GaussianNB(var_smoothing=0.3).fit(X[::2], y[::2] - 1))
    scores = frozen.predict_proba(X[1:100:2])[np.arange(50), y[1:100:2]]
    expected = (np.sum(scores <= frozen.predict_proba(X[101::2])[..., None], axis=2) + 1) / 51
    for method in "fit", "calibrate":
        model = getattr(InductiveConformalClassifier(Model(frozen)), method)(X[1:100:2], y[1:100:2] - 1)
        assert model.classes_.tolist() == [-1, 0, 1]
        assert np.array_equal(model.predict_p(X[101::2]), expected)
    with pytest.raises(ValueError, match="knows the classes"):
        InductiveConformalClassifier(Model(frozen)).fit(X, y + 10)


@pytest.mark.slow
def test_results_depend_on_neither_workers_nor_order_and_leave_the_estimator_alone():
    estimator = ExtraTreesRegressor(2, max_depth=2)
    one = full(ModelResidual(estimator, 4), random_state=0).fit(NUMBERS, TARGETS)
    two = full(ModelResidual(estimator, 4), random_state=0, n_jobs=2).fit(NUMBERS[::-1], TARGETS[::-1])
    assert np.array_equal(one.predict_interval(NUMBERS[:2], 0.7), two.predict_interval(NUMBERS[:2], 0.7))
    assert np.array_equal(one.predict(NUMBERS), two.predict(NUMBERS))
    assert estimator.random_state is None
    assert not hasattr(estimator, "estimators_")


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_shows_on_a_terminal_alone(is_terminal, monkeypatch):
    screen = type("Screen", (io.StringIO,), {"isatty": lambda self: is_terminal})()
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr("exactcp._progress._QUIET_SECONDS", 0)
    full(Model(GaussianNB())).fit(NUMBERS, LABELS).predict_p(NUMBERS[:3])
    assert ("0/6" in screen.getvalue()) if is_terminal else not screen.getvalue()


def test_a_model_that_reproduces_its_labels_is_warned_of():
    X, y = load_wine(return_X_y=True)
    with pytest.warns(UserWarning, match="does not reproduce its training labels"):
        assert full(Model(DecisionTreeClassifier())).fit(X[::4], y[::4]).predict_set(X[1:3]).all()


@pytest.mark.parametrize(
    ("measure", "message"),
    [
        (Model(Ridge()), "classifier"),
        (Model(LogisticRegression), "classifier"),
        (Model("forest"), "classifier"),
        (Model(FrozenEstimator(GaussianNB())), "must hold a fitted model"),
        (ModelResidual(LogisticRegression()), "regressor"),
        *((ModelResidual(grid=grid), "grid") for grid in (1, 2.5, True, 10**9, [], [0, np.nan], "fine", [[1, 2]])),
        (Model(make_pipeline(BY_NAME, GaussianNB())), "dataframes"),
    ],
    ids=str,
)
def test_bad_settings_are_refused_in_fit(measure, message):
    with pytest.raises(ValueError, match=f"(?i){message}"):
        full(measure).fit(NUMBERS, np.arange(N) % 2)

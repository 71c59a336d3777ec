"""`select`: its rate by simulation, its rule against split selection, and what it refuses."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cases import each, full
from exactcp import (
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
    unwrap,
)
from exactcp.measures import KNN, MEASURES, KNNResidual, Model, ModelResidual, RegressionMeasure, RidgeResidual


def rows(seed, n, noise=0.3):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    return X, X[:, 0] + noise * rng.normal(size=n)


def false_share(chosen, is_hit):
    return np.sum(chosen & ~is_hit) / max(chosen.sum(), 1)


def assert_held(shares, rate):
    assert rate / 3 < np.mean(shares) <= rate + 2.5 * np.std(shares) / len(shares) ** 0.5


class DistanceToNearest(RegressionMeasure):
    def score(self, X, y, x, target):
        return abs(target - y[np.abs(X[:, 0] - x[0]).argmin()])


@pytest.mark.slow
@each("measure", [*(kind() for kind in MEASURES.values()), DistanceToNearest()])
@pytest.mark.parametrize("is_split", [False, True])
def test_every_measure_finds_clear_hits(measure, is_split):
    X, y = rows(0, 150, noise=0.1)
    X[:, 0], y = X[:, 0] + 3 * np.sign(y), y + 3 * np.sign(y)
    is_regression, model = measure.task == "regression", full(measure, random_state=0)
    if is_split:
        model = (InductiveConformalRegressor if is_regression else InductiveConformalClassifier)(
            measure, random_state=0
        )
    model.fit(X[:120], y[:120] if is_regression else np.where(y[:120] > 0, "up", "down"))
    for side, goal in [(1, {"above": 0}), (-1, {"below": 0})] if is_regression else [(1, {"label": "up"})]:
        chosen, is_hit = model.select(X[120:], **goal), side * y[120:] > 0
        assert chosen.dtype == bool and chosen[is_hit].all() and false_share(chosen, is_hit) < 0.35


@pytest.mark.slow
@each("measure", [KNN(1), KNNResidual(1)])
def test_the_rate_holds_for_a_model_that_memorises(measure):
    shares = []
    for seed in range(250):
        X, y = rows(seed, 100, noise=0.8)
        targets, goal = (y, {"above": 0}) if measure.task == "regression" else (y > 0, {"label": True})
        model = full(measure, random_state=seed).fit(X[:70], targets[:70])
        shares.append(false_share(model.select(X[70:], **goal, false_discovery_rate=0.25), y[70:] > 0))
    assert_held(shares, 0.25)


@pytest.mark.slow
def test_the_rate_holds_for_rows_of_new_clusters():
    shares = []
    for seed in range(200):
        X, y = rows(seed, 100, noise=0.8)
        model, repeats = FullConformalRegressor(KNNResidual(1), random_state=seed), np.arange(210) % 70
        model.fit(X[repeats], y[repeats], clusters=repeats)
        shares.append(false_share(model.select(X[70:], above=0, false_discovery_rate=0.25), y[70:] > 0))
    assert_held(shares, 0.25)


@pytest.mark.slow
def test_the_rate_holds_within_each_group():
    shares = []
    for seed in range(100):
        (X, y), is_noisy = rows(seed, 400, noise=0.1), np.arange(400) % 2 == 0
        y += is_noisy * np.random.default_rng([seed, 1]).normal(size=400)
        model = FullConformalRegressor(RidgeResidual(), random_state=seed).fit(X[:300], y[:300], is_noisy[:300])
        both = (model.select(X[300:], above=0, groups=groups) for groups in (is_noisy[300:], None))
        shares.append([false_share(chosen[::2], y[300::2] > 0) for chosen in both])
    assert_held(np.array(shares)[:, 0], 0.1)
    assert np.mean(shares, axis=0)[1] > 0.15


@pytest.mark.slow
@pytest.mark.parametrize("has_classes", [False, True])
@pytest.mark.parametrize("n", [300, 3200])
def test_the_default_finds_most_and_ignores_the_order_of_rows(n, has_classes):
    X, y = rows(1, n + 1000)
    kind, targets = (FullConformalClassifier, y > 0.5) if has_classes else (FullConformalRegressor, y)
    goal = {"label": True} if has_classes else {"above": 0.5}
    chosen = kind(random_state=0).fit(X[:n], targets[:n]).select(X[n:], **goal)
    assert chosen[y[n:] > 0.5].mean() > 0.6 and false_share(chosen, y[n:] > 0.5) < 0.2
    backwards = kind(random_state=0).fit(X[:n][::-1], targets[:n][::-1]).select(X[n:][::-1], **goal)
    assert np.array_equal(backwards[::-1], chosen)


def test_a_table_that_stands_twice_selects_as_the_clean_one():
    X, y = rows(2, 300)
    once, twice = (
        FullConformalRegressor(random_state=0).fit(X[taken], y[taken]).select(X[100:], above=0)
        for taken in (np.arange(100), np.arange(200) % 100)
    )
    assert once.any() and np.array_equal(once, twice)


@pytest.mark.parametrize("transform", [None, "log"])
def test_a_frozen_model_gives_split_selection(transform):
    X, y = rows(3, 500)
    line, targets = LinearRegression().fit(X[:100], y[:100]), np.exp(y) if transform else y
    model = InductiveConformalRegressor(ModelResidual(FrozenEstimator(line)), target_transform=transform)
    chosen = model.calibrate(X[100:300], targets[100:300]).select(X[300:], above=np.exp(0.4) if transform else 0.4)
    nulls = line.predict(X[100:300])[y[100:300] <= 0.4]
    p = (1 + (nulls >= line.predict(X[300:])[:, None]).sum(axis=1)) / 201
    assert chosen.any() and np.array_equal(chosen, false_discovery_control(p) <= 0.1)


def test_a_target_at_the_threshold_is_no_hit_and_one_class_needs_no_model():
    X = rows(4, 100)[0]
    model = FullConformalRegressor(RidgeResidual(), target_transform="log").fit(X[:80], np.ones(80))
    assert not model.select(X[80:], above=1).any() and not model.select(X[80:], below=-1).any()
    assert model.select(X[80:], above=-1).all()
    classifier = FullConformalClassifier(KNN(1)).partial_fit(X[:80], ["a"] * 80, classes=["a", "b"])
    assert classifier.select(X[80:], label="a").all() and not classifier.select(X[80:], label="b").any()


def test_texts_dates_and_pipelines():
    texts, labels = ["ripe pear", "bad apple"] * 40, ["keep", "drop"] * 40
    model = FullConformalClassifier(Model(make_pipeline(CountVectorizer(), MultinomialNB()))).fit(texts, labels)
    assert model.select(texts[:10], label="keep").tolist() == [True, False] * 5
    X, y = rows(5, 200)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(10 * y, "D")
    dated, plain = (
        unwrap(make_pipeline(StandardScaler(), full(RidgeResidual(), random_state=0)).fit(X[:150], each[:150]))
        for each in (days, y)
    )
    for chosen in dated.select(X[150:], above=pd.Timestamp("2020-01-01")), plain.select(X[150:], above=0):
        assert chosen[y[150:] > 0.5].all() and not chosen[y[150:] < -1].any()


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({}, "either above or below"),
        ({"above": 0, "below": 1}, "either above or below"),
        ({"above": np.nan}, "one finite number"),
        ({"above": [0, 1]}, "one finite number"),
        ({"below": "3"}, "one finite number"),
        ({"above": 0, "false_discovery_rate": 10}, "between 0 and 1"),
    ],
)
def test_a_bad_goal_is_refused(goal, message):
    X, y = rows(6, 30)
    with pytest.raises(ValueError, match=message):
        full(RidgeResidual()).fit(X, y).select(X, **goal)


def test_other_refusals_and_too_few_examples():
    X, y = rows(7, 30)
    with pytest.raises(ValueError, match=r"one of the classes \[False, True\]"):
        full(KNN(1)).fit(X, y > 0).select(X, label="yes")
    with pytest.raises(ValueError, match="takes no weights"):
        full(RidgeResidual()).fit(X, y, weights=np.abs(y)).select(X, above=0)
    for n in 1, 8:
        with pytest.warns(UserWarning, match="needs at least 9 examples"):
            assert not full(RidgeResidual()).fit(X[:n], y[:n]).select(X, above=-9).any()

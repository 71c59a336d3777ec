import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.stats import kstest

from cases import each
from exactcp import (
    ConformalAnomalyDetector,
    DriftMonitor,
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalClassifier,
)
from exactcp.measures import KNN, LSSVM, Bootstrap, KNNResidual, RegressionMeasure, RidgeResidual
from exactcp.plots import plot_drift


class DistanceToMedian(RegressionMeasure):
    def score(self, X, y, x, target):
        return abs(target - np.median(y))


MODELS = [
    ConformalAnomalyDetector(),
    FullConformalClassifier(KNN(2)),
    FullConformalClassifier(LSSVM(), mondrian=True),
    FullConformalRegressor(KNNResidual(2)),
    FullConformalRegressor(RidgeResidual(), target_transform="log"),
]


def tied_stream(n, seed):
    rng = np.random.default_rng(seed)
    X = rng.integers(0, 3, (n, 2))
    return X, 1 + (X[:, 0] + (rng.random(n) < 0.2)) % 3


def taus(monitor):
    return [1 - np.random.default_rng([monitor._state.seed, row]).random() for row in range(len(monitor.p_values_))]


@pytest.mark.slow
def test_exchangeable_rows_with_ties_give_uniform_p_values_and_few_alarms():
    monitors = [DriftMonitor(MODELS[seed % 5], 0.2, seed).update(*tied_stream(70, seed)) for seed in range(40)]
    assert np.mean([monitor.alarm_ is not None for monitor in monitors]) <= 0.2
    for kind in range(5):
        p = np.concatenate([monitor.p_values_[10:] for monitor in monitors[kind::5]])
        assert kstest(p, "uniform").pvalue > 0.001
        assert abs(np.corrcoef(p[1:], p[:-1])[0, 1]) < 3.3 / np.sqrt(len(p))


@pytest.mark.filterwarnings("ignore:k=2 exceeds")
def test_p_values_are_those_of_a_fresh_fit_on_the_earlier_rows_and_a_new_label_is_ranked():
    X, y = tied_stream(24, 0)
    y[:13], y[20] = 1, 7
    monitor = DriftMonitor(FullConformalClassifier(KNN(2)), random_state=0).update(X, y)
    start, expected = np.argmax(y != 1), taus(monitor)
    for i in range(start, 24):
        fresh = FullConformalClassifier(KNN(2)).partial_fit(X[:i], y[:i], classes=y[: i + 1])
        expected[i] = fresh.predict_p(X[[i]], expected[i])[0, fresh.classes_.searchsorted(y[i])]
    assert monitor.p_values_.tolist() == expected
    assert monitor.model_.n_examples_ == 24


@each("measure", [KNNResidual(2), RidgeResidual(), DistanceToMedian()])
def test_regression_ties_are_smoothed(measure):
    X, y = tied_stream(24, 1)
    monitor = DriftMonitor(FullConformalRegressor(measure), random_state=0).update(X, y)
    for i, tau in list(enumerate(taus(monitor)))[20:]:
        others = [np.delete(np.arange(i + 1), j) for j in range(i + 1)]
        scores = np.round([measure.score(X[rest], y[rest], X[j], y[j]) for j, rest in enumerate(others)], 9)
        assert monitor.p_values_[i] == pytest.approx(np.mean(scores > scores[i]) + tau * np.mean(scores == scores[i]))


@each("model", MODELS[:2] + MODELS[3:4])
def test_the_cuts_of_a_stream_and_a_pickle_do_not_matter(model):
    X, y = tied_stream(25, 2)
    pieces = DriftMonitor(model, random_state=0)
    for rows in np.split(np.arange(25), [1, 4, 15]):
        pieces = pickle.loads(pickle.dumps(pieces.update(X[rows], y[rows])))
    whole = DriftMonitor(model, random_state=0).update(X, y)
    np.testing.assert_array_equal(pieces.log_martingale_, whole.log_martingale_)


@pytest.mark.slow
@each("model", [FullConformalClassifier(KNN(5)), FullConformalRegressor(RidgeResidual())])
def test_a_change_in_the_labels_raises_an_alarm_that_stays(model):
    X = np.random.default_rng(3).normal(size=(400, 2))
    y = (X[:, 0] > 0) ^ (np.arange(400) >= 300)
    monitor = DriftMonitor(model.fit(X[:250], y[:250]), random_state=0)
    assert monitor.alarm_ is None
    assert 50 <= monitor.update(X[250:], y[250:]).alarm_ < 70
    assert (model.n_examples_, monitor.model_.n_examples_) == (250, 400)
    threshold, line, mark = plot_drift(monitor, ax=Figure().subplots()).lines
    assert (threshold.get_ydata()[0], mark.get_xdata()[0]) == (pytest.approx(2), monitor.alarm_)
    assert line.get_ydata()[monitor.alarm_ - 1] < 2 <= line.get_ydata()[monitor.alarm_]


@pytest.mark.slow
def test_a_change_in_the_shares_of_groups_is_no_drift_within_them():
    rng = np.random.default_rng(4)
    groups = np.where(rng.random(200) < np.repeat([0.05, 0.95], [150, 50]), "wide", "narrow")
    X = rng.normal(size=(200, 2)) * np.where(groups == "wide", 5, 1)[:, None]
    assert DriftMonitor(ConformalAnomalyDetector(), random_state=0).update(X).alarm_ is not None
    assert DriftMonitor(ConformalAnomalyDetector(), random_state=0).update(X, groups=groups).alarm_ is None


def test_a_raw_frame():
    X, y = tied_stream(20, 5)
    frame = pd.DataFrame({"kind": np.array(["a", "b", None])[X[:, 0]], "size": np.where(X[:, 1], X[:, 1], np.nan)})
    model, labels = FullConformalClassifier(KNN(2), encode=True), y.astype(str)
    monitor = DriftMonitor(model, random_state=0).update(frame, labels)
    p = model.fit(frame[:19], labels[:19]).predict_p(frame[19:], taus(monitor)[19])
    assert monitor.p_values_[19] == p[0, y[19] - 1]


def test_a_refused_row_changes_nothing():
    X = np.random.default_rng(6).normal(size=(30, 2))
    X[25] = 0
    monitor = DriftMonitor(FullConformalClassifier(KNN(2, "cosine"))).update(X[:20], np.arange(20) % 2)
    with pytest.raises(ValueError, match="Row 5 of X is all zeros"):
        monitor.update(X[20:], np.arange(10) % 2)
    assert (len(monitor.p_values_), monitor.model_.n_examples_) == (20, 20)


@pytest.mark.parametrize(
    ("monitor", "message"),
    [
        (DriftMonitor(InductiveConformalClassifier()), "learns row by row"),
        (DriftMonitor(FullConformalClassifier(Bootstrap())), "order of the rows"),
        (DriftMonitor(ConformalAnomalyDetector(), 1), "false_alarm_rate must be"),
        (DriftMonitor(FullConformalRegressor()), "requires y"),
    ],
)
def test_refusals(monitor, message):
    with pytest.raises(ValueError, match=message):
        monitor.update([[1.0]])

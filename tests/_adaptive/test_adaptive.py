"""The long-run rate on any sequence, late outcomes, the window, and saving."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cases import each, full
from exactcp import AdaptiveConformal, InductiveConformalRegressor, evaluate, load, save
from exactcp._adaptive import line
from exactcp.measures import KNN, AutoResidual, RidgeResidual
from exactcp.metrics import interval_coverage
from exactcp.plots import plot_coverage


def series(n, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 2))
    return X, X[:, 0] + rng.normal(size=n) * np.geomspace(1, 30, n)


def started(X, y, measure=None, **settings):
    return AdaptiveConformal(full(measure or RidgeResidual(), random_state=0).fit(X[:60], y[:60]), **settings)


@pytest.mark.slow
@each("gamma", [0.03, 0.3])
@each("wants_misses", [True, False])
@each("measure", [RidgeResidual(), KNN()])
def test_the_bound_holds_against_an_opponent(measure, wants_misses, gamma):
    X, y = series(260)
    stream = started(X, y if measure.task == "regression" else (y > 0) * 1, measure, gamma=gamma)
    for row in np.split(X[60:], 200):
        if measure.task == "regression":
            low, high = stream.predict_interval(row)[0].clip(-1e60, 1e60)
            stream.update(row, [min(high + 1, 1e3) if wants_misses else np.clip(0, low, high)])
        else:
            stream.update(row, [np.argmax(stream.predict_set(row)[0] != wants_misses)])
    steps = np.arange(1, 201)
    assert (np.abs(np.cumsum(~stream.covered_) / steps - 0.1) <= (0.9 + gamma) / (gamma * steps)).all()
    np.testing.assert_allclose(np.diff(stream.levels_), gamma * (0.9 - stream.covered_[:-1]), atol=1e-12)


@pytest.mark.slow
def test_growing_noise_is_covered_with_finite_intervals():
    X, y = series(860)
    stream = started(X, y).update(X[60:], y[60:])
    assert stream.covered_.mean() == pytest.approx(0.9, abs=0.01) and np.isfinite(stream.sizes_).all()
    assert stream.levels_.max() > 1 and interval_coverage(y[60:], stream.model.predict_interval(X[60:])) < 0.5
    line = plot_coverage(stream, ax=Figure().subplots()).lines[-1]
    np.testing.assert_allclose(line.get_ydata(), pd.Series(stream.covered_).rolling(100).mean().dropna())


def test_intervals_are_nested_from_empty_to_whole():
    X, y = series(80)
    stream, widths = started(X, y).update(X[60:61], y[60:61]), []
    for epsilon in 1.2, 1, 0.99, 0.5, 0.1, 0.05, 0.04, 0, -0.3, -0.79, -0.8, -2:
        object.__setattr__(stream._state, "epsilon", epsilon)
        widths.append(np.ptp(stream.predict_interval(X[-1:])))
    assert widths[:2] == [0, 0] and (np.diff(widths[1:-1]) > 0).all() and widths[-2:] == [np.inf] * 2


@each("decay", [1, 0.97])
def test_without_steps_it_is_weighted_full_cp(decay):
    X, y = series(90)
    stream = started(X, y, gamma=0, decay=decay, window=70).update(X[60:89], y[60:89])
    model = full(RidgeResidual()).fit(X[19:89], y[19:89], weights=decay ** np.arange(70, 0, -1.0))
    np.testing.assert_allclose(stream.predict_interval(X[89:]), model.predict_interval(X[89:], weights=1))


def test_a_replay_is_the_loop():
    X, y = series(100)
    loop = started(X, y)
    intervals = [(loop.predict_interval(X[[i]]), loop.update(X[[i]], y[[i]]))[0] for i in range(60, 100)]
    replay = started(X, y).update(X[60:], y[60:])
    np.testing.assert_array_equal(replay.levels_, loop.levels_)
    np.testing.assert_array_equal(replay.covered_, interval_coverage(y[60:], np.vstack(intervals), average=False))


@pytest.mark.slow
@each("delay", [5, 60])
def test_late_outcomes_are_judged_by_the_answers_that_were_given(delay):
    X, y = series(900)
    stream, intervals = started(X, y), []
    for i in range(60, 900):
        intervals.append(stream.predict_interval(X[[i]])[0])
        if i - delay >= 60:
            stream.update(X[[i - delay]], y[[i - delay]])
    np.testing.assert_array_equal(stream.covered_, interval_coverage(y[60:-delay], intervals[:-delay], average=False))
    assert stream.covered_.mean() == pytest.approx(0.9, abs=0.03) and np.isfinite(intervals).all()


@pytest.mark.slow
def test_a_window_with_a_pilot_seldom_learns_it_anew(monkeypatch):
    monkeypatch.setattr(AutoResidual, "_pilot_from", 90)
    X, y = series(190)
    stream, blends = AdaptiveConformal(full(AutoResidual()).fit(X[:150], y[:150]), window=160), []
    for i in range(150, 190):
        blends.append(stream.update(X[[i]], y[[i]]).model_._state.taught)
        assert 120 <= stream.model_.n_examples_ <= 160
    assert len(set(map(id, blends))) == 2


def test_a_rare_group_keeps_its_weight_and_a_new_label_is_a_miss():
    X, y = series(900)
    groups, labels = np.arange(900) < 30, np.where(y > 0, "up", "down")
    stream = AdaptiveConformal(full(RidgeResidual()).fit(X, y, groups))
    assert np.isfinite(stream.predict_interval(X[:1], [True])).all() and not hasattr(stream, "predict_set")
    stream = started(X, labels, KNN()).update(X[60:61], ["flat"])
    assert stream.covered_.tolist() == [False] and stream.classes_.tolist() == ["down", "flat", "up"]


@pytest.mark.slow
@each("measure", [RidgeResidual(), KNN()])
def test_a_saved_stream_goes_on_and_a_refused_row_changes_nothing(measure, tmp_path):
    X, y = series(120)
    y = y if measure.task == "regression" else np.where(y > 0, "up", "down")
    stream = started(X, y, measure, window=65).update(X[60:80], y[60:80])
    getattr(stream, "predict_set", getattr(stream, "predict_interval", None))(X[80:100])
    save(stream, tmp_path / "stream", allow_pickle=False)
    with pytest.raises(ValueError, match="NaN"):
        stream.update(X[80:82], [y[80], None])
    first, second = (each.update(X[80:], y[80:]) for each in (stream, load(tmp_path / "stream")))
    np.testing.assert_allclose([first.levels_, first.sizes_], [second.levels_, second.sizes_])


def test_bad_settings():
    X, y = series(60)
    for name, value in [("gamma", -1), ("gamma", "a"), ("decay", 0), ("window", 3), ("confidence_level", 90)]:
        with pytest.raises(ValueError, match=name):
            started(X, y, **{name: value}).predict_interval(X)
    with pytest.raises(NotFittedError):
        AdaptiveConformal(full(RidgeResidual())).update(X, y)
    with pytest.raises(ValueError, match="row by row"):
        AdaptiveConformal(InductiveConformalRegressor(RidgeResidual()).fit(X, y)).update(X, y)
    with pytest.raises(ValueError, match="fitted with weights"):
        AdaptiveConformal(full(RidgeResidual()).fit(X, y, weights=1)).update(X, y)


@pytest.mark.slow
@each("rows_a_day", [1, 20])
def test_evaluate_over_time_ignores_the_order_of_the_rows(rows_a_day):
    (X, y), order = series(600), np.random.default_rng(0).permutation(600)
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(600) // rows_a_day, "D")
    model = make_pipeline(StandardScaler(), full(RidgeResidual()))
    found = evaluate(model, X[order], y[order], time=days[order]).droplevel(0)
    assert found.coverage_low["adaptive CP"] < 0.9 < found.coverage_high["adaptive CP"] and (found.rows == 300).all()
    assert found.coverage_high["full CP"] < 0.7


@pytest.mark.parametrize(
    ("time", "message"),
    [([1, 2, None, 4], "missing value at position 2"), ([1] * 4, "same time"), (list("abcd"), "numbers or dates")],
)
def test_bad_times(time, message):
    with pytest.raises(ValueError, match=message):
        evaluate(full(RidgeResidual()), np.c_[:4], range(4), time=time)


@pytest.mark.slow
@each("transform", [None, "log"])
def test_the_line_follows_a_trend_and_leaves_a_curve_alone(transform, tmp_path, monkeypatch):
    rng, model = np.random.default_rng(0), full(AutoResidual(), random_state=0, target_transform=transform)
    x = rng.uniform(-3, 3, 1000)
    later = np.append(x[:900], np.linspace(3, 12, 100))
    for X, y, most in (later[:, None], 20 * later + 9 * np.sin(3 * x), 0.5), (x[:, None], 20 * np.sin(3 * x), 1.05):
        y = y + 500 + rng.normal(size=1000)
        with monkeypatch.context() as patch:
            patch.setattr(line, "_MOST_COLUMNS", 0)
            alone = AdaptiveConformal(model.fit(X[:900], y[:900])).update(X[900:-1], y[900:-1])
        save(AdaptiveConformal(model).update(X[900:-1], y[900:-1]), tmp_path / "stream")
        stream = load(tmp_path / "stream")
        assert stream.sizes_[50:].mean() < most * alone.sizes_[50:].mean()
        assert stream.predict(X[-1:]) == pytest.approx(y[-1], rel=0.1)


def test_a_window_keeps_a_label_whose_examples_are_gone():
    X, _ = series(100)
    stream = started(X, np.arange(100) < 5, KNN(2), window=60).update(X[60:], [False] * 40)
    assert stream.predict_set(X[:1]).shape == (1, 2)


@pytest.mark.slow
@each("period", [1, 7])
def test_rows_with_equal_features_are_each_judged_by_their_own_answer(period, tmp_path):
    y, X = np.cumsum(np.random.default_rng(0).normal(size=700)), np.c_[np.arange(700) % period] * 1.0
    stream, intervals = started(X, y, gamma=0.03, window=30), []
    for row in range(60, 700):
        intervals.append(stream.predict_interval(X[[row]])[0])
        if row >= 74:
            stream.update(X[[row - 14]], y[[row - 14]])
        if row == 77:
            save(stream, tmp_path / "stream")
            stream = load(tmp_path / "stream")
    covered = interval_coverage(y[60:-14], intervals[:-14], average=False)
    np.testing.assert_array_equal(stream.covered_, covered)
    assert abs(covered.mean() - 0.9) <= (0.93 / 0.03 + 14) / len(covered)


@pytest.mark.slow
def test_a_row_that_is_asked_about_twice_leaves_no_answer_behind():
    y, X = np.cumsum(np.random.default_rng(0).normal(size=150)), np.c_[np.arange(150) % 7] * 1.0
    stream = started(X, y)
    for row in range(60, 150):
        stream.predict_interval(X[[row]])
        stream.predict_interval(X[[row]])
        stream.update(X[[row]], y[[row]])
    np.testing.assert_array_equal(stream.sizes_, started(X, y).update(X[60:], y[60:]).sizes_)


@pytest.mark.slow
@each("week", [[(100, 3), *[(8, 1)] * 6], [*[(8, 1)] * 6, (100, 3)]])
def test_days_of_uneven_size_keep_the_level_with_the_default_gamma(week):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 1))
    stream = started(X, X[:, 0] + rng.normal(size=60))
    for n_rows, noise in week * 20:
        stream.predict_interval(X := rng.normal(size=(n_rows, 1)))
        stream.update(X, X[:, 0] + noise * rng.normal(size=n_rows))
    assert stream.gamma_ == 0.005 and stream.covered_.mean() == pytest.approx(0.9, abs=0.01)


@pytest.mark.slow
def test_gamma_falls_by_the_rows_that_wait_together_and_not_by_one_that_is_very_late(tmp_path):
    X, y = series(400)
    stream = started(X, y)
    stream.predict_interval(X[60:62])
    stream.update(X[61:200], y[61:200]).update(X[[60]], y[[60]])
    assert stream.gamma_ == pytest.approx(0.03)
    for row in range(200, 300):
        stream.predict_interval(X[[row]])
        if row >= 249:
            stream.update(X[[row - 49]], y[[row - 49]])
            save(stream, tmp_path / "stream")
            stream = load(tmp_path / "stream")
    assert stream.gamma_ == 0.5 / 50

import math

import numpy as np
import pytest
from numba.core import compiler_lock, event

from exactcp import FullConformalClassifier
from exactcp.measures import KNN, LSSVM, Bootstrap, KNNResidual
from exactcp_studies.comparison import predictions
from exactcp_studies.comparison.outcomes import merge, outcome
from exactcp_studies.comparison.predictions import Settings, predict_shard, rows_within_budget
from exactcp_studies.comparison.summary import efficiency
from exactcp_studies.datasets import Dataset
from exactcp_studies.jobs import Progress


def toy(task, n_test=5):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 4, (40 + n_test, 3)).astype(float)
    y = X[:, 0] + rng.normal(size=len(X))
    if task == "classification":
        y = np.where(y > 1.5, "high", "low")
    return Dataset(X[:40], y[:40], X[40:], y[40:], task)


def run(measure, shards=1, threads=1, budget=math.inf):
    data, settings = toy(measure.task), Settings(3, 0.5, budget, 0.8)
    parts = [predict_shard(data, measure, settings, shard, shards, threads, Progress("", 0)) for shard in range(shards)]
    return merge([arrays for arrays, _ in parts]), parts[0][1]


@pytest.mark.slow
@pytest.mark.parametrize("measure", [KNN(3), LSSVM(), KNNResidual(3), Bootstrap(n_estimators=2)], ids=repr)
def test_shards_and_threads_change_no_p_value(measure):
    # More shards than rows, so that one is empty.
    (whole, _), (merged, _) = run(measure), run(measure, shards=6, threads=2)
    assert whole.keys() == merged.keys()
    for name in whole:
        np.testing.assert_array_equal(merged[name], whole[name], err_msg=name)


def test_stored_p_values_are_the_standard_algorithms():
    data = toy("classification")
    standard = FullConformalClassifier(KNN(3), algorithm="standard").fit(data.X_train, data.y_train)
    np.testing.assert_array_equal(run(KNN(3))[0]["cp_p"], standard.predict_p(data.X_test))


def test_compiling_is_left_out_of_the_times(monkeypatch):
    now = [0]
    monkeypatch.setattr(predictions, "perf_counter", lambda: now[0])
    monkeypatch.setattr(event, "timer", lambda: now[0])

    def work(answer):
        now[0] += 2
        with compiler_lock.global_compiler_lock:
            now[0] += 30
        now[0] += 1
        return answer

    assert predictions.time_without_compiling(work, "done") == ("done", 3)


def test_the_budget_counts_work_and_binds_only_measures_that_refit():
    data = toy("classification", n_test=50)
    row_cost = 7 * data.X_train.size
    few, more = (rows_within_budget(data, 7, rows * row_cost, seed=0) for rows in (3.9, 10))
    assert (len(few), len(more)) == (3, 10)
    assert set(few) < set(more)
    assert len(rows_within_budget(data, 0, 0, seed=0)) == 50


def test_icp_is_compared_on_the_rows_that_the_forest_ran():
    stored, _ = run(Bootstrap(n_estimators=2), budget=3000)
    assert 0 < len(stored["cp_rows"]) < len(stored["icp_rows"]) == 5
    np.testing.assert_array_equal(outcome(stored, "icp").p, stored["icp_p"][stored["cp_rows"]])


@pytest.mark.slow
def test_a_budget_of_no_rows_gives_no_comparison_but_a_time():
    stored, times = run(Bootstrap(n_estimators=2), budget=0)
    row = efficiency(stored, 0.8)
    assert (row["n_test"], row["n_test_available"]) == (0, 5)
    assert "cp_fuzziness" not in row
    assert times["cp"]["row_estimate"] > 0

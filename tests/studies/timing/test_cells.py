"""Real estimators under the stopwatch. Budgets are ample or nil, so that no result depends on the clock."""

import math
from itertools import islice

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from exactcp.measures import KDE, KNN, LSSVM, Bootstrap, KNNResidual, SimplifiedKNN
from exactcp_studies import stopwatch
from exactcp_studies.measures import build_estimator
from exactcp_studies.timing import cells as timing_cells
from exactcp_studies.timing import parallel
from exactcp_studies.timing.cells import Budgets, Cell, compare_predictions, time_cell, time_measure
from exactcp_studies.timing.data import make_arrays, make_problem, problem_from, repetition_seed

AMPLE = Budgets(training=1000, prediction=1000, enough=1000)
STUMPS = Bootstrap(DecisionTreeClassifier(max_depth=1), n_estimators=2)


@pytest.fixture(autouse=True)
def short_samples(monkeypatch):
    monkeypatch.setattr(stopwatch, "MOST_SAMPLED", 5)


def run(measure, budgets=AMPLE, sizes=(10, 21)):
    problem = make_problem(measure.task, n=21, test_points=3, features=5, seed=0)
    return pd.DataFrame(time_measure(measure, problem, sizes, budgets, seed=0)).set_index("variant")


@pytest.mark.slow
@pytest.mark.parametrize("measure", [KNN(3), KDE(), LSSVM(), KNNResidual(3)], ids=repr)
def test_every_cell_is_measured_and_the_two_algorithms_agree(measure):
    cells = run(measure)
    assert cells["status"].tolist() == ["measured"] * 6
    assert (cells["points"] == 3).all()
    assert cells["batch_points"].tolist() == [0, 3, 3] * 2
    assert cells["calibration_seconds"].notna().tolist() == [False, False, True] * 2
    assert (cells["refits_timed"] > 0).tolist() == [True, False, False] * 2
    assert cells.loc["optimized", "values_compared"].tolist() == [6, 6]
    assert cells["values_differing"].sum() == 0


@pytest.mark.slow
def test_the_optimized_bootstrap_can_be_estimated_too():
    assert (run(STUMPS, sizes=[10])["refits_timed"] > 0).tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("calls", "fixed_cost"),
    [([3, 3, 3], 2), ([90, 3, 3], 2), ([3, 3, 90], 2), ([0.5, 0.5, 0.5], 0), ([], 0)],
    ids=["steady", "a slow start", "a pause", "quicker than its refits", "out of time"],
)
def test_one_slow_call_does_not_raise_the_estimate_of_every_cell(monkeypatch, calls, fixed_cost):
    seconds = iter(calls)

    def timed(*_):
        return Cell(stopwatch.RowTiming(row_seconds=list(islice(seconds, 1)), estimate=1), training_seconds=1)

    monkeypatch.setattr(timing_cells, "time_cell", timed)
    assert run(KNN(3))["estimated_seconds_per_point"].tolist() == [1 + fixed_cost] * 6


def test_a_cell_out_of_time_is_kept_as_a_row():
    untrained = run(KNN(3), Budgets(training=0, prediction=1000, enough=1000))
    assert untrained["status"].tolist() == ["timed_out"] * 6
    assert untrained["training_seconds"].isna().all()
    trained = run(KNN(3), Budgets(training=1000, prediction=0, enough=1000))
    assert trained["status"].tolist() == ["timed_out"] * 6
    assert trained["training_seconds"].notna().all()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("measure", [KNN(), SimplifiedKNN(), KDE(), LSSVM(), STUMPS], ids=repr)
@pytest.mark.parametrize("position", [0, 9], ids=["no calibration member", "no fitting member"])
def test_icp_runs_when_a_class_vanishes_from_one_half(measure, position):
    problem = make_problem("classification", n=10, test_points=2, features=5, seed=0)
    y = np.zeros(10, dtype=int)
    y[np.random.default_rng(0).permutation(10)[position]] = 1
    cell = time_cell(measure, "icp", problem._replace(y=y), AMPLE, seed=0)
    assert np.shape(cell.point.predictions) == (2, 2)


def test_the_comparison_sees_one_rank_and_allows_for_rounding():
    standard = [np.array([0.5, 0.25]), np.array([-math.inf, 100.0])]
    ours = [np.array([0.5 + 1 / 100_001, 0.25]), np.array([-math.inf, 100 + 1e-12]), np.zeros(2)]
    assert compare_predictions(ours, standard) == {"values_compared": 4, "values_differing": 1}
    assert compare_predictions(ours, []) == {"values_compared": 0, "values_differing": 0}


def test_the_data_is_seeded_and_every_size_has_both_classes():
    seeds = [repetition_seed(seed, repetition) for seed in range(5) for repetition in range(5)]
    assert len(set(seeds)) == 25
    for seed in seeds:
        stored = problem_from(make_arrays(40, 3, 5, seed), "classification")
        np.testing.assert_array_equal(stored.X, make_problem("classification", 40, 3, 5, seed).X)
        assert set(stored.first(2).y) == {0, 1}


@pytest.mark.slow
def test_both_modes_of_a_parallel_run_are_measured_when_they_fit():
    settings = {
        "examples": 20,
        "features": 5,
        "threads": 2,
        "training_budget": 1000,
        "budget": 1000,
        "seed": 0,
    }
    runs = pd.DataFrame(parallel.time_threads(KNN(3), ["standard", "optimized"], **settings))
    assert runs["variant"].tolist() == ["standard", "optimized"]
    assert (runs[["sequential_status", "parallel_status"]] == "measured").all(axis=None)


def test_a_parallel_run_that_does_not_fit_is_scaled_up_over_refits_and_rows(monkeypatch):
    clock = [0.0]

    def refit():
        clock[0] += 1

    monkeypatch.setattr(parallel, "perf_counter", lambda: clock[0])
    monkeypatch.setattr(parallel, "time_call", lambda work, budget: 7.0)
    monkeypatch.setattr(parallel, "refits_of", lambda estimator, x: [refit] * 400)
    problem = make_problem("classification", n=10, test_points=6, features=5, seed=0)
    estimator = build_estimator(KNN(3), "standard", n_jobs=1)
    assert parallel.time_whole_run(estimator, problem, 1000, 1000, seed=0) == (7 + 400 * 6, "estimated")

"""The stopwatch, on a clock that only the pretended work moves."""

import math
import signal
from functools import partial

import numba
import numpy as np
import pytest

from exactcp_studies import stopwatch
from exactcp_studies.stopwatch import OutOfTime, sample_order, time_call, time_limit, time_rows, when_warm

X = np.arange(10.0).reshape(10, 1)


class Pretender:
    """An estimator whose refits cost what the test says, and which is stopped as the alarm would stop it."""

    def __init__(self, refit_costs, row_cost, alarm):
        self.now = 0.0
        self.alarm = alarm
        self.row_cost = sum(refit_costs) if row_cost is None else row_cost
        self.refits = [partial(self.spend, cost) for cost in refit_costs]

    def spend(self, seconds):
        self.now += seconds
        if self.now > self.alarm:
            raise OutOfTime

    def predict_p(self, rows):
        self.spend(self.row_cost * len(rows))
        return rows * 2


@pytest.fixture
def pretend(monkeypatch):
    def make(refit_costs=(), row_cost=None, alarm=math.inf):
        estimator = Pretender(refit_costs, row_cost, alarm)
        monkeypatch.setattr(stopwatch, "perf_counter", lambda: estimator.now)
        monkeypatch.setattr(stopwatch, "refits_of", lambda estimator, x: estimator.refits)
        return estimator

    return make


def test_rows_that_fit_are_measured_and_estimated_too(pretend):
    timing = time_rows(pretend([1.0] * 20), X, 1000)
    assert (timing.status, timing.rows, timing.seconds, timing.estimate) == ("measured", 10, 20, 20)
    assert (timing.refits_per_row, timing.refits_timed) == (20, 10)
    np.testing.assert_array_equal(timing.predictions, X * 2)


def test_a_row_that_does_not_fit_is_estimated_and_never_started(pretend):
    estimator = pretend([1.0] * 5000)
    timing = time_rows(estimator, X, 1000)
    assert (timing.status, timing.rows, timing.seconds) == ("estimated", 0, 5000)
    assert estimator.now == timing.refits_timed == 10


def test_the_sample_is_random_so_a_trend_among_the_refits_does_not_bias_it(pretend):
    costs = np.linspace(0, 0.02, 50_000)
    assert time_rows(pretend(costs), X, 400).seconds == pytest.approx(costs.sum(), rel=0.1)


def test_no_row_is_started_that_would_pass_the_budget(pretend):
    estimator = pretend(row_cost=300)
    assert time_rows(estimator, X, 1000).rows == 3
    assert estimator.now == 900


def test_enough_stops_early_but_never_before_the_first_row(pretend):
    assert time_rows(pretend(row_cost=2), X, 1000, enough_seconds=5).rows == 3
    assert time_rows(pretend(row_cost=9), X, 1000, enough_seconds=5).rows == 1


@pytest.mark.parametrize(("longest", "status"), [(19, "estimated"), (20, "measured")])
def test_a_long_row_is_left_at_its_estimate_though_the_budget_has_room(pretend, longest, status):
    timing = time_rows(pretend([1.0] * 20), X, 1000, longest_seconds=longest)
    assert (timing.status, timing.seconds) == (status, 20)


def test_an_interrupted_row_falls_back_on_the_estimate(pretend):
    timing = time_rows(pretend([1.0] * 20, row_cost=2000, alarm=1000), X, 1000)
    assert (timing.status, timing.seconds, timing.predictions) == ("estimated", 20, [])


@pytest.mark.parametrize("work", [{"refit_costs": [2000] * 4}, {"row_cost": 2000}])
def test_with_nothing_finished_the_cell_is_timed_out(pretend, work):
    timing = time_rows(pretend(**work, alarm=1000), X, 1000)
    assert timing.status == "timed_out"
    assert math.isnan(timing.seconds)


def test_the_limit_stops_endless_work_even_if_it_catches_exceptions():
    def endless():
        while True:
            try:
                sum(range(1000))
            except Exception:
                continue

    assert math.isnan(time_call(endless, 0.01))


def test_a_spent_budget_starts_nothing():
    assert math.isnan(time_call(pytest.fail, 0))


def test_the_limit_leaves_no_alarm_behind_and_lets_errors_through():
    handler = signal.getsignal(signal.SIGALRM)
    with pytest.raises(ZeroDivisionError), time_limit(1000):
        raise ZeroDivisionError
    assert signal.getitimer(signal.ITIMER_REAL) == (0, 0)
    assert signal.getsignal(signal.SIGALRM) == handler


def test_a_sample_is_seeded_and_can_reach_every_refit():
    assert set(sample_order(22, seed=0)) == set(range(22))
    assert sample_order(10**9, seed=0) == sample_order(10**9, seed=0) != sample_order(10**9, seed=1)


def test_only_an_experiment_that_compiled_is_run_again():
    double, runs = numba.njit(lambda x: 2 * x), []

    def experiment():
        runs.append(double(1))
        return len(runs)

    assert when_warm(experiment) == 2
    assert when_warm(experiment) == 3

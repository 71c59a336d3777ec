"""The baselines that are scaled up from one timing, with a clock that always reads one second."""

import pytest

from exactcp_studies.benchmark import clock, speed
from exactcp_studies.benchmark.contest import Contest, hold
from exactcp_studies.benchmark.workloads import Workload


@pytest.fixture(autouse=True)
def one_second(monkeypatch):
    monkeypatch.setattr(clock, "_time", lambda call: (1.0, 1.0))


def times(contest):
    return {row["work"]: row["seconds"] for row in hold(clock.Clock(1, 0, 0), 1, contest)}


def test_the_forest_is_held_to_a_tree_for_each_class_and_sample():
    load = Workload("random_forest", examples=999, features=5, test_rows=1, seed=0, classes=3)
    # E[B′] is 56.580 for B = 10 and 1,000 slots.
    contest = speed.bootstrap_costs(load, load.data(), load.estimator(), 1)
    assert times(contest)["tree_fits"] == pytest.approx(3 * 56.580, abs=0.01)


@pytest.mark.parametrize("measure", ["knn", "ridge_regression"])
@pytest.mark.parametrize("side", ["grouped_predict", "weighted_predict"])
def test_groups_and_weights_answer_the_same_rows_in_another_way(measure, side):
    sides = speed.with_groups(Workload(measure, 300, features=5, test_rows=7, seed=0), 3).sides
    plain, other = sides["predict"](), sides[side]()
    assert plain.shape == other.shape == (7, 2)
    assert (plain != other).any()


def test_the_bare_products_count_each_pair_once():
    found = times(speed.with_products(Contest("synthetic", Workload("knn", 100, features=8, test_rows=7, seed=0), {})))
    pair = 8 / 2048**3
    assert (found["fit_products"] / pair, found["predict_products"] / pair) == pytest.approx((4950, 700))

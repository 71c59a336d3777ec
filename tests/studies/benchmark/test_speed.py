"""The baselines that are scaled up from one timing, with a clock that always reads one second."""

import pytest

from exactcp_studies.benchmark import speed
from exactcp_studies.benchmark.workloads import Workload


@pytest.fixture(autouse=True)
def one_second(monkeypatch):
    monkeypatch.setattr(speed, "seconds", lambda work, enough: 1.0)


def test_the_forest_is_held_to_a_tree_for_each_class_and_sample():
    load = Workload("random_forest", examples=999, features=5, test_rows=1, seed=0, classes=3)
    # E[B′] is 56.580 for B = 10 and 1,000 slots.
    assert dict(speed.bootstrap_costs(load, 1, 0))["tree_fits"] == pytest.approx(3 * 56.580, abs=0.01)


def test_the_bare_products_count_each_pair_once():
    times = dict(speed.neighbour_baselines(Workload("knn", examples=100, features=8, test_rows=7, seed=0), 0))
    pair = 8 / 2048**3
    assert (times["fit_products"] / pair, times["predict_products"] / pair) == pytest.approx((4950, 700))

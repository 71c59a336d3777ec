import tracemalloc

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import weightedtau

from exactcp_studies.sensitivity.neighbours import rank_neighbours
from exactcp_studies.sensitivity.sortedness import sortedness


def ranks(distances):
    np.fill_diagonal(distances, -1)
    return distances.argsort(axis=1, kind="stable").argsort(axis=1)


def by_scipy(X, layout):
    rows = zip(ranks(cdist(X, X, "cosine")), ranks(cdist(layout, layout)), strict=True)
    return np.mean([weightedtau(a, b, rank=a).statistic for a, b in rows])


@pytest.mark.parametrize("n", [4, 63, 64, 65, 256, 300])
def test_equals_scipy(n):
    rng = np.random.default_rng(n)
    X = rng.normal(size=(n, 5))
    layout = (X[:, :2] + rng.normal(size=(n, 2))).astype(np.float32)
    assert sortedness(rank_neighbours(X), layout) == pytest.approx(by_scipy(X, layout), abs=1e-12)


@pytest.mark.parametrize("layout_values", [1, 3])
def test_equals_scipy_with_duplicates_in_the_data_and_ties_in_the_layout(layout_values):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 4))[rng.integers(30, size=90)]
    layout = rng.integers(layout_values, size=(90, 2)).astype(float)
    assert sortedness(rank_neighbours(X), layout) == pytest.approx(by_scipy(X, layout), abs=1e-12)


def test_a_layout_that_keeps_every_ranking_scores_one():
    X = np.random.default_rng(0).normal(size=(80, 2))
    assert sortedness(rank_neighbours(X), X / np.linalg.norm(X, axis=1, keepdims=True)) == 1


@pytest.mark.parametrize(
    ("layout", "cause"),
    [(np.full((5, 2), np.nan), "NaN"), (np.full((5, 2), np.inf), "infinity"), (np.ones((4, 2)), "shape")],
)
def test_a_broken_layout_is_never_scored(layout, cause):
    with pytest.raises(ValueError, match=cause):
        sortedness(rank_neighbours(np.eye(5)), layout)


def test_memory_is_far_below_one_square_array_of_floats():
    X = np.random.default_rng(0).normal(size=(2500, 3))
    sortedness(rank_neighbours(X[:10]), X[:10, :2])  # compiling takes memory too
    tracemalloc.start()
    try:
        sortedness(rank_neighbours(X), X[:, :2])
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 0.4 * 8 * len(X) ** 2

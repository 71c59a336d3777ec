"""The one-pass search against all distances."""

import numpy as np
import pytest

from cases import each
from exactcp._search import one_pass
from exactcp._search.distances import Metric, squared_distances
from exactcp._search.search import NeighbourSearch
from hostile import HOSTILE

K = 5


def assert_finds_all(points, labels, rows, outside):
    search = NeighbourSearch(points, labels, labels.max() + 1, Metric("euclidean"))
    lists = one_pass.one_pass(search, rows, outside, K)
    distances = np.sqrt(squared_distances(points[rows], points))
    distances[np.arange(len(rows)), rows] = np.inf
    distances[(labels[rows, None] == labels) == outside[:, None]] = np.inf
    np.testing.assert_array_equal(lists.distances[0], np.sort(distances, axis=1)[:, :K])
    listed = np.where(lists.indices[0] < 0, np.inf, np.take_along_axis(distances, lists.indices[0], axis=1))
    np.testing.assert_array_equal(listed, lists.distances[0])


@pytest.mark.slow
@each("width", [1, 3, 30, 130])
@each("shape", list(HOSTILE))
def test_hostile_points(shape, width):
    rng = np.random.default_rng(0)
    points, labels = HOSTILE[shape](rng, 1501, width), rng.integers(0, 3, 1501)
    for rows in (np.array([7]), np.arange(5, 75), np.arange(8, 20)):
        assert_finds_all(points, labels, rows, rng.random(len(rows)) < 0.5)


@each("scale", [1e-25, 1e-22, 1e-19, 2.0**49, 1e19, 1e100])
def test_scales_at_the_ends_of_float32(scale):
    points, rows = np.random.default_rng(0).normal(size=(1000, 4)) * scale, np.arange(40)
    assert_finds_all(points, np.arange(1000) % 2, rows, rows % 3 == 0)


@each("n_classes", [1, 300])
def test_short_lists_in_several_calls(n_classes, monkeypatch):
    monkeypatch.setattr(one_pass, "_WORK_IN_CALL", 500)
    rng, rows = np.random.default_rng(0), np.arange(600) // 2
    assert_finds_all(rng.normal(size=(900, 3)), rng.integers(0, n_classes, 900), rows, np.arange(600) % 2 == 0)

"""Kriging and the search for neighbours, against plain algebra and sorting."""

import numpy as np
import pytest

from exactcp._pilot.kriging import ABSENT, Guests, Points, krige, krige_with_guests
from exactcp._pilot.metric import Covariance
from exactcp._pilot.neighbours import Strips, squares_between

COVARIANCE = Covariance(smoothness=0.7, nugget=0.01)


def solved(near, query):
    """Return the weights and the deviation, by Lagrange's system."""
    k = len(near)
    system = np.ones((k + 1, k + 1))
    system[:k, :k] = COVARIANCE.at(np.linalg.norm(near[:, None] - near, axis=2)) + COVARIANCE.nugget * np.eye(k)
    system[k, k] = 0
    wanted = np.append(COVARIANCE.at(np.linalg.norm(near - query, axis=1)), 1)
    found = np.linalg.solve(system, wanted)
    return found[:k], np.sqrt(1 - found @ wanted + COVARIANCE.nugget)


@pytest.mark.parametrize("scale", [0.01, 1, 2000])
def test_weights_with_twins_and_absent_neighbours_in_any_batch(scale):
    rng = np.random.default_rng(0)
    points, queries = scale * rng.integers(3, size=(2, 70, 3)).astype(float)
    lists = rng.integers(70, size=(70, 9))
    lists[:, 1:][rng.random((70, 8)) < 0.3] = ABSENT
    weights, deviations = krige(Points(points[:50], points[50:]), lists, queries, COVARIANCE)
    for row, members in enumerate(lists):
        expected, deviation = solved(points[members[members != ABSENT]], queries[row])
        np.testing.assert_allclose(weights[row, members != ABSENT], expected, atol=1e-11)
        assert deviations[row] == pytest.approx(deviation, rel=1e-9)
    assert not weights[lists == ABSENT].any()
    np.testing.assert_array_equal(
        krige(Points(points[:50], points[50:]), lists[41:42], queries[41:42], COVARIANCE)[0], weights[41:42]
    )


def test_a_guest_counts_as_a_last_neighbour():
    rng = np.random.default_rng(1)
    points, queries = Points.of(rng.normal(size=(50, 4))), rng.normal(size=(50, 4))
    lists, counts = rng.integers(50, size=(50, 6)), rng.integers(5, size=50)
    guests = Guests(points, rng.integers(ABSENT, 8, size=counts.sum()), np.append(0, counts.cumsum()))
    found = krige_with_guests(points, lists, queries, guests, COVARIANCE)
    whole_lists = np.column_stack([lists.repeat(counts, axis=0), guests.numbers])
    np.testing.assert_equal(found, krige(points, whole_lists, queries.repeat(counts, axis=0), COVARIANCE))


@pytest.mark.parametrize("width", [2, 13])
@pytest.mark.parametrize(("n", "k"), [(0, 1), (5, 8), (64, 1), (150, 37)])
def test_the_nearest_and_the_reached_points_with_ties(n, k, width):
    rng = np.random.default_rng(2)
    points, queries = rng.integers(3, size=(n, width)) / 7, rng.integers(3, size=(40, width)) / 7
    squares = squares_between(queries[:, None], points)
    reaches = squares[rng.integers(40, size=n), np.arange(n)]
    near = Strips.of(points).near(queries, k, reaches)
    np.testing.assert_array_equal(near.nearest[:, :n], np.argsort(squares, kind="stable")[:, :k])
    np.testing.assert_array_equal(near.least[:, :n], np.sort(squares)[:, :k])
    assert np.isinf(near.least[:, n:]).all()
    np.testing.assert_array_equal((near.rows, near.reached), np.nonzero(squares < reaches))

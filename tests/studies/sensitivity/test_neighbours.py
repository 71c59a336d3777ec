import numpy as np
import pytest
from scipy.spatial.distance import cdist

from exactcp_studies.sensitivity.neighbours import MAX_POINTS, rank_neighbours
from exactcp_studies.sensitivity.ranking import ranked_blocks

rng = np.random.default_rng(0)
POINTS = {
    "normal": rng.normal(size=(150, 3)),
    "grid with duplicates": rng.integers(4, size=(128, 2)).astype(float),
    "all the same": np.ones((40, 2)),
    "tight clusters far apart": rng.normal(size=(100, 2)) * 1e-6 + rng.integers(2, size=(100, 1)) * 1e3,
    "one wild point": np.vstack([[1e12, 0], rng.normal(size=(70, 2))]),
}


@pytest.mark.parametrize("name", POINTS)
def test_ranking_is_a_stable_sort_with_the_point_itself_first(name):
    points = POINTS[name]
    squares = ((points[:, None] - points) ** 2).sum(axis=2)
    np.fill_diagonal(squares, -1)
    order = np.vstack([block for _, block in ranked_blocks(points)])
    np.testing.assert_array_equal(order, np.argsort(squares, axis=1, kind="stable"))


def test_distances_are_cosine_and_rise_along_each_list():
    X = POINTS["normal"]
    neighbours = rank_neighbours(X)
    sources = np.repeat(np.arange(len(X)), len(X))
    distances = neighbours.distances(sources, neighbours.order.ravel()).reshape(len(X), -1)
    np.testing.assert_allclose(distances, np.sort(cdist(X, X, "cosine")), atol=1e-14)
    assert (np.diff(distances) >= 0).all()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_length_of_a_row_does_not_matter(scale):
    X = POINTS["normal"]
    np.testing.assert_array_equal(rank_neighbours(X * scale).order, rank_neighbours(X).order)


@pytest.mark.parametrize(("value", "cause"), [(0, "zero vector"), (np.nan, "NaN"), (np.inf, "infinity")])
def test_a_row_without_a_direction_is_named(value, cause):
    X = POINTS["normal"].copy()
    X[6] = value
    with pytest.raises(ValueError, match=f"Row 7 .*{cause}"):
        rank_neighbours(X)


@pytest.mark.parametrize("rows", [0, 3, MAX_POINTS + 1, 10**9])
def test_a_size_out_of_bounds_is_refused_before_anything_is_copied(rows):
    with pytest.raises(ValueError, match=f"the data has {rows:,}"):
        rank_neighbours(np.broadcast_to(1.0, (rows, 50)))

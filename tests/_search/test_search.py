"""The tiled search against all distances."""

import numpy as np
from scipy.spatial.distance import cdist

from cases import each
from exactcp._search import tiled
from exactcp._search.distances import MOST_BYTES, Metric, paired_squared_distances, squared_distances
from exactcp._search.sketch import Projection, choose_projection
from exactcp._search.tiled import TiledSearch
from hostile import HOSTILE

K = 5


def smallest(distances):
    return np.sort(np.partition(distances, K - 1, axis=1)[:, :K], axis=1)


def assert_finds_all(points, queries, n_jobs=1):
    groups = np.arange(len(points)) % 2
    search = TiledSearch(points, groups, 2, Metric("euclidean"), n_jobs)
    lists = search.among_themselves(K, 2, n_jobs)
    checked = np.arange(0, len(points), len(points) // 300)
    distances = np.sqrt(squared_distances(points[checked], points))
    distances[np.arange(len(checked)), checked] = np.inf
    same = groups[checked, None] == groups
    for side, wanted in enumerate([same, ~same]):
        np.testing.assert_array_equal(lists.distances[side, checked], smallest(np.where(wanted, distances, np.inf)))
        listed = np.take_along_axis(distances, lists.indices[side, checked], axis=1)
        np.testing.assert_array_equal(listed, lists.distances[side, checked])

    distances, seen = np.sqrt(squared_distances(queries, points)), []
    # Each radius is just above a real distance, where a careless screen would lose the pair.
    point_radii, radii = np.nextafter(distances.min(axis=0), np.inf), np.nextafter(smallest(distances)[:, -1], np.inf)

    def check(found, inside, k):
        block = distances[found.queries]
        for group in range(2 if k else 0):
            np.testing.assert_array_equal(found.nearest.distances[group], smallest(block[:, groups == group]))
        exact = block[found.pairs.rows, found.pairs.points]
        np.testing.assert_array_equal(found.measure(slice(None)), exact)
        assert (found.pairs.floors <= exact).all()
        assert inside[found.queries][found.pairs.rows, found.pairs.points].sum() == inside[found.queries].sum()
        seen.extend(found.queries)

    point_radii[point_radii < 1e-300], radii[radii < 1e-300] = 1e-150, 1e-150
    search.scan(queries, K, point_radii, False, lambda found: check(found, distances < point_radii, K), n_jobs)
    search.scan(queries, 0, radii, True, lambda found: check(found, distances < radii[:, None], 0), n_jobs)
    assert sorted(seen) == sorted(2 * list(range(len(queries))))
    return search


@each("features", [1, 2, 9, 70])
@each("kind", HOSTILE)
def test_finds_every_neighbour(kind, features):
    X = HOSTILE[kind](np.random.default_rng(0), 2700, features)
    assert_finds_all(X[:2600], X[2600:], n_jobs=1 + features % 2)


@each("kind", HOSTILE)
def test_any_projection_is_safe(kind, monkeypatch):
    rng = np.random.default_rng(1)
    X = HOSTILE[kind](rng, 1600, 12)
    projection = Projection(X[0], np.linalg.qr(rng.normal(size=(12, 11))).Q)
    monkeypatch.setattr(tiled, "choose_projection", lambda points, row_bytes: projection)
    assert_finds_all(X[:1500], X[1500:])


@each("fraction", [0, 0.5])
def test_images_are_projected_and_held_as_bytes(fraction):
    rng = np.random.default_rng(2)
    X = np.clip(128 + 15 * rng.normal(size=(9050, 6)) @ rng.normal(size=(6, 130)), 0, 255).round()
    search = assert_finds_all(X[:9000], X[9000:] + fraction)
    assert search.bytes is not None
    assert search.projection.axes.shape[1] <= 32


@each("kind", HOSTILE)
def test_a_screen_that_ends_at_any_stage_is_safe(kind):
    # Axes that shrink slowly, so that blocks are ruled out after one, two or three stages.
    X = HOSTILE[kind](np.random.default_rng(6), 1300, 100) * 0.98 ** np.arange(100)
    assert_finds_all(X[:1200], X[1200:])


def test_the_widest_rows_of_bytes_do_not_overflow():
    rows = np.repeat(np.array([[0], [255]], dtype=np.uint8), MOST_BYTES, axis=1)
    squared = paired_squared_distances(rows, np.array([0, 1]), rows, np.array([1, 0]))
    assert squared.tolist() == [255**2 * MOST_BYTES] * 2


def test_noise_is_not_projected():
    assert choose_projection(np.random.default_rng(3).normal(size=(9000, 100)), 800) is None


def test_more_pairs_than_fit_at_once(monkeypatch):
    monkeypatch.setattr(tiled, "_MOST_PAIRS", 10)
    X = HOSTILE["duplicates"](np.random.default_rng(4), 1300, 3)
    assert_finds_all(X[:1200], X[1200:])


@each("features", [1, 7, 33, 300])
def test_squared_distances(features):
    X = np.random.default_rng(5).normal(size=(20, features))
    np.testing.assert_allclose(squared_distances(X[:7], X), cdist(X[:7], X, "sqeuclidean"), rtol=1e-14)

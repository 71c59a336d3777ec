"""The tiled search against all distances."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.codegen import get_host_cpu_features
from scipy.spatial.distance import cdist

from cases import each
from exactcp._search import grid, tiled
from exactcp._search.distances import MOST_BYTES, Metric, as_bytes, paired_squared_distances, squared_distances
from exactcp._search.lists import Lists, offer
from exactcp._search.search import NeighbourSearch
from exactcp._search.sketch import Projection, choose_projection, sketch
from exactcp._search.summaries import means_outside
from exactcp._search.tiled import TiledSearch
from hostile import HOSTILE

K = 5


needs_grid = pytest.mark.skipif(not grid.HAS_PAIRED_PRODUCTS, reason="This processor screens in float32 alone.")
needs_bytes = pytest.mark.skipif(not grid.HAS_BYTE_PRODUCTS, reason="This processor has no products of bytes.")


def smallest(distances, k=K):
    return np.sort(np.pad(distances, ((0, 0), (0, k)), constant_values=np.inf), axis=1)[:, :k]


def assert_finds_all(points, queries, n_jobs=1, labels=None):
    labels = np.arange(len(points)) % 2 if labels is None else labels
    search = TiledSearch(points, labels, labels.max() + 1, Metric("euclidean"), n_jobs)
    lists = search.among_themselves(K, 2, n_jobs)
    checked = np.arange(0, len(points), len(points) // 300)
    distances = np.sqrt(squared_distances(points[checked], points))
    distances[np.arange(len(checked)), checked] = np.inf
    same = labels[checked, None] == labels
    for side, wanted in enumerate([same, ~same]):
        np.testing.assert_array_equal(lists.distances[side, checked], smallest(np.where(wanted, distances, np.inf)))
        listed = np.take_along_axis(distances, lists.indices[side, checked], axis=1)
        listed[lists.indices[side, checked] < 0] = np.inf
        np.testing.assert_array_equal(listed, lists.distances[side, checked])

    distances, seen = np.sqrt(squared_distances(queries, points)), []
    # Each radius is just above a real distance, where a careless screen would lose the pair.
    point_radii, radii = np.nextafter(distances.min(axis=0), np.inf), np.nextafter(smallest(distances)[:, -1], np.inf)

    def check(found, inside, k):
        block = distances[found.queries]
        for label in range(search.n_classes if k else 0):
            np.testing.assert_array_equal(found.nearest.distances[label], smallest(block[:, labels == label]))
        exact = block[found.pairs.rows, found.pairs.points]
        np.testing.assert_array_equal(found.measure(slice(None)), exact)
        assert (found.pairs.bounds <= exact).all()
        assert inside[found.queries][found.pairs.rows, found.pairs.points].sum() == inside[found.queries].sum()
        seen.extend(found.queries)

    point_radii[point_radii < 1e-300], radii[radii < 1e-300] = 1e-150, 1e-150
    search.scan(queries, K, point_radii, False, lambda found: check(found, distances < point_radii, K), n_jobs)
    search.scan(queries, 0, radii, True, lambda found: check(found, distances < radii[:, None], 0), n_jobs)
    assert sorted(seen) == sorted(2 * list(range(len(queries))))
    return search


@pytest.mark.slow
@each("features", [1, 2, 9, 70])
@each("kind", HOSTILE)
def test_finds_every_neighbour(kind, features):
    X = HOSTILE[kind](np.random.default_rng(0), 2700, features)
    assert_finds_all(X[:2600], X[2600:], n_jobs=1 + features % 2)


@pytest.mark.slow
@each("dtype", [np.float64, np.float32])
@each("kind", HOSTILE)
def test_any_projection_is_safe(kind, dtype, monkeypatch):
    rng = np.random.default_rng(1)
    X = HOSTILE[kind](rng, 1600, 12)
    projection = Projection(X[0], np.linalg.qr(rng.normal(size=(12, 11))).Q.astype(dtype))
    monkeypatch.setattr(tiled, "choose_projection", lambda points, row_bytes: projection)
    assert_finds_all(X[:1500], X[1500:])


@pytest.mark.slow
@each("fraction", [0, 0.5])
def test_images_are_projected_and_held_as_bytes(fraction):
    rng = np.random.default_rng(2)
    X = np.clip(128 + 15 * rng.normal(size=(9050, 6)) @ rng.normal(size=(6, 130)), 0, 255).round()
    search = assert_finds_all(X[:9000], X[9000:] + fraction)
    assert search.bytes is not None
    assert search.projection.axes.shape[1] <= 32


@pytest.mark.slow
@each("kind", HOSTILE)
def test_a_screen_that_ends_at_any_stage_is_safe(kind):
    # Axes that shrink slowly, so that points drop out after one, two or three stages.
    X = HOSTILE[kind](np.random.default_rng(6), 1300, 150) * 0.985 ** np.arange(150)
    assert_finds_all(X[:1200], X[1200:])


@pytest.mark.slow
@each("kind", HOSTILE)
def test_small_groups_share_tiles(kind):
    rng = np.random.default_rng(7)
    # One class is empty, some have fewer than k points, and the last two are too large to share a tile.
    labels = rng.permutation(np.repeat(np.arange(49), [0, 1, 2, K, *rng.integers(3, 40, 41), 256, 256, 257, 600]))
    X = HOSTILE[kind](rng, len(labels) + 80, 9)
    assert assert_finds_all(X[80:], X[:80], n_jobs=2, labels=labels).is_packed.sum() >= 2


@pytest.mark.slow
@needs_grid
@each("steps", [15_990, 20])
@each("kind", HOSTILE)
def test_any_grid_is_safe(kind, steps, monkeypatch):
    X = HOSTILE[kind](np.random.default_rng(8), 1300, 71)
    # The finest grid that holds the points, whose sums come nearest to overflow, or one of a few steps.
    reach = 1.0001 * np.linalg.norm(X - X[0], axis=1).max()
    monkeypatch.setattr(grid.Grid, "of", lambda *_, **__: grid.Grid(X[0], np.full(71, reach / steps), reach, np.inf))
    assert assert_finds_all(X[:1200], X[1200:]).grid is not None


@pytest.mark.slow
@needs_bytes
@each("steps", [(15_990, 15_990, 15_990), (400, 3000, 900), (20, 500, 5)])
@each("kind", HOSTILE)
def test_any_grid_of_bytes_is_safe(kind, steps, monkeypatch):
    X = HOSTILE[kind](np.random.default_rng(15), 1300, 135)
    # Most coordinates are clipped, or some are, or the steps are few.
    reach = 1.0001 * np.linalg.norm(X - X[0], axis=1).max()
    of_bytes = grid.Grid(X[0], reach / np.repeat(steps, [64, 64, 7]), reach, np.inf, of_bytes=True)
    monkeypatch.setattr(grid.Grid, "of", lambda *_, **__: of_bytes)
    assert assert_finds_all(X[:1200], X[1200:]).grid is of_bytes


def fading(rows):
    """Rows whose axes shrink, so that a wide sketch pays. The last is constant."""
    spreads = np.concatenate([np.arange(1, 91) ** -0.5, np.full(209, 0.003), [0]])
    return np.random.default_rng(16).normal(size=(rows, 300)) * spreads


@pytest.mark.slow
@needs_grid
@each("has_bytes", [False, pytest.param(True, marks=needs_bytes)])
@each("wild", [0, 1e9, 1e100])
def test_wide_sketches_are_light_and_take_bytes_where_they_can(has_bytes, wild, monkeypatch):
    monkeypatch.setattr(grid, "HAS_BYTE_PRODUCTS", has_bytes)
    X = fading(8300)
    X[8200:8230], X[100:130], X[-1, -1] = X[:30], X[:30], wild
    search = assert_finds_all(X[:8200], X[8200:])
    assert search.projection.axes.dtype == np.float32
    assert search.grid.of_bytes == has_bytes
    assert ("_tiles_with_panels" in vars(search)) == (wild > 0)


@pytest.mark.slow
@each("scale", [1e-30, 1e30])
def test_sketches_are_not_light_beyond_the_range_of_float32(scale):
    assert choose_projection(scale * fading(8200), 2400).axes.dtype == np.float64


@needs_grid
def test_the_grid_serves_ordinary_points_and_float32_the_rest():
    X = HOSTILE["normal"](np.random.default_rng(9), 1300, 40)
    assert assert_finds_all(X[:1200], X[1200:]).grid is not None
    assert assert_finds_all(X[:1200], X[1200:] * np.geomspace(1, 1e9, 100)[:, None]).grid is not None
    X[7] = 1e4
    assert assert_finds_all(X[:1200], X[1200:]).grid is None


@each("kind", ["normal", "near ties"])
def test_without_paired_products(kind, monkeypatch):
    monkeypatch.setattr(grid, "HAS_PAIRED_PRODUCTS", False)
    X = HOSTILE[kind](np.random.default_rng(10), 1300, 70)
    assert assert_finds_all(X[:1200], X[1200:]).grid is None


@pytest.mark.slow
@each("features", ["", "+avx2,+fma", "+avx2,+fma,+avxvnni"])
def test_on_a_processor_with_fewer_instructions(features, tmp_path):
    if not set(features.split(",")) <= {"", *get_host_cpu_features().split(",")}:
        pytest.skip("This processor lacks them.")
    code = (
        "import sys, runpy, numpy; sys.path[:0] = sys.argv[2:]; tests = runpy.run_path(sys.argv[1]);"
        "X = numpy.random.default_rng(0).normal(size=(1300, 70));"
        "tests['assert_finds_all'](X[:1200], X[1200:], labels=numpy.arange(1200) % 9 // 2);"
        "X = tests['fading'](8300); grid = tests['assert_finds_all'](X[:8200], X[8200:]).grid;"
        f"assert (grid is not None and grid.of_bytes) == {'vnni' in features}"
    )
    settings = os.environ | {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": features,
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    assert subprocess.run([sys.executable, "-c", code, __file__, *sys.path], env=settings).returncode == 0


@each("k", [3, 200])
@each("kind", ["normal", "duplicates", "lattice"])
def test_members_do_not_list_themselves(kind, k):
    X, labels = HOSTILE[kind](np.random.default_rng(11), 1100, 4), np.arange(1100) % 11 // 5
    rows = np.arange(1100)[::-3]
    lists = NeighbourSearch(X, labels, 3, Metric("euclidean")).of_members(k, 1, rows, outside=True, indexed=True)
    distances = np.column_stack([np.sqrt(squared_distances(X[rows], X)), np.full(len(rows), np.inf)])
    distances[np.arange(len(rows)), rows] = np.inf
    same = labels[rows, None] == np.append(labels, -1)
    for side, wanted in enumerate([same, ~same]):
        allowed = np.where(wanted, distances, np.inf)
        np.testing.assert_array_equal(lists.distances[side], smallest(allowed, k))
        np.testing.assert_array_equal(np.take_along_axis(allowed, lists.indices[side], axis=1), lists.distances[side])
        assert all(len(set(listed[listed >= 0])) == (listed >= 0).sum() for listed in lists.indices[side])


@each("k", [1, 4, 6])
def test_means_outside_each_group(k):
    rng = np.random.default_rng(12)
    nearest = np.sort(rng.choice([0, 1, 2, 3, 7, np.inf, np.inf], size=(4, 300, 6)), axis=2)
    for label, means in enumerate(means_outside(nearest, k).T):
        others = smallest(np.hstack([*np.delete(nearest, label, axis=0)]), k)
        np.testing.assert_array_equal(means, np.ma.masked_invalid(others).mean(axis=1).filled(np.inf))


def test_the_widest_rows_of_bytes_do_not_overflow():
    rows = np.repeat(np.array([[0], [255]], dtype=np.uint8), MOST_BYTES, axis=1)
    squared = paired_squared_distances(rows, np.array([0, 1]), rows, np.array([1, 0]))
    assert squared.tolist() == [255**2 * MOST_BYTES] * 2


@each("features", [1, 63, 64, 130, 832])
def test_distances_of_bytes_are_exact(features):
    X = np.random.default_rng(13).choice(np.uint8([0, 1, 127, 128, 200, 255]), size=(40, features))
    rows, columns = np.divmod(np.arange(1600), 40)
    np.testing.assert_array_equal(paired_squared_distances(X, rows, X, columns), cdist(X, X, "sqeuclidean").ravel())


def test_the_length_of_a_rest_of_any_size_is_within_the_error():
    rng = np.random.default_rng(14)
    axes = np.linalg.qr(rng.normal(size=(200, 200))).Q
    rests = np.geomspace(1e-12, 10, 500)
    X = rng.normal(size=(500, 30)) @ axes[:, :30].T + rests[:, None] * axes[:, 30]
    sketches = sketch(X, Projection(np.zeros(200), axes[:, :30]), 1)
    assert (np.abs(sketches.coordinates[:, -1] - rests) <= sketches.error).all()
    assert sketches.error.max() < 1e-9


@each("kind", HOSTILE)
def test_light_sketches_are_within_their_error(kind):
    rng = np.random.default_rng(17)
    X, axes = HOSTILE[kind](rng, 300, 200), np.linalg.qr(rng.normal(size=(200, 40))).Q
    sketches = sketch(X, Projection(X[0], axes.astype(np.float32)), 1)
    exact = (X - X[0]).clip(-1e15, 1e15) @ axes
    assert (np.linalg.norm(sketches.coordinates - exact, axis=1) <= sketches.error).all()


@each("k", [1, 2, 8, 9, 10, 16, 17, 18, 40])
def test_lists_of_any_length_keep_the_least(k):
    lists, offered = Lists.empty(1, 3, k, indexed=False), np.random.default_rng(18).integers(50, size=100).astype(float)
    for count, distance in enumerate(offered, 1):
        last = offer(*lists, 0, 1, distance, 0)
        np.testing.assert_array_equal(lists.distances[0, 1], smallest(offered[None, :count], k)[0])
        assert last == lists.distances[0, 1, -1]
    assert np.isinf(lists.distances[0, ::2]).all()


@each("value", [-1, 256, 0.5, 255.5, 1e100])
def test_only_whole_bytes_are_held_as_bytes(value):
    X, rows = np.random.default_rng(19).integers(256, size=(100, 130)).astype(float), np.array([99, 3, 3])
    np.testing.assert_array_equal(as_bytes(X, rows), np.pad(X[rows], ((0, 0), (0, 62))))
    X[3, 129] = value
    assert as_bytes(X, rows) is None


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

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import load_wine

from exactcp_studies.sensitivity import layout
from exactcp_studies.sensitivity.graphs import kmst_lists, knn_lists
from exactcp_studies.sensitivity.layout import edge_weights, lay_out
from exactcp_studies.sensitivity.neighbours import rank_neighbours
from exactcp_studies.sensitivity.sortedness import sortedness
from exactcp_studies.sensitivity.variants import GRAPHS, MODES

pytestmark = pytest.mark.slow
X = np.random.default_rng(0).normal(size=(60, 5))


def test_the_knn_graph_is_umaps_own():
    # Here, since the import compiles for several seconds, and every worker collects every file.
    from umap import UMAP

    umap = UMAP(n_neighbors=7, metric="precomputed", transform_mode="graph", compatibility_layout=True)
    with pytest.warns(UserWarning, match="precomputed"):
        umap.fit(squareform(pdist(X, "cosine")))
    ours = edge_weights(knn_lists(rank_neighbours(X), 7))
    np.testing.assert_allclose(ours.toarray(), umap.graph_.toarray(), atol=1e-4)


def test_kmst_lists_are_sorted_and_padded_without_the_point_itself():
    indices, distances = kmst_lists(rank_neighbours(X), 4, MODES["corrected"])
    np.testing.assert_array_equal(distances, np.sort(distances))
    np.testing.assert_array_equal(indices == -1, np.isinf(distances))
    assert (indices[:, :4] >= 0).all()
    assert 0 < (indices[:, -1] >= 0).sum() < len(X)
    assert (indices != np.arange(len(X))[:, None]).all()


@pytest.mark.parametrize(("mode", "weigh_one"), [("published", True), ("corrected", False)])
def test_only_published_mode_gives_weight_one_to_padded_rows(mode, weigh_one):
    lists = kmst_lists(rank_neighbours(load_wine().data), 10, MODES[mode])
    sources, columns = np.nonzero((lists.indices >= 0) & (lists.indices[:, -1:] < 0))
    weights = edge_weights(lists).toarray()[sources, lists.indices[sources, columns]]
    assert len(weights) > 1000
    assert np.allclose(weights, 1) == weigh_one


def umaps_layout(points, weights, repulsions, epochs, seed):
    from umap.umap_ import find_ab_params, simplicial_set_embedding

    a, b = find_ab_params(spread=1.0, min_dist=0.1)
    positions, random_state = "spectral", np.random.RandomState(seed)
    for repulsion in repulsions:
        descent = {"initial_alpha": 1.0, "a": a, "b": b, "gamma": repulsion, "negative_sample_rate": 5}
        unused = {"metric_kwds": {}, "densmap": False, "densmap_kwds": {}, "output_dens": False}
        with layout._seeded_eigensolver(seed):
            positions, _ = simplicial_set_embedding(
                points,
                weights.copy(),
                n_components=2,
                n_epochs=epochs,
                init=positions,
                random_state=random_state,
                metric="cosine",
                compatibility_layout=True,
                **descent,
                **unused,
            )
    return positions


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("rows", [np.arange(60), np.arange(40) // 4], ids=["distinct", "duplicates"])
def test_layouts_made_together_are_umaps_own_bit_for_bit(mode, graph, rows):
    # Millions of steps, so that the rough power alone would round some of them the wrong way.
    neighbours, seeds, epochs = rank_neighbours(X[rows]), {k: 100 + k for k in range(2, 40, 4)}, 60
    repulsions = [*([1.0] if (mode, graph) == ("published", "knn") else []), 0.001, 0.01, 0.1, 1.0]
    for k, ours in lay_out(neighbours, graph, seeds, MODES[mode], epochs).items():
        lists = kmst_lists(neighbours, k, MODES[mode]) if graph == "kmst" else knn_lists(neighbours, k)
        theirs = umaps_layout(neighbours.points, edge_weights(lists), repulsions, epochs, seeds[k])
        np.testing.assert_array_equal(ours.positions, theirs)


@pytest.mark.parametrize("graph", GRAPHS)
@pytest.mark.parametrize("k", [2, 100])
@pytest.mark.parametrize("rows", [np.arange(4), np.arange(40) // 4], ids=["four points", "duplicates"])
def test_awkward_data_gets_a_layout_that_the_seed_fixes(graph, k, rows):
    neighbours = rank_neighbours(X[rows])
    first, again, other = (lay_out(neighbours, graph, {k: seed}, MODES["corrected"], 15)[k] for seed in (1, 1, 2))
    assert np.isfinite(first.positions).all()
    np.testing.assert_array_equal(first.positions, again.positions)
    assert not np.array_equal(first.positions, other.positions)


def test_the_fall_at_high_k_comes_from_the_faults():
    neighbours = rank_neighbours(load_wine().data)
    weights = (edge_weights(kmst_lists(neighbours, 80, mode)) for mode in MODES.values())
    # For one layout alone, UMAP's own optimizer is the quicker.
    published, corrected = (
        sortedness(neighbours, umaps_layout(neighbours.points, each, layout.REPULSIONS, 500, 0)) for each in weights
    )
    # The mean at k = 51–110 in the figures of multi_mst's documentation.
    assert published == pytest.approx(0.7379, abs=0.06)
    assert corrected > 0.9

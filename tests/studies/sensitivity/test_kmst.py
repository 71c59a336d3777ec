import json
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.datasets import load_wine

from exactcp_studies.sensitivity.kmst import kmst_edges
from exactcp_studies.sensitivity.neighbours import rank_neighbours
from exactcp_studies.sensitivity.variants import MODES

rng = np.random.default_rng(0)
DATA = {
    "normal": rng.normal(size=(60, 4)),
    "clusters": np.repeat(np.eye(4), 12, axis=0) + rng.normal(size=(48, 4)) * 0.01,
    "duplicates and ties": rng.integers(1, 4, size=(50, 3)).astype(float),
    "all the same": np.ones((12, 3)),
}


def as_set(edges):
    return {tuple(edge) for edge in np.asarray(edges).tolist()}


def all_distances(neighbours):
    sources, targets = np.indices((len(neighbours),) * 2)
    return neighbours.distances(sources.ravel(), targets.ravel()).reshape(sources.shape)


def by_definition(distances, k):
    n = len(distances)
    component, edges = np.arange(n), set()
    while len(set(component)) > 1:
        shortest = []
        for label in set(component):
            inside = component == label
            outgoing = [(i, j) for i in np.flatnonzero(inside) for j in np.flatnonzero(~inside)]
            outgoing.sort(key=lambda edge: (distances[edge], min(edge), max(edge)))
            edges.update(outgoing[:k])
            shortest.append(outgoing[0])
        for i, j in shortest:
            component[component == component[i]] = component[j]
    return edges


@pytest.mark.slow
@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize("k", [1, 2, 5, 20, 1000])
def test_equals_the_definition(name, k):
    neighbours = rank_neighbours(DATA[name])
    edges = kmst_edges(neighbours, k)
    assert as_set(edges) == by_definition(all_distances(neighbours), k)
    assert len(as_set(edges)) == len(edges)


@pytest.mark.parametrize("name", DATA)
@pytest.mark.parametrize("k", [1, 2, 5])
@pytest.mark.parametrize("skip_second", [False, True])
def test_is_connected_and_holds_a_minimum_spanning_tree(name, k, skip_second):
    X = DATA[name]
    # To scipy, a length of 0 is no edge.
    complete = cdist(X, X, "cosine") + 1
    sources, targets = kmst_edges(rank_neighbours(X), k, skip_second).T
    graph = np.zeros_like(complete)
    graph[sources, targets] = complete[sources, targets]
    assert connected_components(graph, directed=False)[0] == 1
    assert minimum_spanning_tree(graph).sum() == pytest.approx(minimum_spanning_tree(complete).sum(), abs=1e-11)


def test_at_k_1_it_is_scipys_tree():
    X = DATA["normal"]
    tree = np.column_stack(minimum_spanning_tree(np.triu(cdist(X, X, "cosine"), 1)).nonzero())
    assert as_set(np.sort(kmst_edges(rank_neighbours(X), 1))) == as_set(np.sort(tree))


@pytest.mark.parametrize("k", [2, 5])
def test_published_mode_finds_the_edges_of_multi_mst(k):
    theirs = as_set(json.loads(Path(__file__).with_name("multi_mst_wine_edges.json").read_text())[f"k={k}"])
    neighbours = rank_neighbours(load_wine().data)

    def shared(mode):
        ours = as_set(kmst_edges(neighbours, k, MODES[mode].skips_second_neighbour))
        return len(ours & theirs) / max(len(ours), len(theirs))

    assert shared("published") >= 0.97
    assert shared("corrected") < 0.9


def test_k_must_be_positive():
    with pytest.raises(ValueError, match="k must be"):
        kmst_edges(rank_neighbours(DATA["normal"]), 0)

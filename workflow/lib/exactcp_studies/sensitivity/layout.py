"""The four-stage UMAP layout of a graph. No other module imports umap, which is slow to load."""

from contextlib import AbstractContextManager
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix, triu
from umap.umap_ import find_ab_params, fuzzy_simplicial_set, simplicial_set_embedding

from exactcp_studies.sensitivity.graphs import NeighbourLists, kmst_lists, knn_lists
from exactcp_studies.sensitivity.neighbours import Neighbours
from exactcp_studies.sensitivity.variants import Mode

REPULSIONS = (0.001, 0.01, 0.1, 1.0)
ORDINARY_REPULSION = 1.0


class Layout(NamedTuple):
    """Where the points lie in the plane, and each edge of the graph once."""

    positions: NDArray[np.float32]
    edges: NDArray[np.int32]


def lay_out(neighbours: Neighbours, graph: str, k: int, mode: Mode, epochs: int, seed: int) -> Layout:
    """Lay out the "kmst" or "knn" graph. Where UMAP breaks down, the positions are not finite."""
    lists = kmst_lists(neighbours, k, mode) if graph == "kmst" else knn_lists(neighbours, k)
    weights = edge_weights(lists)
    head_start = (ORDINARY_REPULSION,) if graph == "knn" and mode.knn_head_start else ()
    with _seeded_eigensolver(seed):
        positions = _embed(neighbours.points, weights, head_start + REPULSIONS, epochs, seed)
    return Layout(positions, np.column_stack(triu(weights).nonzero()))


def edge_weights(lists: NeighbourLists) -> coo_matrix:
    """UMAP's symmetric membership strengths."""
    weights, _, _ = fuzzy_simplicial_set(
        X=lists.indices,  # read for its number of rows alone
        n_neighbors=lists.indices.shape[1],
        random_state=None,
        metric="precomputed",
        knn_indices=lists.indices,
        knn_dists=lists.distances,
        compatibility_layout=True,
    )
    return weights.tocoo()


def _seeded_eigensolver(seed: int) -> AbstractContextManager:
    """Where ARPACK restarts, as on duplicates, SciPy makes a generator that UMAP has no way to seed."""
    default_rng, fallback = np.random.default_rng, seed
    return patch("numpy.random.default_rng", lambda seed=None: default_rng(fallback if seed is None else seed))


def _embed(points: NDArray, weights: coo_matrix, repulsions: tuple[float, ...], epochs: int, seed: int) -> NDArray:
    a, b = find_ab_params(spread=1.0, min_dist=0.1)
    random_state = np.random.RandomState(seed)
    positions = None
    for repulsion in repulsions:
        positions, _ = simplicial_set_embedding(
            data=points,
            graph=weights.copy(),  # UMAP prunes it in place
            n_components=2,
            initial_alpha=1.0,
            a=a,
            b=b,
            gamma=repulsion,
            negative_sample_rate=5,
            n_epochs=epochs,
            init="spectral" if positions is None else positions,
            random_state=random_state,
            metric="cosine",
            metric_kwds={},
            densmap=False,
            densmap_kwds={},
            output_dens=False,
            compatibility_layout=True,  # the optimizer of umap-learn 0.5, which the original study ran
        )
        if not np.isfinite(positions).all():
            break
    return np.asarray(positions)

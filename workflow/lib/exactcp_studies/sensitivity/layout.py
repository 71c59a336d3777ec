"""The four-stage UMAP layout of a graph. Only the sweep imports this, since umap is slow to load."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_matrix, triu

from exactcp_studies.sensitivity.deferred import unused_loops_deferred
from exactcp_studies.sensitivity.descent import Start, descend
from exactcp_studies.sensitivity.graphs import NeighbourLists, kmst_lists, knn_lists
from exactcp_studies.sensitivity.neighbours import Neighbours
from exactcp_studies.sensitivity.variants import Mode

with unused_loops_deferred():
    from umap.umap_ import find_ab_params, fuzzy_simplicial_set, simplicial_set_embedding

REPULSIONS = (0.001, 0.01, 0.1, 1.0)
ORDINARY_REPULSION = 1.0


class Layout(NamedTuple):
    """Where the points lie in the plane, and each edge of the graph once."""

    positions: NDArray[np.float32]
    edges: NDArray[np.int32]


def lay_out(neighbours: Neighbours, graph: str, seeds: Mapping[int, int], mode: Mode, epochs: int) -> dict[int, Layout]:
    """Lay out the "kmst" or "knn" graph at each k that has a seed. Where UMAP fails, the positions are not finite."""
    weights = {
        k: edge_weights(kmst_lists(neighbours, k, mode) if graph == "kmst" else knn_lists(neighbours, k)) for k in seeds
    }
    random_states = {k: np.random.RandomState(seed) for k, seed in seeds.items()}
    a, b = find_ab_params(spread=1.0, min_dist=0.1)
    head_start = (ORDINARY_REPULSION,) if graph == "knn" and mode.knn_head_start else ()
    positions: dict[int, NDArray] = {}
    for repulsion in head_start + REPULSIONS:
        starts = {}
        for k, seed in seeds.items():
            if k in positions and not np.isfinite(positions[k]).all():
                continue
            with _seeded_eigensolver(seed):
                start = _start(neighbours.points, weights[k], positions.get(k, "spectral"), epochs, random_states[k])
            if isinstance(start, Start):
                starts[k] = start
            else:
                positions[k] = start
        if starts:
            positions.update(zip(starts, descend(list(starts.values()), a, b, repulsion, epochs), strict=True))
    return {k: Layout(positions[k], np.column_stack(triu(weights[k]).nonzero())) for k in seeds}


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


def _start(
    points: NDArray, weights: coo_matrix, init: NDArray | str, epochs: int, random_state: np.random.RandomState
) -> Start | NDArray:
    """Let UMAP prepare a stage, and stop it short of its optimizer. A graph without edges gets positions of NaN."""

    def intercept(positions: NDArray, same: NDArray, head: NDArray, tail: NDArray, *rest: Any, **options: Any) -> Start:
        _epochs, _n, period, _a, _b, rng_state, *_ = rest
        return Start(positions, head, tail, period, rng_state)

    with patch("umap.umap_.optimize_layout_euclidean", intercept):
        start, _ = simplicial_set_embedding(
            data=points,
            graph=weights.copy(),  # UMAP prunes it in place
            n_components=2,
            # These five are for the optimizer alone.
            initial_alpha=None,
            a=None,
            b=None,
            gamma=None,
            negative_sample_rate=None,
            n_epochs=epochs,
            init=init,
            random_state=random_state,
            metric="cosine",
            metric_kwds={},
            densmap=False,
            densmap_kwds={},
            output_dens=False,
            compatibility_layout=True,  # as in umap-learn 0.5, which the original study ran
        )
    return start

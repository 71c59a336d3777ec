"""The exact k-MST: Borůvka's algorithm, in which each component keeps its k shortest outgoing edges."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from exactcp._hooks import kernel
from exactcp_studies.sensitivity.neighbours import Neighbours


def kmst_edges(neighbours: Neighbours, k: int, skip_second: bool = False) -> NDArray[np.intp]:
    """The distinct directed edges of the k-MST, as rows (source, target).

    `skip_second` leaves each point's second neighbour out of the first round, as multi-mst 0.2.0 does.
    """
    if k < 1:
        raise ValueError(f"k must be at least 1; got {k}.")
    n = len(neighbours)
    k = min(k, n - 1)  # the first round then finds every edge there is
    n_components, component = n, np.arange(n)
    rounds: list[NDArray[np.intp]] = []
    while n_components > 1:
        edges, place = _outgoing_by_length(neighbours, component, k)
        kept = place < k
        if skip_second and not rounds:
            kept &= place != 1
        rounds.append(edges[kept])
        n_components, component = _merge(n_components, component, edges[place == 0])
    return np.unique(np.concatenate(rounds), axis=0)


def _outgoing_by_length(neighbours: Neighbours, component: NDArray, k: int) -> tuple[NDArray, NDArray]:
    """Edges that include each component's k shortest outgoing ones, and each one's place among them."""
    edges = _nearest_outside(neighbours.order, component, k)
    lengths = neighbours.distances(edges[:, 0], edges[:, 1])
    # Both ends of an edge must break ties alike, or the edges merged along could form a cycle.
    edges = edges[np.lexsort((edges.max(axis=1), edges.min(axis=1), lengths, component[edges[:, 0]]))]
    owner = component[edges[:, 0]]
    return edges, np.arange(len(edges)) - np.searchsorted(owner, owner)


def _merge(n_components: int, component: NDArray, edges: NDArray) -> tuple[int, NDArray]:
    ends = component[edges]
    links = coo_array((np.ones(len(ends)), (ends[:, 0], ends[:, 1])), shape=(n_components, n_components))
    n_merged, merged = connected_components(links, directed=False)
    return n_merged, merged[component].astype(np.intp)


@kernel
def _nearest_outside(order: NDArray, component: NDArray, k: int) -> NDArray:
    """The edges from each point to its k nearest points in other components."""
    edges = np.empty((len(order) * k, 2), dtype=np.intp)
    count = 0
    for source in range(len(order)):
        full = count + k
        for target in order[source]:
            if component[target] != component[source]:
                edges[count, 0], edges[count, 1] = source, target
                count += 1
                if count == full:
                    break
    return edges[:count]

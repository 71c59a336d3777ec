"""The k-NN graph and the k-MST as UMAP takes them: for each point, its neighbours' rows and distances."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from exactcp_studies.sensitivity.kmst import kmst_edges
from exactcp_studies.sensitivity.neighbours import Neighbours
from exactcp_studies.sensitivity.variants import Mode


class NeighbourLists(NamedTuple):
    """A row for each point, nearest first. Short rows are padded with −1 and ∞."""

    indices: NDArray[np.int32]
    distances: NDArray[np.float32]


def knn_lists(neighbours: Neighbours, k: int) -> NeighbourLists:
    """Each point and its k − 1 nearest others. Like UMAP, this cuts k down to n − 1."""
    indices = neighbours.order[:, : min(k, len(neighbours) - 1)].astype(np.int32)
    sources = np.repeat(np.arange(len(indices)), indices.shape[1])
    distances = neighbours.distances(sources, indices.ravel())
    return NeighbourLists(indices, distances.reshape(indices.shape).astype(np.float32))


def kmst_lists(neighbours: Neighbours, k: int, mode: Mode) -> NeighbourLists:
    """Each point's outgoing k-MST edges, without the point itself, as wide as the largest out-degree."""
    sources, targets = kmst_edges(neighbours, k, mode.skips_second_neighbour).T
    lengths = neighbours.distances(sources, targets)
    by_length = np.lexsort((lengths, sources))
    sources, targets, lengths = sources[by_length], targets[by_length], lengths[by_length]
    columns = np.arange(len(sources)) - np.searchsorted(sources, sources)

    shape = (len(neighbours), columns.max() + 1)
    indices = np.full(shape, -1, dtype=np.int32)
    distances = np.full(shape, np.inf, dtype=np.float32)
    indices[sources, columns] = targets
    distances[sources, columns] = lengths
    if mode.padded_rows_weigh_one:
        # An edge of length 0 weighs 1, which is what umap-learn 0.5.9 made of every edge in a padded row.
        is_padded = indices[:, -1:] < 0
        distances[is_padded & (indices >= 0)] = 0
    return NeighbourLists(indices, distances)

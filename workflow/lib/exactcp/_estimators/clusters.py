"""Which examples stand for a row of a new cluster.

The new row has no other row of its cluster in the bag, so a ranked example must have none. Some clusters, drawn at
random, therefore give one random row each, and those rows are exchangeable with the new one (Dunn, Wasserman and
Ramdas, 2023). The other clusters are a pilot, which gives the measure all of its rows.
"""

import math

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._estimators.copies import first_of_each
from exactcp._pilot.draw import PILOT, SAMPLED, Roles, shuffled
from exactcp.measures._model_keys import canonical_order, row_keys

# A pilot is marked for a measure that learns from one if it has this many clusters and rows.
_PILOT_CLUSTERS, _PILOT_ROWS = 6, 450


def check_several(n_clusters: int) -> None:
    if n_clusters < 2:
        raise ValueError("All rows are of a single cluster, so nothing shows how a new one would differ.")


def in_random_order(clusters: Floats, seed: int) -> Ints:
    """Number the clusters from 0, in an order that has nothing to do with their rows."""
    names, numbers = np.unique(clusters, return_inverse=True)
    check_several(len(names))
    return np.random.default_rng([seed, len(names)]).permutation(len(names))[numbers]


def n_ranked(n_clusters: int) -> int:
    """One less than a multiple of 10 or 20 makes the usual levels whole ranks, so that no coverage is given away."""
    if n_clusters < 19:
        return min(n_clusters, 9)
    return 20 * max(round(min(0.4 * n_clusters, 15 * math.sqrt(n_clusters)) / 20), 1) - 1


def _shuffled(bag: Bag) -> Ints:
    """Return the positions in a random order that ignores the given one, for rows of any kind."""
    if isinstance(bag.X, np.ndarray) and bag.X.dtype == np.float64 and bag.X.ndim == 2:
        return shuffled(bag, bag.clusters)
    order = canonical_order(row_keys(bag.X), row_keys(np.column_stack([bag.y, bag.clusters])), bag.seed)
    return order[np.random.default_rng(bag.seed).permutation(len(order))]


def draw_from_clusters(bag: Bag, takes_pilot: bool) -> tuple[Ints, Roles, bool]:
    """Return the positions of the examples that the measure gets, their roles, and whether their pilot is marked."""
    order, n_clusters = _shuffled(bag), bag.clusters.max() + 1
    size, clusters = n_ranked(n_clusters), bag.clusters[order]
    if takes_pilot:
        # Below a pilot's size, rows with others of their cluster mislead the choice of a model, so few are kept. Only
        # clusters that are unranked either way may say how large the pilot would be.
        most = max((n_clusters - n_clusters // 50) // 10 * 10 - 1, size)
        if np.sum(clusters >= most) * (n_clusters - size) < _PILOT_ROWS * (n_clusters - most):
            size = most
    pilot, sample = order[clusters >= size], order[first_of_each(clusters)]
    is_marked = takes_pilot and n_clusters - size >= _PILOT_CLUSTERS and len(pilot) >= _PILOT_ROWS
    if takes_pilot and not is_marked:
        pilot = pilot[:_PILOT_ROWS]
    members = np.union1d(pilot, sample[bag.clusters[sample] < size])
    return members, Roles(np.where(bag.clusters[members] < size, SAMPLED, PILOT), size), is_marked

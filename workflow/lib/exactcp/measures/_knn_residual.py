"""The residual of k-nearest-neighbours regression."""

from collections.abc import Callable

import numpy as np

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp._conformal.regions import Targets
from exactcp._search.distances import Metric
from exactcp._search.regression import FullNeighbourMeans, NeighbourMeans, centred_targets, rounded
from exactcp.measures._base import LinearResidual
from exactcp.measures._neighbour_settings import NeighbourMeasure


class KNNResidual(NeighbourMeasure, LinearResidual):
    """How far a target is from the mean target of its k nearest neighbours.

    The score is ``|y − Σ w_j y_j|``. Neighbours nearer than the k-th distance have weight 1/k, and those at
    that distance share the rest equally. With fewer than k examples, all count alike.

    Parameters
    ----------
    k : int, default=10
        The number of neighbours.
    metric : str or callable, default="euclidean"
        As for `KNN`.

    Examples
    --------
    >>> from exactcp import FullConformalRegressor
    >>> model = FullConformalRegressor(KNNResidual(k=2)).fit([[0], [1], [2], [3]], [0.0, 1.0, 2.0, 3.0])
    >>> model.predict_interval([[1.5]], confidence_level=0.6).round(3)
    array([[0.667, 2.333]])
    """

    def __init__(self, k: int = 10, metric: str | Callable[[Floats, Floats], float] = "euclidean") -> None:
        self.k = k
        self.metric = metric

    def _targets(self, y: Floats) -> Targets:
        return centred_targets(y)

    def _weights(self, X: Floats, x: Floats) -> Floats:
        distances = rounded(self._distances(X, x))
        k = min(self.k, len(X))
        radius = np.partition(distances, k - 1)[k - 1]
        nearer, tied = distances < radius, distances == radius
        return (nearer + tied * (k - nearer.sum()) / tied.sum()) / k

    def _inductive(self, bag: Bag, n_jobs: int) -> NeighbourMeans:
        return NeighbourMeans(bag, int(self.k), Metric(self.metric))

    def _optimized(self, bag: Bag, n_jobs: int) -> FullNeighbourMeans:
        means = self._inductive(bag, n_jobs)
        return FullNeighbourMeans(means, means.of_members(None, n_jobs))

"""The kernel density measure."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Floats
from exactcp._checks import check_positive
from exactcp._conformal.bag import Bag
from exactcp._conformal.ties import Tolerance
from exactcp._density.classification import TOLERANCE, Densities, FullDensities
from exactcp._frames.encoding import Unseen
from exactcp._search.distances import check_extent, squared_distances
from exactcp.measures._base import ClassificationMeasure, Encoder, unchanged


class KDE(ClassificationMeasure):
    """How low the density of its own label is at an example.

    The score is ``−log mean exp(−‖x − x_i‖² / 2h²)`` over the examples of the same label, and ∞ where there
    are none. It is computed in logarithms, so kernel values that underflow do no harm. It needs one class
    only, so it also detects anomalies.

    Parameters
    ----------
    bandwidth : float, default=1.0
        The kernel's width h, in the units of the features.

    Examples
    --------
    >>> from exactcp import FullConformalClassifier
    >>> model = FullConformalClassifier(KDE(bandwidth=2)).fit([[0], [1], [8], [9]], ["a", "a", "b", "b"])
    >>> model.predict_p([[0.5]])
    array([[1. , 0.2]])
    """

    _needs_two_classes = False

    def __init__(self, bandwidth: float = 1.0) -> None:
        self.bandwidth = bandwidth

    @property
    def _gamma(self) -> float:
        return 0.5 / float(self.bandwidth) ** 2

    def _check(self) -> None:
        check_positive("bandwidth", self.bandwidth)

    def _encoder(self, X: Floats) -> Encoder:
        check_extent(X)
        return unchanged

    def _unseen(self) -> Unseen:
        return "padded"

    def _tolerance(self, bag: Bag) -> Tolerance:
        return TOLERANCE

    def _score(self, bag: Bag, x: Floats, label: int) -> float:
        # The base copies the bag first, in case a score writes to it.
        return self.score(bag.X, bag.y, x, label)

    def score(self, X: ArrayLike, y: ArrayLike, x: ArrayLike, label: Any) -> float:
        """Return how strange the row `x` with `label` is beside the examples `X` and `y`."""
        distances = squared_distances(np.array(x, dtype=float, ndmin=2), np.ascontiguousarray(X, dtype=float))
        squared = distances[0][np.asarray(y) == label]
        if len(squared) == 0:
            return np.inf
        least = squared.min()
        return least * self._gamma - math.log(np.exp((least - squared) * self._gamma).mean())

    def _inductive(self, bag: Bag, n_jobs: int) -> Densities:
        return Densities(bag, self._gamma)

    def _optimized(self, bag: Bag, n_jobs: int) -> FullDensities:
        return FullDensities(Densities(bag, self._gamma), n_jobs)

"""The settings `k` and `metric`, which `KNN`, `SimplifiedKNN` and `KNNResidual` share."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from exactcp._arrays import Floats
from exactcp._checks import LARGEST, check_count
from exactcp._frames.encoding import Unseen
from exactcp._search.distances import Metric, tiny_extent, unit_rows
from exactcp.measures._base import Encoder, Measure, unchanged

MOST_LIST_ENTRIES = 200_000_000
# "mahalanobis" and "seuclidean" are estimated from the rows at hand, which would make a score depend on the batch.
METRICS = (
    *("braycurtis", "canberra", "chebyshev", "cityblock", "correlation", "cosine", "dice", "euclidean", "hamming"),
    *("haversine", "jaccard", "l1", "l2", "manhattan", "matching", "minkowski", "rogerstanimoto", "russellrao"),
    *("sokalmichener", "sokalsneath", "sqeuclidean", "yule"),
)
# These square their differences, and rank the same in any unit.
_SQUARING_METRICS = ("correlation", "euclidean", "l2", "minkowski", "sqeuclidean")
_MAGNIFIED_EXPONENT = -300
_BLIND_TO_ZERO_COLUMNS = (
    "chebyshev",
    "cityblock",
    "cosine",
    "euclidean",
    "l1",
    "l2",
    "manhattan",
    "minkowski",
    "sqeuclidean",
)


def _magnified(exponent: int, X: Floats) -> Floats:
    if np.abs(X).max() > math.ldexp(LARGEST, -exponent):
        raise ValueError("The training rows differ by too little beside the largest values of X. Rescale X.")
    return np.ldexp(X, exponent)


class NeighbourMeasure(Measure):
    k: int
    metric: str | Callable[[Floats, Floats], float]

    def _check(self) -> None:
        check_count("k", self.k)
        if not callable(self.metric) and self.metric not in METRICS:
            raise ValueError(f"metric must be a function of two rows or one of {list(METRICS)}; got {self.metric!r}.")

    def _check_size(self, n: int, features: int) -> None:
        if n * min(int(self.k), n) > MOST_LIST_ENTRIES:
            raise ValueError(
                f"k={self.k} is too large for {n:,} examples: examples × k may be at most {MOST_LIST_ENTRIES:,}."
            )

    def _encoder(self, X: Floats) -> Encoder:
        if self.metric == "cosine":
            return unit_rows
        if self.metric in _SQUARING_METRICS and (extent := tiny_extent(X)):
            # Multiplying by a power of two is exact, so it changes no rank.
            return partial(_magnified, _MAGNIFIED_EXPONENT - math.frexp(extent)[1])
        return unchanged

    def _unseen(self) -> Unseen:
        if callable(self.metric) or self.metric == "haversine":
            return "placed"
        return "padded" if self.metric in _BLIND_TO_ZERO_COLUMNS else "counted"

    def _distances(self, X: Floats, x: Floats) -> Floats:
        return Metric(self.metric).between(x[None], X)[0]

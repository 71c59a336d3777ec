"""Every point's list of all points by cosine distance: searched once, used for every k and every score."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from exactcp._hooks import kernel
from exactcp_studies.sensitivity.ranking import ranked_blocks

MIN_POINTS = 4  # a spectral layout in the plane needs more points than its three eigenvectors
MAX_POINTS = 20_000  # the lists take two bytes a pair of points: 800 MB


@dataclass(frozen=True)
class Neighbours:
    """Points of length 1, and for each all row numbers: itself first, then by distance, then by row."""

    points: NDArray[np.float64]
    order: NDArray[np.uint16]

    def __len__(self) -> int:
        return len(self.points)

    def distances(self, sources: NDArray[np.integer], targets: NDArray[np.integer]) -> NDArray[np.float64]:
        """The cosine distance of each pair, bit for bit the one that `order` was sorted by."""
        return _pair_distances(self.points, sources.astype(np.intp), targets.astype(np.intp))


def rank_neighbours(X: ArrayLike) -> Neighbours:
    """Sort all rows of `X` by their cosine distance from each row."""
    points = unit_rows(X)
    n = len(points)
    order = np.empty((n, n), dtype=np.uint16)
    for rows, block in ranked_blocks(points):
        order[rows] = block
    return Neighbours(points, order)


def unit_rows(X: ArrayLike) -> NDArray[np.float64]:
    """The rows of `X` at length 1. Refuses what has no cosine distance, or a size out of bounds."""
    X = np.asarray(X)
    if X.ndim != 2 or X.shape[1] == 0:
        raise ValueError(f"The data must have rows and at least one column; its shape is {X.shape}.")
    if not MIN_POINTS <= len(X) <= MAX_POINTS:
        raise ValueError(f"The study takes {MIN_POINTS} to {MAX_POINTS:,} rows; the data has {len(X):,}.")

    X = np.ascontiguousarray(X, dtype=np.float64)
    largest = np.abs(X).max(axis=1, keepdims=True)
    _refuse_rows(~np.isfinite(largest), "holds NaN or infinity")
    _refuse_rows(largest == 0, "is a zero vector, which has no cosine distance")
    scaled = X / largest  # so that no square overflows or underflows
    return scaled / np.linalg.norm(scaled, axis=1, keepdims=True)


def _refuse_rows(is_bad: NDArray[np.bool_], reason: str) -> None:
    rows = np.flatnonzero(is_bad)
    if len(rows):
        others = f" So it is with {len(rows) - 1} more." if len(rows) > 1 else ""
        raise ValueError(f"Row {rows[0] + 1} of the data (counting from 1, without a header) {reason}.{others}")


@kernel
def _pair_distances(points: NDArray, sources: NDArray, targets: NDArray) -> NDArray:
    # At length 1, ‖u − v‖²/2 is 1 − cos without the cancellation: duplicates are at exactly 0.
    distances = np.empty(len(sources))
    for pair in range(len(sources)):
        square = 0.0
        for feature in range(points.shape[1]):
            gap = points[sources[pair], feature] - points[targets[pair], feature]
            square += gap * gap
        distances[pair] = square / 2
    return distances

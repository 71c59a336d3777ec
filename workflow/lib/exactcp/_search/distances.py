"""Exact distances: in float64, from coordinate differences."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sklearn

from exactcp._arrays import Floats, Ints, Points
from exactcp._jit.compiler import bare_kernel, inline_kernel, sum_kernel
from exactcp._jit.simd import CACHE_LINE, HAS_PAIRED_PRODUCTS, aligned
from exactcp._jit.threads import blocks, stop_if_abandoned
from exactcp._jit.vectors import prefetch, squared_byte_distance

# Between rows of this many bytes, a squared distance fits an int32.
MOST_BYTES = 2**15
# Compiled code is deaf to Ctrl-C, so it returns after this many differences.
_WORK_IN_CALL = 2**28
_SMALLEST_EXTENT = 1e-120


@inline_kernel
def squared_distance(a: Points, i: int, b: Points, j: int) -> float:
    if isinstance(a[i, 0], np.uint8):
        return _between_bytes(a, i, b, j)
    return _between_floats(a, i, b, j)


@inline_kernel
def _between_bytes(a: Points, i: int, b: Points, j: int) -> float:
    lines = a.shape[1] // CACHE_LINE if HAS_PAIRED_PRODUCTS else 0
    whole = squared_byte_distance(a, i * a.shape[1], b, j * a.shape[1], lines)
    for axis in range(lines * CACHE_LINE, a.shape[1]):
        step = np.int16(np.int16(a[i, axis]) - np.int16(b[j, axis]))
        whole = np.int32(whole + np.int32(step) * np.int32(step))
    return float(whole)


@sum_kernel
def _between_floats(a: Points, i: int, b: Points, j: int) -> float:
    total = 0.0
    for axis in range(a.shape[1]):
        difference = np.float64(a[i, axis]) - np.float64(b[j, axis])
        total += difference * difference
    return total


@inline_kernel
def fetch(points: Points, row: int, most_bytes: int) -> None:
    """Start to bring the start of a row into the cache."""
    for axis in range(0, min(points.shape[1], most_bytes // points.itemsize), CACHE_LINE // points.itemsize):
        prefetch(points, row * points.shape[1] + axis)


@bare_kernel
def _fill_block(queries: Floats, points: Floats, out: Floats) -> None:
    for j in range(len(points)):
        for i in range(len(queries)):
            out[i, j] = squared_distance(queries, i, points, j)


@bare_kernel
def _fill_pairs(queries: Points, rows: Ints, points: Points, columns: Ints, out: Floats) -> None:
    for pair in range(len(out)):
        fetch(points, columns[min(pair + 2, len(out) - 1)], 2**13)
        out[pair] = squared_distance(queries, rows[pair], points, columns[pair])


def squared_distances(queries: Floats, points: Floats) -> Floats:
    out = np.empty((len(queries), len(points)))
    if len(queries) * points.size <= _WORK_IN_CALL:
        _fill_block(queries, points, out)
        return out
    for rows in blocks(len(queries), max(_WORK_IN_CALL // points.size, 8)):
        stop_if_abandoned()
        _fill_block(queries[rows], points, out[rows])
    return out


def paired_squared_distances(queries: Points, rows: Ints, points: Points, columns: Ints) -> Floats:
    out = np.empty(len(rows))
    _fill_pairs(queries, rows, points, columns, out)
    return out


def as_bytes(points: Floats, rows: Ints) -> Points | None:
    """Return some rows as uint8 if that loses nothing. Zeros fill each up to whole cache lines."""
    features = points.shape[1]
    narrow = aligned((len(rows), features + -features % CACHE_LINE), np.uint8)
    return narrow if _fill_bytes(points, rows, narrow) else None


@bare_kernel
def _fill_bytes(points: Floats, rows: Ints, out: Points) -> bool:
    for place in range(len(rows)):
        given, narrow, changed = points[rows[place]], out[place], 0
        for axis in range(len(given)):
            whole = np.int32(min(max(given[axis], 0.0), 255.0))
            narrow[axis] = whole
            changed += whole != given[axis]
        narrow[len(given) :] = 0
        if changed:
            return False
    return True


def tiny_extent(X: Floats) -> float:
    """Return the widest column's range if it is so small that squared distances underflow, and otherwise 0."""
    if np.abs(X[0] - X[-1]).max() >= _SMALLEST_EXTENT:
        return 0.0
    extent = float(np.ptp(X, axis=0).max())
    return extent if extent < _SMALLEST_EXTENT else 0.0


def check_extent(X: Floats) -> None:
    if extent := tiny_extent(X):
        raise ValueError(f"The rows of X differ by at most {extent:.1g}, too little to tell them apart. Rescale X.")


def unit_rows(X: Floats) -> Floats:
    """Scale each row to length 1. Rows that are multiples of each other come out bit for bit alike."""
    largest = np.abs(X).max(axis=1, keepdims=True)
    if not largest.all():
        raise ValueError(f"Row {largest.argmin()} of X is all zeros, so it has no cosine distance.")
    scaled = X / largest
    return scaled / np.linalg.norm(scaled, axis=1, keepdims=True)


@dataclass(frozen=True)
class Metric:
    """A distance by its scikit-learn name. Cosine expects `unit_rows`, where it is half a squared distance."""

    name: str | Callable[[Floats, Floats], float]

    @property
    def follows_euclidean(self) -> bool:
        """Whether it grows with the Euclidean distance, so that the tiled search applies."""
        return self.name in ("euclidean", "l2", "cosine")

    def from_squared(self, squared: Floats) -> Floats:
        """Turn squared Euclidean distances into this metric's, in place."""
        if self.name == "cosine":
            return np.multiply(squared, 0.5, out=squared)
        return np.sqrt(squared, out=squared)

    def to_squared(self, distances: Floats) -> Floats:
        return 2 * distances if self.name == "cosine" else distances**2

    def between(self, queries: Floats, points: Floats) -> Floats:
        if self.follows_euclidean:
            return self.from_squared(squared_distances(queries, points))
        found = sklearn.metrics.pairwise_distances(queries, points, metric=self.name)
        distances = np.ascontiguousarray(found, dtype=float)
        if not np.isfinite(distances).all():
            raise ValueError(f"metric={self.name!r} is undefined (NaN or infinite) for some rows of X.")
        return np.maximum(distances, 0)

"""Short stand-ins for long points, whose distances bound the true ones from below.

A sketch holds a point's leading principal coordinates and the length of the rest. Dropping the rest's
direction can only bring two points closer.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from exactcp._arrays import Floats
from exactcp._jit.threads import blocks, map_threads

_SAMPLE = 4096
_TRIAL_POINTS, _TRIAL_QUERIES = 1024, 128
# With the length of the rest, these fill the screen's stages.
_WIDTHS = (3, 7, 15, 23, 31, 47, 63, 95, 127, 159, 191, 255, 383, 511)
# Outside these, finding the axes costs more than they save.
_FEWEST_POINTS, _FEWEST_FEATURES, _MOST_FEATURES = 8192, 32, 2048
_MOST_CANCELLATION = 32


class Sketches(NamedTuple):
    coordinates: Floats
    error: Floats  # for each point, how far rounding can have moved its sketch


class Projection(NamedTuple):
    centre: Floats
    axes: Floats  # (features, width), orthonormal


def sketch(points: Floats, projection: Projection | None, n_jobs: int) -> Sketches:
    if projection is None:
        return Sketches(points, np.zeros(len(points)))
    features, width = projection.axes.shape
    coordinates, error = np.empty((len(points), width + 1)), np.empty(len(points))
    # Each of two products is off by at most features · √width · 2⁻⁵³ of the length; δ allows four times both.
    delta = features * np.sqrt(width) * 2.0**-50

    def project(rows: slice) -> None:
        centred = points[rows] - projection.centre
        length, leading = _lengths(centred), centred @ projection.axes
        # By Pythagoras, rest² is off by at most δ · length², and so the rest by δ · length² / rest.
        rest = np.sqrt(np.maximum(length**2 - _lengths(leading) ** 2, 0))
        # Where that is too much, the leading part is taken away in a second product.
        short = rest * _MOST_CANCELLATION <= length
        rest[short] = _lengths(centred[short] - leading[short] @ projection.axes.T)
        coordinates[rows, :width], coordinates[rows, width] = leading, rest
        error[rows] = delta * length * np.where(short, 1, 1 + _MOST_CANCELLATION)

    map_threads(project, blocks(len(points), 128), n_jobs)
    return Sketches(coordinates, error)


def _lengths(vectors: Floats) -> Floats:
    return np.sqrt(np.einsum("ij,ij->i", vectors, vectors))


def choose_projection(points: Floats, row_bytes: int) -> Projection | None:
    """Return the projection that makes a search cheapest on a sample, or None where the points do best.

    `row_bytes` is what an exact distance reads of a point.
    """
    n, features = points.shape
    if n < _FEWEST_POINTS or not _FEWEST_FEATURES < features <= _MOST_FEATURES:
        return None
    sample = points[np.random.default_rng(0).choice(n, _SAMPLE + _TRIAL_POINTS + _TRIAL_QUERIES, replace=False)]
    centre = np.median(sample[:256], axis=0)
    sample -= centre
    axes = np.linalg.eigh(sample[:_SAMPLE].T @ sample[:_SAMPLE]).eigenvectors[:, ::-1]
    width = _cheapest_width(sample[_SAMPLE:] @ axes, row_bytes)
    return None if width == features else Projection(centre, np.ascontiguousarray(axes[:, :width]))


def _cheapest_width(rotated: Floats, row_bytes: int) -> int:
    """Weigh a wider screen against the exact distances that a narrower one lets through."""
    features = rotated.shape[1]
    queries, points = rotated[:_TRIAL_QUERIES], rotated[_TRIAL_QUERIES:]
    nearest = cdist(queries, points, "sqeuclidean").min(axis=1, keepdims=True)
    # In units of one screened coordinate, and with the passes that happen before radii have settled.
    exact_cost = 8000 + 16 * row_bytes
    costs = {features: features + exact_cost / _TRIAL_POINTS}
    leading, done = np.zeros((len(queries), len(points))), 0
    for width in (width for width in _WIDTHS if width < features):
        leading += cdist(queries[:, done:width], points[:, done:width], "sqeuclidean")
        rest = np.subtract.outer(_lengths(queries[:, width:]), _lengths(points[:, width:])) ** 2
        costs[width] = width + exact_cost * max(np.mean(leading + rest <= nearest), 1 / _TRIAL_POINTS)
        done = width
    return min(costs, key=costs.__getitem__)

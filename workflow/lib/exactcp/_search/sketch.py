"""Short stand-ins for long points, whose distances bound the true ones from below.

A sketch holds a point's leading principal coordinates and the length of the rest. Dropping the rest's
direction can only bring two points closer. A *light* sketch is made in float32, in half the time. That is too
coarse to give the length of the rest, so it drops that too.
"""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from exactcp._arrays import Floats, Points
from exactcp._jit.simd import HAS_BYTE_PRODUCTS
from exactcp._jit.threads import blocks, map_threads
from exactcp._search.sparse import RightFactor

_SAMPLE = 4096
_TRIAL_POINTS, _TRIAL_QUERIES = 1024, 128
_WIDTHS = (4, 8, 16, 24, 32, 48, 64, 96, 128, 160, 192, 256, 384, 512)
# At these widths the screen drops points. A pair that passes keeps about this many others of its strip running.
_STAGE_ENDS, _KEPT_BY_A_PASS = (64, 128, 256), 30
# Outside these, finding the axes costs more than they save.
_FEWEST_POINTS, _FEWEST_FEATURES, _MOST_FEATURES = 8192, 32, 2048
_MOST_CANCELLATION = 32
# Between these, the squares of float32 neither underflow nor overflow.
_TINY, _HUGE = 1e-15, 1e15
# A sketch is light if neighbours are this many errors apart, and it lets at most this many times the pairs through.
_FEWEST_ERRORS_APART, _MOST_LOSS = 300, 1.15


class Sketches(NamedTuple):
    coordinates: Points  # in float32, if they are light
    error: Floats  # for each point, how far rounding can have moved its sketch


class Projection(NamedTuple):
    centre: Floats
    axes: Points  # (features, width), orthonormal. In float32 for light sketches


def sketch(points: Floats, projection: Projection | None, n_jobs: int) -> Sketches:
    if projection is None:
        return Sketches(points, np.zeros(len(points)))
    is_light = projection.axes.dtype == np.float32
    if is_light:
        width, project = projection.axes.shape[1], partial(_light, projection.centre, RightFactor(projection.axes))
    else:
        width, project = projection.axes.shape[1] + 1, partial(_with_rest, projection)
    coordinates, error = np.empty((len(points), width), dtype=projection.axes.dtype), np.empty(len(points))

    def fill(rows: slice) -> None:
        coordinates[rows], error[rows] = project(points[rows])

    map_threads(fill, blocks(len(points), 256), n_jobs)
    return Sketches(coordinates, error)


def _with_rest(projection: Projection, points: Floats) -> Sketches:
    features, width = projection.axes.shape
    # Each of two products is off by at most features · √width · 2⁻⁵³ of the length; δ allows four times both.
    delta = features * np.sqrt(width) * 2.0**-50
    centred = points - projection.centre
    length, leading = _lengths(centred), centred @ projection.axes
    # By Pythagoras, rest² is off by at most δ · length², and so the rest by δ · length² / rest.
    rest = np.sqrt(np.maximum(length**2 - _lengths(leading) ** 2, 0))
    # Where that is too much, the leading part is taken away in a second product.
    short = rest * _MOST_CANCELLATION <= length
    rest[short] = _lengths(centred[short] - leading[short] @ projection.axes.T)
    return Sketches(np.column_stack([leading, rest]), delta * length * np.where(short, 1, 1 + _MOST_CANCELLATION))


def _light(centre: Floats, axes: RightFactor, points: Floats) -> Sketches:
    with np.errstate(over="ignore"):
        centred = np.subtract(points, centre, out=np.empty(points.shape, dtype=np.float32))
    # Clipping, too, can only bring two points closer.
    centred.clip(-_HUGE, _HUGE, out=centred)
    return Sketches(axes.after(centred), _light_error(_lengths(centred), *axes.matrix.shape))


def _light_error(length: Floats, features: int, width: int) -> Floats:
    """Each coordinate is off by at most 2⁻²⁴ of the length for each term of its sum, and for rounding each factor.

    The hundredth more and the constant cover the errors of those errors and of the length, and underflow.
    """
    return 1.01 * (features + 2) * np.sqrt(width) * 2.0**-24 * (length.astype(float) + _TINY)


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
    width, is_light = _cheapest(sample[_SAMPLE:] @ axes, row_bytes, n)
    if width == features:
        return None
    leading = axes[:, :width].astype(np.float32) if is_light else axes[:, : width - 1]
    return Projection(centre, np.ascontiguousarray(leading))


def _cheapest(rotated: Floats, row_bytes: int, n: int) -> tuple[int, bool]:
    """Return a sketch's width, and whether it is light.

    That weighs a wider screen against the exact distances that a narrower one lets through.
    """
    features = rotated.shape[1]
    queries, points = rotated[:_TRIAL_QUERIES], rotated[_TRIAL_QUERIES:]
    nearest = cdist(queries, points, "sqeuclidean").min(axis=1, keepdims=True)
    apart, longest = np.sqrt(np.median(nearest)), _lengths(rotated).max()
    # In units of one coordinate of the screen, and with the passes that happen before radii have settled.
    speed_up = 2 if HAS_BYTE_PRODUCTS else 1
    exact_cost, axis_cost = speed_up * (8000 + 16 * row_bytes), speed_up * 8 * features / n
    costs = {(features, False): features + exact_cost / _TRIAL_POINTS}
    leading, done, screen_cost, running = np.zeros((len(queries), len(points))), 0, 0.0, 1.0
    for width in (width for width in _WIDTHS if width < features):
        screen_cost += (width - done) * (running + axis_cost)
        if screen_cost + exact_cost / _TRIAL_POINTS > min(costs.values()):
            break
        leading += cdist(queries[:, done:width], points[:, done:width], "sqeuclidean")
        rest = np.subtract.outer(_lengths(queries[:, width:]), _lengths(points[:, width:])) ** 2
        passing = max(np.mean(leading <= nearest), 1 / _TRIAL_POINTS)
        with_rest = max(np.mean(leading + rest <= nearest), 1 / _TRIAL_POINTS)
        is_precise = longest < _HUGE and apart > _FEWEST_ERRORS_APART * _light_error(longest, features, width)
        is_light = bool(is_precise and passing <= _MOST_LOSS * with_rest)
        # A sketch must beat the points even if none drops out, as that is hard to foresee.
        if width * (1 + axis_cost) + exact_cost * with_rest < costs[features, False]:
            costs[width, is_light] = screen_cost + exact_cost * with_rest
        if width in _STAGE_ENDS:
            running = min(_KEPT_BY_A_PASS * passing, 1.0)
        done = width
    return min(costs, key=costs.__getitem__)

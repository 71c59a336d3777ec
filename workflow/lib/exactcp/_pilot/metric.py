"""The metric and the covariance of kriging, fitted by the likelihood of small neighbourhoods of the pilot.

A row with the scaled features s is the point sA. A neighbourhood's targets y are taken as Gaussian, with the
covariances C times a variance of their own, about a mean of their own. With both fitted, twice the log-likelihood
changes by Σ W∘dC, where W = aaᵀ/v − P, P = C⁻¹ − C⁻¹11ᵀC⁻¹/1ᵀC⁻¹1, a = Py and v = yᵀa/(size − 1). The chain rule
through the distances gives the gradient in A. Each step of Adam (Kingma and Ba, 2015) draws new neighbourhoods in the
present metric, so columns that say nothing about the target fade from the search as well.
"""

from typing import NamedTuple, Self

import numpy as np
from sklearn.utils.extmath import randomized_svd

from exactcp._arrays import Floats, Ints
from exactcp._pilot.storable import storable

_MOST_DIMENSIONS = 24
_NEIGHBOURHOODS, _SIZE = 7, 64
_LEAST_NUGGET = 1e-7
_SCALE_RATE, _TURN_RATE = 0.3, 0.03
# How far a log scale, and an entry of a direction, are expected to move. With few rows, this prevents overfitting.
_SCALE_PRIOR, _TURN_PRIOR = 1.5, 0.3


@storable
class Covariance(NamedTuple):
    """At the distance u it is (1 + smoothness·u)·exp(−u), a blend of two Matérn kernels. The nugget is the noise."""

    smoothness: float
    nugget: float

    def at(self, u: Floats) -> Floats:
        return (1 + self.smoothness * u) * np.exp(-u)


def squared_distances(P: Floats, Q: Floats) -> Floats:
    squares = P @ (-2 * Q).swapaxes(-1, -2)
    squares += (P * P).sum(axis=-1)[..., :, None]
    squares += (Q * Q).sum(axis=-1)[..., None, :]
    return np.maximum(squares, 0, out=squares)


def first_map(S: Floats, sources: Ints, importances: Floats) -> Floats:
    """Weigh each feature by its importance to boosting. Many features give way to their main directions."""
    width = len(importances)
    shares = importances / importances.sum() if importances.any() else np.full(width, 1 / width)
    weights = 0.3 * np.sqrt(shares + 0.1 / width) / np.bincount(sources)
    if width <= _MOST_DIMENSIONS:
        directions = np.eye(width)
    else:
        directions = main_directions(S[:2000, :width] * weights, _MOST_DIMENSIONS)
    return (weights[:, None] * directions)[sources]


def main_directions(P: Floats, most: int) -> Floats:
    return randomized_svd(P - P.mean(axis=0), min(most, *P.shape), n_iter=3, random_state=0)[2].T


class _Parameters(NamedTuple):
    """What Adam moves, or a number for each of those. It takes them as one flat array."""

    log_scales: Floats  # of each row of A
    directions: Floats  # of those rows
    log_roughness: float
    log_nugget: float
    log_common_scale: float

    def flat(self) -> Floats:
        singles = [self.log_roughness, self.log_nugget, self.log_common_scale]
        return np.concatenate([self.log_scales, self.directions.ravel(), singles])

    def of(self, flat: Floats) -> Self:
        """Return the parameters of this shape in a flat array."""
        log_scales, directions, singles = np.split(flat, [len(self.log_scales), -3])
        return type(self)(log_scales, directions.reshape(self.directions.shape), *singles)

    def filled(self, log_scales: float, directions: float, *singles: float) -> Floats:
        """Return a flat array with one number for each kind of parameter."""
        return np.repeat([log_scales, directions, *singles], [len(self.log_scales), self.directions.size, 1, 1, 1])

    def scales(self, sizes: Floats) -> Floats:
        return sizes * np.exp(self.log_scales[:, None] + self.log_common_scale)

    def covariance(self) -> Covariance:
        smoothness = 1 / (1 + np.exp(self.log_roughness))
        return Covariance(float(smoothness), float(np.exp(self.log_nugget) + _LEAST_NUGGET))


def fit_metric(S: Floats, Y: Floats, first: Floats, rng: np.random.Generator) -> tuple[Floats, Covariance]:
    """Return A and the covariance, starting from the map `first`."""
    sizes = np.linalg.norm(first, axis=1, keepdims=True) + 1e-12
    start = _Parameters(np.zeros(len(first)), first / sizes, log_roughness=-2.0, log_nugget=-4.0, log_common_scale=0.0)
    rates = start.filled(_SCALE_RATE, _TURN_RATE, 2 * _SCALE_RATE, 2 * _SCALE_RATE, _SCALE_RATE)
    priors = start.filled(_SCALE_PRIOR, _TURN_PRIOR, np.inf, np.inf, np.inf)
    # A step sees this share of the pilot, and so takes as much of the prior.
    pulls = 2 * _NEIGHBOURHOODS * _SIZE / len(S) / priors**2

    x = start.flat()
    mean = np.zeros(len(x))
    square = np.zeros(len(x))
    n_steps = min(25 + len(S) // 100, 80)
    for step in range(1, n_steps + 1):
        gradient = _gradient(S, Y, start.of(x), sizes, rng).flat() - pulls * (x - start.flat())
        mean = 0.7 * mean + 0.3 * gradient
        square = 0.9 * square + 0.1 * gradient**2
        # The 1 holds still what the likelihood hardly depends on. The steps shrink over the second half.
        change = mean / (1 - 0.7**step) / (np.sqrt(square / (1 - 0.9**step)) + 1)
        x += rates * min(1, 2 * (1 - (step - 1) / n_steps)) * change
    found = start.of(x)
    return found.scales(sizes) * found.directions, found.covariance()


def _gradient(S: Floats, Y: Floats, at: _Parameters, sizes: Floats, rng: np.random.Generator) -> _Parameters:
    """Return the gradient on the neighbourhoods of a few random rows."""
    scales = at.scales(sizes)
    A = scales * at.directions
    points = S @ A
    squares = squared_distances(points[rng.integers(len(points), size=_NEIGHBOURHOODS)], points)
    near = np.argpartition(squares, min(_SIZE, len(points)) - 1, axis=1)[:, :_SIZE]
    by_point, (by_roughness, by_nugget) = gradients(points[near] - points[near[:, :1]], Y[near], at.covariance())
    by_entry = S[near.ravel()].T @ by_point.reshape(near.size, -1)
    by_scale = (by_entry * A).sum(axis=1)
    return _Parameters(by_scale, by_entry * scales, by_roughness, by_nugget, by_scale.sum())


def gradients(points: Floats, Y: Floats, covariance: Covariance) -> tuple[Floats, list[float]]:
    """Return the gradient in the neighbourhoods' points, and in the logs of the roughness and the nugget."""
    smoothness, nugget = covariance
    identity = np.eye(points.shape[1])
    u = np.sqrt(squared_distances(points, points)) * (1 - identity)
    decay = np.exp(-u)
    P = np.linalg.inv((1 + smoothness * u) * decay + nugget * identity)
    sums = P.sum(axis=2, keepdims=True)
    P -= sums * sums.swapaxes(1, 2) / sums.sum(axis=1, keepdims=True)
    Y = Y - Y[:, :1]
    a = P @ Y
    variances = (a * Y).sum(axis=(1, 2), keepdims=True) / (len(identity) - 1)
    # A neighbourhood whose targets are all but equal would have an endless likelihood.
    W = a @ a.swapaxes(1, 2) / (variances + 1e-3 * variances.mean() + 1e-30) - P
    by_nugget = nugget * np.einsum("bii->", W)
    W *= decay
    by_roughness = -smoothness * (1 - smoothness) * (W * u).sum()
    W *= smoothness + np.divide(1 - smoothness, u, out=np.zeros_like(u), where=u > 1e-6)
    return 2 * (W @ points - W.sum(axis=2, keepdims=True) * points), [by_roughness, by_nugget]

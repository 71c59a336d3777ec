"""The metric and the covariance of kriging, fitted by the likelihood of small neighbourhoods of the pilot.

A row with the scaled features s is the point sA. A neighbourhood's targets y are taken as Gaussian, with the
covariances C times a variance of their own, about a mean of their own. With both fitted, twice the log-likelihood
changes by Σ W∘dC, where W = aaᵀ/v − P, P = C⁻¹ − C⁻¹11ᵀC⁻¹/1ᵀC⁻¹1, a = Py and v = yᵀa/(size − 1). The chain rule
through the distances gives the gradient in A. Each step of Adam (Kingma and Ba, 2015) draws new neighbourhoods in the
present metric, so columns that say nothing about the target fade from the search as well.
"""

from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from exactcp._arrays import Floats, Ints

_MOST_DIMENSIONS = 24
_NEIGHBOURHOODS, _SIZE = 7, 64
_LEAST_NUGGET = 1e-7
_SCALE_RATE, _TURN_RATE = 0.3, 0.03
# How far a log scale, and an entry of a direction, are expected to move. With few rows, this prevents overfitting.
_SCALE_PRIOR, _TURN_PRIOR = 1.5, 0.3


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
    directions = (
        np.eye(width) if width <= _MOST_DIMENSIONS else main_directions(S[:2000, :width] * weights, _MOST_DIMENSIONS)
    )
    return (weights[:, None] * directions)[sources]


def main_directions(P: Floats, most: int) -> Floats:
    return randomized_svd(P - P.mean(axis=0), min(most, *P.shape), n_iter=3, random_state=0)[2].T


def fit_metric(S: Floats, Y: Floats, first: Floats, rng: np.random.Generator) -> tuple[Floats, Covariance]:
    """Return A and the covariance, starting from the map `first`."""
    d, sizes = len(first), np.linalg.norm(first, axis=1, keepdims=True) + 1e-12
    # The parameters: the log scale of each row of A, its direction, roughness and nugget as logs, and a common scale.
    x = np.concatenate([np.zeros(d), (first / sizes).ravel(), [-2.0, -4.0, 0.0]])
    rates = np.repeat([_SCALE_RATE, _TURN_RATE, 2 * _SCALE_RATE, _SCALE_RATE], [d, first.size, 2, 1])
    # A step sees this share of the pilot, and so takes as much of the prior.
    pulls = (
        2 * _NEIGHBOURHOODS * _SIZE / len(S) / np.repeat([_SCALE_PRIOR, _TURN_PRIOR, np.inf], [d, first.size, 3]) ** 2
    )
    start, (mean, square) = x.copy(), np.zeros((2, len(x)))
    n_steps = min(25 + len(S) // 100, 80)
    for step in range(1, n_steps + 2):
        scales = sizes * np.exp(x[:d, None] + x[-1])
        A = scales * x[d:-3].reshape(first.shape)
        covariance = Covariance(float(1 / (1 + np.exp(x[-3]))), float(np.exp(x[-2]) + _LEAST_NUGGET))
        if step > n_steps:
            break
        Z = S @ A
        squares = squared_distances(Z[rng.integers(len(Z), size=_NEIGHBOURHOODS)], Z)
        near = np.argpartition(squares, min(_SIZE, len(Z)) - 1, axis=1)[:, :_SIZE]
        by_point, by_covariance = gradients(Z[near] - Z[near[:, :1]], Y[near], covariance)
        by_entry = S[near.ravel()].T @ by_point.reshape(near.size, -1)
        by_scale = (by_entry * A).sum(axis=1)
        gradient = np.concatenate([by_scale, (by_entry * scales).ravel(), by_covariance, [by_scale.sum()]])
        gradient -= pulls * (x - start)
        mean, square = 0.7 * mean + 0.3 * gradient, 0.9 * square + 0.1 * gradient**2
        # The 1 holds still what the likelihood hardly depends on. The steps shrink over the second half.
        change = mean / (1 - 0.7**step) / (np.sqrt(square / (1 - 0.9**step)) + 1)
        x += rates * min(1, 2 * (1 - (step - 1) / n_steps)) * change
    return A, covariance


def gradients(points: Floats, Y: Floats, covariance: Covariance) -> tuple[Floats, list[float]]:
    """Return the gradient in the neighbourhoods' points, and in the logs of the roughness and the nugget."""
    (smoothness, nugget), identity = covariance, np.eye(points.shape[1])
    u = np.sqrt(squared_distances(points, points)) * (1 - identity)
    decay = np.exp(-u)
    P = np.linalg.inv((1 + smoothness * u) * decay + nugget * identity)
    sums = P.sum(axis=2, keepdims=True)
    P -= sums * sums.swapaxes(1, 2) / sums.sum(axis=1, keepdims=True)
    a = P @ (Y := Y - Y[:, :1])
    variances = (a * Y).sum(axis=(1, 2), keepdims=True) / (len(identity) - 1)
    # A neighbourhood whose targets are all but equal would have an endless likelihood.
    W = a @ a.swapaxes(1, 2) / (variances + 1e-3 * variances.mean() + 1e-30) - P
    by_nugget = nugget * np.einsum("bii->", W)
    W *= decay
    by_roughness = -smoothness * (1 - smoothness) * (W * u).sum()
    W *= smoothness + np.divide(1 - smoothness, u, out=np.zeros_like(u), where=u > 1e-6)
    return 2 * (W @ points - W.sum(axis=2, keepdims=True) * points), [by_roughness, by_nugget]

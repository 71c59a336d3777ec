"""A smooth trend: a Gaussian process on the scaled features, with a length for each of them.

The lengths come from the likelihood of some rows, the *centres*. With C their covariances, a = C⁻¹Y and v the fitted
variance, twice its logarithm changes by Σ W∘dC, where W = aaᵀ/v − C⁻¹ for each column of Y. The mean is then fitted on
more rows, by ridge regression. With K = LLᵀ the centres' own kernel, the basis k(x)·L⁻ᵀ has the process's covariances
among the centres. So where all rows are centres, this is the exact process.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy
from scipy.linalg import lapack

from exactcp._arrays import Floats, Ints
from exactcp._pilot.features import softened, tempered
from exactcp._pilot.metric import Covariance, main_directions, squared_distances
from exactcp._pilot.ridge import ridge
from exactcp._pilot.storable import storable
from exactcp._pilot.trend import Fits, Inputs, Lesson, Trend

# A small pilot gains most from the process, and can afford all rows as centres. A large one leans on kriging.
_MOST_CENTRES, _FEWEST_CENTRES, _MOST_ROWS = 600, 200, 4000
_MOST_STEPS = 8
_KERNEL = Covariance(smoothness=1.0, nugget=0.0)
_PRIOR = 0.15  # pulls the log lengths together
_JITTER = 1e-6


def loss_and_gradient(logs: Floats, S: Floats, Y: Floats) -> tuple[float, Floats]:
    """Return minus the log likelihood, at the logs of the columns' inverse lengths and, last, of the noise."""
    points, noise = S * np.exp(logs[:-1]), np.exp(logs[-1])
    distances = np.sqrt(squared_distances(points, points))
    decay = np.exp(-distances)
    factor, _ = lapack.dpotrf((1 + distances) * decay + noise * np.eye(len(S)), lower=True)
    lower, _ = lapack.dpotri(factor, lower=True)
    inverse = lower + np.tril(lower, -1).T
    a = inverse @ Y
    variance = np.sum(a * Y) / Y.size + 1e-30
    deviations = logs[:-1] - logs[:-1].mean()
    loss = len(S) / 2 * np.log(variance) + np.log(factor.diagonal()).sum() + _PRIOR * deviations @ deviations

    W = a @ a.T / (variance * Y.shape[1]) - inverse
    by_noise = -noise * np.trace(W) / 2
    W *= decay
    by_length = (points * (W.sum(axis=1, keepdims=True) * points - W @ points)).sum(axis=0)
    return loss, np.append(by_length + 2 * _PRIOR * deviations, by_noise)


def _inverse_lengths(S: Floats, Y: Floats, importances: Floats) -> Floats:
    Y = (Y - Y.mean(axis=0)) @ main_directions(Y, 8)
    start = np.append(np.log(tempered(importances)), -3)
    bounds = [(-8, 3)] * S.shape[1] + [(-12, 3)]
    found = scipy.optimize.minimize(
        loss_and_gradient, start, (S, Y), "L-BFGS-B", jac=True, bounds=bounds, options={"maxfun": _MOST_STEPS}
    )
    return np.exp(found.x[:-1])


def _kernel(points: Floats, centres: Floats) -> Floats:
    return _KERNEL.at(np.sqrt(squared_distances(points, centres)))


@storable
@dataclass(frozen=True)
class GaussianProcess(Trend):
    name = "Gaussian process"

    columns: Ints  # of the scaled ones
    inverse_lengths: Floats
    centres: Floats
    coefficients: Floats
    intercept: Floats

    @classmethod
    def fit(cls, lesson: Lesson) -> tuple[Self, Fits]:
        columns = lesson.main_columns
        S = softened(lesson.first_rows.scaled[:_MOST_ROWS, columns])
        Y = lesson.Y[: len(S)]
        # The first rows judge the blend.
        last = slice(-int(np.clip(_MOST_CENTRES**2 / len(S), _FEWEST_CENTRES, _MOST_CENTRES)), None)
        inverse_lengths = _inverse_lengths(S[last], Y[last], lesson.importances[columns])

        points = S * inverse_lengths
        centres = points[last].copy()
        factor, _ = lapack.dpotrf(_kernel(centres, centres) + _JITTER * np.eye(len(centres)), lower=True)
        whitening = lapack.dtrtri(factor, lower=True)[0].T
        fit = ridge(_kernel(points, centres) @ whitening, Y, slice(lesson.n_judges), lesson.clusters)
        return cls(columns, inverse_lengths, centres, whitening @ fit.coefficients, fit.intercept), Fits(fit.left_out)

    def predict(self, rows: Inputs) -> Floats:
        points = softened(rows.scaled[:, self.columns]) * self.inverse_lengths
        return _kernel(points, self.centres) @ self.coefficients + self.intercept

"""Linear and kernel ridge regression with an unpenalised intercept, at several penalties.

With the centred kernel matrix UΛUᵀ, and z = Uᵀk for the test row's centred kernel values k, a penalty ρ has

    H = 11ᵀ/n + U·Λ/(Λ + ρ)·Uᵀ,    g = 1/n + U·z/(Λ + ρ),    h = 1/n + (k(x, x) − Σ z²/(Λ + ρ)) / ρ.

So one decomposition serves every penalty.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, svd
from scipy.spatial.distance import cdist

from exactcp._arrays import Floats
from exactcp._choice.family import Points

Projection = Callable[[Points], tuple[Floats, Floats]]  # from test rows to z and k(x, x)


class Linear(NamedTuple):
    penalties: tuple[float, ...]

    def names(self) -> list[str]:
        return [f"linear ridge, rho={rho:g}" for rho in self.penalties]

    def fit(self, examples: Points, Y: Floats) -> "_Spectrum":
        scale = np.sqrt(examples.n_columns)
        basis, lengths, axes = svd(examples.values / scale, full_matrices=False, lapack_driver="gesdd")
        return _Spectrum(lengths**2, basis, partial(self._project, axes.T * (lengths / scale)), self.penalties, Y)

    def _project(self, axes: Floats, rows: Points) -> tuple[Floats, Floats]:
        return rows.values @ axes, ((rows.values**2).sum(axis=1) + rows.unseen) / rows.n_columns

    def residual_makers(self, points: Floats, n_columns: int) -> Iterator[Floats]:
        return map(partial(_residual_maker, points @ points.T / n_columns), self.penalties)


class Kernel(NamedTuple):
    """The kernel exp(−gamma · distance)."""

    name: str
    metric: str
    gamma: float
    penalties: tuple[float, ...]

    def names(self) -> list[str]:
        return [f"{self.name} ridge, gamma={self.gamma:g}, rho={rho:g}" for rho in self.penalties]

    def fit(self, examples: Points, Y: Floats) -> "_Spectrum":
        means = (gram := self._gram(examples, examples.values)).mean(axis=0)
        values, basis = eigh(gram - means - means[:, None] + means.mean(), driver="evd")
        return _Spectrum(values, basis, partial(self._project, examples.values, means, basis), self.penalties, Y)

    def _gram(self, rows: Points, examples: Floats) -> Floats:
        return np.exp(-self.gamma / rows.n_columns * rows.distances(examples, self.metric))

    def _project(self, examples: Floats, means: Floats, basis: Floats, rows: Points) -> tuple[Floats, Floats]:
        own = (gram := self._gram(rows, examples)).mean(axis=1)
        return (gram - means - own[:, None] + means.mean()) @ basis, 1 - 2 * own + means.mean()

    def residual_makers(self, points: Floats, n_columns: int) -> Iterator[Floats]:
        gram = np.exp(-self.gamma * cdist(points, points, self.metric) / n_columns)
        return map(partial(_residual_maker, gram), self.penalties)


def _residual_maker(gram: Floats, rho: float) -> Floats:
    """Return C. The border of ones stands for the intercept."""
    n = len(gram)
    return np.linalg.inv(np.block([[gram / rho + np.eye(n), np.ones((n, 1))], [np.ones(n), 0]]))[:n, :n]


class _Spectrum:
    def __init__(self, values: Floats, basis: Floats, project: Projection, rhos: tuple[float, ...], Y: Floats) -> None:
        self.basis, self.project, self.penalties = basis, project, np.array(rhos)[:, None]
        self.inverse = 1 / (np.maximum(values, 0) + self.penalties)
        shrinkage, self.mean = 1 - self.penalties * self.inverse, Y.mean(axis=0)
        self.moments = basis.T @ (Y - self.mean)
        self.diagonal = np.maximum(1 - 1 / len(Y) - shrinkage @ (basis**2).T, 0)
        self.residuals = Y - self.mean - basis @ (shrinkage[:, :, None] * self.moments)

    def predictions(self, rows: Points) -> Floats:
        return self.mean + (self.project(rows)[0][:, None] * self.inverse) @ self.moments

    def joined(self, rows: Points) -> tuple[Floats, Floats, Floats]:
        (z, own), n = self.project(rows), len(self.basis)
        scaled = z[:, None] * self.inverse
        influences = (scaled.reshape(-1, z.shape[1]) @ self.basis.T).reshape(len(z), -1, n) + 1 / n
        leverages = 1 / n + np.maximum(own[:, None] - (scaled * z[:, None]).sum(axis=2), 0) / self.penalties.T
        return self.mean + scaled @ self.moments, influences, leverages

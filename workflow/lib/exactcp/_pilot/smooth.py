"""A smooth trend: ridge regression on the scaled features, with or without a kernel about some of the pilot's points.

With the centred basis B = U·diag(σ)·Vᵀ and the penalty ρ, the fit is U·diag(σ²/(σ² + ρ))·UᵀY. A row's residual,
over one less its leverage, is its residual from a fit without it. So one decomposition judges every penalty.
"""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats
from exactcp._pilot.metric import Covariance, squared_distances

_MOST_CENTRES = 250
_KERNEL, _KERNEL_SCALE = Covariance(smoothness=1.0, nugget=0.0), 10.0
_PENALTIES = 10.0 ** np.arange(-12, 1.1, 0.5)  # as shares of the largest σ²


class Ridge(NamedTuple):
    coefficients: Floats
    intercept: Floats
    left_out: Floats  # each row's prediction
    error: float  # of those


def ridge(B: Floats, Y: Floats, judges: slice) -> Ridge:
    """Return the fit at the penalty that predicts the rows `judges` best. B is centred in place."""
    origin, level, is_tall = B.mean(axis=0), Y.mean(axis=0), len(B) >= B.shape[1]
    B -= origin
    squares, vectors = np.linalg.eigh(B.T @ B if is_tall else B @ B.T)
    kept = squares > 1e-14 * squares[-1] + 1e-30
    squares, vectors = squares[kept], vectors[:, kept]
    U = B @ (vectors / np.sqrt(squares)) if is_tall else vectors
    along, penalties = U.T @ (Y - level), _PENALTIES * squares.max(initial=1e-30)

    def residuals(rows: slice, penalty: float) -> Floats:
        shrunk = squares / (squares + penalty)
        leverages = np.einsum("ij,ij,j->i", U[rows], U[rows], shrunk) + 1 / len(Y)
        return (Y[rows] - level - U[rows] @ (shrunk[:, None] * along)) / np.maximum(1 - leverages, 1e-9)[:, None]

    # A fit that all but passes through the rows leaves their left-out residuals to rounding errors.
    penalties = [each for each in penalties if (squares / (squares + each)).sum() < 0.99 * (len(Y) - 1)]
    error, penalty = min((np.sum(residuals(judges, each) ** 2), each) for each in penalties)
    scaled = along / (squares + penalty)[:, None]
    coefficients = vectors @ (np.sqrt(squares)[:, None] * scaled) if is_tall else B.T @ (U @ scaled)
    return Ridge(coefficients, level - origin @ coefficients, Y - residuals(slice(None), penalty), error)


class Smooth:
    def __init__(self, S: Floats, n_plain: int, points: Floats, Y: Floats, judges: slice) -> None:
        """The first `n_plain` columns of S are those of the plain linear model."""
        self.centres = points[: min(_MOST_CENTRES, len(points) // 3)].copy()
        self.length = np.sqrt(np.median(squared_distances(self.centres, self.centres))) / 3 + 1e-6
        plain, curved = ridge(S[:, :n_plain].copy(), Y, judges), ridge(self._basis(S, points), Y, judges)
        self.is_plain = plain.error <= curved.error
        self.coefficients, self.intercept, self.left_out, _ = plain if self.is_plain else curved

    def _basis(self, S: Floats, points: Floats) -> Floats:
        return np.hstack(
            [S, _KERNEL_SCALE * _KERNEL.at(np.sqrt(squared_distances(points, self.centres)) / self.length)]
        )

    def predict(self, S: Floats, points: Floats) -> Floats:
        basis = S[:, : len(self.coefficients)] if self.is_plain else self._basis(S, points)
        return basis @ self.coefficients + self.intercept

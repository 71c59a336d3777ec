"""A smooth trend: ridge regression on the scaled features, with or without a kernel about some of the pilot's points.

With the centred basis B = U·diag(σ)·Vᵀ and the penalty ρ, the fit is U·diag(σ²/(σ² + ρ))·UᵀY. A row's residual,
over one less its leverage, is its residual from a fit without it. So one decomposition judges every penalty.
Rows that share a cluster are left out together, in a few parts. Without the part with the rows U_p and Y_p, the
coefficients of U solve (diag((σ² + ρ)/σ²) − U_pᵀU_p)·b = UᵀY − U_pᵀY_p.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._pilot.metric import Covariance, squared_distances

_MOST_CENTRES, _N_PARTS = 250, 6
_KERNEL, _KERNEL_SCALE = Covariance(smoothness=1.0, nugget=0.0), 10.0
_PENALTIES = 10.0 ** np.arange(-12, 1.1, 0.5)  # as shares of the largest σ²


class Ridge(NamedTuple):
    coefficients: Floats
    intercept: Floats
    left_out: Floats  # each row's prediction
    error: float  # of those


def ridge(B: Floats, Y: Floats, judges: slice, clusters: Ints | None = None) -> Ridge:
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
        if without_parts is not None:
            return without_parts(shrunk)[rows]
        leverages = np.einsum("ij,ij,j->i", U[rows], U[rows], shrunk) + 1 / len(Y)
        return (Y[rows] - level - U[rows] @ (shrunk[:, None] * along)) / np.maximum(1 - leverages, 1e-9)[:, None]

    without_parts = _without_parts(U, Y - level, clusters[: len(Y)] % _N_PARTS) if clusters is not None else None
    # A fit that all but passes through the rows leaves their left-out residuals to rounding errors.
    penalties = [each for each in penalties if (squares / (squares + each)).sum() < 0.99 * (len(Y) - 1)]
    error, penalty = min((np.sum(residuals(judges, each) ** 2), each) for each in penalties)
    scaled = along / (squares + penalty)[:, None]
    coefficients = vectors @ (np.sqrt(squares)[:, None] * scaled) if is_tall else B.T @ (U @ scaled)
    return Ridge(coefficients, level - origin @ coefficients, Y - residuals(slice(None), penalty), error)


def _without_parts(U: Floats, Y: Floats, parts: Ints) -> Callable[[Floats], Floats]:
    """Return what gives each row's residual from a fit without its part, for the factors σ²/(σ² + ρ)."""
    U, members = np.column_stack([U, np.full(len(U), len(U) ** -0.5)]), [parts == part for part in np.unique(parts)]
    sums = [(U[rows].T @ U[rows], U[~rows].T @ Y[~rows]) for rows in members]

    def residuals(shrunk: Floats) -> Floats:
        left = Y.copy()
        for rows, (gram, moments) in zip(members, sums, strict=True):
            left[rows] -= U[rows] @ np.linalg.solve(np.diag(1 / np.append(shrunk, 1) + 1e-12) - gram, moments)
        return left

    return residuals


class Smooth:
    def __init__(
        self, S: Floats, n_plain: int, points: Floats, Y: Floats, judges: slice, clusters: Ints | None = None
    ) -> None:
        """The first `n_plain` columns of S are those of the plain linear model."""
        self.centres = points[: min(_MOST_CENTRES, len(points) // 3)].copy()
        self.length = np.sqrt(np.median(squared_distances(self.centres, self.centres))) / 3 + 1e-6
        plain, curved = (ridge(B, Y, judges, clusters) for B in (S[:, :n_plain].copy(), self._basis(S, points)))
        self.is_plain = plain.error <= curved.error
        self.coefficients, self.intercept, self.left_out, _ = plain if self.is_plain else curved

    def _basis(self, S: Floats, points: Floats) -> Floats:
        return np.hstack(
            [S, _KERNEL_SCALE * _KERNEL.at(np.sqrt(squared_distances(points, self.centres)) / self.length)]
        )

    def predict(self, S: Floats, points: Floats) -> Floats:
        basis = S[:, : len(self.coefficients)] if self.is_plain else self._basis(S, points)
        return basis @ self.coefficients + self.intercept

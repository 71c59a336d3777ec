"""Ridge regression at the penalty that predicts left-out rows best.

With the centred basis B = U·diag(σ)·Vᵀ and the penalty ρ, the fit is U·diag(σ²/(σ² + ρ))·UᵀY. A row's residual,
over one less its leverage, is its residual from a fit without it. So one decomposition judges every penalty.
Rows that share a cluster are left out together, in a few parts. Without the part with the rows U_p and Y_p, the
coefficients of U solve (diag((σ² + ρ)/σ²) − U_pᵀU_p)·b = UᵀY − U_pᵀY_p.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._pilot.trend import N_PARTS

_PENALTIES = 10.0 ** np.arange(-12, 1.1, 0.5)  # as shares of the largest σ²


class Ridge(NamedTuple):
    coefficients: Floats
    intercept: Floats
    left_out: Floats  # each row's prediction
    error: float  # of those


def ridge(B: Floats, Y: Floats, judges: slice, clusters: Ints | None = None) -> Ridge:
    """Return the fit at the penalty that predicts the rows `judges` best. B is centred in place."""
    origin, level = B.mean(axis=0), Y.mean(axis=0)
    B -= origin
    is_tall = len(B) >= B.shape[1]
    squares, vectors = np.linalg.eigh(B.T @ B if is_tall else B @ B.T)
    kept = squares > 1e-14 * squares[-1] + 1e-30
    squares, vectors = squares[kept], vectors[:, kept]
    U = B @ (vectors / np.sqrt(squares)) if is_tall else vectors
    along = U.T @ (Y - level)
    without_parts = None if clusters is None else _without_parts(U, Y - level, clusters[: len(Y)] % N_PARTS)

    def residuals(rows: slice, penalty: float) -> Floats:
        shrunk = squares / (squares + penalty)
        if without_parts is not None:
            return without_parts(shrunk)[rows]
        leverages = np.einsum("ij,ij,j->i", U[rows], U[rows], shrunk) + 1 / len(Y)
        return (Y[rows] - level - U[rows] @ (shrunk[:, None] * along)) / np.maximum(1 - leverages, 1e-9)[:, None]

    penalties = _PENALTIES * squares.max(initial=1e-30)
    # A fit that all but passes through the rows leaves their left-out residuals to rounding errors.
    penalties = [each for each in penalties if (squares / (squares + each)).sum() < 0.99 * (len(Y) - 1)]
    error, penalty = min((np.sum(residuals(judges, each) ** 2), each) for each in penalties)
    scaled = along / (squares + penalty)[:, None]
    coefficients = vectors @ (np.sqrt(squares)[:, None] * scaled) if is_tall else B.T @ (U @ scaled)
    # A row's part in the intercept is put back. Without it, a flat fit would be lowest where the target is highest.
    left_out = Y - residuals(slice(None), penalty) * (1 - 1 / len(Y))
    return Ridge(coefficients, level - origin @ coefficients, left_out, error)


def _without_parts(U: Floats, Y: Floats, parts: Ints) -> Callable[[Floats], Floats]:
    """Return what gives each row's residual from a fit without its part, for the factors σ²/(σ² + ρ)."""
    intercept = np.full(len(U), len(U) ** -0.5)
    U = np.column_stack([U, intercept])
    members = [parts == part for part in np.unique(parts)]
    sums = [(U[rows].T @ U[rows], U[~rows].T @ Y[~rows]) for rows in members]

    def residuals(shrunk: Floats) -> Floats:
        left = Y.copy()
        for rows, (gram, moments) in zip(members, sums, strict=True):
            left[rows] -= U[rows] @ np.linalg.solve(np.diag(1 / np.append(shrunk, 1) + 1e-12) - gram, moments)
        return left

    return residuals

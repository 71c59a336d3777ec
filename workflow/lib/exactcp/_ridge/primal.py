"""Linear ridge regression in O(nd²), by QR factors.

An example that nearly fixes a direction by itself has a leverage close to 1, and 1 − h would lose its digits.
Such *lone* examples are therefore kept out of the factor of the *bulk*, and join it through a second, small
factor that gives their spare directly. With more features than examples, all are lone.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cholesky, helmert, qr, solve_triangular

from exactcp._arrays import Floats, Ints
from exactcp._jit.threads import blocks, map_threads
from exactcp._ridge.smoother import Probe

_LEAST_SPARE = 1e-4
# Updates may magnify the factor's rounding error by e⁵ before it is computed afresh.
_MOST_STRAIN = 5.0


class _Bulk(NamedTuple):
    """The ridge fit of some rows: RᵀR = BᵀB + ρI, with B the centred rows and perhaps an unpenalised column of ones."""

    centre: Floats
    intercept: bool
    factor: Floats | float  # R, or a number for that multiple of the identity
    strain: float = 0.0

    def design(self, X: Floats) -> Floats:
        if not self.intercept:
            return X
        return np.column_stack([X - self.centre, np.ones(len(X))]) if np.ndim(self.factor) else X - self.centre

    def whiten(self, rows: Floats, back: bool = False) -> Floats:
        """Return rows·R⁻¹, or rows·R⁻ᵀ."""
        if np.ndim(self.factor) == 0:
            return rows / self.factor
        return solve_triangular(self.factor, rows.T, trans=0 if back else 1, check_finite=False).T


def _squared_lengths(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)


def _triangle(rows: Floats) -> Floats:
    """Return the R of a QR factorisation. SciPy's, unlike NumPy's, lets other threads run."""
    return qr(rows, mode="raw", check_finite=False)[1]


def _fit_bulk(X: Floats, members: Ints, rho: float, intercept: bool, n_jobs: int) -> tuple[_Bulk, Floats]:
    """Return the fit of `X[members]`, and their leverages in it."""
    features = X.shape[1]
    parts = [members[block] for block in blocks(len(members), max(2048, 8 * features))]
    centre = np.bincount(members, minlength=len(X)) @ X / len(members)
    penalty = np.sqrt(rho) * np.eye(features, features + intercept)
    bulk = _Bulk(centre, intercept, penalty)
    factors = map_threads(lambda part: _triangle(bulk.design(X[part])), parts, n_jobs)
    bulk = bulk._replace(factor=_triangle(np.vstack([*factors, penalty])))
    # A solve would hold the GIL. With R⁻¹ solved column by column, the product has the same bound on its error.
    inverse = solve_triangular(bulk.factor, np.eye(features + intercept), check_finite=False)
    leverages = map_threads(lambda part: _squared_lengths(bulk.design(X[part]) @ inverse), parts, n_jobs)
    return bulk, np.concatenate(leverages)


class LinearRidge:
    def __init__(self, X: Floats, rho: float, intercept: bool, bulk: _Bulk, lone: Ints, in_bulk: Floats) -> None:
        """`in_bulk` holds each example's leverage in the bulk's fit, and 0 for the lone."""
        self.X, self.rho, self.intercept = X, rho, intercept
        self.bulk, self.lone, self.in_bulk = bulk, lone, in_bulk
        self.slot = np.full(len(X), -1)
        self.slot[lone] = np.arange(len(lone))
        design = bulk.design(X)
        self.whitened = bulk.whiten(design[lone])
        self.basis = design.copy() if len(lone) and design is X else design
        if len(lone):
            self.basis[lone] = 0
        # Without a bulk to hold the intercept, gains sum to 1: they are the mean plus contrasts.
        self.mean_gain = 1 / len(X) if intercept and len(lone) == len(X) else 0.0
        contrasts = helmert(len(X)) if self.mean_gain else np.eye(len(lone))
        q, r = qr(np.vstack([(contrasts @ self.whitened).T, np.eye(len(contrasts))]), mode="economic")
        self.span = q[: design.shape[1]]
        # Among the lone examples, I − H is root·rootᵀ.
        self.root = solve_triangular(r, contrasts, trans=1).T if len(contrasts) else contrasts.T
        self.relief = bulk.whiten(self.span.T, back=True)
        self.leverage = np.maximum(in_bulk - _squared_lengths(self.basis @ self.relief.T), 0)
        self.spare = 1 - self.leverage
        self.spare[lone] = _squared_lengths(self.root)
        self.leverage[lone] = 1 - self.spare[lone]

    @classmethod
    def fit(cls, X: Floats, rho: float, intercept: bool, n_jobs: int) -> Self:
        members, in_bulk = np.arange(len(X) if len(X) > X.shape[1] + 1 else 0), np.zeros(len(X))
        while len(members):
            bulk, leverages = _fit_bulk(X, members, rho, intercept, n_jobs)
            crowded = leverages < 1 - _LEAST_SPARE
            if crowded.all():
                in_bulk[members] = leverages
                break
            members = members[crowded]
        else:
            bulk = _Bulk(X.mean(axis=0), intercept, np.sqrt(rho))
        return cls(X, rho, intercept, bulk, np.delete(np.arange(len(X)), members), in_bulk)

    def probe(self, X: Floats) -> Probe:
        whitened = self.bulk.whiten(self.bulk.design(X))
        contrasts = whitened @ self.span @ self.root.T
        dense = contrasts + self.mean_gain
        rest = whitened - contrasts @ self.whitened
        direction = np.ascontiguousarray(self.bulk.whiten(rest, back=True))
        return Probe(_squared_lengths(rest) + _squared_lengths(dense), direction, dense)

    def from_others(self, Y: Floats) -> Floats:
        # The bulk's own fit, then the step that the lone examples' residuals add to it.
        weights = self.bulk.whiten(Y.T @ self.basis)
        contrasts = self.root.T @ Y[self.lone] - self.span.T @ weights.T
        coefficients = self.bulk.whiten(weights, back=True).T + self.relief.T @ contrasts
        result = self.basis @ coefficients - self.leverage[:, None] * Y
        result[self.lone] = self.spare[self.lone, None] * Y[self.lone] - self.root @ contrasts
        return result

    def updated(self, X: Floats, kept: Ints, n_jobs: int) -> Self:
        """Update the bulk's factor and leverages in O(nd) a row, or refit where that would cost precision."""
        sign = 1 if len(X) > len(kept) else -1
        rows = X[len(kept) :] if sign == 1 else self.X[np.delete(np.arange(len(self.X)), kept)]
        lone = np.flatnonzero(self.slot[kept] >= 0)
        if len(lone) == len(self.lone) < len(kept) and len(rows) <= X.shape[1]:
            whitened = self.bulk.whiten(self.bulk.design(rows))
            size = _squared_lengths(whitened).sum()
            strain = self.bulk.strain + 1 / len(X) + (abs(np.log1p(sign * size)) if sign * size > -1 else np.inf)
            if strain < _MOST_STRAIN:
                step = cholesky(np.eye(whitened.shape[1]) + sign * whitened.T @ whitened)
                bulk = self.bulk._replace(factor=step @ self.bulk.factor, strain=strain)
                # Woodbury's identity, for the leverages of the rows that stay.
                inner = cholesky(np.eye(len(rows)) + sign * whitened @ whitened.T)
                directions = solve_triangular(inner, self.bulk.whiten(whitened, back=True), trans=1)
                stayed = (self.in_bulk - sign * _squared_lengths(self.basis @ directions.T))[kept]
                in_bulk = np.concatenate([stayed, _squared_lengths(bulk.whiten(bulk.design(X[len(kept) :])))])
                if in_bulk.max() < 1 - _LEAST_SPARE:
                    return type(self)(X, self.rho, self.intercept, bulk, lone, in_bulk)
        return self.fit(X, self.rho, self.intercept, n_jobs)

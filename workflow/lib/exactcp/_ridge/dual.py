"""Kernel ridge regression in its dual form, through the Cholesky factor of C = I + K/ρ."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np
from scipy.linalg import LinAlgError, cho_solve, cholesky, solve_triangular
from scipy.linalg.lapack import dtrtri

from exactcp._arrays import Floats, Ints
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.threads import blocks
from exactcp._ridge.smoother import Probe

Gram = Callable[[Floats, Floats], Floats]

# A removal subtracts from the spares. Past this loss, or this many updates, they are computed afresh.
_MOST_SHRINKAGE = 1e3
_MOST_UPDATES = 1000


def _upper_factor(matrix: Floats) -> Floats:
    matrix[np.diag_indices_from(matrix)] += 1
    try:
        return cholesky(matrix.T, lower=True, overwrite_a=True).T
    except LinAlgError:
        raise ValueError(
            "The kernel matrix plus rho is not positive definite. Raise rho, rescale X or choose another kernel."
        ) from None


@bare_kernel
def _absorb(factor: Floats, row: Floats) -> None:
    """Turn R into the factor of RᵀR + row·rowᵀ by plane rotations."""
    for i in range(len(row)):
        length = math.hypot(factor[i, i], row[i])
        cosine, sine = factor[i, i] / length, row[i] / length
        for j in range(i, len(row)):
            factor[i, j], row[j] = (
                cosine * factor[i, j] + sine * row[j],
                cosine * row[j] - sine * factor[i, j],
            )


class KernelRidge:
    def __init__(
        self,
        X: Floats,
        gram: Gram,
        intercept: bool,
        factor: Floats,
        diagonal: Floats,
        peak: Floats,
        updates: int,
    ) -> None:
        """`gram` gives K/ρ. `diagonal` is that of C⁻¹, and `peak` the most it has been in `updates` updates."""
        self.X, self.gram, self.intercept = X, gram, intercept
        self.factor, self.diagonal, self.peak, self.updates = factor, diagonal, peak, updates
        self.basis: Floats = np.empty((len(X), 0))
        self.slot: Ints = np.arange(len(X))
        # An intercept takes the direction C⁻¹1 out of I − H = C⁻¹.
        self.ones = self._solve(np.ones(len(X))) if intercept else np.zeros(len(X))
        self.ones_total = self.ones.sum() if intercept else np.inf
        self.spare = np.maximum(diagonal - self.ones**2 / self.ones_total, 0)
        self.leverage = 1 - self.spare

    @classmethod
    def fit(cls, X: Floats, gram: Gram, intercept: bool) -> Self:
        factor = _upper_factor(gram(X, X))
        inverse, _ = dtrtri(factor.T, lower=True)
        diagonal = np.einsum("ij,ij->j", inverse, inverse)
        return cls(X, gram, intercept, factor, diagonal, diagonal, 0)

    def _solve(self, right: Floats) -> Floats:
        return cho_solve((self.factor.T, True), right, check_finite=False)

    def probe(self, X: Floats) -> Probe:
        cross = self.gram(X, self.X)
        own = np.concatenate([self.gram(X[rows], X[rows]).diagonal() for rows in blocks(len(X), 64)])
        plain = self._solve(cross.T).T
        missing = 1 - plain.sum(axis=1)
        leverage = own - np.einsum("ij,ij->i", cross, plain) + missing**2 / self.ones_total
        dense = np.ascontiguousarray(plain + np.outer(missing, self.ones / self.ones_total))
        return Probe(np.maximum(leverage, 0), np.empty((len(X), 0)), dense)

    def from_others(self, Y: Floats) -> Floats:
        residuals = self._solve(Y) - np.outer(self.ones, self.ones @ Y / self.ones_total)
        return self.spare[:, None] * Y - residuals

    def updated(self, X: Floats, kept: Ints, n_jobs: int) -> Self:
        """Extend or shrink the factor in O(n²) a row."""
        changed = abs(len(X) - len(self.X))
        if self.updates + changed <= _MOST_UPDATES and 4 * changed <= len(kept):
            factor, diagonal = self._extended(X[len(kept) :]) if len(X) > len(kept) else self._shrunk(kept)
            peak = np.maximum(np.pad(self.peak[kept], (0, len(X) - len(kept))), diagonal)
            if (diagonal * _MOST_SHRINKAGE > peak).all():
                return type(self)(X, self.gram, self.intercept, factor, diagonal, peak, self.updates + changed)
        return self.fit(X, self.gram, self.intercept)

    def _extended(self, rows: Floats) -> tuple[Floats, Floats]:
        border = solve_triangular(self.factor, self.gram(self.X, rows), trans=1, check_finite=False)
        corner = _upper_factor(self.gram(rows, rows) - border.T @ border)
        factor = np.block([[self.factor, border], [np.zeros_like(border.T), corner]])
        # The last columns of R⁻¹ are all that is new in C⁻¹ = R⁻¹R⁻ᵀ.
        last = solve_triangular(factor, np.eye(len(factor), len(rows), -len(self.X)), check_finite=False)
        return factor, np.pad(self.diagonal, (0, len(rows))) + (last**2).sum(axis=1)

    def _shrunk(self, kept: Ints) -> tuple[Floats, Floats]:
        gone = np.delete(np.arange(len(self.X)), kept)
        factor = self.factor[np.ix_(kept, kept)]
        for row in self.factor[np.ix_(gone, kept)]:
            _absorb(factor, row)
        columns = self._solve(np.equal.outer(np.arange(len(self.X)), gone).astype(float))
        lost = np.einsum("ij,ji->i", columns[kept], np.linalg.solve(columns[gone], columns[kept].T))
        return factor, self.diagonal[kept] - lost

"""Ridge regression in its dual form, on the distinct rows.

Copies of a row would make K singular, so that rounding grew with ‖K‖/ρ and parted equal examples. But m copies act
as one row with their mean target ȳ and the weight m. So we solve Cα = ȳ for C = K/ρ + diag(1/m), and predict
f(x) = k(x)ᵀα/ρ. An intercept b adds the condition Σα = 0, which turns C⁻¹ into Q = C⁻¹ − C⁻¹11ᵀC⁻¹ / 1ᵀC⁻¹1;
without one, Q = C⁻¹. Row j of the system reads f_j + α_j/m_j = ȳ_j, with α = Qȳ. So each copy of row j has

    the fitted value  ȳ_j − α_j/m_j,   and the leverage  (1 − Q_jj/m_j) / m_j.

A test row that equals row j is given these very numbers, and that leverage as the influence of the copies. The update
in `smoother` then returns the test row's own score for each example equal to it, whatever error the numbers carry.
"""

from collections.abc import Callable
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg import LinAlgError, cho_solve, solve_triangular

from exactcp._arrays import Floats, Ints
from exactcp._jit.threads import blocks, stop_if_abandoned
from exactcp._ridge.cholesky import absorb, inverse_diagonal, upper_factor
from exactcp._ridge.distinct import DistinctRows
from exactcp._ridge.rounding import UNIT, cancellation, checked
from exactcp._ridge.smoother import Probe, RidgeFit

Gram = Callable[[Floats, Floats], Floats]  # returns K/ρ

# A removal subtracts from the diagonal of C⁻¹. Past this loss, or this many updates, it is computed afresh.
_MOST_SHRINKAGE = 1e3
_MOST_UPDATES = 1000
_WORK_IN_CALL = 2**29


def linear_gram(X: Floats, rho: float, intercept: bool) -> Gram:
    """Return the linear kernel over ρ, for a fit of these rows."""
    if not intercept:
        return partial(_inner_products, 0.0, 0.0, rho)
    # An intercept absorbs a shift of the rows and a constant in the kernel. The shift keeps far rows from cancelling,
    # and the constant keeps the shifted rows independent.
    centre = np.median(X, axis=0)
    squares = ((X - centre) ** 2).sum(axis=1)
    return partial(_inner_products, centre, np.median(squares[squares > 0]) if squares.any() else 0.0, rho)


def _inner_products(centre: Floats | float, constant: float, rho: float, A: Floats, B: Floats) -> Floats:
    return ((A - centre) @ (B - centre).T + constant) / rho


def _upper_gram(gram: Gram, X: Floats) -> Floats:
    """Return a matrix whose upper triangle is that of `gram(X, X)`."""
    if len(X) * X.size <= _WORK_IN_CALL:
        return gram(X, X)
    matrix = np.zeros((len(X), len(X)))
    for rows in blocks(len(X), max(_WORK_IN_CALL // X.size, 128)):
        stop_if_abandoned()
        matrix[rows, rows.start :] = gram(X[rows], X[rows.start :])
    return matrix


def _factor_with_counts(matrix: Floats, counts: Ints) -> Floats:
    matrix[np.diag_indices_from(matrix)] += 1 / counts
    try:
        return upper_factor(matrix)
    except LinAlgError:
        raise ValueError(
            "The kernel matrix plus rho is not positive definite, or too ill-conditioned to tell. "
            "Raise rho, rescale X or choose another kernel."
        ) from None


class DualRidge:
    def __init__(
        self,
        distinct: DistinctRows,
        gram: Gram,
        intercept: bool,
        factor: Floats,
        sizes: Floats,
        diagonal: Floats,
        peak: Floats,
        updates: int,
    ) -> None:
        """`sizes` is √diag(C). `diagonal` is that of C⁻¹, and `peak` the most it has been in `updates` updates."""
        self.distinct, self.gram, self.intercept, self.factor = distinct, gram, intercept, factor
        self.sizes, self.diagonal, self.peak, self.updates = sizes, diagonal, peak, updates
        self.slot: Ints = distinct.slot
        self.basis: Floats = np.empty((len(self.slot), 0))
        self.ones = self.solve(np.ones(len(factor))) if intercept else np.zeros(len(factor))
        self.ones_total = self.ones.sum() if intercept else np.inf
        share, of_q = 1 / distinct.counts, np.maximum(diagonal - self.ones * (self.ones / self.ones_total), 0)
        self.one_minus_h = ((1 - share) + of_q * share**2)[self.slot]
        self.leverage = 1 - self.one_minus_h

    @classmethod
    def of_rows(cls, X: Floats, gram: Gram, intercept: bool) -> Self:
        distinct = DistinctRows(X)
        matrix = _upper_gram(gram, distinct.rows)
        sizes = np.sqrt(np.abs(matrix.diagonal() + 1 / distinct.counts))
        factor = _factor_with_counts(matrix, distinct.counts)
        diagonal = inverse_diagonal(factor)
        return cls(distinct, gram, intercept, factor, sizes, diagonal, diagonal, 0)

    def solve(self, right: Floats) -> Floats:
        return cho_solve((self.factor.T, True), right, check_finite=False)

    def fit(self, Y: Floats) -> "DualFit":
        return DualFit(self, Y)

    def updated(self, X: Floats, kept: Ints) -> Self | None:
        """Take out the rows whose count has changed, and add them and the new ones at the end, in O(n²) a row."""
        distinct = DistinctRows(X, self.distinct)
        stay = distinct.unchanged
        changed = len(self.factor) + len(distinct.counts) - 2 * len(stay)
        if self.updates + changed > _MOST_UPDATES or 4 * changed > len(stay):
            return None
        factor, diagonal = self._shrunk(stay) if len(stay) < len(self.factor) else (self.factor, self.diagonal)
        if not (diagonal * _MOST_SHRINKAGE > self.peak[stay]).all():
            return None
        if len(stay) < len(distinct.counts):
            factor, diagonal = self._extended(factor, diagonal, distinct)
        sizes = np.append(self.sizes[stay], np.linalg.norm(factor[:, len(stay) :], axis=0))
        peak = np.maximum(np.append(self.peak[stay], diagonal[len(stay) :]), diagonal)
        return type(self)(distinct, self.gram, self.intercept, factor, sizes, diagonal, peak, self.updates + changed)

    def _extended(self, factor: Floats, diagonal: Floats, distinct: DistinctRows) -> tuple[Floats, Floats]:
        old, new = np.split(distinct.rows, [len(factor)])
        border = solve_triangular(factor, self.gram(old, new), trans=1, check_finite=False)
        corner = _factor_with_counts(self.gram(new, new) - border.T @ border, distinct.counts[len(old) :])
        factor = np.block([[factor, border], [np.zeros_like(border.T), corner]])
        # The last columns of R⁻¹ are all that is new in C⁻¹ = R⁻¹R⁻ᵀ.
        last = solve_triangular(factor, np.eye(len(factor), len(new), -len(old)), check_finite=False)
        return factor, np.append(diagonal, np.zeros(len(new))) + (last**2).sum(axis=1)

    def _shrunk(self, stay: Ints) -> tuple[Floats, Floats]:
        gone = np.delete(np.arange(len(self.factor)), stay)
        factor = self.factor[np.ix_(stay, stay)]
        for row in self.factor[np.ix_(gone, stay)]:
            absorb(factor, row)
        # The inverse of a principal part of C is a Schur complement in C⁻¹.
        columns = self.solve(np.equal.outer(np.arange(len(self.factor)), gone).astype(float))
        lost = np.einsum("ij,ji->i", columns[stay], np.linalg.solve(columns[gone], columns[stay].T))
        return factor, self.diagonal[stay] - lost


class DualFit(RidgeFit):
    smoother: DualRidge

    def __init__(self, smoother: DualRidge, Y: Floats) -> None:
        self.smoother, self.width, distinct = smoother, len(smoother.factor), smoother.distinct
        means = distinct.means(Y)
        self.constant = smoother.ones @ means / smoother.ones_total
        self.coefficients = smoother.solve(means) - np.outer(smoother.ones, self.constant)
        misfit = self.coefficients / distinct.counts[:, None]
        self.fitted = means - misfit
        self._from_others = smoother.one_minus_h[:, None] * Y - ((Y - means[distinct.slot]) + misfit[distinct.slot])
        # The diagonal of C⁻¹ loses as many digits as C_jj·C⁻¹_jj has, whatever the targets are.
        checked(UNIT * float((smoother.sizes**2 * smoother.diagonal).max()))
        self.rounding = checked(cancellation(smoother.sizes, smoother.sizes, self.coefficients, Y))

    def from_others(self) -> Floats:
        return self._from_others

    def _predictions(self, X: Floats) -> Floats:
        distinct = self.smoother.distinct
        return self._from_kernel(self.smoother.gram(X, distinct.rows), *distinct.find(X))

    def _from_kernel(self, cross: Floats, copies: Ints, slots: Ints) -> Floats:
        predictions = cross @ self.coefficients + self.constant
        predictions[copies] = self.fitted[slots]
        return predictions

    def probe(self, X: Floats) -> Probe:
        smoother, distinct = self.smoother, self.smoother.distinct
        cross, (copies, slots) = smoother.gram(X, distinct.rows), distinct.find(X)
        predictions = self._from_kernel(cross, copies, slots)
        own = np.concatenate([smoother.gram(X[rows], X[rows]).diagonal() for rows in blocks(len(X), 64)])
        # A copy of row j has k/ρ = Ce_j − e_j/m_j. Only the second term needs solving for, so nothing cancels.
        cross[copies] = 0
        cross[copies, slots] = -1 / distinct.counts[slots]
        weights = smoother.solve(cross.T).T
        total = np.ones(len(X))
        total[copies] = 0
        missing = total - weights.sum(axis=1)
        leverage = np.maximum(own - np.einsum("ij,ij->i", cross, weights) + missing**2 / smoother.ones_total, 0)
        influences = np.divide(
            weights + np.outer(missing, smoother.ones / smoother.ones_total), distinct.counts, order="C"
        )
        influences[copies, slots] = leverage[copies] = smoother.leverage[distinct.example[slots]]
        return Probe(predictions, leverage, np.empty((len(X), 0)), influences)

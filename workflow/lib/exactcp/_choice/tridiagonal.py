"""A symmetric matrix as UTUᵀ with a tridiagonal T, and the inverses of T plus each of some penalties."""

import numpy as np
from scipy.linalg.lapack import dorgqr, dpttrf, dpttrs, dsytrd

from exactcp._arrays import Floats

_PANEL = 64  # columns. With less room to work in, LAPACK takes them one at a time


def tridiagonal_form(matrix: Floats) -> tuple[Floats, Floats, Floats]:
    """Return U, the diagonal of T, and what lies beside that, with a last 0. The matrix is overwritten."""
    room = _PANEL * len(matrix)
    reflectors, diagonal, beside, factors, _ = dsytrd(matrix.T, lower=True, lwork=room, overwrite_a=True)
    # Each reflector starts below the diagonal. One column on, and after one that does nothing, they are those of a QR.
    basis, _, _ = dorgqr(np.roll(reflectors, 1, axis=1), np.append(0, factors), lwork=room, overwrite_a=True)
    return basis, diagonal, np.append(beside, 0)


class Tridiagonal:
    """The factors LDLᵀ of T + ρ for each penalty ρ. End to end, they are those of one long matrix."""

    def __init__(self, diagonal: Floats, beside: Floats, penalties: tuple[float, ...]) -> None:
        self.shape = len(penalties), len(diagonal)
        self.pivots, self.below, _ = dpttrf(
            np.add.outer(penalties, diagonal).ravel(), np.tile(beside, len(penalties))[:-1]
        )

    def solved(self, rows: Floats) -> Floats:
        """Return (T + ρ)⁻¹ times each row, as (rows, penalties, columns)."""
        solutions, _ = dpttrs(self.pivots, self.below, np.tile(rows, self.shape[0]).T, overwrite_b=True)
        return solutions.T.reshape(len(rows), *self.shape)

    def squares(self, rows: Floats) -> Floats:
        """Return xᵀ(T + ρ)⁻¹x for each row x, as (penalties, rows). That is the sum of (L⁻¹x)² / D."""
        below = np.append(0, self.below).reshape(self.shape).T[:, :, None]
        inverses = 1 / self.pivots.reshape(self.shape).T[:, :, None]
        solved, squares = np.zeros((2, self.shape[0], len(rows)))
        for column, factors, weights in zip(rows.T, below, inverses, strict=True):
            solved = column - factors * solved
            squares += weights * solved**2
        return squares

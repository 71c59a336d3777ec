"""A change of variables that turns exact collinearity, such as one-hot columns beside an intercept, into zeros.

Where a column is a combination of others, only the penalty holds the coefficients in that direction. A factorisation
leaves rounding noise there, which a small penalty magnifies by ‖X‖²/ρ. So each such column is replaced by what is left
of it once the combination is subtracted, and what is left at the level of rounding is set to zero. The rows of the
penalty go through the same linear map, so the fit is the same one.
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import qr, solve_triangular

from exactcp._arrays import Floats, Ints

_DEPENDENT = 2.0**-44
_NOISE = 2.0**-42


class Elimination(NamedTuple):
    dependent: Ints
    combinations: Floats  # (columns, dependent): what is left of the dependent columns is `rows @ combinations`
    scales: Floats  # one over the length of each column, or 0 for a column of zeros
    noise: Floats  # for each dependent column, the rounding in what is left of a row whose scaled length is 1

    def of_penalty(self, rows: Floats) -> Floats:
        return self._with_last(rows, rows @ self.combinations)

    def of_data(self, rows: Floats) -> Floats:
        left = rows @ self.combinations
        lengths = np.linalg.norm(rows * self.scales, axis=1, keepdims=True)
        return self._with_last(rows, np.where(np.abs(left) > lengths * self.noise, left, 0))

    def _with_last(self, rows: Floats, left: Floats) -> Floats:
        """In last place, a column of zeros cannot make a QR factorisation mix the data with the far smaller penalty."""
        return np.ascontiguousarray(np.hstack([np.delete(rows, self.dependent, axis=1), left]))


def find_elimination(rows: Floats, intercept: bool) -> Elimination | None:
    """Return the map for the collinear columns of some rows, or of their R factor, or None where there are none."""
    lengths = np.linalg.norm(rows, axis=0)
    scales, used = np.divide(1, lengths, out=np.zeros_like(lengths), where=lengths > 0), np.flatnonzero(lengths)
    if len(used) < 2:
        return None
    # The last column, of ones, has no penalty, so it must stay: as the longest it is the first pivot.
    scales[-1] *= 1 + intercept
    r, order = qr(rows[:, used] * scales[used], mode="r", pivoting=True, check_finite=False)
    rank = np.count_nonzero(np.abs(r.diagonal()) > _DEPENDENT)
    if rank == len(used):
        return None
    independent, dependent = used[order[:rank]], used[order[rank:]]
    weights = solve_triangular(r[:rank, :rank], r[:rank, rank:], check_finite=False)
    weights[np.abs(weights) < _DEPENDENT / 16] = 0
    combinations = np.zeros((len(lengths), len(dependent)))
    combinations[independent] = -weights * scales[independent, None] * lengths[dependent]
    combinations[dependent, np.arange(len(dependent))] = 1
    noise = _NOISE * lengths[dependent] * (1 + np.linalg.norm(weights, axis=0))
    return Elimination(dependent, combinations, scales, noise)

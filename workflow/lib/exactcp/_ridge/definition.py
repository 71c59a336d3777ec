"""Ridge regression solved afresh for one test row: the weight of each example's target in its prediction."""

import numpy as np
from scipy.linalg import qr, solve_triangular

from exactcp._arrays import Floats, Ints
from exactcp._ridge.collinear import find_elimination
from exactcp._ridge.distinct import DistinctRows, has_copies
from exactcp._ridge.dual import Gram
from exactcp._ridge.rounding import cancellation, checked, ill_conditioned

# A column that keeps less of its length than this, beside those before it, may be a combination of them.
_LEAST_PIVOT = 1e-2


def primal_weights(X: Floats, x: Floats, rho: float, intercept: bool) -> Floats:
    n, features = X.shape
    if intercept:
        # Shifting by a median keeps a wild row from blurring the rest.
        shift = np.median(X[:: n // 64 + 1], axis=0)
        X, x = np.column_stack([X - shift, np.ones(n)]), np.append(x - shift, 1)
    if features > n:
        # Only the span of the rows matters, and it has fewer dimensions.
        span = np.linalg.qr(X[:, :features].T).Q
        X, x = np.hstack([X[:, :features] @ span, X[:, features:]]), np.append(x[:features] @ span, x[features:])
        features = n
    # Ridge is least squares with rows for the penalty.
    penalty = np.sqrt(rho) * np.eye(features, X.shape[1])
    order, q, r, columns = _factor(np.vstack([X, penalty]))
    may_be_collinear = (r.diagonal() ** 2 < _LEAST_PIVOT**2 * np.einsum("ij,ij->j", r, r)).any()
    if may_be_collinear and (elimination := find_elimination(X, intercept)) is not None:
        order, q, r, columns = _factor(np.vstack([elimination.of_data(X), elimination.of_penalty(penalty)]))
        x = elimination.of_data(x[None])[0]
    weights = np.empty(len(order))
    weights[order] = q @ solve_triangular(r, x[columns], trans=1, check_finite=False)
    return weights[:n]


def _factor(rows: Floats) -> tuple[Ints, Floats, Floats, Ints]:
    """Householder's method is accurate for every row if the largest come first and columns are pivoted."""
    order = np.argsort(-np.abs(rows).max(axis=1))
    q, r, columns = qr(rows[order], mode="economic", pivoting=True, check_finite=False)
    return order, q, r, columns


def _dual_system(rows: Floats, counts: Ints, gram: Gram, intercept: bool) -> Floats:
    """Return the matrix C of `dual`, bordered by the condition Σα = 0 if there is an intercept."""
    size = len(rows)
    system = gram(rows, rows)
    system.flat[:: size + 1] += 1 / counts
    return np.block([[system, np.ones((size, 1))], [np.ones(size), 0]]) if intercept else system


def _solve(system: Floats, right: Floats) -> Floats:
    try:
        return np.asarray(np.linalg.solve(system, right), dtype=float)
    except np.linalg.LinAlgError:
        raise ill_conditioned() from None


def dual_weights(X: Floats, x: Floats, gram: Gram, intercept: bool) -> Floats:
    if not has_copies(np.concatenate([X, x[None]])):
        return _weights_for_new_row(X, np.ones(len(X), dtype=int), x, gram, intercept)
    distinct = DistinctRows(X)
    _, copied = distinct.find(x[None])
    if len(copied):
        # The right side is then column j of the system, less e_j/m_j.
        system = _dual_system(distinct.rows, distinct.counts, gram, intercept)
        unit = (np.arange(len(system)) == copied[0]).astype(float)
        weights = unit - _solve(system, unit / distinct.counts[copied[0]])
    else:
        weights = _weights_for_new_row(distinct.rows, distinct.counts, x, gram, intercept)
    return weights[distinct.slot] / distinct.counts[distinct.slot]


def _weights_for_new_row(rows: Floats, counts: Ints, x: Floats, gram: Gram, intercept: bool) -> Floats:
    right = gram(rows, x[None])[:, 0]
    return _solve(_dual_system(rows, counts, gram, intercept), np.append(right, 1) if intercept else right)[: len(rows)]


def dual_rounding(X: Floats, Y: Floats, gram: Gram, intercept: bool) -> float:
    """Return the estimated error of these predictions, as a share of a typical target."""
    distinct = DistinctRows(X)
    system, size = _dual_system(distinct.rows, distinct.counts, gram, intercept), len(distinct.counts)
    coefficients = _solve(system, np.pad(distinct.means(Y), ((0, len(system) - size), (0, 0))))[:size]
    sizes = np.sqrt(np.abs(system.diagonal()[:size]))
    return checked(cancellation(sizes, sizes, coefficients, Y))

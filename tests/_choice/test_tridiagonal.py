"""The tridiagonal form and its inverses against plain linear algebra."""

import numpy as np

from cases import each
from exactcp._choice.tridiagonal import Tridiagonal, tridiagonal_form


@each("n", [1, 2, 3, 150])
def test_one_decomposition_inverts_the_matrix_at_every_penalty(n):
    rng = np.random.default_rng(n)
    # With duplicates, so that the matrix is singular.
    points = rng.integers(0, 3, size=(n, 3))
    matrix, penalties = np.exp(-np.abs(points[:, None] - points).sum(axis=2)), (1e-4, 1.0)
    basis, diagonal, beside = tridiagonal_form(matrix.copy())
    middle = Tridiagonal(diagonal, beside, penalties)

    inverses = np.array([np.linalg.inv(matrix + rho * np.eye(n)) for rho in penalties])
    np.testing.assert_allclose(middle.solved(basis) @ basis.T, inverses.swapaxes(0, 1), atol=1e-5)
    np.testing.assert_allclose(middle.squares(basis), inverses.diagonal(axis1=1, axis2=2), rtol=1e-8)

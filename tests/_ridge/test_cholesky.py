import numpy as np
import pytest

from exactcp._ridge import cholesky, dual


@pytest.mark.parametrize("n", [5, 16, 37])
def test_blocks_give_the_whole_factor_and_diagonal(n, monkeypatch):
    monkeypatch.setattr(cholesky, "_LARGEST_WHOLE", 8)
    monkeypatch.setattr(cholesky, "_BLOCK", 8)
    rows = np.random.default_rng(0).normal(size=(n, 4))
    matrix = rows @ rows.T + np.eye(n)
    factor = cholesky.upper_factor(np.triu(matrix))
    np.testing.assert_allclose(factor, np.linalg.cholesky(matrix).T, atol=1e-12)
    np.testing.assert_allclose(cholesky.inverse_diagonal(factor), np.linalg.inv(matrix).diagonal())


def test_a_kernel_matrix_in_blocks(monkeypatch):
    monkeypatch.setattr(dual, "_WORK_IN_CALL", 1)
    rows = np.random.default_rng(1).normal(size=(300, 2))
    np.testing.assert_allclose(np.triu(dual._upper_gram(lambda A, B: A @ B.T, rows)), np.triu(rows @ rows.T))

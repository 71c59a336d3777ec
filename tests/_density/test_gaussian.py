import mpmath
import numpy as np

from cases import each
from exactcp._density.gaussian import GaussianSums


@each("gamma", [1e-9, 0.5, 40.0, 1e7])
@each("n", [1, 65, 1100])
def test_log_sums_against_mpmath(gamma, n):
    X = np.random.default_rng(0).integers(0, 9, size=(n + 5, 3)).astype(float)
    with mpmath.workdps(40):
        expected = [
            float(mpmath.log(mpmath.fsum(mpmath.exp(-mpmath.mpf(gamma) * s) for s in ((X[:n] - x) ** 2).sum(axis=1))))
            for x in X[n:]
        ]
    sums = GaussianSums(X, np.arange(n), gamma).log_sums(X[n:], n_jobs=2)
    np.testing.assert_allclose(sums, expected, rtol=1e-15, atol=4e-15)

"""What `LSSVM` and `RidgeResidual` share: their settings, the definition of a ridge fit, and its fast form."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import qr, solve_triangular
from sklearn.base import clone
from sklearn.metrics.pairwise import kernel_metrics, pairwise_kernels
from sklearn.utils import check_array

from exactcp._arrays import Floats
from exactcp._checks import check_flag, check_magnitude, check_positive
from exactcp._jit.threads import blocks, map_threads
from exactcp._ridge.dual import KernelRidge
from exactcp._ridge.primal import LinearRidge
from exactcp._ridge.smoother import Probe, Smoother, gains
from exactcp._search.distances import squared_distances
from exactcp.measures._base import Encoder, Measure, unchanged

LARGEST_FACTOR = 10_000
_BLOCK_ENTRIES = 2**20


def _mapped(feature_map: Any, X: Floats) -> Floats:
    features = feature_map(X.copy())
    features = features.toarray() if hasattr(features, "toarray") else features
    features = check_array(features, dtype=np.float64, order="C", force_writeable=True, input_name="feature_map(X)")
    if len(features) != len(X):
        raise ValueError(f"feature_map must return one row for each row of X; got {len(features)} for {len(X)}.")
    check_magnitude("feature_map(X)", features)
    return features


class RidgeMeasure(Measure):
    rho: float
    fit_intercept: bool
    kernel: Any
    gamma: float | None
    feature_map: Any

    def _check(self) -> None:
        check_positive("rho", self.rho)
        check_flag("fit_intercept", self.fit_intercept)
        if self.gamma is not None:
            check_positive("gamma", self.gamma)
        names = sorted(kernel_metrics())
        if not callable(self.kernel) and self.kernel not in names:
            raise ValueError(f"kernel must be a function of two rows or one of {names}; got {self.kernel!r}.")
        if not (self.feature_map is None or callable(self.feature_map) or hasattr(self.feature_map, "transform")):
            raise ValueError(f"feature_map must be a function or a transformer; got {self.feature_map!r}.")

    def _check_size(self, n: int, features: int) -> None:
        if self.kernel != "linear" and n > LARGEST_FACTOR:
            raise ValueError(
                f"kernel={self.kernel!r} holds an n × n matrix, so its limit is {LARGEST_FACTOR:,} examples; "
                f"got {n:,}. Use kernel='linear' with a feature_map such as scikit-learn's RBFSampler."
            )
        if min(n, features) > LARGEST_FACTOR:
            raise ValueError(
                f"X has {n:,} examples and {features:,} features; the limit for the smaller is {LARGEST_FACTOR:,}."
            )

    def _encoder(self, X: Floats) -> Encoder:
        if self.feature_map is None:
            return unchanged
        if hasattr(self.feature_map, "transform"):
            return partial(_mapped, clone(self.feature_map).fit(X.copy()).transform)
        return partial(_mapped, self.feature_map)

    def _gram(self, A: Floats, B: Floats) -> Floats:
        """Return the kernel matrix over ρ."""
        if self.kernel == "rbf":
            # scikit-learn's expands the square, which cancels for rows far from the origin.
            gram = squared_distances(A, B)
            np.exp(np.multiply(gram, -(self.gamma or 1 / A.shape[1]), out=gram), out=gram)
        else:
            settings = {} if self.gamma is None or callable(self.kernel) else {"gamma": self.gamma}
            gram = pairwise_kernels(A, B, metric=self.kernel, filter_params=True, **settings)
            check_magnitude(f"kernel={self.kernel!r} of X", gram)
        return np.divide(gram, self.rho, out=gram)

    def _weights(self, X: Floats, x: Floats) -> Floats:
        """Return the weight of each example's target in the ridge prediction for x."""
        n, features = X.shape
        if self.kernel != "linear":
            system, right = self._gram(X, X) + np.eye(n), self._gram(X, x[None])[:, 0]
            if self.fit_intercept:
                system, right = np.block([[system, np.ones((n, 1))], [np.ones(n), 0]]), np.append(right, 1)
            return np.asarray(np.linalg.solve(system, right)[:n], dtype=float)
        if self.fit_intercept:
            # Shifting by a median keeps a wild row from blurring the rest.
            shift = np.median(X[:: n // 64 + 1], axis=0)
            X, x = np.column_stack([X - shift, np.ones(n)]), np.append(x - shift, 1)
        if features > n:
            # Only the span of the rows matters, and it has fewer dimensions.
            span = np.linalg.qr(X[:, :features].T).Q
            X, x = (
                np.hstack([X[:, :features] @ span, X[:, features:]]),
                np.append(x[:features] @ span, x[features:]),
            )
            features = n
        # Ridge is least squares with rows for the penalty.
        rows = np.vstack([X, np.sqrt(self.rho) * np.eye(features, X.shape[1])])
        # Householder's method is accurate for every row if the largest come first and columns are pivoted.
        order = np.argsort(-np.abs(rows).max(axis=1))
        q, r, columns = qr(rows[order], mode="economic", pivoting=True, check_finite=False)
        weights = np.empty(len(rows))
        weights[order] = q @ solve_triangular(r, x[columns], trans=1, check_finite=False)
        return weights[:n]

    def _smoother(self, X: Floats, n_jobs: int) -> Smoother:
        if self.kernel == "linear":
            return LinearRidge.fit(X, float(self.rho), bool(self.fit_intercept), n_jobs)
        return KernelRidge.fit(X, self._gram, bool(self.fit_intercept))


class RidgeFit:
    """A smoother with its targets, one column for each function to fit."""

    def __init__(self, smoother: Smoother, Y: Floats) -> None:
        self.smoother = smoother
        self.moments, self.dense_targets = (Y.T @ smoother.basis).T, Y[smoother.slot >= 0]

    def blocks(self, n_rows: int, n_jobs: int, entries_in_row: int = 0) -> list[slice]:
        width = max(len(self.moments), len(self.dense_targets), entries_in_row)
        return blocks(n_rows, max(_BLOCK_ENTRIES // width, 8), n_jobs)

    def probe(self, X: Floats) -> tuple[Probe, Floats]:
        """Return the probe of some rows, and their predictions."""
        probe = self.smoother.probe(X)
        return probe, probe.direction @ self.moments + probe.dense @ self.dense_targets

    def joins(self, X: Floats) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
        """Yield for each row its predictions, and each example's g/(1 + h), spare and g once the row has joined."""
        for rows in self.blocks(len(X), 1, len(self.smoother.spare)):
            probe, predictions = self.probe(X[rows])
            for prediction, leverage, gain in zip(
                predictions, probe.leverage, gains(self.smoother, probe), strict=True
            ):
                pull = gain / (1 + leverage)
                yield prediction, pull, self.smoother.spare + gain * pull, gain

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        return np.vstack(map_threads(lambda rows: self.probe(X[rows])[1], self.blocks(len(X), n_jobs), n_jobs))

"""What `LSSVM` and `RidgeResidual` share: their settings, and which form of ridge regression they take."""

from functools import partial
from typing import Any

import numpy as np
import sklearn
from sklearn.base import clone
from sklearn.utils import check_array

from exactcp._arrays import Floats, Ints
from exactcp._checks import check_flag, check_magnitude, check_positive
from exactcp._frames.encoding import Unseen
from exactcp._ridge.definition import dual_rounding, dual_weights, primal_weights
from exactcp._ridge.distinct import has_copies
from exactcp._ridge.dual import DualRidge, Gram, linear_gram
from exactcp._ridge.primal import PrimalRidge, is_wide
from exactcp._ridge.smoother import Smoother
from exactcp._search.distances import check_extent, squared_distances
from exactcp.measures._base import Encoder, Measure, unchanged

LARGEST_FACTOR = 10_000
# No rho or gamma that we accept lets these tell tiny features apart.
_SCALE_BOUND_KERNELS = ("linear", "rbf", "poly", "polynomial", "sigmoid")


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
        names = sorted(sklearn.metrics.pairwise.kernel_metrics())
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
            if self.kernel in _SCALE_BOUND_KERNELS:
                check_extent(X)
            return unchanged
        if hasattr(self.feature_map, "transform"):
            return partial(_mapped, clone(self.feature_map).fit(X.copy()).transform)
        return partial(_mapped, self.feature_map)

    def _unseen(self) -> Unseen:
        if callable(self.kernel) or self.feature_map is not None:
            return "placed"
        # The default gamma is one over the number of columns.
        return "padded" if self.kernel == "linear" or self.gamma is not None else "counted"

    def _gram(self, A: Floats, B: Floats) -> Floats:
        """Return the kernel matrix over ρ."""
        if self.kernel == "rbf":
            # scikit-learn's expands the square, which cancels for rows far from the origin.
            gram = squared_distances(A, B)
            np.exp(np.multiply(gram, -(self.gamma or 1 / A.shape[1]), out=gram), out=gram)
        else:
            settings = {} if self.gamma is None or callable(self.kernel) else {"gamma": self.gamma}
            gram = sklearn.metrics.pairwise.pairwise_kernels(A, B, metric=self.kernel, filter_params=True, **settings)
            check_magnitude(f"kernel={self.kernel!r} of X", gram)
        return np.divide(gram, self.rho, out=gram)

    def _dual_gram(self, X: Floats) -> Gram | None:
        """Return the kernel over ρ if these rows take the dual form, which alone merges the copies of a row."""
        if self.kernel != "linear":
            return self._gram
        if not (is_wide(X) and has_copies(X)):
            return None
        return linear_gram(X, float(self.rho), bool(self.fit_intercept))

    def _weights(self, X: Floats, x: Floats) -> Floats:
        """Return the weight of each example's target in the ridge prediction for x."""
        if (gram := self._dual_gram(X)) is None:
            return primal_weights(X, x, float(self.rho), bool(self.fit_intercept))
        return dual_weights(X, x, gram, bool(self.fit_intercept))

    def _rounding_of_weights(self, X: Floats, Y: Floats) -> float:
        """Return the error that `_weights` puts into predictions of Y. The primal form's counts as none."""
        gram = self._dual_gram(X)
        return 0.0 if gram is None else dual_rounding(X, Y, gram, bool(self.fit_intercept))

    def _smoother(self, X: Floats, n_jobs: int) -> Smoother:
        if (gram := self._dual_gram(X)) is None:
            return PrimalRidge.of_rows(X, float(self.rho), bool(self.fit_intercept), n_jobs)
        return DualRidge.of_rows(X, gram, bool(self.fit_intercept))

    def _updated(self, smoother: Smoother, X: Floats, kept: Ints, n_jobs: int) -> Smoother:
        # Which form a linear fit takes depends on its rows.
        may_change_form = self.kernel == "linear" and (is_wide(X) or isinstance(smoother, DualRidge))
        return (None if may_change_form else smoother.updated(X, kept)) or self._smoother(X, n_jobs)

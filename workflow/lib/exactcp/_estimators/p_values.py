"""From a model's tally to p-values, for the classifiers and the anomaly detector."""

import zlib

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Floats, Ints
from exactcp._conformal.p_values import Tally, p_values
from exactcp._estimators.base import ConformalEstimator
from exactcp._jit.threads import one_blas_thread


class PValueEstimator(ConformalEstimator):
    smoothed: bool
    _compared: Ints  # for each label, how many scores a test score is compared with

    def _evaluate(self, X: ArrayLike, tau: ArrayLike | None = None) -> tuple[Floats, Tally]:
        with one_blas_thread():
            points = self._points(X)
            weights = self._tau(points, tau)
            tally = self._model.tally(points, self._threads)
        return p_values(tally, self._compared, weights), tally

    def _tau(self, points: Floats, tau: ArrayLike | None) -> Floats | None:
        if tau is not None:
            given = np.asarray(tau)
            if given.dtype.kind not in "fiu" or given.shape not in ((), (len(points),)):
                raise ValueError(f"tau must hold one number for each of the {len(points)} rows; got {tau!r}.")
            if not ((given >= 0) & (given <= 1)).all():
                raise ValueError("tau must lie between 0 and 1.")
            return np.broadcast_to(given.astype(float), len(points))
        if not self.smoothed:
            return None
        # Seeded by the rows too: the same call gives the same answer, but a stream of calls gets fresh numbers.
        rng = np.random.default_rng([self._seed, int(self._compared.sum()), zlib.crc32(points.data)])
        return 1 - rng.random(len(points))

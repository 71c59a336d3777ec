"""A smooth trend: ridge regression on the scaled features, and on a kernel about some of the pilot's points."""

import numpy as np

from exactcp._arrays import Floats
from exactcp._pilot.boosting import N_FOLDS
from exactcp._pilot.metric import Covariance, squared_distances

_MOST_CENTRES = 250
_KERNEL = Covariance(smoothness=1.0, nugget=0.0)
_LINEAR_SCALE = 0.1
_PENALTIES = 10.0 ** np.arange(-12, 1)  # as shares of the largest eigenvalue


class Smooth:
    def __init__(self, S: Floats, points: Floats, Y: Floats) -> None:
        """Fit a model for each fold, which it leaves out and takes its penalty from."""
        self.centres = points[: min(_MOST_CENTRES, len(points) // 3)].copy()
        self.length = np.sqrt(np.median(squared_distances(self.centres, self.centres))) / 3 + 1e-6
        basis = self._basis(S, points)
        self.origin, self.level = basis.mean(axis=0), Y.mean(axis=0)
        basis -= self.origin
        folds = [(basis[fold::N_FOLDS], Y[fold::N_FOLDS] - self.level) for fold in range(N_FOLDS)]
        grams, products = [B.T @ B for B, _ in folds], [B.T @ targets for B, targets in folds]
        self.coefficients = np.empty((N_FOLDS, *products[0].shape))
        for fold, (gram, product) in enumerate(zip(grams, products, strict=True)):
            values, vectors = np.linalg.eigh(sum(grams) - gram)
            along, penalties = vectors.T @ (sum(products) - product), values[-1] * _PENALTIES + 1e-20
            fits = (vectors @ (along / (values.clip(0) + penalty)[:, None]) for penalty in penalties)
            B, targets = (part[:2000] for part in folds[fold])
            self.coefficients[fold] = min(fits, key=lambda fit: ((targets - B @ fit) ** 2).sum())

    def _basis(self, S: Floats, points: Floats) -> Floats:
        return np.hstack(
            [_LINEAR_SCALE * S, _KERNEL.at(np.sqrt(squared_distances(points, self.centres)) / self.length)]
        )

    def predict(self, S: Floats, points: Floats) -> Floats:
        """Return each model's predictions, of shape (folds, rows, outputs)."""
        return (self._basis(S, points) - self.origin) @ self.coefficients + self.level

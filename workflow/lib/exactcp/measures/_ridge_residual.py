"""The residual of ridge regression."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import LineConsumer, LineModel, Predictor
from exactcp._conformal.regions import Lines, Targets, centre_targets
from exactcp._conformal.stretches import Stretch
from exactcp._jit.threads import map_threads
from exactcp._ridge.smoother import Smoother, gains
from exactcp.measures._base import LinearResidual
from exactcp.measures._ridge import RidgeFit, RidgeMeasure


class RidgeResidual(RidgeMeasure, LinearResidual):
    """How far a target is from the prediction of ridge regression.

    The score is ``|y − f(x)|``, where f minimises ``Σ (y_i − f(x_i))² + ρ‖f‖²``.

    Parameters
    ----------
    rho : float, default=1.0
        The penalty ρ.
    fit_intercept : bool, default=True
        Whether to add an unpenalised constant.
    kernel, gamma, feature_map
        As for `LSSVM`.

    Examples
    --------
    >>> from exactcp import FullConformalRegressor
    >>> X, y = [[i] for i in range(10)], [0.1, 0.9, 2.2, 2.8, 4.1, 5.0, 5.8, 7.2, 8.1, 8.9]
    >>> FullConformalRegressor(RidgeResidual(rho=0.1)).fit(X, y).predict_interval([[4.5]]).round(2)
    array([[4.24, 4.78]])
    """

    def __init__(
        self,
        rho: float = 1.0,
        fit_intercept: bool = True,
        kernel: Any = "linear",
        gamma: float | None = None,
        feature_map: Any = None,
    ) -> None:
        self.rho = rho
        self.fit_intercept = fit_intercept
        self.kernel = kernel
        self.gamma = gamma
        self.feature_map = feature_map

    def _targets(self, y: Floats) -> Targets:
        return centre_targets(y, shift=self.fit_intercept, tolerance=1e-11)

    def _inductive(self, bag: Bag, n_jobs: int) -> Predictor:
        return _Ridge(self, bag, self._smoother(bag.X, n_jobs))

    def _optimized(self, bag: Bag, n_jobs: int) -> "_FullRidge":
        return _FullRidge(self, bag, self._smoother(bag.X, n_jobs))


class _Ridge(Predictor):
    def __init__(self, measure: RidgeResidual, bag: Bag, smoother: Smoother) -> None:
        self.measure, self.smoother = measure, smoother
        self.targets = measure._targets(bag.y)
        self.fit = RidgeFit(smoother, self.targets.values[:, None])

    def centred(self, X: Floats, n_jobs: int) -> Floats:
        return self.fit.predict(X, n_jobs).ravel()


class _FullRidge(_Ridge, LineModel):
    """A test row moves every left-out residual along a line, by the rank-one update in `smoother`."""

    def __init__(self, measure: RidgeResidual, bag: Bag, smoother: Smoother) -> None:
        super().__init__(measure, bag, smoother)
        y = self.targets.values
        self.residuals = smoother.spare * y - smoother.from_others(y[:, None])[:, 0]

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        for prediction, pull, spare, _ in self.fit.joins(X):
            yield [Stretch(prediction[0], self.residuals / spare, -pull / spare)]

    def lines(self, X: Floats, consume: LineConsumer, n_jobs: int) -> None:
        def draw(rows: slice) -> None:
            probe, predictions = self.fit.probe(X[rows])
            for row, gain in enumerate(gains(self.smoother, probe)):
                pull = gain / (1 + probe.leverage[row])
                spare = self.smoother.spare + gain * pull
                lines = Lines.of_one_row(self.targets, predictions[row, 0], self.residuals / spare, -pull / spare)
                consume(np.array([rows.start + row]), lines)

        map_threads(draw, self.fit.blocks(len(X), n_jobs, len(self.residuals)), n_jobs)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        return type(self)(self.measure, bag, self.smoother.updated(bag.X, kept, n_jobs))

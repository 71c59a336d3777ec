"""The residual of ridge regression."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import LineConsumer, LineModel, Predictor
from exactcp._conformal.p_values import Reference
from exactcp._conformal.regions import Targets, centre_targets
from exactcp._conformal.standard import StandardRegression
from exactcp._conformal.stretches import Stretch
from exactcp._jit.threads import map_threads
from exactcp._ridge.primal import PrimalFit
from exactcp._ridge.rounding import NEGLIGIBLE, typical_size
from exactcp._ridge.smoother import Smoother
from exactcp._ridge.window import WindowedRegions, window_pays
from exactcp.measures._base import LinearResidual
from exactcp.measures._ridge import RidgeMeasure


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

    def _standard(self, bag: Bag, n_jobs: int) -> StandardRegression:
        targets = self._targets(bag.y)
        rounding = self._rounding_of_weights(bag.X, targets.values[:, None])
        return StandardRegression(bag, self._weights, _widened(targets, rounding))

    def _inductive(self, bag: Bag, n_jobs: int) -> Predictor:
        return _Ridge(self, bag, self._smoother(bag.X, n_jobs))

    def _optimized(self, bag: Bag, n_jobs: int) -> "_FullRidge":
        return _FullRidge(self, bag, self._smoother(bag.X, n_jobs))


def _widened(targets: Targets, rounding: float) -> Targets:
    """Make a tie at least as wide as the fit's rounding, which is a share of the targets' root mean square."""
    if rounding <= NEGLIGIBLE:
        return targets
    spread = max(targets.spread, typical_size(targets.values))
    return targets._replace(spread=spread, tolerance=max(targets.tolerance, rounding))


class _Ridge(Predictor):
    def __init__(self, measure: RidgeResidual, bag: Bag, smoother: Smoother) -> None:
        self.measure, self.targets = measure, measure._targets(bag.y)
        self.fit = smoother.fit(self.targets.values[:, None])

    def centred(self, X: Floats, n_jobs: int) -> Floats:
        return self.fit.predict(X, n_jobs).ravel()


class _FullRidge(_Ridge, LineModel):
    """A test row moves every left-out residual along a line, by the rank-one update in `smoother`."""

    def __init__(self, measure: RidgeResidual, bag: Bag, smoother: Smoother) -> None:
        super().__init__(measure, bag, smoother)
        self.targets = _widened(self.targets, self.fit.rounding)
        self.residuals = smoother.one_minus_h * self.targets.values - self.fit.from_others()[:, 0]

    def centred(self, X: Floats, n_jobs: int) -> Floats:
        return self.fit.predict(X, n_jobs, repeatable=False).ravel()

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        for join in self.fit.joins(X):
            yield [Stretch(join.predictions[0], self.residuals / join.one_minus_h, -join.pull / join.one_minus_h)]

    def lines(self, X: Floats, reference: Reference, consume: LineConsumer, n_jobs: int) -> None:
        def draw(rows: slice) -> None:
            for row, (whole,) in enumerate(self.stretches(X[rows], 1), rows.start):
                consume(np.array([row]), whole.lines(self.targets, reference.stratum(row)))

        map_threads(draw, self.fit.blocks(len(X), n_jobs, len(self.residuals)), n_jobs)

    def regions(self, X: Floats, thresholds: Ints, reference: Reference, n_jobs: int) -> list[Sequence[Floats]]:
        if isinstance(self.fit, PrimalFit) and window_pays(self.fit, len(X)):
            return WindowedRegions(self.fit, self.residuals, self.targets).regions(X, thresholds, reference, n_jobs)
        return super().regions(X, thresholds, reference, n_jobs)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self:
        return type(self)(self.measure, bag, self.measure._updated(self.fit.smoother, bag.X, kept, n_jobs))

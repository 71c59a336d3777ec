"""What both conformal regressors predict."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from exactcp._arrays import Bools, Floats
from exactcp._checks import warn
from exactcp._conformal.distributions import LOWER, UPPER
from exactcp._conformal.levels import examples_needed
from exactcp._conformal.regions import hulls
from exactcp._estimators.answer_frames import Layout, read_quantiles
from exactcp._estimators.base import fitted_of
from exactcp._estimators.cautions import (
    Levels,
    by_level,
    checked_levels,
    read_tau,
    warn_of_heavy_rows,
    warn_of_too_few,
)
from exactcp._estimators.predictor import ConformalPredictor
from exactcp._estimators.query import Query, Regions
from exactcp._estimators.selection import goal_of_threshold, select
from exactcp._estimators.settings import Settings
from exactcp._estimators.target_scales import checked_scale
from exactcp._estimators.tasks import Regression
from exactcp.measures import AutoResidual


class ConformalRegressor(RegressorMixin, ConformalPredictor):
    _task = Regression
    _default_measure = AutoResidual

    target_transform: str | None
    target_range: Any

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None) -> Floats:
        """Return the measure's point predictions. They depend on neither groups nor weights.

        The default predicts the mean. Where the target is mostly zero, that can lie above the interval, and the median
        of `predict_quantiles` is the typical target.
        """
        with self._asking(X, groups, weights, promises=False) as query:
            return query.predictions()

    def predict_p(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return the p-value of the target `y[i]` for each row `X[i]`. It is 0 outside `target_range`."""
        with self._asking(X, groups, weights) as query:
            targets = self._read_targets(y, query.size)
            warn_of_too_few(query, 1, "A p-value", "some say nothing")
            return query.target_p_values(targets)

    def predict_region(
        self,
        X: ArrayLike,
        confidence_level: Levels = 0.9,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> list[Any]:
        """Return for each row the targets with p > 1 − `confidence_level`, as an array of shape (pieces, 2).

        The pieces are closed, disjoint and ascending, and may be single points or unbounded. With a list of
        levels, each row gets a list of such arrays.
        """
        with self._asking(X, groups, weights) as query:
            rows = self._regions(query, confidence_level)
        return [list(row) if np.ndim(confidence_level) else row[0] for row in rows]

    def predict_interval(
        self,
        X: ArrayLike,
        confidence_level: Levels = 0.9,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> Floats:
        """Return the hull of each region, of shape (rows, 2). A list of levels adds a last axis."""
        with self._asking(X, groups, weights) as query:
            intervals = hulls(self._regions(query, confidence_level))
        return by_level(list(intervals.swapaxes(0, 1)), confidence_level)

    def predict_quantiles(
        self, X: ArrayLike, quantiles: Levels, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return quantiles of each row's target, of shape (rows, quantiles), or (rows,) for a single number.

        Each is a one-sided bound. For q ≥ 0.5 the target is at most the quantile with probability at least q. For
        q < 0.5 it is below the quantile with probability at most q.
        """
        read_quantiles(quantiles)
        with self._asking(X, groups, weights) as query:
            ends = quantiles_of(query, quantiles)
        return ends if np.ndim(quantiles) else ends[:, 0]

    def predict_cdf(
        self,
        X: ArrayLike,
        y: ArrayLike,
        tau: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> Floats:
        """Return the probability that each row's target is at most `y`.

        `y` is one number, one for each row, or several for each: of shape (rows, points) or (1, points). The
        distribution is a band, and `tau` picks a place in it, from 0 for its lower edge to 1 for its upper. The band
        is narrow, except at a target that is likely by itself, such as a frequent zero. The default is its middle just
        above `y`, so that such a target counts whole. With a uniform random `tau` for each row, the value at the true
        target is uniform, ties included, if the ranks rise with the target. With a forest they need not, and the value
        is only nearly uniform.
        """
        with self._asking(X, groups, weights) as query:
            warn_of_too_few(query, 1, "A distribution", "some say nothing")
            taus = None if tau is None else read_tau(tau, query.size)
            cdf = query.cdf(self._read_points(y, query.size), taus)
        return cdf if np.ndim(y) == 2 else cdf[:, 0]

    def select(
        self,
        X: ArrayLike,
        *,
        above: Any = None,
        below: Any = None,
        false_discovery_rate: float = 0.1,
        groups: ArrayLike | None = None,
    ) -> Bools:
        """Return True for the rows that are selected as having a target strictly `above`, or `below`, a threshold.

        On average, at most `false_discovery_rate` of the selected rows are wrong, with no selection counting as none
        wrong. The rate is for all rows of one call or, with `groups`, for each group's.
        """
        fitted = fitted_of(self)
        return select(fitted, X, groups, goal_of_threshold(fitted, above, below), false_discovery_rate, self._threads)

    def _settings(self) -> Settings:
        checked_scale(self.target_transform, self.target_range)
        ends = None if self.target_range is None else tuple(self.target_range)
        return replace(super()._settings(), target_transform=self.target_transform, target_range=ends)

    def _frame(self, query: Query, level: float, layout: Layout) -> pd.DataFrame:
        levels = checked_levels(query, level)
        predictions, regions = query.predictions_and_regions(query.thresholds(levels))
        _warn_of_ties(query, regions, levels, fitted_of(self).examples.y)
        quantiles = quantiles_of(query, layout.quantiles) if layout.quantiles else None
        return layout.of_intervals(predictions, hulls(regions)[:, 0], quantiles)

    def _regions(self, query: Query, confidence_level: Levels) -> Regions:
        levels = checked_levels(query, confidence_level)
        regions = query.regions(query.thresholds(levels))
        _warn_of_ties(query, regions, levels, fitted_of(self).examples.y)
        return regions

    def _read_targets(self, y: Any, n: int) -> Floats:
        fitted = fitted_of(self)
        fitted.settings.task.check_kind(y, fitted.columns.target_is_time)
        return fitted.settings.task.read(y, n)

    def _read_points(self, y: Any, n_rows: int) -> Floats:
        """Return an array (rows, points)."""
        shape = np.shape(y)
        if len(shape) > 2 or 0 in shape or shape[:1] not in ((), (1,), (n_rows,)):
            raise ValueError(
                f"y must be a number, or of shape ({n_rows},), ({n_rows}, points) or (1, points); got {shape}."
            )
        values = self._read_targets(y if len(shape) == 1 else np.ma.ravel(y), math.prod(shape))
        n_points = math.prod(shape[1:])
        return np.broadcast_to(values.reshape(-1, n_points), (n_rows, n_points))


def quantiles_of(query: Query, quantiles: Levels) -> Floats:
    """Return an array (rows, quantiles). A quantile is a bound on one side, which holds with some chance."""
    shares = read_quantiles(quantiles)
    sides = np.array([UPPER if 2 * share >= 1 else LOWER for share in shares])
    chances = [max(share, 1 - share) for share in shares]
    outermost = float(max(chances))
    warn_of_too_few(query, examples_needed(outermost), "The outermost quantile", "it is infinite")
    warn_of_heavy_rows(query, outermost, "the outermost quantile", "it is infinite")
    return query.bounds(sides, chances)


def _warn_of_ties(query: Query, regions: Regions, levels: list[float], y: Floats) -> None:
    """Warn where a model that may reproduce its targets cannot rule out any that it has seen."""
    measure = query.settings.measure
    if measure._tie_remedy and query.counts.min() >= examples_needed(max(levels)) and y.min() < y.max():
        low, high = hulls(regions)[:, int(np.argmax(levels))].T
        if np.mean((low <= y.min()) & (high >= y.max())) >= 0.9:
            warn(f"The intervals of {type(measure).__name__} hold every target of the examples. {measure._tie_remedy}")

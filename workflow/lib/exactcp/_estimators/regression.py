"""What both conformal regressors predict."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from exactcp._arrays import Bools, Floats, Ints
from exactcp._checks import LARGEST, check_magnitude, warn
from exactcp._conformal.bag import Bag
from exactcp._conformal.distributions import LOWER, UPPER, Distribution, distributions
from exactcp._conformal.levels import exact_significance, examples_needed
from exactcp._conformal.scan import FullScan
from exactcp._estimators.base import ConformalEstimator
from exactcp._estimators.p_values import read_tau
from exactcp._estimators.query import Levels, Query, by_level
from exactcp._estimators.selection import Goal, select
from exactcp._estimators.state import Settings, State
from exactcp._estimators.target_scales import checked_scale
from exactcp._frames.cells import kind_of
from exactcp._frames.rows import take_rows
from exactcp._frames.schema import DATE, DURATION
from exactcp._frames.times import in_days
from exactcp.measures import AutoResidual


class ConformalRegressor(RegressorMixin, ConformalEstimator):
    _default_measure = AutoResidual

    target_transform: str | None
    target_range: Any

    def predict(self, X: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None) -> Floats:
        """Return the measure's point predictions. They depend on neither groups nor weights."""
        with self._asking(X, groups, weights, promises=False) as query:
            return self._predictions(query)

    def _predictions(self, query: Query) -> Floats:
        predictions = np.empty(query.size)
        for rows, model, points, _ in query.batches():
            predictions[rows] = model.predict(points, query.n_jobs)
        return query.state.settings.scale.back(predictions)

    def predict_p(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return the p-value of the target `y[i]` for each row `X[i]`. It is 0 outside `target_range`."""
        with self._asking(X, groups, weights) as query:
            self._check_target_kind(query.state.columns, y)
            scale, given = query.state.settings.scale, self._read_targets(y, query.size)
            targets = scale.forth(given)
            below = np.empty((query.size, 1), np.int64)
            query.warn_below(1, "A p-value", "some say nothing")
            for rows, model, points, reference in query.batches():
                below[rows, 0] = model.weight_below(points, targets[rows], reference, query.n_jobs)
        below[[row for row, seen in query.copies.items() if given[row] in seen]] = 0
        return query.reference.p_values(query.reference.totals - below)[:, 0] * scale.holds(given)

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
        rows = self._regions(X, confidence_level, groups, weights)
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
        return by_level(
            list(_hulls(self._regions(X, confidence_level, groups, weights)).swapaxes(0, 1)), confidence_level
        )

    def predict_quantiles(
        self, X: ArrayLike, quantiles: Levels, groups: ArrayLike | None = None, *, weights: ArrayLike | None = None
    ) -> Floats:
        """Return quantiles of each row's target, of shape (rows, quantiles), or (rows,) for a single number.

        Each is a one-sided bound. For q ≥ 0.5 the target is at most the quantile with probability at least q. For
        q < 0.5 it is below the quantile with probability at most q.
        """
        shares = _read_quantiles(quantiles)
        # A quantile is a bound on one side, which holds with this chance.
        wanted = [(UPPER, share) if 2 * share >= 1 else (LOWER, 1 - share) for share in shares]
        with self._asking(X, groups, weights) as query:
            outermost = float(max(chance for _, chance in wanted))
            query.warn_below(examples_needed(outermost), "The outermost quantile", "it is infinite")
            query.warn_of_heavy_rows(outermost, "the outermost quantile", "it is infinite")
            ends = np.empty((query.size, len(wanted)))
            bounds = [(side, query.reference.thresholds(chance)) for side, chance in wanted]
            for row, distribution in _distributions(query):
                ends[row] = [distribution.bound(side, thresholds[row]) for side, thresholds in bounds]
        ends = np.where(np.isinf(ends), ends, ends.clip(*query.limits))
        ends = query.state.settings.scale.back(ends, sides := np.array([side for side, _ in wanted]))
        for row, seen in query.copies.items():
            ends[row] = np.where(sides == UPPER, np.fmax(ends[row], seen[-1]), np.fmin(ends[row], seen[0]))
        return ends if np.ndim(quantiles) else ends[:, 0]

    def predict_cdf(
        self,
        X: ArrayLike,
        y: ArrayLike,
        tau: ArrayLike = 0.5,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
    ) -> Floats:
        """Return the probability that each row's target is at most `y`.

        `y` is one number, one for each row, or several for each: of shape (rows, points) or (1, points). The
        distribution is a narrow band, and `tau` picks a place in it, from 0 for its lower edge to 1 for its upper. With
        a uniform random `tau` for each row, the value at the true target is uniform, ties included, if the ranks rise
        with the target. With a forest they need not, and the value is only nearly uniform.
        """
        with self._asking(X, groups, weights) as query:
            query.warn_below(1, "A distribution", "some say nothing")
            scale, given, taus = query.state.settings.scale, self._read_points(y, query), read_tau(tau, query.size)
            possible, targets = scale.takes(given), np.full(given.shape, -np.inf)
            targets[possible] = scale.forth(given[possible])
            below, above = np.empty(given.shape, np.int64), np.empty(given.shape, np.int64)
            for row, distribution in _distributions(query):
                below[row], above[row] = (distribution.passed(side, targets[row]) for side in (UPPER, LOWER))
        # This is the smoothed p-value of the score "how low the target is".
        cdf = query.reference.p_values(query.reference.totals - above, below, taus[:, None])
        cdf = np.select([~possible | (given < scale.low), given >= scale.high], [0.0, 1.0], cdf)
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
        if (above is None) == (below is None):
            raise ValueError("Give select one threshold: either above or below.")
        name, side, given = ("above", 1, above) if below is None else ("below", -1, below)
        settings = self._fitted().settings
        self._check_target_kind(self._fitted().columns, [given])
        if not (self._is_time([given]) or (isinstance(given, Real) and abs(float(given)) <= LARGEST)):
            raise ValueError(f"{name} must be one finite number; got {given!r}.")
        threshold = self._read_targets([given], 1)
        # Every target lies above a threshold that the scale does not take, so any other orders the rows as well.
        on_scale = settings.scale.forth(threshold)[0] if settings.scale.takes(threshold)[0] else 0.0
        goal = Goal(lambda y: side * y > side * threshold, partial(_beyond, on_scale, side))
        return select(self, X, groups, goal, false_discovery_rate)

    def _read_points(self, y: Any, query: Query) -> Floats:
        """Return an array (rows, points)."""
        shape = np.shape(y)
        if len(shape) > 2 or 0 in shape or shape[:1] not in ((), (1,), (query.size,)):
            raise ValueError(
                f"y must be a number, or of shape ({query.size},), ({query.size}, points) or (1, points); got {shape}."
            )
        self._check_target_kind(query.state.columns, y)
        values = self._read_targets(y if len(shape) == 1 else np.ma.ravel(y), math.prod(shape))
        return np.broadcast_to(values.reshape(math.prod(shape[:1]), -1), (query.size, math.prod(shape[1:])))

    def _regions(self, X: ArrayLike, confidence_level: Levels, groups: Any, weights: Any) -> list[Sequence[Floats]]:
        with self._asking(X, groups, weights) as query:
            levels = query.levels(confidence_level, "the intervals are infinite")
            answers = self._regions_at(query, np.column_stack([query.reference.thresholds(level) for level in levels]))
        _warn_of_ties(query, answers, levels)
        return answers

    def _regions_at(self, query: Query, thresholds: Ints) -> list[Sequence[Floats]]:
        answers: list[Any] = [None] * query.size
        for rows, model, points, reference in query.batches():
            for place, regions in enumerate(model.regions(points, thresholds[rows], reference, query.n_jobs)):
                if not all(map(len, regions)):
                    # A model that changes with the target can reject them all. A larger region is as valid.
                    point = model.predict(take_rows(points, np.array([place])), 1)
                    regions = [region if len(region) else np.tile(point, (1, 2)) for region in regions]
                answers[rows[place]] = regions
        answers = query.state.settings.scale.regions_back(answers)
        for row, seen in query.copies.items():
            answers[row] = [_with_points(region, seen) for region in answers[row]]
        return answers

    def _settings(self) -> Settings:
        checked_scale(self.target_transform, self.target_range)
        ends = None if self.target_range is None else tuple(self.target_range)
        return replace(super()._settings(), target_transform=self.target_transform, target_range=ends)

    def _read_targets(self, y: ArrayLike | None, n_rows: int) -> Floats:
        column = self._column(y, n_rows)
        if pd.isna(column).any():
            raise ValueError("Input y contains NaN or another missing value.")
        try:
            targets = in_days(pd.Series(column)) if self._is_time(column) else column.astype(np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"y must hold numbers: {error}") from None
        check_magnitude("y", targets)
        return targets

    def _is_time(self, y: Any) -> bool:
        first = np.asarray(y).ravel()[:1]
        return first.dtype.kind in "MmO" and kind_of(pd.Series(first)) in (DATE, DURATION)

    def _with_outcomes(self, bag: Bag, settings: Settings, declared: Any) -> Bag:
        return bag._replace(y=settings.scale.of_examples(bag.y))


def _beyond(threshold: float, side: int, state: State, points: Any, n_jobs: int) -> Floats:
    """Return how far each row's target is expected beyond the threshold, in units of the row's difficulty."""
    fitted = state.blend or state.fitted_measure
    if isinstance(fitted, Bag):
        return side * FullScan(fitted, state.settings.measure._score).predict(points, n_jobs)
    centres, spreads, margins = fitted.bands(points, n_jobs)
    return side * (centres + fitted.targets.offset - threshold) / spreads - (0 if margins is None else margins)


def _read_quantiles(quantiles: Any) -> list[Fraction]:
    """Return the quantiles as the decimals that were typed."""
    listed = list(quantiles) if np.ndim(quantiles) == 1 else [quantiles]
    if not listed or not all(isinstance(share, Real) and 0 < float(share) < 1 for share in listed):
        raise ValueError(f"quantiles must be numbers between 0 and 1, such as [0.1, 0.5, 0.9]; got {quantiles!r}.")
    return [1 - exact_significance(share) for share in listed]


def _distributions(query: Query) -> Iterator[tuple[int, Distribution]]:
    for rows, model, points, reference in query.batches():
        yield from zip(rows, distributions(model, points, reference, query.n_jobs), strict=True)


def _with_points(region: Floats, points: Floats) -> Floats:
    outside = points[~((region[:, :1] <= points) & (points <= region[:, 1:])).any(axis=0)]
    return np.sort(np.vstack([region, np.column_stack([outside, outside])]), axis=0)


def _hulls(rows: list[Sequence[Floats]]) -> Floats:
    return np.array([[(region[0, 0], region[-1, 1]) for region in row] for row in rows])


def _warn_of_ties(query: Query, rows: list[Sequence[Floats]], levels: list[float]) -> None:
    """Warn where a model that may reproduce its targets cannot rule out any that it has seen."""
    measure, y = query.state.settings.measure, query.state.examples.y
    if measure._tie_remedy and query.counts.min() >= examples_needed(max(levels)) and y.min() < y.max():
        low, high = _hulls(rows)[:, int(np.argmax(levels))].T
        if np.mean((low <= y.min()) & (high >= y.max())) >= 0.9:
            warn(f"The intervals of {type(measure).__name__} hold every target of the examples. {measure._tie_remedy}")

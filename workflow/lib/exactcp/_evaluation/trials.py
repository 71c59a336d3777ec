"""The rows that are held out: random ones and, where the table has them, copies, whole ids and the latest rows."""

from collections.abc import Callable, Collection, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._checks import warn
from exactcp._conformal.levels import examples_needed
from exactcp._estimators.copies import Copies, features_fix_outcomes
from exactcp._estimators.copy_signs import keys_of
from exactcp._evaluation.backtest import backtest, with_worth_in_time
from exactcp._evaluation.comparison import ADAPTIVE, FORECAST, FULL, Outcomes, compare, method_of, recommend
from exactcp._evaluation.folds import Fold, Outcome, cross_validate, draw_folds
from exactcp._evaluation.forward import latest_fold, periods, walk_forward
from exactcp._evaluation.origins import Origins
from exactcp._frames.columns import Columns
from exactcp._unwrap import innermost
from exactcp.measures._model_keys import row_keys

# What follows the method's name, as in "full CP, new ids".
NEW_IDS, LATER, NEW_FEATURES, KNOWN_FEATURES = "new ids", "later rows", "new features", "known features"
_FAR_LARGER = 2

Progress = Callable[[int], AbstractContextManager[Callable[[int], object]]]


@dataclass(frozen=True, kw_only=True)
class Tried:
    outcomes: Outcomes = field(default_factory=dict)
    folds: list[Fold] = field(default_factory=list)
    n_copies: int = 0  # unless they are few
    holds_out_copies: bool = False  # together, in the `folds`
    time: str | None = None  # the column by which later rows were held out
    latest: Any = None  # their fold, unless there are `origins`
    origins: Origins | None = None
    method: str = FULL  # the one that leads, and by which a measure is recommended

    def also(self, outcomes: Outcomes) -> "Tried":
        return replace(self, outcomes=self.outcomes | outcomes)

    def led_by(self, method: str, outcomes: Outcomes) -> "Tried":
        return replace(self, outcomes=outcomes | self.outcomes, method=method)


@dataclass(frozen=True)
class Trials:
    """Each trial takes what was tried before it, and returns that with its own outcomes."""

    estimators: Mapping[str, Any]
    X: Any
    y: np.ndarray
    level: float
    n_folds: int
    max_rows: int | None
    random_state: Any
    groups: np.ndarray | None = None
    weights: Floats | None = None
    details: Collection[str] = ()
    progress: Progress = lambda total: nullcontext(lambda rows: None)

    def of_clusters(self, clusters: Ints) -> Tried:
        folds = self._folds(clusters)
        return Tried(outcomes=self.compared(folds, clusters=clusters, together=clusters), folds=folds)

    def of_random_rows(self) -> Tried:
        """Many copies allow two readings. The first figure is of the estimators' own, and a second of the other."""
        cells, outcomes = _cells(self.X), pd.factorize(self.y)[0]
        settings = {innermost(each).copies for each in self.estimators.values()}
        copies = (Copies.declared if settings == {"drop"} else Copies.among)(cells, outcomes)
        together = copies.numbers if copies.are_beyond_chance and settings != {"keep"} else None
        folds = self._folds(together)
        tried = Tried(outcomes=self.compared(folds, together=together), folds=folds)
        if not copies.n_rows:
            return tried
        tried = replace(tried, n_copies=copies.n_rows, holds_out_copies=together is not None)
        features = keys_of(cells)
        if together is None and (twins := pd.factorize(features)[0]).max() + 1 >= self.n_folds:
            return if_possible(NEW_FEATURES, tried, self._with_new_features, twins)
        if together is not None and settings == {"auto"} and features_fix_outcomes(features, outcomes):
            return tried.also(self._each(KNOWN_FEATURES, self.X, self._folds(None)))
        return tried

    def _with_new_features(self, tried: Tried, twins: Ints) -> Tried:
        return tried.also(self._each(NEW_FEATURES, self.X, self._folds(twins), together=twins))

    def with_new_ids(self, tried: Tried, without_id: Any, clusters: Ints) -> Tried:
        return tried.also(self._each(NEW_IDS, without_id, self._folds(clusters), clusters=clusters, together=clusters))

    def with_new_ids_as_fitted(self, tried: Tried, clusters: Ints) -> Tried:
        """Add what new ids get from a fit that is told of no clusters."""
        return tried.also(self._each(f"{NEW_IDS} without clusters", self.X, self._folds(clusters), together=clusters))

    def with_later_rows(self, tried: Tried, name: str, times: Ints, is_asked: bool = False) -> Tried:
        """The pass that learns row by row takes long, so unasked it runs only where later rows need it."""
        fold = latest_fold(times, self.max_rows)
        if not is_asked and self._has_too_little(fold):
            return tried
        details = self._importances_after(tried)
        tried = tried.also(self._each(LATER, self.X, [fold], together=periods(times, fold), details=details))
        tried = replace(tried, time=name, latest=fold)
        if is_asked or (self.weights is None and self._random_rows_flatter(tried.outcomes)):
            return tried.led_by(ADAPTIVE, self.walked(times, fold))
        return tried

    def with_forecasts(
        self,
        tried: Tried,
        forecasters: Mapping[str, Any],
        frame: pd.DataFrame,
        horizon: int | None,
        is_asked: bool = False,
    ) -> Tried:
        """Backtest a forecaster for each estimator, beside the estimator itself on the same rows."""
        origins = self.origins(forecasters, frame, horizon)
        if not is_asked and self._has_too_little(origins.folds[-1]):
            return tried
        forecasts = self.backtested(forecasters, frame, origins)
        plain = self._each(LATER, self.X, origins.folds, details=["prediction", *self._importances_after(tried)])
        plain = {key: with_worth_in_time(outcome, self.y, origins) for key, outcome in plain.items()}
        tried = replace(tried.also(forecasts | plain), time=origins.time, origins=origins)
        if is_asked or self._forecasts_matter(tried.outcomes):
            return tried.led_by(FORECAST, forecasts | plain)
        return tried

    def origins(self, forecasters: Mapping[str, Any], frame: pd.DataFrame, horizon: int | None) -> Origins:
        """Those of the first forecaster serve all, so that all are judged on the same rows."""
        return Origins.of(next(iter(forecasters.values())), frame, horizon, self.max_rows, self.random_state)

    def backtested(self, forecasters: Mapping[str, Any], frame: pd.DataFrame, origins: Origins) -> Outcomes:
        with self._progress(origins.folds) as count:
            return {
                (name, FORECAST): backtest(each, frame, self.y, origins, self.level, groups=self.groups, report=count)
                for name, each in forecasters.items()
            }

    def _importances_after(self, tried: Tried) -> list[str]:
        """Only the first trial needs that detail."""
        return ["importances"] if "importances" in self.details and not tried.outcomes else []

    def _has_too_little(self, fold: Fold) -> bool:
        return len(fold.train) < max(len(self.y) // 4, 2 * examples_needed(self.level))

    def _forecasts_matter(self, outcomes: Outcomes) -> bool:
        best = outcomes[recommend(outcomes, self.level, FORECAST), FORECAST]
        # Infinite intervals, as from a very short history, would leave the page nothing to show.
        if np.isinf(best.median_size):
            return False
        return best.falls_short(self.level) or self._random_rows_flatter(outcomes)

    def _random_rows_flatter(self, outcomes: Outcomes) -> bool:
        if FULL not in map(method_of, self.estimators.values()):
            return False
        name = recommend(outcomes, self.level)
        return fare_worse(outcomes[name, f"{FULL}, {LATER}"], outcomes[name, FULL], self.level)

    def walked(self, times: Ints, fold: Fold) -> Outcomes:
        outcomes = {}
        with self._progress([fold]) as count:
            about: dict[str, Any] = {"groups": self.groups, "details": self.details, "report": count}
            for name, estimator in self.estimators.items():
                if method_of(estimator) == FULL:
                    outcomes[name, ADAPTIVE], _ = walk_forward(
                        estimator, self.X, self.y, times, fold, self.level, **about
                    )
        return outcomes

    def compared(self, folds: list[Fold], **about: Any) -> Outcomes:
        with self._progress(2 * folds) as count:
            about |= {"groups": self.groups, "weights": self.weights, "details": self.details, "report": count}
            return compare(self.estimators, self.X, self.y, folds, self.level, **about)

    def _each(self, whom: str, X: Any, folds: list[Fold], **about: Any) -> Outcomes:
        with self._progress(folds) as count:
            about |= {"groups": self.groups, "weights": self.weights, "report": count}
            return {
                (name, f"{method_of(each)}, {whom}"): cross_validate(each, X, self.y, folds, self.level, **about)
                for name, each in self.estimators.items()
            }

    def _folds(self, together: Ints | None) -> list[Fold]:
        return draw_folds(len(self.y), self.n_folds, self.max_rows, self.random_state, together)

    def _progress(self, folds: list[Fold]) -> Any:
        return self.progress(len(self.estimators) * sum(len(fold.test) for fold in folds))


def fare_worse(later: Outcome, random: Outcome | None, level: float) -> bool:
    """Later rows fall short, or keep the level only by far larger answers, as where a trend leaves the old range."""
    return later.falls_short(level) or (random is not None and later.mean_size > _FAR_LARGER * random.mean_size)


def if_possible(whom: str, tried: Tried, trial: Callable[..., Tried], *arguments: Any) -> Tried:
    """A trial that nobody asked for may fail, as where the early rows are all of one class."""
    try:
        return trial(tried, *arguments)
    except ValueError as error:
        warn(f"What {whom} get could not be tried. {error}")
        return tried


def _cells(X: Any) -> Floats:
    """Return a table as numbers. Other rows, such as texts, become one column that is equal where they are."""
    with suppress(TypeError, ValueError):
        return Columns.of(X, "table", "evaluate")[1]
    return pd.factorize(row_keys(X))[0][:, None].astype(float)

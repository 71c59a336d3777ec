"""`ConformalForecaster`: later rows of one series or of many."""

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, clone
from sklearn.utils import check_random_state

from exactcp._arrays import Floats, Ints
from exactcp._checks import check_count, check_flag
from exactcp._estimators.answer_frames import Layout as FrameLayout
from exactcp._estimators.answer_frames import read_quantiles
from exactcp._estimators.base import fitted_of
from exactcp._estimators.cautions import Levels, by_level, read_levels
from exactcp._estimators.holding import Holder, held_by, taking_turns
from exactcp._estimators.labels import group_numbers, read_groups
from exactcp._estimators.tasks import Regression
from exactcp._forecast.correction import Settings
from exactcp._forecast.explanations import ForecastExplainer
from exactcp._forecast.fit import Answers, ForecastFit, Given, ends_of
from exactcp._forecast.layout import Layout, as_frame
from exactcp._frames.by_name import picked_by_name
from exactcp._frames.rows import join_rows
from exactcp._jit.threads import count_threads, one_blas_thread
from exactcp.measures._base import RegressionMeasure

MOST_NEXT_ROWS = 10_000_000


class ConformalForecaster(RegressorMixin, Holder):
    """Forecasts of later rows, with intervals and quantiles from backtests.

    It takes one series, many, or a log with several rows at a time. The rows may come in any order, and times may be
    left out. All columns but the time and the series must be known ahead.

    Each row gets a centre m and a unit s, which grows with the horizon, from the rows before it. The forecaster stands
    at past origins, forecasts what followed, and ranks the errors ``e = (y − m)/s`` by how far ahead they were. With
    their quantiles Q at a row's own distance, its interval at the level 1 − ε is
    ``[m + s·Q(ε/2), m + s·Q(1 − ε/2)]``. No error has taught the model that made it. **The level is backtested, and
    not exact**: it holds as far as the future is no harder to forecast than the past was.

    Parameters
    ----------
    time : str, default=None
        The column of dates or numbers that puts the rows in order. None looks for one of dates or of years.
    series : str or list of str, default=None
        The columns that say which series a row is of. None looks for those that make the times unique, and an empty
        list means that there are none.
    horizon : int, default=None
        How many steps ahead to backtest, up to half of the history. None is a third of the history. A row that lies
        farther ahead gets a wider interval and a warning.
    measure : measure, default=None
        A regression measure from `exactcp.measures`, whose model corrects the forecasts of all series. None is
        ``AutoResidual()``.
    target_transform : {None, "log", "log1p"}, default=None
        As for `FullConformalRegressor`. It is seldom needed, since each series finds its own scale.
    target_range : pair of float or None, default=None
        What the target can be. With None, one that was never negative is taken to stay so, though a lower bound may
        follow a trend through zero. ``(0, None)`` makes that limit firm, and ``(None, None)`` lifts it.
    n_jobs : int, default=None
        The number of threads. None is one, and -1 is all cores.
    random_state : int, RandomState or None, default=None
        Seeds the sample of origins, and the model.

    Attributes
    ----------
    time_ : str
    series_ : list of str
        The columns in use.
    step_ : str
        The history's step, such as "month", "working day" or "15 minutes".
    horizon_ : int
        The most steps ahead that the backtests have tested.
    history_ : (pandas.DataFrame, ndarray)
        The rows and their targets. Dates are on the clock of their own time zone.
    n_examples_ : int
    feature_importances_ : pandas.Series
        Each column's share of what moves the forecasts, by its name.

    Examples
    --------
    >>> days = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=200)})
    >>> sales = 50 + 20 * (days.day.dt.day_of_week == 5) + np.random.default_rng(0).normal(size=200)
    >>> forecaster = ConformalForecaster(time="day", horizon=7, random_state=0).fit(days, sales)
    >>> later = forecaster.next_rows(3)
    >>> later.join(forecaster.predict_frame(later).round(-1))
             day  prediction  lower  upper
    0 2024-07-19        50.0   50.0   50.0
    1 2024-07-20        70.0   70.0   70.0
    2 2024-07-21        50.0   50.0   50.0
    """

    _state: ForecastFit

    def __init__(
        self,
        time: str | None = None,
        series: str | Sequence[str] | None = None,
        horizon: int | None = None,
        measure: Any = None,
        target_transform: str | None = None,
        target_range: tuple[float | None, float | None] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.time = time
        self.series = series
        self.horizon = horizon
        self.measure = measure
        self.target_transform = target_transform
        self.target_range = target_range
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Learn the history, and backtest on it. With `groups`, errors are ranked within each that has 50 or more."""
        with taking_turns(self):
            settings = self._settings()
            frame = as_frame(X)
            layout = Layout.of(frame, self.time, self.series)
            self._state = ForecastFit.of(settings, layout, _given(layout, frame, y, groups), count_threads(self.n_jobs))
        return self

    def partial_fit(self, X: Any, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Add rows, from any time. The result and the cost are those of a fit on all rows."""
        with taking_turns(self):
            old = held_by(self)
            if old is None:
                return self.fit(X, y, groups)
            if (groups is None) != (old.given.groups is None):
                raise ValueError("Pass groups with every update or with none, as in fit.")
            frame, _ = picked_by_name(X, old.layout.names, takes_anything=False)
            more = _given(old.layout, as_frame(X if frame is None else frame), y, groups)
            old.history.read(more.frame)
            all_groups = None if groups is None else np.hstack([old.given.groups, np.asarray(more.groups)])
            given = Given(join_rows(old.given.frame, more.frame), np.append(old.given.y, more.y), all_groups)
            # The new rows may be the first to show the series, or a column's kind.
            layout = Layout.of(given.frame, old.layout.time, old.layout.series or self.series)
            layout = replace(layout, zone=old.layout.zone)
            self._state = ForecastFit.of(old.settings, layout, given, count_threads(self.n_jobs))
        return self

    def predict(self, X: Any) -> Floats:
        """Return the centre of each row's forecast. It is a typical value, so below the mean where most are zero."""
        return self._answers(X, [], None)[0].predictions

    def predict_interval(self, X: Any, confidence_level: Levels = 0.9, groups: ArrayLike | None = None) -> Floats:
        """Return intervals with equal chances on both sides, of shape (rows, 2). A list of levels adds a last axis."""
        levels = read_levels(confidence_level)
        answers, _ = self._answers(X, [share for level in levels for share in ends_of(level)], groups)
        return by_level(np.hsplit(answers.quantiles, len(levels)), confidence_level)

    def predict_quantiles(self, X: Any, quantiles: Levels, groups: ArrayLike | None = None) -> Floats:
        """Return quantiles of each row's target, of shape (rows, quantiles), or (rows,) for a single number."""
        answers, _ = self._answers(X, read_quantiles(quantiles), groups)
        return answers.quantiles if np.ndim(quantiles) else answers.quantiles[:, 0]

    def predict_frame(
        self,
        X: Any,
        confidence_level: float = 0.9,
        *,
        quantiles: Levels | None = None,
        explain: bool = False,
        groups: ArrayLike | None = None,
    ) -> pd.DataFrame:
        """Return `prediction`, `lower`, `upper`, and ``q_0.1`` and so on for any `quantiles`, with the index of X.

        As in the other methods, the columns are picked from X by name, and X may be a list of dicts or have no rows.
        `explain` adds the columns that a regressor's does, with `similar` as positions in `history_`.
        """
        check_flag("explain", explain)
        layout = FrameLayout.checked(None, quantiles, probabilities=False, non_empty=False)
        shares = read_quantiles(layout.quantiles) if layout.quantiles else []
        answers, index = self._answers(X, [*ends_of(confidence_level), *shares], groups)
        frame = layout.of_intervals(answers.predictions, *np.hsplit(answers.quantiles, [2]))
        if explain:
            rows, _ = picked_by_name(X, self._fitted.layout.names, takes_anything=False)
            frame = ForecastExplainer(self._fitted, count_threads(self.n_jobs)).explained(rows, frame, confidence_level)
        return frame if index is None else frame.set_axis(index)

    def steps_ahead(self, X: Any) -> Ints:
        """Return how many steps each row lies after the end of its series or, for a new series, of the history."""
        fitted = self._fitted
        rows, _ = picked_by_name(X, fitted.layout.names, takes_anything=False)
        return np.empty(0, np.int64) if rows is None else fitted.read(as_frame(rows))[1]

    def next_rows(self, horizon: int | None = None) -> pd.DataFrame:
        """Return the series and the time of the rows that follow the history, for `horizon` steps.

        None is the forecaster's own horizon. Where the step is less than a day, an hour or a weekday that the history
        never has is left out. Add any other columns before you predict.
        """
        fitted = self._fitted
        horizon = (fitted.settings.horizon or max(self.horizon_, 1)) if horizon is None else horizon
        check_count("horizon", horizon)
        history, layout = fitted.history, fitted.layout
        if horizon * len(history.names) > MOST_NEXT_ROWS:
            raise ValueError(
                f"{horizon:,} steps of {len(history.names):,} series are past the limit of {MOST_NEXT_ROWS:,} rows."
            )
        times = pd.DataFrame({layout.time: history.clock.after(history.points.times, horizon)})
        if not layout.series:
            return times
        firsts = np.sort(np.minimum.reduceat(history.order, history.starts[:-1]))
        return fitted.given.frame[layout.series].iloc[firsts].merge(times, how="cross")

    @property
    def time_(self) -> str:
        return self._fitted.layout.time

    @property
    def series_(self) -> list[str]:
        return list(self._fitted.layout.series)

    @property
    def step_(self) -> str:
        return self._fitted.history.clock.name

    @property
    def horizon_(self) -> int:
        return self._fitted.ranking().reach

    @property
    def history_(self) -> tuple[pd.DataFrame, Floats]:
        return self._fitted.given.frame.copy(), self._fitted.given.y.copy()

    @property
    def n_examples_(self) -> int:
        return len(self._fitted.given.y)

    @property
    def feature_importances_(self) -> pd.Series:
        return ForecastExplainer(self._fitted, count_threads(self.n_jobs)).importances()

    @property
    def _fitted(self) -> ForecastFit:
        return fitted_of(self)

    def _settings(self) -> Settings:
        if self.horizon is not None:
            check_count("horizon", self.horizon)
        if self.measure is not None and not isinstance(self.measure, RegressionMeasure):
            raise ValueError(f"measure must be a regression measure, such as AutoResidual(); got {self.measure!r}.")
        if getattr(self.measure, "_has_foreign_model", False):
            raise ValueError(
                "A forecaster fits its measure on features of its own, so it cannot use a fitted model. Pass an "
                "unfitted scikit-learn regressor, or use the fitted model with AdaptiveConformal."
            )
        measure = None if self.measure is None else clone(self.measure)
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        return Settings(self.horizon, measure, self.target_transform, self.target_range, seed)

    def _answers(self, X: Any, shares: list[Fraction], groups: Any) -> tuple[Answers, pd.Index | None]:
        fitted = self._fitted
        if shares and (groups is None) != (fitted.given.groups is None):
            raise ValueError("Pass groups for the rows to predict if the history has groups, and not otherwise.")
        rows, index = picked_by_name(X, fitted.layout.names, takes_anything=False)
        if rows is None:
            return Answers(np.empty(0), np.empty((0, len(shares)))), index
        frame = as_frame(rows)
        with one_blas_thread():
            return fitted.answers(frame, shares, _numbered(groups, frame), count_threads(self.n_jobs)), index


def _given(layout: Layout, frame: pd.DataFrame, y: Any, groups: Any) -> Given:
    targets = Regression("ConformalForecaster").read(y, len(frame))
    return Given(layout.with_plain_times(frame), targets, _numbered(groups, frame))


def _numbered(groups: Any, frame: pd.DataFrame) -> Floats | None:
    return None if groups is None else group_numbers(read_groups(groups, len(frame)))

"""Pictures of conformal predictions.

Each function draws on `ax`, or on a new figure, and returns the axes. Call one that takes a `label` again,
with those axes and another label, to compare predictors. Labels are shown as typed, never as mathematics.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from exactcp import metrics
from exactcp._arrays import Bools, Floats
from exactcp._checks import check_count
from exactcp._frames.rows import as_pandas
from exactcp._frames.timelines import time_values

__all__ = ["plot_calibration", "plot_coverage", "plot_drift", "plot_forecast", "plot_intervals", "plot_set_sizes"]

_GUIDE_COLOUR = "0.55"
_MISS_COLOUR = "#D55E00"
_FORECAST_COLOUR = "#0072B2"
_SIZE_BARS = "exactcp-set-sizes"
# A forecast is drawn after so many times of its history for each step ahead, but after no fewer than so many.
_PAST_TIMES_A_STEP, _FEWEST_PAST_TIMES = 3, 48
_MOST_POINTS = 1500


def plot_calibration(
    y: ArrayLike,
    p: ArrayLike,
    classes: ArrayLike | None = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw the error rate against ε. A valid predictor stays on or under the diagonal, up to chance.

    Parameters
    ----------
    y : array-like of shape (rows,)
        True labels or targets.
    p : array of shape (rows, classes) or (rows,)
        From a classifier's ``predict_p(X)`` or a regressor's ``predict_p(X, y)``.
    classes : array-like, optional
        The classifier's ``classes_``. Without it, `y` holds column numbers.
    label : str, optional
        The entry in the legend.
    ax : matplotlib.axes.Axes, optional
    **style
        Passed to `matplotlib.axes.Axes.plot`.
    """
    steps = 200
    levels = np.arange(steps - 1, 0, -1) / steps
    errors = metrics.error_rates(y, p, levels, classes)
    ax = _axes(ax)
    ax.plot([0, 1], [0, 1], color=_GUIDE_COLOUR, linewidth=0.8, linestyle=":", zorder=1)
    ax.plot(1 - levels, errors, label=_as_text(label), **style)
    ax.set(xlabel="Significance level ε", ylabel="Error rate", xlim=(0, 1), ylim=(0, 1))
    return _with_legend(ax, label)


def plot_set_sizes(sets: ArrayLike, *, label: str | None = None, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw the share of rows for each number of labels in the set; repeated calls stand side by side.

    Parameters
    ----------
    sets : bool array of shape (rows, classes)
        From ``predict_set``, for one level.
    label : str, optional
        The entry in the legend.
    ax : matplotlib.axes.Axes, optional
    **style
        Passed to `matplotlib.axes.Axes.bar`.
    """
    sizes = metrics.set_size(sets, average=False).astype(int)
    shares = np.bincount(sizes) / len(sizes)
    ax = _axes(ax)
    ax.bar(np.arange(len(shares)), shares, label=_as_text(label), gid=_SIZE_BARS, **style)
    _place_side_by_side(ax)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Labels in the set", ylabel="Share of rows")
    return _with_legend(ax, label)


def plot_intervals(
    intervals: ArrayLike,
    y: ArrayLike | None = None,
    *,
    label: str | None = None,
    ax: Axes | None = None,
    **style: Any,
) -> Axes:
    """Draw each row's interval, in order of the middles. An infinite end runs off the axes.

    Parameters
    ----------
    intervals : array of shape (rows, 2)
        From ``predict_interval``, for one level.
    y : array-like of shape (rows,), optional
        True targets, drawn as dots where covered and as crosses where missed.
    label : str, optional
        The entry in the legend.
    ax : matplotlib.axes.Axes, optional
    **style
        Passed to `matplotlib.axes.Axes.vlines`.
    """
    intervals = metrics._check_intervals(intervals)
    covered = None if y is None else metrics.interval_coverage(y, intervals, average=False) == 1
    targets = np.asarray([] if y is None else y, dtype=np.float64)
    bottom, top = _view_limits(np.concatenate([intervals.ravel(), targets]))
    # Far enough out to stay off the axes when a later call widens them.
    reach = 1e3 * (top - bottom)
    ends = intervals.clip(bottom - reach, top + reach)
    rank = np.argsort(np.argsort(intervals.clip(bottom, top).sum(axis=1), kind="stable"))

    ax = _axes(ax)
    earlier = len(_interval_lines(ax))
    if earlier:
        bottom, top = min(bottom, ax.get_ylim()[0]), max(top, ax.get_ylim()[1])
    if not {"color", "colors"} & style.keys():
        style["color"] = f"C{earlier}"
    ax.vlines(rank, *ends.T, label=_as_text(label), **{"alpha": 0.45, **style})
    if covered is not None:
        ax.plot(rank[covered], targets[covered], ".", color="0.15", markersize=3)
        ax.plot(rank[~covered], targets[~covered], "x", color=_MISS_COLOUR, markersize=4)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Rows, by the middle of the interval", ylabel="Target", ylim=(bottom, top))
    return _with_legend(ax, label)


def plot_drift(monitor: Any, *, label: str | None = None, ax: Axes | None = None, **style: Any) -> Axes:
    """Draw a monitor's evidence against exchangeability, row by row, with its threshold and any alarm.

    Parameters
    ----------
    monitor : DriftMonitor
        A monitor that has seen some rows.
    label : str, optional
        The entry in the legend.
    ax : matplotlib.axes.Axes, optional
    **style
        Passed to `matplotlib.axes.Axes.plot`.
    """
    evidence = monitor.log_martingale_ / np.log(10)
    ax = _axes(ax)
    ax.axhline(monitor.log_threshold_ / np.log(10), color=_GUIDE_COLOUR, linewidth=0.8, linestyle=":", zorder=1)
    ax.plot(evidence, label=_as_text(label), **style)
    if (alarm := monitor.alarm_) is not None:
        ax.plot(alarm, evidence[alarm], "x", color=_MISS_COLOUR)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Row", ylabel="Evidence of drift (log₁₀ of the martingale)")
    return _with_legend(ax, label)


def plot_coverage(
    stream: Any, *, window: int = 100, label: str | None = None, ax: Axes | None = None, **style: Any
) -> Axes:
    """Draw coverage over time: after each row, the share of the latest rows whose answers held the truth.

    Parameters
    ----------
    stream : AdaptiveConformal, or bool array of shape (rows,)
        A stream that has seen some outcomes, whose level is drawn too, or which rows were covered, in their order.
    window : int, default=100
        The number of rows that each share is taken over. It is cut to half of all rows.
    label : str, optional
        The entry in the legend.
    ax : matplotlib.axes.Axes, optional
    **style
        Passed to `matplotlib.axes.Axes.plot`.
    """
    check_count("window", window)
    covered = np.asarray(getattr(stream, "covered_", stream))
    if covered.ndim != 1 or not len(covered) or not np.isin(covered, (0, 1)).all():
        raise ValueError("stream must be an AdaptiveConformal that has seen outcomes, or a flag for each row.")
    window, ax = min(window, (len(covered) + 1) // 2), _axes(ax)
    if hasattr(stream, "confidence_level"):
        ax.axhline(stream.confidence_level, color=_GUIDE_COLOUR, linewidth=0.8, linestyle=":", zorder=1)
    shares = np.convolve(covered, np.ones(window), "valid") / window
    ax.plot(np.arange(window, len(covered) + 1), shares, label=_as_text(label), **style)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="Row", ylabel=f"Coverage of the last {window:,} rows")
    return _with_legend(ax, label)


def plot_forecast(
    forecaster: Any, X: Any = None, confidence_level: float = 0.9, *, series: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw one series: its recent history, its forecast and the band of the intervals.

    An infinite end runs off the axes. Where several rows share a time, as in a log, each is a point, and of very many
    an even sample is drawn.

    Parameters
    ----------
    forecaster : ConformalForecaster
        A fitted one.
    X : frame, optional
        The later rows, of any series and in any order. None is ``next_rows(horizon_)``, which serves if the history
        has no columns but the time and the series.
    confidence_level : float, default=0.9
    series : value or tuple, optional
        The series to draw, with a value for each column of ``series_``. None is that of the first row.
    ax : matplotlib.axes.Axes, optional
    """
    rows = _next_rows(forecaster) if X is None else pd.DataFrame(as_pandas(X))
    if rows.empty:
        raise ValueError("X has no rows, so there is no forecast to draw.")
    names = forecaster.series_
    if lacking := [name for name in [forecaster.time_, *names] if name not in rows]:
        raise ValueError(f"X must be a frame with the columns of the history, but it lacks {lacking[0]!r}.")
    key = _series_key(rows, names, series)
    rows = rows[_is_of_series(rows, names, key)]
    if rows.empty:
        raise ValueError(f"No row to forecast is of the series {series!r}.")
    answers = forecaster.predict_frame(rows, confidence_level)

    ax = _axes(ax)
    _draw_forecast(forecaster, rows, answers, confidence_level, ax)
    title = ", ".join(f"{name}: {value}" for name, value in zip(names, key, strict=True))
    ax.set(xlabel=_as_text(forecaster.time_), ylabel="Target", title=_as_text(title))
    ax.legend()
    return ax


def _next_rows(forecaster: Any) -> pd.DataFrame:
    history, _ = forecaster.history_
    rows = forecaster.next_rows(max(forecaster.horizon_, 1))
    if others := [name for name in history if name not in rows]:
        raise ValueError(f"Pass the later rows as X: the forecaster needs their values of {others[0]!r}.")
    return rows


def _series_key(rows: pd.DataFrame, names: list[str], series: Any) -> tuple[Any, ...]:
    if series is None:
        return tuple(rows[name].iloc[0] for name in names)
    key = tuple(series) if isinstance(series, tuple | list) else (series,)
    if len(key) != len(names):
        raise ValueError(f"series must have a value for each of the forecaster's series_, {names}; got {series!r}.")
    return key


def _is_of_series(frame: pd.DataFrame, names: list[str], key: tuple[Any, ...]) -> Bools:
    matches = np.ones(len(frame), dtype=bool)
    for name, value in zip(names, key, strict=True):
        cells = frame[name]
        matches &= (cells.isna() if pd.isna(value) else cells.isin([value])).to_numpy(dtype=bool)
    return matches


def _draw_forecast(forecaster: Any, rows: pd.DataFrame, answers: pd.DataFrame, level: float, ax: Axes) -> None:
    """Draw the answers for rows of one series, with none of the user's words. The page of forecasts uses this too."""
    steps = forecaster.steps_ahead(rows)
    history, targets = forecaster.history_
    n_times = max(_PAST_TIMES_A_STEP * int(steps.max()), _FEWEST_PAST_TIMES)
    own = _is_of_series(history, forecaster.series_, _series_key(rows, forecaster.series_, None))
    past = _recent_history(time_values(history[forecaster.time_])[own], np.asarray(targets)[own], n_times)
    later = answers[["prediction", "lower", "upper"]].assign(time=_local_times(rows[forecaster.time_]))
    later = later.sort_values("time", kind="stable")
    is_log = not past.time.is_unique or len(np.unique(steps)) < len(steps)
    if is_log:
        past, later = _thinned(past), _thinned(later)

    bottom, top = _view_limits(np.concatenate([past.target, later.prediction, later.lower, later.upper]))
    reach = top - bottom
    ends = later[["lower", "upper"]].to_numpy().clip(bottom - reach, top + reach)
    band: dict[str, Any] = {"color": _FORECAST_COLOUR, "alpha": 0.25, "label": f"{100 * level:.10g}% interval"}
    points: dict[str, Any] = {"linestyle": "none", "marker": ".", "markersize": 3 if is_log else 6}
    if len(past):
        style = points if is_log or len(past) == 1 else {"linewidth": 1}
        ax.plot(past.time, past.target, color="0.25", label="history", **style)
    if is_log or len(later) == 1:
        ax.plot(later.time, later.prediction, color=_FORECAST_COLOUR, label="forecast", **points)
        ax.vlines(later.time, *ends.T, linewidth=1 if is_log else 4, zorder=1, **band)
    else:
        ax.plot(later.time, later.prediction, color=_FORECAST_COLOUR, label="forecast")
        ax.fill_between(later.time, *ends.T, linewidth=0, **band)
    ax.set(ylim=(bottom, top))
    _mark_times(history[forecaster.time_], ax)


def _recent_history(times: Floats, targets: Floats, n_times: int) -> pd.DataFrame:
    """Return the `time` and the `target` at the last times of a series, in order."""
    past = pd.DataFrame({"time": times, "target": targets}).sort_values("time", kind="stable")
    return past[past.time.isin(past.time.unique()[-n_times:])]


def _local_times(times: pd.Series) -> Floats:
    """A forecaster's history has its dates on the clock of their own zone."""
    return time_values(times.dt.tz_localize(None) if isinstance(times.dtype, pd.DatetimeTZDtype) else times)


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    places = np.linspace(0, len(rows) - 1, min(len(rows), _MOST_POINTS))
    return rows.iloc[places.round().astype(int)]


def _mark_times(times: pd.Series, ax: Axes) -> None:
    """Write the ticks of an axis that holds `time_values` as the column has its times."""
    if pd.api.types.is_numeric_dtype(times):
        ax.xaxis.set_major_locator(MaxNLocator(nbins="auto", integer=bool((times % 1 == 0).all()), min_n_ticks=1))
        ax.ticklabel_format(axis="x", useOffset=False)
        return
    # Matplotlib, too, counts dates in days since 1970. In UTC it shows them as they are.
    locator = AutoDateLocator("UTC", minticks=3, maxticks=8)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, "UTC"))


def _axes(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    # pyplot picks a window system, which callers who bring their own axes do not need.
    from matplotlib import pyplot

    return pyplot.subplots(layout="constrained")[1]


def _as_text(label: object) -> str:
    """Return `label` in the form that matplotlib shows unchanged."""
    if label is None:
        return ""
    text = str(label).replace("$", r"\$")
    # A legend skips labels that start with an underscore; a zero-width space hides it.
    return "\u200b" + text if text.startswith("_") else text


def _with_legend(ax: Axes, label: str | None) -> Axes:
    if ax.get_legend_handles_labels()[1] and label is not None:
        ax.legend()
    return ax


def _place_side_by_side(ax: Axes) -> None:
    groups = [bars for bars in ax.containers if len(bars) and bars[0].get_gid() == _SIZE_BARS]
    span = 0.8
    width = span / len(groups)
    for place, bars in enumerate(groups):
        for size, bar in enumerate(bars):
            bar.set(x=size - span / 2 + place * width, width=width)


def _interval_lines(ax: Axes) -> list[LineCollection]:
    return [lines for lines in ax.collections if isinstance(lines, LineCollection)]


def _view_limits(values: np.ndarray) -> tuple[float, float]:
    finite = values[np.isfinite(values)]
    if len(finite) == 0:
        return -1.0, 1.0
    margin = 0.05 * (np.ptp(finite) or abs(finite[0]) or 1.0)
    return finite.min() - margin, finite.max() + margin

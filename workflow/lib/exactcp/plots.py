"""Pictures of conformal predictions.

Each function draws on `ax`, or on a new figure, and returns the axes. Call it again with those
axes and another `label` to compare predictors. Labels are shown as typed, never as mathematics.
"""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from exactcp import metrics
from exactcp._checks import check_count

__all__ = ["plot_calibration", "plot_coverage", "plot_drift", "plot_intervals", "plot_set_sizes"]

_GUIDE_COLOUR = "0.55"
_MISS_COLOUR = "#D55E00"
_SIZE_BARS = "exactcp-set-sizes"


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

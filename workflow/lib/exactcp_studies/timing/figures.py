"""Figures 1, 2, 3 and 5: time against the size of the training set."""

import math
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import NullLocator

from exactcp_studies.figures import COLOURS, COLUMN_WIDTH, MARKERS, PAGE_WIDTH
from exactcp_studies.labels import VARIANT_LABELS, measure_label
from exactcp_studies.timing.summary import series

STYLES: dict[str, dict[str, Any]] = {
    "standard": {"color": COLOURS[1], "linestyle": "--", "marker": "s"},
    "optimized": {"color": COLOURS[0], "linestyle": "-", "marker": "o"},
    "icp": {"color": COLOURS[2], "linestyle": ":", "marker": "^"},
}
BATCH: dict[str, Any] = {"marker": "", "linewidth": 0.8, "alpha": 0.7}
BUDGET: dict[str, Any] = {"color": "0.35", "linestyle": "-.", "linewidth": 0.7}
HOLLOW: dict[str, Any] = {"linestyle": "", "markerfacecolor": "white", "markeredgewidth": 0.9}
TIMED_OUT: dict[str, Any] = {"linestyle": "", "marker": "x", "markersize": 5}

TIME_TICKS = {
    1e-7: "0.1 µs",
    1e-6: "1 µs",
    1e-5: "10 µs",
    1e-4: "0.1 ms",
    1e-3: "1 ms",
    1e-2: "10 ms",
    1e-1: "0.1 s",
    1: "1 s",
    10: "10 s",
    60: "1 min",
    600: "10 min",
    3600: "1 h",
    86_400: "1 day",
    864_000: "10 days",
    31_557_600: "1 year",
}


def prediction_figure(summary: pd.DataFrame, measures: Sequence[str], budget_seconds: float) -> Figure:
    """Draw the time to predict a point, with a panel for each measure."""
    columns = 3 if len(measures) > 4 else min(len(measures), 2)
    rows = math.ceil(len(measures) / columns)
    width = PAGE_WIDTH if columns > 1 else COLUMN_WIDTH
    figure = Figure(figsize=(width, 2.5 * rows + (0.5 if columns > 1 else 0.9)))
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False)
    for axes, measure in zip(panels.flat, measures, strict=False):
        axes.set(title=measure_label(measure), xscale="log", yscale="log")
        axes.axhline(budget_seconds, **BUDGET)
        if measure not in summary["measure"].to_numpy():
            _say_not_run(axes)
        for variant, style in STYLES.items():
            _draw_variant(axes, series(summary, measure, variant), style, budget_seconds)
    for axes in panels.flat:
        _label_axes(axes, "Time to predict a point")
        axes.label_outer()
    for place in range(len(measures), panels.size):
        panels.flat[place].set_visible(False)
        panels.flat[place - columns].tick_params(labelbottom=True)
    legend = _legend(set(summary.loc[summary["measure"].isin(measures), "status"]))
    figure.legend(handles=legend, loc="outside lower center", ncols=min(2 * columns, 4), handlelength=2.6)
    return figure


def training_figure(summary: pd.DataFrame, measures: Sequence[str]) -> Figure:
    """Draw the time to train each optimized measure."""
    figure = Figure(figsize=(COLUMN_WIDTH, 3.2))
    axes = figure.add_subplot(xscale="log", yscale="log")
    for measure, colour, marker in zip(measures, cycle(COLOURS), cycle(MARKERS)):
        times = series(summary, measure, "optimized")
        if len(times):
            timed_out = times.index[times["training_seconds"].isna()]
            note = f" (timed out at {timed_out[0]:,})" if len(timed_out) else ""
            style = {"color": colour, "marker": marker, "label": measure_label(measure) + note}
            _draw_mean_and_range(axes, times, "training_seconds", style)
    if axes.lines:
        figure.legend(loc="outside lower center", ncols=2)
    else:
        _say_not_run(axes)
    _label_axes(axes, "Time to train")
    return figure


def _draw_variant(axes: Axes, times: pd.DataFrame, style: dict[str, Any], budget_seconds: float) -> None:
    _draw_mean_and_range(axes, times, "seconds_per_point", style)
    estimated = times[times["status"] == "estimated"]
    axes.plot(estimated.index, estimated["seconds_per_point"], **style | HOLLOW)
    timed_out = times.index[times["status"] == "timed_out"]
    axes.plot(timed_out, [budget_seconds] * len(timed_out), **style | TIMED_OUT)
    axes.plot(times.index, times["batch_seconds_per_point"], **style | BATCH)


def _draw_mean_and_range(axes: Axes, times: pd.DataFrame, column: str, style: dict[str, Any]) -> None:
    axes.plot(times.index, times[column], **style)
    lowest, highest = times[f"{column}_min"], times[f"{column}_max"]
    axes.fill_between(times.index, lowest, highest, color=style["color"], alpha=0.2, linewidth=0)


def _label_axes(axes: Axes, quantity: str) -> None:
    """Name the times in everyday units: one axis runs from microseconds to days."""
    ends = [end for panel in axes.figure.axes for end in panel.dataLim.intervaly]
    drawn = [end for end in ends if 0 < end < math.inf]
    # Run on to the next named time, so that every point lies between two labels.
    low = max((tick for tick in TIME_TICKS if tick <= min(drawn, default=1)), default=0)
    high = min((tick for tick in TIME_TICKS if tick >= max(drawn, default=1)), default=math.inf)
    ticks = {seconds: label for seconds, label in TIME_TICKS.items() if low <= seconds <= high}
    axes.set_yticks(list(ticks), list(ticks.values()))
    axes.yaxis.set_minor_locator(NullLocator())
    axes.set(xlabel="Training examples, $n$", ylabel=quantity)


def _say_not_run(axes: Axes) -> None:
    axes.text(0.5, 0.3, "Not run", transform=axes.transAxes, ha="center", color="0.35")


def _legend(statuses: set[str]) -> list[Line2D]:
    entries = {VARIANT_LABELS[variant]: style for variant, style in STYLES.items()}
    entries["Budget of a cell"] = BUDGET
    entries |= {f"{VARIANT_LABELS[name]}, in a batch": STYLES[name] | BATCH for name in ("optimized", "icp")}
    if "estimated" in statuses:
        entries["Hollow: estimated"] = {"color": "0.2", "marker": "s"} | HOLLOW
    if "timed_out" in statuses:
        entries["Timed out"] = {"color": "0.2"} | TIMED_OUT
    return [Line2D([], [], label=label, **style) for label, style in entries.items()]

"""The pages' pictures, as SVG. None holds a name or a value of the table: those are in a page's own text."""

import io
from base64 import b64encode
from collections.abc import Callable, Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from exactcp._evaluation.chance import chance_band
from exactcp._evaluation.folds import Outcome
from exactcp.plots import _draw_forecast, plot_coverage, plot_intervals, plot_set_sizes

_COLOURS = ("#0072B2", "#E69F00")
_MOST_INTERVALS = 150
_STYLE = {
    "font.size": 11,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "svg.hashsalt": "exactcp",
}


def picture(draw: Callable[[Axes], object], inches: tuple[float, float] = (4.6, 3.5)) -> str:
    """Return the drawing as a data URI, whatever the user's own Matplotlib settings."""
    with mpl.rc_context():
        mpl.rcdefaults()
        mpl.rcParams.update(_STYLE)  # type: ignore[arg-type]
        figure, file = Figure(figsize=inches, layout="constrained"), io.BytesIO()
        draw(figure.subplots())
        figure.savefig(file, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(file.getvalue()).decode()


def draw_calibration(outcomes: Mapping[str, Outcome], level: float, ax: Axes) -> None:
    """Draw coverage less the level, which shows what would hug the diagonal of the usual picture."""
    percents = np.arange(min(50, int(100 * level)), 100)
    levels, significances = percents / 100, (100 - percents) / 100
    least_sure = min(outcomes.values(), key=lambda outcome: outcome.worth)
    low, high = chance_band(levels, len(least_sure.rows), least_sure.worth)
    ax.fill_between(levels, low - levels, high - levels, color="0.88", linewidth=0, label="chance")
    ax.axhline(0, color="0.4", linewidth=0.8)
    ax.axvline(level, color="0.4", linewidth=0.8, linestyle=":")
    for (method, outcome), colour in zip(outcomes.items(), _COLOURS, strict=False):
        ax.plot(levels, (outcome.p[:, None] > significances).mean(axis=0) - levels, color=colour, label=method)
    ax.xaxis.set_major_formatter(_percent)
    ax.yaxis.set_major_formatter(lambda share, _: f"{100 * share:+.3g}".replace("-", "−") if abs(share) > 1e-9 else "0")
    ax.set(xlabel="Level asked for", ylabel="Coverage less the level, in points", xlim=(levels[0], 1))
    _legend_above(ax)


def draw_over_time(outcomes: Mapping[str, Outcome], level: float, ax: Axes) -> None:
    ax.axhline(level, color="0.4", linewidth=0.8, linestyle=":")
    for (method, outcome), colour in zip(outcomes.items(), _COLOURS, strict=False):
        plot_coverage(outcome.covered, window=50, label=method, ax=ax, color=colour)
    ax.yaxis.set_major_formatter(_percent)
    ax.set(xlabel="Held-out rows, in the order of time")
    _legend_above(ax)


def draw_set_sizes(outcomes: Mapping[str, Outcome], ax: Axes) -> None:
    for (method, outcome), colour in zip(outcomes.items(), _COLOURS, strict=False):
        plot_set_sizes(outcome.answer, label=method, ax=ax, color=colour)
    ax.yaxis.set_major_formatter(_percent)
    _legend_above(ax)


def draw_widths(outcomes: Mapping[str, Outcome], ax: Axes) -> None:
    """Draw cumulative shares: nearly constant widths would be spikes in a histogram."""
    for (method, outcome), colour in zip(outcomes.items(), _COLOURS, strict=False):
        widths = np.sort(outcome.size[np.isfinite(outcome.size)])
        shares = np.arange(len(widths) + 1) / len(outcome.size)
        label = method if len(widths) else f"{method}: infinite"
        ax.step(np.r_[0, widths], shares, where="post", color=colour, label=label)
    ax.yaxis.set_major_formatter(_percent)
    ax.locator_params(axis="x", nbins=5)
    ax.set(xlabel="Width of the interval", ylabel="Rows with at most this width", xlim=(0, None), ylim=(0, 1.02))
    _legend_above(ax)


def draw_intervals(outcome: Outcome, truth: np.ndarray, ax: Axes) -> None:
    # Evenly spaced in the order of the predictions, which has no eye for hits and misses.
    ranks = np.linspace(0, len(truth) - 1, min(len(truth), _MOST_INTERVALS)).round().astype(int)
    shown = np.argsort(outcome.prediction, kind="stable")[ranks]
    plot_intervals(outcome.answer[shown], truth[shown], ax=ax, color=_COLOURS[0], linewidth=1)


def draw_forecast(forecaster: Any, rows: pd.DataFrame, answers: pd.DataFrame, level: float, ax: Axes) -> None:
    _draw_forecast(forecaster, rows, answers, level, ax)
    ax.yaxis.set_major_formatter(lambda value, _: f"{value:,.12g}".replace("-", "−"))
    _legend_above(ax)


def _legend_above(ax: Axes) -> None:
    ax.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderaxespad=0, handlelength=1.2, columnspacing=1)


def _percent(share: float, _: float) -> str:
    """A tick can fall at 92.5%, so none is rounded to whole points."""
    return f"{round(100 * share, 2) + 0:g}%"

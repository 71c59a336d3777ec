"""The study's figure: the sets of M3 and Tourism above, and the single series below."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from exactcp_studies.figures import COLOURS, MARKERS, PAGE_WIDTH
from exactcp_studies.forecast.catalogue import LEVEL
from exactcp_studies.forecast.claims import STEP_COVERAGE

_MARK: dict[str, Any] = {"color": "0.2", "linewidth": 0.8}


def figure(sets: pd.DataFrame, steps: pd.DataFrame, singles: pd.DataFrame) -> Figure:
    heights = [2.1, 1.1 + 0.19 * len(singles)]
    drawn = Figure(figsize=(PAGE_WIDTH, sum(heights)))
    (losses, by_step), (scores, shares) = drawn.subplots(2, 2, height_ratios=heights)
    _draw_losses(losses, sets)
    _draw_steps(by_step, sets, steps)
    _draw_scores(scores, singles)
    _draw_shares(shares, singles)
    drawn.legend(loc="outside lower right", ncols=2)
    return drawn


def _name_lines(ax: Axes, names: list[str]) -> None:
    ax.set_yticks(np.arange(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)


def _draw_losses(ax: Axes, sets: pd.DataFrame) -> None:
    """Each set has the colour and the marker of its curve of coverage, so this panel is the legend of that one."""
    ax.axvline(1, **_MARK)
    for line, ratio in enumerate(sets.ratio):
        ax.plot(ratio, line, MARKERS[line], color=COLOURS[line], markersize=5)
    _name_lines(ax, [f"{row.label} ({row.series:,})" for row in sets.itertuples()])
    ax.margins(x=0.15)
    ax.set(title="Sets of series: quantile loss", xlabel="Ours over Chronos-Bolt-base's")


def _draw_steps(ax: Axes, sets: pd.DataFrame, steps: pd.DataFrame) -> None:
    ax.axhspan(*STEP_COVERAGE, color="0.5", alpha=0.12, linewidth=0)
    ax.axhline(LEVEL, **_MARK)
    for line, name in enumerate(sets.set):
        curve = steps[steps.set == name]
        ax.plot(curve.step, curve.coverage, marker=MARKERS[line], color=COLOURS[line], linewidth=1, markersize=2.5)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(title="Sets of series: coverage", xlabel="Steps ahead")


def _draw_scores(ax: Axes, singles: pd.DataFrame) -> None:
    ax.axvline(1, **_MARK)
    ax.plot(singles.ratio, np.arange(len(singles)), "o", color=COLOURS[0], markersize=5)
    _name_lines(ax, [f"{row.series} ({row.frequency})" for row in singles.itertuples()])
    ax.set(title="Single series: interval score", xlabel="Ours over automatic ETS's", xscale="log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())


def _draw_shares(ax: Axes, singles: pd.DataFrame) -> None:
    lines = np.arange(len(singles))
    ax.axvline(LEVEL, **_MARK)
    ax.plot(singles.coverage, lines, "o", color=COLOURS[0], markersize=5, label="Ours")
    ax.plot(singles.ets_coverage, lines, "x", color=COLOURS[1], markersize=5, label="Automatic ETS")
    _name_lines(ax, [""] * len(singles))
    ax.set(title="Single series: coverage", xlabel="Share of the later rows")

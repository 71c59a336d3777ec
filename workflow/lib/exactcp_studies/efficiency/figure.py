"""Who wins where: every method's size over the best peer's, a line for each table."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from exactcp_studies.figures import COLOURS, PAGE_WIDTH

_STYLES: dict[str, dict[str, Any]] = {
    "Auto": {"marker": "o", "color": COLOURS[0], "markersize": 5.5, "zorder": 5},
    "Forest": {"marker": "^", "color": COLOURS[2], "markersize": 4, "zorder": 4},
    "k-NN": {"marker": "s", "color": COLOURS[4], "markersize": 3.3, "zorder": 3},
}
_PEER: dict[str, Any] = {"marker": "|", "color": "0.45", "markersize": 6, "zorder": 2}
_TICKS = np.array([0.5, 0.7, 1, 1.4, 2])
_LIMITS = (0.47, 2.12)
_SIZE = {"classification": "Labels in a set", "regression": "Width of an interval"}


def efficiency_figure(tables: pd.DataFrame, peers: str = "MAPIE's methods", names_peers: bool = True) -> Figure:
    """Draw a panel for each task and n, from the rows of `summary.by_table`."""
    sizes = sorted(tables.n.unique())
    orders = {task: _best_first(part) for task, part in tables.groupby("task")}
    heights = [len(order) + 1 for order in orders.values()]
    figure = Figure(figsize=(PAGE_WIDTH, 1.3 + 0.22 * sum(heights)))
    grid = figure.subplots(len(orders), len(sizes), sharex=True, sharey="row", squeeze=False, height_ratios=heights)
    for axes, (task, order) in zip(grid, orders.items(), strict=True):
        for ax, n in zip(axes, sizes, strict=True):
            _draw_panel(ax, tables[(tables.task == task) & (tables.n == n)], order, names_peers)
            ax.set_title(f"{_SIZE[task]},{' ' if names_peers else chr(10)}n = {n:,}", loc="left")
    named = ", which is named on the right" * names_peers
    figure.supxlabel(f"Size over that of the best peer{named}. In the shade, ours wins.", size=8)
    handles = [
        Line2D([], [], linestyle="", label=name, **style)
        for name, style in _STYLES.items()
        if name in set(tables.method)
    ]
    handles.append(Line2D([], [], linestyle="", label=peers, **_PEER))
    figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))
    return figure


def _best_first(tables: pd.DataFrame) -> list[str]:
    auto = tables[tables.method == "Auto"]
    return list(auto.sort_values(["n", "ratio"]).table.unique())


def _draw_panel(ax: Axes, tables: pd.DataFrame, order: list[str], names_peers: bool) -> None:
    ax.axvspan(_LIMITS[0], 1, color=COLOURS[0], alpha=0.07, linewidth=0)
    ax.axvline(1, color="0.2", linewidth=0.8)
    for row in tables.itertuples():
        line, shown = order.index(row.table), np.clip(row.ratio, _TICKS[0], _TICKS[-1])
        ax.plot(shown, line, **(_STYLES[row.method] if row.ours else _PEER))
        if row.method == "Auto":
            ax.plot([1, shown], [line, line], color=COLOURS[0], linewidth=1.5)
        if row.method == "Auto" and names_peers:
            ax.text(1.02, line, row.best_peer, transform=ax.get_yaxis_transform(), va="center", size=6.5, color="0.35")
    for table in set(order) - set(tables.table):
        ax.text(1.05, order.index(table), "too few rows", va="center", size=6.5, color="0.55", style="italic")
    ax.set(xscale="log", xlim=_LIMITS, ylim=(len(order) - 0.5, -0.5))
    ax.set_xticks(_TICKS, [f"≤ {_TICKS[0]:g}", *(f"{tick:g}" for tick in _TICKS[1:-1]), f"≥ {_TICKS[-1]:g}"])
    ax.set_yticks(range(len(order)), order)
    ax.minorticks_off()

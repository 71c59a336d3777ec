"""What the study's figures share: a colour for each graph, grids of panels, legends."""

from collections.abc import Sequence
from math import ceil

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from exactcp_studies.figures import COLOURS, MARKERS, PAGE_WIDTH
from exactcp_studies.sensitivity.variants import GRAPHS, MODES

GRAPH_COLOURS = dict(zip(GRAPHS, COLOURS, strict=False))
GRAPH_MARKERS = dict(zip(GRAPHS, MARKERS, strict=False))


def modes_in(frame: pd.DataFrame) -> list[str]:
    return [mode for mode in MODES if mode in set(frame["mode"])]


def panels(titles: Sequence[str], columns: int, height: float, share: bool = True) -> tuple[Figure, list[Axes]]:
    """A page-wide figure with a panel for each title. With none, it says that there is nothing to show."""
    if not titles:
        figure = Figure(figsize=(PAGE_WIDTH, 0.6))
        figure.text(0.5, 0.5, "Not run: there is no data set for this figure.", ha="center", va="center")
        return figure, []
    columns = min(columns, len(titles))
    rows = ceil(len(titles) / columns)
    figure = Figure(figsize=(PAGE_WIDTH, rows * height + 0.6))
    axes: list[Axes] = []
    for place, title in enumerate(titles):
        first = axes[0] if axes and share else None
        axes.append(figure.add_subplot(rows, columns, place + 1, title=title, sharex=first, sharey=first))
    return figure, axes


def label(figure: Figure, x: str, y: str, graph_legend: bool = True) -> Figure:
    """Name the axes once for all panels, and the graphs' colours above them."""
    if not figure.axes:
        return figure
    figure.supxlabel(x, fontsize="medium")
    figure.supylabel(y, fontsize="medium")
    if graph_legend:
        handles = [
            Line2D([], [], color=GRAPH_COLOURS[graph], marker=GRAPH_MARKERS[graph], label=name)
            for graph, name in GRAPHS.items()
        ]
        figure.legend(handles=handles, loc="outside upper center", ncols=len(handles))
    return figure

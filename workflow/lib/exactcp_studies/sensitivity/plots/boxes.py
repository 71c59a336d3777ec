"""Box plots of s_Δ by Δ, and of sortedness by k."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from exactcp_studies.sensitivity.plots.panels import GRAPH_COLOURS, label, modes_in, panels

BIN_WIDTH = 5
# A box of fewer values says little, so the values are drawn too.
FEW_VALUES = 10


def plot_sensitivity(changes: pd.DataFrame) -> Figure:
    """s_Δ over data sets and repeats."""
    figure = _boxes(changes, "delta", "sensitivity", sorted(changes["delta"].unique()), columns=2)
    for ax in figure.axes:
        ax.set_ylim(bottom=0)
    return label(figure, "Δ", r"Sensitivity $s_\Delta$")


def plot_binned(scores: pd.DataFrame) -> Figure:
    """Sortedness over data sets and repeats, in bins of k."""
    starts = scores["k"] // BIN_WIDTH * BIN_WIDTH
    order = list(range(0, max(starts, default=0) + 1, BIN_WIDTH))
    figure = _boxes(scores.assign(start=starts), "start", "sortedness", order, columns=1)
    return label(figure, f"k, in bins of {BIN_WIDTH} from the value shown", "Sortedness")


def _boxes(frame: pd.DataFrame, x: str, y: str, order: list[int], columns: int) -> Figure:
    frame = frame.dropna(subset=y)
    modes = modes_in(frame)
    figure, axes = panels([f"{mode} mode" for mode in modes], columns, height=2.0)
    for ax, mode in zip(axes, modes, strict=True):
        values = frame[frame["mode"] == mode]
        shared = {"x": x, "y": y, "order": order, "hue": "graph", "dodge": True, "legend": False, "ax": ax}
        shared |= {"hue_order": list(GRAPH_COLOURS), "palette": GRAPH_COLOURS}
        sns.boxplot(values, fill=False, gap=0.2, linewidth=0.8, fliersize=2, **shared)
        if values.groupby([x, "graph"]).size().median() < FEW_VALUES:
            sns.stripplot(values, jitter=False, size=2, **shared)
        ax.set(xlabel=None, ylabel=None)
    return figure

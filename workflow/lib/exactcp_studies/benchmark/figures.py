"""The benchmark's figures."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from exactcp_studies.figures import COLOURS, MARKERS, PAGE_WIDTH
from exactcp_studies.labels import measure_label

_AXES = {"examples": "Training examples", "features": "Features", "classes": "Classes"}
_SMALLEST_RATIO = 0.01


def ratio_figure(ratios: pd.DataFrame) -> Figure:
    """A point for each ratio, with its range over the rounds. The smallest would squeeze the others out of sight."""
    shown = ratios[ratios["ratio"] >= _SMALLEST_RATIO].reset_index()
    repeated, single = shown[shown["rounds"] > 1], shown[shown["rounds"] == 1]
    figure = Figure(figsize=(PAGE_WIDTH, 0.9 + 0.27 * len(shown)))
    axes = figure.subplots()
    axes.axvline(1, color=COLOURS[6], linewidth=0.8)
    axes.hlines(repeated.index, repeated["lowest"], repeated["highest"], COLOURS[5], lw=5, label="Range of the rounds")
    axes.plot(repeated["ratio"], repeated.index, "o", color=COLOURS[0], label="Ratio of the medians")
    axes.plot(single["ratio"], single.index, "o", color=COLOURS[1], fillstyle="none", label="Single timing")
    axes.set_yticks(shown.index, shown["work"] + "\nagainst " + shown["against"], fontsize=6.5)
    axes.set(xscale="log", xlabel="Our time / the baseline's time (less is better)", ylim=(len(shown) - 0.5, -0.5))
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())
    figure.legend(loc="outside upper right", ncols=3)
    return figure


def growth_figure(growth: pd.DataFrame, largest: pd.DataFrame) -> Figure:
    """Fit and prediction against each varied quantity. `largest` ran on all threads, so it stands apart."""
    figure = Figure(figsize=(PAGE_WIDTH, 4.2))
    grid = figure.subplots(2, len(_AXES), sharex="col", sharey="row")
    for panels, (varied, title) in zip(grid.T, _AXES.items(), strict=True):
        for measure, colour, marker in zip(growth["measure"].unique(), COLOURS, MARKERS, strict=False):
            runs = growth[(growth["measure"] == measure) & (growth["varied"] == varied)].sort_values(varied)
            apart = largest[(largest["measure"] == measure) & (varied == "examples")]
            for rows, style in ((runs, {"label": measure_label(measure)}), (apart, {"markersize": 6})):
                row_seconds = rows["predict_seconds"] / rows["test_rows"]
                for axes, times in zip(panels, (rows["fit_seconds"], row_seconds), strict=True):
                    axes.plot(rows[varied], times, color=colour, marker=marker, **style)
        panels[1].set(xscale="log", xlabel=title)
        if varied != "examples":
            values = growth.loc[growth["varied"] == varied, varied].unique()
            panels[1].set_xticks(values, map("{:g}".format, values))
            panels[1].xaxis.set_minor_locator(NullLocator())
    grid[0, 0].set(yscale="log", ylabel="Fit (s)")
    grid[1, 0].set(yscale="log", ylabel="A row of a batch (s)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure

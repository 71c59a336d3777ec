"""The benchmark's figures."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from exactcp_studies.figures import COLOURS, MARKERS, PAGE_WIDTH
from exactcp_studies.labels import measure_label

_AXES = {"examples": "Training examples", "features": "Features", "classes": "Classes"}


def ratio_figure(ratios: pd.DataFrame) -> Figure:
    """A bar for each ratio that has a limit and fits a linear axis."""
    shown = ratios[ratios["must"].between(0.01, 3)]
    figure = Figure(figsize=(PAGE_WIDTH, 0.9 + 0.3 * len(shown)))
    axes, places = figure.subplots(), range(len(shown))
    axes.barh(places, shown["ratio"], height=0.55, color=COLOURS[5], label="Measured")
    axes.plot(shown["must"], places, "|", color=COLOURS[6], markersize=11, markeredgewidth=1.5, label="Must reach")
    axes.plot(shown["aim"], places, "D", color=COLOURS[1], label="Aim")
    axes.set_yticks(places, shown["work"] + "\nagainst " + shown["against"], fontsize=6.5)
    axes.invert_yaxis()
    axes.grid(axis="y", visible=False)
    axes.set_xlabel("Our time / the baseline's time (less is better)")
    axes.legend(loc="lower right")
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
            panels[1].set_xticks(values, map(str, values))
            panels[1].xaxis.set_minor_locator(NullLocator())
    grid[0, 0].set(yscale="log", ylabel="Fit (s)")
    grid[1, 0].set(yscale="log", ylabel="A row of a batch (s)")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=4)
    return figure

"""Figure 4: B′ against B."""

from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator, ScalarFormatter

from exactcp_studies.figures import COLOURS, COLUMN_WIDTH, MARKERS


def samples_figure(counts: pd.DataFrame) -> Figure:
    """Draw, for each n, the simulated mean and range as marks and the expectation as a line."""
    figure = Figure(figsize=(COLUMN_WIDTH, 3.0))
    axes = figure.add_subplot(xscale="log", yscale="log")
    handles = []
    for (n, of_size), colour, marker in zip(counts.groupby("n"), cycle(COLOURS), cycle(MARKERS)):
        groups = of_size.groupby("ensemble_size")
        simulated = groups["samples"].agg(["mean", "min", "max"])
        spread = [simulated["mean"] - simulated["min"], simulated["max"] - simulated["mean"]]
        axes.plot(groups["expected_samples"].first(), color=colour, linewidth=1)
        axes.errorbar(simulated.index, simulated["mean"], spread, fmt=marker, color=colour, elinewidth=0.7)
        handles.append(Line2D([], [], color=colour, marker=marker, linewidth=1, label=f"$n$ = {n:,}"))
    axes.legend(handles=handles[::-1], loc="upper left")
    key = [
        Line2D([], [], color="0.3", marker="o", linestyle="", label="Simulated: mean and range"),
        Line2D([], [], color="0.3", linewidth=1, label="Closed form"),
    ]
    figure.legend(handles=key, loc="outside lower center", ncols=2)

    axes.set(xlabel="Models that score each example, $B$", ylabel="Bootstrap samples needed, $B'$")
    axes.set_xticks(counts["ensemble_size"].unique())
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 3, 5)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(ScalarFormatter())
        axis.set_minor_locator(NullLocator())
    return figure

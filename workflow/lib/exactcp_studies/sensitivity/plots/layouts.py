"""The edges of one data set's best layouts: a column for each k, a row for each mode and graph."""

from collections.abc import Mapping, Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from sklearn.decomposition import PCA

from exactcp_studies.figures import PAGE_WIDTH
from exactcp_studies.sensitivity.plots.panels import GRAPH_COLOURS
from exactcp_studies.sensitivity.runs import Run
from exactcp_studies.sensitivity.variants import GRAPHS

ROW_HEIGHT = 1.15


def plot_layouts(dataset: str, runs: Mapping[str, Sequence[Run]], ks: Sequence[int]) -> Figure:
    """`runs` holds, for each mode, the runs of all repeats."""
    rows = list(product(runs, GRAPHS))
    figure = Figure(figsize=(PAGE_WIDTH, ROW_HEIGHT * len(rows) + 0.4))
    figure.suptitle(dataset)
    grid = figure.subplots(len(rows), len(ks), squeeze=False, subplot_kw={"xticks": [], "yticks": []})
    for axes, (mode, graph) in zip(grid, rows, strict=True):
        axes[0].set_ylabel(f"{GRAPHS[graph]}\n{mode}")
        for ax, k in zip(axes, ks, strict=True):
            ax.spines[:].set(visible=True, color="0.85")
            _draw(ax, best_run(runs[mode], graph, k))
    for ax, k in zip(grid[0], ks, strict=True):
        ax.set_title(f"k = {k}")
    return figure


def best_run(runs: Sequence[Run], graph: str, k: int) -> Run | None:
    """The run with the highest sortedness; None if all failed."""
    scored = [run for run in runs if (run.graph, run.k) == (graph, k) and not np.isnan(run.sortedness)]
    return max(scored, key=lambda run: run.sortedness, default=None)


def _draw(ax: Axes, run: Run | None) -> None:
    if run is None:
        ax.set_xlabel("failed", fontsize="small", labelpad=2)
        return
    turned = PCA(n_components=2).fit_transform(run.positions)
    colour = GRAPH_COLOURS[run.graph]
    # Rasterized, or a large data set would make a PDF of many megabytes.
    ax.add_collection(LineCollection(turned[run.edges], colors=colour, linewidths=0.3, alpha=0.6, rasterized=True))
    # At small k a component can shrink until its edges have no length.
    ax.scatter(turned[:, 0], turned[:, 1], s=0.5, color=colour, linewidths=0, rasterized=True)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_xlabel(f"λ = {run.sortedness:.3f}", fontsize="small", labelpad=2)

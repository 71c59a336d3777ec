"""Sortedness against k: for each data set, and smoothed over all of them."""

from itertools import product

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from numpy.typing import NDArray
from statsmodels.nonparametric.smoothers_lowess import lowess

from exactcp_studies.sensitivity.plots.panels import GRAPH_COLOURS, GRAPH_MARKERS, label, modes_in, panels

LOWESS_FRACTION = 0.05
RESAMPLES = 100
# In a small sweep that fraction holds a single k, through which no line can be fitted.
FEWEST_KS_IN_WINDOW = 4
FEWEST_POINTS_IN_WINDOW = 12


def plot_by_dataset(scores: pd.DataFrame) -> Figure:
    """Each layout as a point, and a line through the mean at each k. A set's modes stand side by side."""
    cells = list(product(scores["dataset"].unique(), modes_in(scores)))
    columns, height = (2, 1.8) if len(cells) <= 6 else (4, 1.2)
    figure, axes = panels([f"{dataset}, {mode}" for dataset, mode in cells], columns, height)
    for ax, (dataset, mode) in zip(axes, cells, strict=True):
        ax.title.set_fontsize("medium" if columns == 2 else "small")
        for graph, runs in scores[(scores["dataset"] == dataset) & (scores["mode"] == mode)].groupby("graph"):
            colour = GRAPH_COLOURS[graph]
            ax.plot(runs["k"], runs["sortedness"], GRAPH_MARKERS[graph], color=colour, markersize=2, alpha=0.5)
            ax.plot(runs.groupby("k")["sortedness"].mean().dropna(), color=colour, linewidth=0.9)
    return label(figure, "k", "Sortedness")


def plot_smoothed(scores: pd.DataFrame, scaled: bool, seed: int) -> Figure:
    """LOWESS over all data sets. `scaled` first divides by each set's best layout in that mode."""
    scores = scores.dropna(subset="sortedness")
    if scaled:
        best = scores.groupby(["dataset", "mode"])["sortedness"].transform("max")
        scores = scores.assign(sortedness=scores["sortedness"] / best)
    modes = modes_in(scores)
    figure, axes = panels([f"{mode} mode" for mode in modes], columns=2, height=2.2)
    for ax, mode in zip(axes, modes, strict=True):
        for graph, runs in scores[scores["mode"] == mode].groupby("graph"):
            ks, curve, (low, high) = smooth(runs["k"].to_numpy(), runs["sortedness"].to_numpy(), seed)
            ax.fill_between(ks, low, high, color=GRAPH_COLOURS[graph], alpha=0.2, linewidth=0)
            ax.plot(ks, curve, color=GRAPH_COLOURS[graph], marker=GRAPH_MARKERS[graph], markevery=0.15)
    return label(figure, "k", "Sortedness / the data set's best" if scaled else "Sortedness")


def smooth(k: NDArray, score: NDArray, seed: int) -> tuple[NDArray, NDArray, NDArray]:
    """The distinct values of k, the LOWESS curve at them, and its 95% band from resampling the points."""
    ks = np.unique(k)
    fraction = min(1, max(LOWESS_FRACTION, FEWEST_KS_IN_WINDOW / len(ks), FEWEST_POINTS_IN_WINDOW / len(k)))

    def fit(rows: NDArray) -> NDArray:
        # No robust reweighting: it would take a whole data set, or the drop at k = 2, for outliers.
        fitted = lowess(score[rows], k[rows], frac=fraction, it=0)
        return np.interp(ks, fitted[:, 0], fitted[:, 1], left=np.nan, right=np.nan)

    resamples = np.random.default_rng(seed).integers(len(k), size=(RESAMPLES, len(k)))
    band = np.nanpercentile([fit(rows) for rows in resamples], [2.5, 97.5], axis=0)
    return ks, fit(np.arange(len(k))), band

"""Our CRPS over the best published one, a line for each table, and beside it the check of the splits."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from exactcp_studies.crps.catalogue import NOT_AVERAGED
from exactcp_studies.crps.claims import MOST_LINEAR_GAP
from exactcp_studies.figures import COLOURS, MARKERS, PAGE_WIDTH

_LARGEST_DRAWN = 1.6
_OFFSET = 0.4  # between the sizes, in lines
_BESIDE: dict[str, Any] = {"ha": "right", "va": "center", "size": 6.5}


def crps_figure(tables: pd.DataFrame) -> Figure:
    """Draw the rows of `summary.by_table`."""
    order = tables.groupby("table").ratio.mean().sort_values().index
    figure = Figure(figsize=(PAGE_WIDTH, 1.1 + 0.22 * len(order)))
    ratios, checks = figure.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    sizes = tables.groupby("n")
    for place, (n, part) in enumerate(sizes):
        lines = order.get_indexer(part.table) + _OFFSET * (place - (len(sizes) - 1) / 2)
        style = {"color": COLOURS[place], "marker": MARKERS[place], "markersize": 4, "linestyle": ""}
        ratios.plot(part.ratio.clip(upper=_LARGEST_DRAWN), lines, label=f"{n:,} training rows", **style)
        checks.plot(part.linear_ratio, lines, **style)
        _write_those_beyond(ratios, part.ratio, lines, COLOURS[place])
    for ax in ratios, checks:
        ax.axvline(1, color="0.2", linewidth=0.8)
    checks.axvspan(1 - MOST_LINEAR_GAP, 1 + MOST_LINEAR_GAP, color="0.5", alpha=0.12, linewidth=0)
    ratios.set_yticks(range(len(order)), [name + " (not in the means)" * (name == NOT_AVERAGED) for name in order])
    ratios.set(xlabel="Our CRPS over that of the best foundation model", ylim=(len(order) - 0.5, -0.5))
    checks.set(xlabel="Linear model, ours over theirs")
    figure.legend(loc="outside upper center", ncols=len(sizes))
    return figure


def _write_those_beyond(ax: Axes, ratios: pd.Series, lines: np.ndarray, colour: str) -> None:
    """One large ratio would squeeze all the others, so it stands at the edge with its value."""
    for ratio, line in zip(ratios, lines, strict=True):
        if ratio > _LARGEST_DRAWN:
            place = (_LARGEST_DRAWN, line)
            ax.annotate(f"{ratio:.2f} →", place, (-5, 0), textcoords="offset points", color=colour, **_BESIDE)

"""Pictures of one data set's predictions: a panel for each measure, full CP beside ICP."""

import math
from collections.abc import Callable, Mapping

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from exactcp._hooks import in_set
from exactcp.plots import plot_calibration, plot_intervals, plot_set_sizes
from exactcp_studies.comparison.outcomes import Arrays, Outcome, outcome
from exactcp_studies.figures import COLOURS, PAGE_WIDTH
from exactcp_studies.labels import measure_label

_MOST_COLUMNS = 3
_PANEL_HEIGHT = 2.2
_LABELS = {"cp": "Full CP", "icp": "ICP"}
_COLOURS = dict(zip(_LABELS, COLOURS, strict=False))
_LINES = {"cp": "-", "icp": "--"}


def calibration_figure(stored: Mapping[str, Arrays]) -> Figure:
    def draw(ax: Axes, result: Outcome, method: str) -> None:
        style = {"color": _COLOURS[method], "linestyle": _LINES[method]}
        plot_calibration(result.y, result.p, result.classes, label=_LABELS[method], ax=ax, **style)

    return _panels(stored, draw)


def size_figure(stored: Mapping[str, Arrays], level: float) -> Figure:
    """Set sizes for classification; for regression, intervals, with the true targets on full CP's."""

    def draw(ax: Axes, result: Outcome, method: str) -> None:
        if result.intervals is None:
            plot_set_sizes(in_set(result.p, level), label=_LABELS[method], ax=ax, color=_COLOURS[method])
        else:
            targets = result.y if method == "cp" else None
            plot_intervals(result.intervals, targets, label=_LABELS[method], ax=ax, color=_COLOURS[method])

    return _panels(stored, draw)


def _panels(stored: Mapping[str, Arrays], draw: Callable[[Axes, Outcome, str], None]) -> Figure:
    columns = min(len(stored), _MOST_COLUMNS)
    rows = math.ceil(len(stored) / columns)
    figure = Figure(figsize=(PAGE_WIDTH if columns > 1 else PAGE_WIDTH / 2, rows * _PANEL_HEIGHT))
    for place, (measure, arrays) in enumerate(stored.items(), start=1):
        ax = figure.add_subplot(rows, columns, place)
        compared = len(arrays["cp_rows"]) > 0
        for method in _LABELS if compared else ["icp"]:
            result = outcome(arrays, method, all_rows=not compared)
            draw(ax, result, method)
        ax.set_title(f"{measure_label(measure)}, {len(result.y):,} rows")
    return figure

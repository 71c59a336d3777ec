"""The style that all figures share, and how they are saved."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

from exactcp_studies.files import atomic

# Okabe and Ito's palette, which readers with any common colour blindness can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = ("o", "s", "^", "D", "v", "P", "X")

# Inches, in a two-column paper. Figures are drawn at the size at which they are printed.
COLUMN_WIDTH = 3.4
PAGE_WIDTH = 7.0

STYLE: dict[Any, Any] = {
    "font.size": 8,
    "axes.titlesize": 9,
    "legend.fontsize": 7.5,
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "axes.prop_cycle": cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "0.9",
    "grid.linewidth": 0.5,
    "lines.linewidth": 1.3,
    "lines.markersize": 3.5,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    "savefig.dpi": 250,
    # Publishers refuse the default Type 3 fonts.
    "pdf.fonttype": 42,
}


def use_style() -> None:
    """Apply the shared style. Call it before making a figure."""
    mpl.use("agg")
    mpl.rcParams.update(STYLE)


def save_figure(figure: Figure, paths: Iterable[str | Path]) -> None:
    """Write the figure to each path, whole or not at all, in the format that its suffix names."""
    for path in map(Path, paths):
        # Without a date, the same figure gives the same bytes.
        metadata = {"CreationDate": None} if path.suffix == ".pdf" else None
        with atomic(path) as partial:
            figure.savefig(partial, format=path.suffix.removeprefix("."), metadata=metadata)

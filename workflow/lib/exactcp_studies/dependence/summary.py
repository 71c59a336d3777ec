"""Ours beside the published results and the best peers: the tables and the figure."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from exactcp_studies.dependence.catalogue import AIRFOIL_PUBLISHED, ELEC2, ELEC2_PUBLISHED, LEVEL, REPEATS
from exactcp_studies.dependence.ours import ADAPTIVE, CLUSTERS, DEFAULT, FITTED_ONCE
from exactcp_studies.figures import COLOURS, PAGE_WIDTH
from exactcp_studies.formats import format_number, format_seconds

# What counts as the size of each part's intervals.
_SIZE = {"series": "score", "repeats": "width"}


def beside_published(results: pd.DataFrame) -> pd.DataFrame:
    """The airfoil study published the median width, and that of ELEC2 the mean."""
    rows = results[(results.side == "ours") & results.table.isin(["airfoil", ELEC2])]
    published = pd.DataFrame.from_dict(AIRFOIL_PUBLISHED | ELEC2_PUBLISHED, orient="index").add_prefix("published_")
    rows = rows.assign(width=rows.width.where(rows.table == ELEC2, rows.median_width))
    return rows[["table", "method", "trials", "coverage", "error", "width", "infinite"]].join(published, on="method")


def with_best_peers(results: pd.DataFrame, part: str) -> pd.DataFrame:
    """Return our rows and each peer method's best one, with each size over that of the best of all peers."""
    rows, size = results[results.part == part], _SIZE[part]
    peers = rows[rows.side == "peers"]
    best = peers.groupby(["table", peers.method.str.extract(r"(\w+)")[0]])[size].idxmin()
    rows = rows[
        rows.method.isin([ADAPTIVE, FITTED_ONCE])
        | rows.index.isin(best)
        | ((rows.side == "ours") & (part == "repeats"))
    ]
    rows = rows.assign(ratio=rows[size] / rows.table.map(peers.groupby("table")[size].min()))
    return rows[
        ["table", "side", "method", "trials", "rows", "coverage", "error", "width", "score", "infinite", "ratio"]
    ]


def recommended(rows: pd.DataFrame) -> pd.DataFrame:
    """Return the row of each table that the manual's advice leads to. Copies need no option."""
    has_copies = rows.table.isin([name for name, source in REPEATS.items() if source.cluster is None])
    return rows[(rows.method == ADAPTIVE) | (rows.method == np.where(has_copies, DEFAULT, CLUSTERS))]


def for_reading(rows: pd.DataFrame) -> pd.DataFrame:
    shown = {
        "table": ("Table", str),
        "method": ("Method", str),
        "trials": ("Trials", "{:,}".format),
        "coverage": ("Coverage", "{:.3f}".format),
        "error": ("Its standard error", "{:.3f}".format),
        "published_coverage": ("Published coverage", "{:.3f}".format),
        "width": ("Width", format_number),
        "published_width": ("Published width", format_number),
        "score": ("Interval score", format_number),
        "ratio": ("Size over the best peer's", "{:.2f}".format),
        "infinite": ("Infinite", "{:.1%}".format),
    }
    rows = rows.drop(columns=["trials", "error"]) if (rows.trials == 1).all() else rows
    present = {column: shown[column] for column in shown if column in rows}
    cells = {title: rows[column].map(show, na_action="ignore") for column, (title, show) in present.items()}
    return pd.DataFrame(cells, dtype=object).fillna("")


def steps_for_reading(steps: pd.DataFrame) -> pd.DataFrame:
    shown = {
        "Task": steps.task,
        "Examples": steps.n.map("{:,}".format),
        "Stream": steps.stream,
        "A prediction": steps.prediction_seconds.map(format_seconds),
        "A step": steps.step_seconds.map(format_seconds),
        "Ratio": steps.ratio.map("{:.1f}".format),
    }
    return pd.DataFrame(shown)


def figure(series: pd.DataFrame, repeats: pd.DataFrame) -> Figure:
    counts = [part.table.nunique() + 1 for part in (series, repeats)]
    drawn = Figure(figsize=(PAGE_WIDTH, 1.6 + 0.24 * sum(counts)))
    for rows, (sizes, shares), size in zip(
        (series, repeats),
        drawn.subplots(2, 2, sharey="row", height_ratios=counts),
        ("Interval score", "Width"),
        strict=True,
    ):
        ours, tables = recommended(rows), pd.Index(rows.table.unique())
        plain = rows[rows.method.isin([FITTED_ONCE, DEFAULT]) & ~rows.index.isin(ours.index)]
        peer = rows[(rows.side == "peers") & (rows.ratio == 1)]
        sizes.plot(ours.ratio, tables.get_indexer(ours.table), "o", color=COLOURS[0], markersize=5)
        for part, mark, colour, label in [
            (ours, "o", COLOURS[0], "Ours"),
            (peer, "x", COLOURS[1], "MAPIE's best"),
            (plain, "|", "0.4", "Ours, as if the rows were independent"),
        ]:
            lines, label = tables.get_indexer(part.table), label if rows is series else ""
            shares.plot(part.coverage, lines, mark, color=colour, markersize=5, label=label)
        for ax, mark_at in (sizes, 1), (shares, LEVEL):
            ax.axvline(mark_at, color="0.2", linewidth=0.8)
        sizes.set_yticks(range(len(tables)), tables)
        sizes.set(xlabel=f"{size} over the best peer's", ylim=(len(tables) - 0.5, -0.5))
        shares.set(xlabel="Coverage")
    drawn.legend(loc="outside upper center", ncols=3)
    return drawn

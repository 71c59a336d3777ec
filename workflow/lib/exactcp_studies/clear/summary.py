"""Our widths over those of CLEAR's best variant for each table: the table, the figure and the claims."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import gmean

from exactcp_studies.claims import Claim, verdict
from exactcp_studies.clear.catalogue import CHECKSUMS, LARGE_FROM, LEVEL
from exactcp_studies.efficiency.claims import coverage_claim
from exactcp_studies.figures import COLOURS, PAGE_WIDTH
from exactcp_studies.formats import format_number, format_seconds

# The most that our width may be, over CLEAR's: on the large tables, on the small ones, and on any one.
_MOST = {"large": 0.95, "small": 0.88, "worst": 1.15}


def beside_published(trials: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Add the variant that is narrowest on each table, over all its seeds. A split that it lacks is left out."""
    means = published.groupby(["table", "variant"], as_index=False).width.mean()
    best = published.merge(means.loc[means.groupby("table").width.idxmin(), ["table", "variant"]])
    best = best.rename(columns={"seed": "split", "width": "published_width", "coverage": "published_coverage"})
    return trials.merge(best, on=["table", "split"])


def by_table(pairs: pd.DataFrame) -> pd.DataFrame:
    groups = pairs.groupby(["n", "table", "variant"])
    means = groups[["width", "published_width", "coverage", "published_coverage", "cpu_seconds"]].mean()
    return means.assign(ratio=means.width / means.published_width, splits=groups.size()).reset_index()


def for_reading(tables: pd.DataFrame) -> pd.DataFrame:
    shown = {
        "Table": tables.table,
        "Training rows": tables.n.map("{:,}".format),
        "Splits": tables.splits,
        "Our width": tables.width.map(format_number),
        "CLEAR's (published)": tables.published_width.map(format_number) + " (" + tables.variant + ")",
        "Ratio": tables.ratio.map("{:.2f}".format),
        "Our coverage": tables.coverage.map("{:.3f}".format),
        "CLEAR's coverage": tables.published_coverage.map("{:.3f}".format),
        "Our time": tables.cpu_seconds.map(format_seconds),
    }
    return pd.DataFrame(shown)


def figure(pairs: pd.DataFrame) -> Figure:
    tables = by_table(pairs)
    drawn = Figure(figsize=(PAGE_WIDTH, 1.1 + 0.22 * len(tables)))
    widths, shares = drawn.subplots(1, 2, sharey=True, width_ratios=[2, 1])
    lines, of_pairs = np.arange(len(tables)), pd.Index(tables.table).get_indexer(pairs.table)
    widths.plot(
        pairs.width / pairs.published_width, of_pairs, "|", color=COLOURS[0], alpha=0.5, label="Ours, one split"
    )
    for ax, means, mark in (widths, tables.ratio, 1), (shares, tables.coverage, LEVEL):
        ax.axvline(mark, color="0.2", linewidth=0.8)
        ax.plot(means, lines, "o", color=COLOURS[0], markersize=5, label="Ours, mean" if ax is widths else None)
    shares.plot(tables.published_coverage, lines, "x", color=COLOURS[1], label="CLEAR, as published")
    widths.set_yticks(lines, [f"{row.table} ({row.n:,})" for row in tables.itertuples()])
    widths.set(xlabel="Our width over that of CLEAR's best variant", ylim=(len(tables) - 0.5, -0.5))
    shares.set(xlabel="Coverage")
    drawn.legend(loc="outside upper center", ncols=3)
    return drawn


def claims(pairs: pd.DataFrame) -> list[Claim]:
    covers = "On CLEAR's tables, our intervals keep the level."
    return [_narrower(by_table(pairs)), coverage_claim("auto_covers_on_clear", covers, "Their", pairs.coverage, LEVEL)]


def _narrower(tables: pd.DataFrame) -> Claim:
    holds, finding, ours = None, "", f"A verdict needs all {len(CHECKSUMS)} tables, and this run has {len(tables)}."
    if len(tables) == len(CHECKSUMS):
        is_large, worst = tables.n >= LARGE_FROM, tables.loc[tables.ratio.idxmax()]
        found = {"large": gmean(tables.ratio[is_large]), "small": gmean(tables.ratio[~is_large]), "worst": worst.ratio}
        holds = all(found[name] <= most for name, most in _MOST.items())
        ours = (
            f"{found['large']:.3f} on the {is_large.sum()} large tables and {found['small']:.3f} on the "
            f"{(~is_large).sum()} small ones. The worst is {worst.table}, with {worst.ratio:.2f}."
        )
        finding = (
            f"On {is_large.sum()} large tables, the default regressor's intervals were {found['large']:.2f} times as "
            "wide as the narrowest that CLEAR published for each."
        )
    return Claim(
        name="auto_narrower_than_clear",
        claim="With no settings, our intervals are narrower than those of CLEAR's best variant for each table.",
        criterion="The geometric mean ratio is at most {large} on the large tables and {small} on the small ones, and "
        "no table's is above {worst}.".format(**_MOST),
        ours=ours,
        verdict=verdict(holds),
        finding=finding,
    )

"""What the CRPS study claims, from the rows of `summary.by_table`."""

from collections.abc import Iterable

import pandas as pd
from scipy.stats import gmean

from exactcp_studies.claims import Claim, verdict
from exactcp_studies.crps.catalogue import NOT_AVERAGED, SIZES, SOURCES, SPLITS, allows, training_rows

# The most that the geometric mean ratio may be, by the number of rows.
_MOST_RATIO = {1000: 1.10, 5000: 1.11}
MOST_LINEAR_GAP = 0.04


def claims(tables: pd.DataFrame) -> list[Claim]:
    return [*(_near_the_best(tables, rows) for rows in SIZES), _splits_agree(tables)]


def _lack(cells: pd.DataFrame, tables: Iterable[str], sizes: Iterable[int]) -> str:
    """The published values are means over all the splits, and a bound is for all of its tables."""
    needed = sum(allows(table, rows) for rows in sizes for table in tables)
    whole = (cells.splits == SPLITS).sum()
    if whole == needed:
        return ""
    return f"A verdict needs all {SPLITS} splits of {needed} pairs of table and size, and this run has {whole}."


def _near_the_best(tables: pd.DataFrame, rows: int) -> Claim:
    cells, n, most = tables[tables.is_averaged & (tables.rows == rows)], training_rows(rows), _MOST_RATIO[rows]
    holds, finding, ours = None, "", _lack(cells, SOURCES.keys() - {NOT_AVERAGED}, [rows])
    if not ours:
        mean, worst = gmean(cells.ratio), cells.loc[cells.ratio.idxmax()]
        holds = mean <= most
        ours = f"{mean:.3f} over {len(cells)} tables. The worst is {worst.table}, with {worst.ratio:.2f}."
        finding = (
            f"On {len(cells)} tables of {n:,} training rows, the default regressor's CRPS was {mean:.2f} times the "
            "least that was published for TabPFN and TabICL."
        )
    return Claim(
        name=f"crps_near_foundation_models_{n}",
        claim=f"With no settings and {n:,} training rows, our distributions are nearly as good as those of the best "
        "foundation model for each table.",
        criterion=f"The geometric mean ratio of the CRPS is at most {most:.2f}. {NOT_AVERAGED}, whose target is a "
        "class, is left out.",
        ours=ours,
        verdict=verdict(holds),
        finding=finding,
    )


def _splits_agree(tables: pd.DataFrame) -> Claim:
    holds, ours = None, _lack(tables, SOURCES, SIZES)
    if not ours:
        gaps = (tables.linear_ratio - 1).abs()
        worst = tables.loc[gaps.idxmax()]
        holds = (gaps <= MOST_LINEAR_GAP).all()
        ours = (
            f"The median gap over {len(tables)} pairs of table and size is {gaps.median():.1%}. "
            f"The largest is {gaps.max():.1%}, on {worst.table} at n = {worst.n:,}."
        )
    return Claim(
        name="crps_splits_agree",
        claim="On our copies of the tables and their splits, a linear model scores as the benchmark published.",
        criterion=f"Its CRPS is within {MOST_LINEAR_GAP:.0%} of the published one, on every table and at both sizes.",
        ours=ours,
        verdict=verdict(holds),
    )

"""The large tables' part of the study: its table and its claims."""

import pandas as pd
from scipy.stats import gmean

from exactcp_studies.claims import Claim, verdict
from exactcp_studies.efficiency.claims import FEWEST_TABLES
from exactcp_studies.formats import format_number, format_seconds

# The peers whose time ours is set against, and the most that the ratios may be.
TIMED = ["quantiles, 500 trees at 0.1", "classifier, 500 trees at 0.1"]
_MOST_SIZE = {"regression": 0.95, "classification": 1.0}
_MOST_ON_ANY, _MOST_TIME = 1.08, 3


def of_auto(tables: pd.DataFrame) -> pd.DataFrame:
    """From the rows of `summary.by_table`, return Auto's, with the best peer's coverage and the timed peer's time."""
    keys = ["n", "table"]
    timed = tables[tables.method.isin(TIMED)].set_index(keys).cpu_seconds.rename("peer_seconds")
    best = tables[tables.method == tables.best_peer].set_index(keys)[["coverage", "worst_quarter"]].add_prefix("peer_")
    auto = tables[tables.method == "Auto"].drop(columns=["ours", "all_peers_seconds"]).join(best.join(timed), on=keys)
    return auto.assign(time_ratio=auto.cpu_seconds / auto.peer_seconds)


def for_reading(auto: pd.DataFrame) -> pd.DataFrame:
    def pairs(column: str, digits: int) -> pd.Series:
        ours, theirs = (auto[name].map(f"{{:.{digits}f}}".format) for name in (column, f"peer_{column}"))
        return ours + " / " + theirs

    shown = {
        "Table": auto.table,
        "n": auto.n.map("{:,}".format),
        "Best peer": auto.best_peer,
        "Its size": auto.best_peer_size.map(format_number),
        "Auto": auto.ratio.map("{:.2f}".format),
        "Coverage": pairs("coverage", 3),
        "Worst quarter": pairs("worst_quarter", 2),
        "Auto's time": auto.cpu_seconds.map(format_seconds),
        "Over LightGBM's": auto.time_ratio.map("{:.1f}".format),
    }
    return pd.DataFrame(shown)


def large_claims(auto: pd.DataFrame) -> list[Claim]:
    return [*(_smaller(auto[auto.task == task], task) for task in _MOST_SIZE), _quick(auto)]


def _lack(cells: pd.DataFrame) -> str:
    count = cells.table.nunique()
    return f"A verdict needs {FEWEST_TABLES} tables, and this run has {count}." if count < FEWEST_TABLES else ""


def _found(cells: pd.DataFrame, column: str) -> str:
    worst = cells.loc[cells[column].idxmax()]
    return (
        f"{gmean(cells[column]):.3f} over {len(cells)} pairs of table and n. "
        f"The worst is {worst.table} at n = {worst.n:,}, with {worst[column]:.2f}."
    )


def _smaller(cells: pd.DataFrame, task: str) -> Claim:
    lack, most = _lack(cells), _MOST_SIZE[task]
    what = "intervals are narrower than" if task == "regression" else "sets are as small as"
    return Claim(
        name=f"auto_large_{task}",
        claim=f"On large raw tables, Auto's {what} those of the best split CP on LightGBM.",
        criterion=f"The geometric mean ratio is at most {most:g}, and none is above {_MOST_ON_ANY:g}.",
        ours=lack or _found(cells, "ratio"),
        verdict=verdict(None if lack else gmean(cells.ratio) <= most and cells.ratio.max() <= _MOST_ON_ANY),
    )


def _quick(cells: pd.DataFrame) -> Claim:
    lack = _lack(cells)
    return Claim(
        name="auto_large_time",
        claim="On large raw tables, Auto takes about as long as split CP on LightGBM with 500 trees.",
        criterion=f"To fit and predict takes at most {_MOST_TIME} times as long, on every table and at every n.",
        ours=lack or _found(cells, "time_ratio"),
        verdict=verdict(None if lack else cells.time_ratio.max() <= _MOST_TIME),
    )

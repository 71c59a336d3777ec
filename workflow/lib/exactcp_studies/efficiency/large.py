"""The large tables' part of the study: its table and its claims."""

import pandas as pd
from scipy.stats import gmean

from exactcp_studies.claims import Claim, verdict
from exactcp_studies.efficiency.claims import FEWEST_TABLES
from exactcp_studies.efficiency.fifths import WORST
from exactcp_studies.formats import format_number, format_seconds

# The peers whose time ours is set against, and the most that the ratios may be.
TIMED = ["quantiles, 500 trees at 0.1", "classifier, 500 trees at 0.1"]
_MOST_SIZE = {"regression": 0.95, "classification": 0.96}
_MOST_ON_ANY = 1.08
_MOST_MEAN_TIME, _MOST_TIME = 1, 3


def of_auto(tables: pd.DataFrame) -> pd.DataFrame:
    """From the rows of `summary.by_table`, return Auto's, with the figures of the peers that it is set against."""
    keys = ["n", "table"]
    timed = tables[tables.method.isin(TIMED)].set_index(keys).cpu_seconds.rename("peer_seconds")
    best = tables[tables.method == tables.best_peer].set_index(keys).coverage.rename("peer_coverage")
    fifths = _rivals_in_fifths(tables).set_index(keys)[["method", *WORST.values()]].add_prefix("rival_")
    auto = tables[tables.method == "Auto"].drop(columns=["ours", "all_peers_seconds"])
    auto = auto.join(pd.concat([best, timed, fifths], axis=1), on=keys)
    return auto.assign(time_ratio=auto.cpu_seconds / auto.peer_seconds)


def _rivals_in_fifths(tables: pd.DataFrame) -> pd.DataFrame:
    """Return the narrowest quantile regression for each table and n or, for classes, the best peer."""
    rivals = tables[tables.method.str.startswith(("quantiles", "classifier"))]
    return rivals.loc[rivals.groupby(["n", "table"])["size"].idxmin()]


def for_reading(auto: pd.DataFrame) -> pd.DataFrame:
    def pairs(column: str, whose: str) -> pd.Series:
        ours, theirs = (auto[name].map("{:.3f}".format) for name in (column, f"{whose}_{column}"))
        return ours + " / " + theirs

    shown = {
        "Table": auto.table,
        "n": auto.n.map("{:,}".format),
        "Best peer": auto.best_peer,
        "Its size": auto.best_peer_size.map(format_number),
        "Auto": auto.ratio.map("{:.2f}".format),
        "Coverage": pairs("coverage", "peer"),
        **{f"Worst fifth by {by}": pairs(column, "rival") for by, column in WORST.items()},
        "Auto's time": auto.cpu_seconds.map(format_seconds),
        "Over LightGBM's": auto.time_ratio.map("{:.1f}".format),
    }
    return pd.DataFrame(shown)


def large_claims(auto: pd.DataFrame) -> list[Claim]:
    by_task = {task: auto[auto.task == task] for task in _MOST_SIZE}
    return [
        *(_smaller(cells, task) for task, cells in by_task.items()),
        _even(by_task["regression"]),
        *(_quick_on_average(cells, task) for task, cells in by_task.items()),
        _quick(auto),
    ]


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
    what = "intervals are narrower than" if task == "regression" else "sets are smaller than"
    return Claim(
        name=f"auto_large_{task}",
        claim=f"On large raw tables, Auto's {what} those of the best split CP on LightGBM.",
        criterion=f"The geometric mean ratio is at most {most:g}, and none is above {_MOST_ON_ANY:g}.",
        ours=lack or _found(cells, "ratio"),
        verdict=verdict(None if lack else gmean(cells.ratio) <= most and cells.ratio.max() <= _MOST_ON_ANY),
    )


def _even(cells: pd.DataFrame) -> Claim:
    holds, found = None, _lack(cells)
    if not found:
        means = {by: (cells[column].mean(), cells[f"rival_{column}"].mean()) for by, column in WORST.items()}
        holds = all(ours >= theirs for ours, theirs in means.values())
        pairs = ", and ".join(f"{ours:.3f} against {theirs:.3f} by {by}" for by, (ours, theirs) in means.items())
        found = f"{pairs}, over {len(cells)} pairs of table and n."
    return Claim(
        name="auto_large_worst_fifth",
        claim="On large raw tables, Auto covers its worst fifth of the rows no less than LightGBM's quantile "
        "regression covers its own.",
        criterion="Its mean over the tables and n is at least that of the narrowest quantile regression, with the rows "
        "ranked by the midpoint of each method's interval, and also by its width.",
        ours=found,
        verdict=verdict(holds),
    )


def _quick_on_average(cells: pd.DataFrame, task: str) -> Claim:
    lack = _lack(cells)
    return Claim(
        name=f"auto_large_time_{task}",
        claim=f"Over the large {task} tables, Auto takes no longer than split CP on LightGBM with 500 trees.",
        criterion=f"The geometric mean ratio of the time to fit and predict is at most {_MOST_MEAN_TIME:g}.",
        ours=lack or _found(cells, "time_ratio"),
        verdict=verdict(None if lack else gmean(cells.time_ratio) <= _MOST_MEAN_TIME),
    )


def _quick(cells: pd.DataFrame) -> Claim:
    lack = _lack(cells)
    return Claim(
        name="auto_large_time",
        claim="On no large raw table does Auto take far longer than split CP on LightGBM with 500 trees.",
        criterion=f"To fit and predict takes at most {_MOST_TIME} times as long, on every table and at every n.",
        ours=lack or _found(cells, "time_ratio"),
        verdict=verdict(None if lack else cells.time_ratio.max() <= _MOST_TIME),
    )

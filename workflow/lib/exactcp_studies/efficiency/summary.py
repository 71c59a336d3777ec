"""From the trials to ratios over the best peer: for each table, and overall with an interval."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exactcp_studies.efficiency.fifths import WORST, worst_fifths

BEST_PEER = "best peer"
RESAMPLES = 4000


def join_trials(ours: pd.DataFrame, peers: pd.DataFrame) -> pd.DataFrame:
    """Put both sides' rows in one frame, with the column `ours`. They must have met the same splits."""
    our_splits, their_splits = (set(zip(side.table, side.n, side.split, strict=True)) for side in (ours, peers))
    if our_splits != their_splits:
        table, n, split = min(our_splits ^ their_splits)
        raise ValueError(f"Only one side has split {split} of {table} at n = {n:,}, so they cannot be compared.")
    return pd.concat([ours.assign(ours=True), peers.assign(ours=False)], ignore_index=True)


def by_table(trials: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each table, n and method. `ratio` is the mean size over that of the peer with the least."""
    groups = trials.groupby(["task", "n", "table", "ours", "method"], sort=False)
    means = groups[["size", "coverage", "cpu_seconds"]].mean()
    means = means.assign(**worst_fifths(groups), splits=groups.size()).reset_index()
    peers = means[~means.ours].groupby(["n", "table"])
    best = means.loc[peers["size"].idxmin()].set_index(["n", "table"])
    baseline = pd.DataFrame(
        {"best_peer": best.method, "best_peer_size": best["size"], "all_peers_seconds": peers.cpu_seconds.sum()}
    )
    means = means.join(baseline, on=["n", "table"])
    return means.assign(ratio=means["size"] / means.best_peer_size).sort_values(["task", "n"], kind="stable")


def overall(trials: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Return a row for each task, n and method of ours, and one for the best peers."""
    tables = by_table(trials)
    best = tables[tables.method == tables.best_peer].assign(method=BEST_PEER, cpu_seconds=np.nan)
    rows = []
    for (task, n, method), part in pd.concat([tables[tables.ours], best]).groupby(["task", "n", "method"], sort=False):
        chosen = trials[(trials.task == task) & (trials.n == n)]
        ratio, low, high = (1.0, np.nan, np.nan) if method == BEST_PEER else mean_ratio(chosen, method, seed)
        worst = part.loc[part.ratio.idxmax()]
        rows.append(
            {
                "task": task,
                "n": n,
                "method": method,
                "tables": len(part),
                "wins": int((part.ratio < 1).sum()),
                "ratio": ratio,
                "ratio_low": low,
                "ratio_high": high,
                "worst_table": None if method == BEST_PEER else worst.table,
                "worst_ratio": worst.ratio,
                "coverage": part.coverage.mean(),
                **part[list(WORST.values())].mean(),
                "time_ratio": part.cpu_seconds.sum(skipna=False) / part.all_peers_seconds.sum(),
            }
        )
    return pd.DataFrame(rows).sort_values(["task", "n"], kind="stable")


def mean_ratio(trials: pd.DataFrame, method: str, seed: int) -> tuple[float, float, float]:
    """Return the geometric mean of the method's ratios over each table and n, and its 95% interval.

    The bootstrap draws tables, and then splits of each table drawn. All methods share a draw of splits, and the best
    peer is chosen anew for it.
    """
    rng = np.random.default_rng(seed)
    tables = [
        [_sizes(cell, method) for _, cell in table.groupby("n")] for _, table in trials.groupby("table", sort=True)
    ]
    drawn = rng.integers(len(tables), size=(RESAMPLES, len(tables)))
    totals, counts = np.zeros(RESAMPLES), np.zeros(RESAMPLES)
    for index, cells in enumerate(tables):
        resamples = np.nonzero(drawn == index)[0]
        for sizes in cells:
            splits = rng.integers(len(sizes), size=(len(resamples), len(sizes)))
            np.add.at(totals, resamples, _log_ratio(sizes[splits]))
            np.add.at(counts, resamples, 1)
    low, high = np.exp(np.quantile(totals / counts, [0.025, 0.975], method="nearest"))
    return float(np.exp(np.mean([_log_ratio(sizes) for cells in tables for sizes in cells]))), float(low), float(high)


def _sizes(cell: pd.DataFrame, method: str) -> NDArray[np.float64]:
    """A row for each split: the method's size, and then each peer's."""
    grid = cell.pivot(index="split", columns="method", values="size")
    return grid[[method, *cell.method[~cell.ours].unique()]].to_numpy()


def _log_ratio(sizes: NDArray[np.float64]) -> NDArray[np.float64]:
    means = sizes.mean(axis=-2)
    return np.log(means[..., 0] / means[..., 1:].min(axis=-1))

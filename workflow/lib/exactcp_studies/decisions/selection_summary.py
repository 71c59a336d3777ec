"""The trials of selection as a table, and what they show."""

import pandas as pd

from exactcp_studies.claims import Claim, verdict
from exactcp_studies.efficiency.claims import FEWEST_TABLES, mean_keeps_to

OURS, RATE = "exactcp", 0.1
_CELL = ["n", "table", "goal"]


def with_shares(trials: pd.DataFrame) -> pd.DataFrame:
    """Add the share of the hits that was found, and that of the selected rows that was false."""
    false = trials.selected - trials.found
    return trials.assign(power=trials.found / trials.hits.clip(lower=1), false=false / trials.selected.clip(lower=1))


def by_goal(trials: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each n, table and goal, beside the peer that found most there."""
    means = with_shares(trials).groupby([*_CELL, "method"], sort=False)[["hits", "found", "power", "false"]].mean()
    means = means.reset_index("method")
    peers = means[means.method != OURS].sort_values("power", kind="stable").groupby(_CELL).tail(1)
    ours = means[means.method == OURS].drop(columns="method")
    return ours.join(peers.drop(columns="hits").add_prefix("peer_")).reset_index().sort_values("n", kind="stable")


def for_reading(cells: pd.DataFrame) -> pd.DataFrame:
    means = cells.groupby("n").mean(numeric_only=True).reset_index().assign(table="mean", goal="", peer_method="")
    cells = pd.concat([cells, means]).sort_values("n", kind="stable")
    shares = {"Found": "power", "Peer found": "peer_power", "False": "false", "Peer false": "peer_false"}
    shown = {title: cells[column].map("{:.1%}".format) for title, column in shares.items()}
    about = {"n": cells.n.map("{:,}".format), "Table": cells.table, "Goal": cells.goal}
    return pd.DataFrame({**about, **shown, "Best peer": cells.peer_method})


def claims(trials: pd.DataFrame) -> list[Claim]:
    return [_finds_more(by_goal(trials)), _holds_the_rate(with_shares(trials[trials.method == OURS]))]


def _finds_more(cells: pd.DataFrame) -> Claim:
    n_tables = cells.table.nunique()
    holds, finding, ours = None, "", f"A verdict needs {FEWEST_TABLES} tables, and this run has {n_tables}."
    if n_tables >= FEWEST_TABLES:
        means = cells.groupby("n")[["power", "peer_power"]].mean()
        holds = bool((means.power >= means.peer_power).all())
        ours = "; ".join(f"{power:.1%} against {peer:.1%} at n = {n:,}" for n, power, peer in means.itertuples())
        ours += f". It finds fewer in {(cells.power < cells.peer_power).sum()} of {len(cells)} cases."
        finding = (
            f"On {n_tables} tables, `select` found {cells.power.mean():.0%} of the wanted rows at a false discovery "
            f"rate of {RATE:g}, and the best split selection on LightGBM {cells.peer_power.mean():.0%}."
        )
    return Claim(
        name="select_finds_more",
        claim="With no settings, `select` finds at least as many of the wanted rows as split selection on LightGBM.",
        criterion="At each n, its mean share found is at least that of the best peer for each table and goal.",
        ours=ours,
        verdict=verdict(holds),
        finding=finding,
    )


def _holds_the_rate(ours: pd.DataFrame) -> Claim:
    # The goals of one split share its rows.
    shares = ours.groupby(["n", "table", "split"]).false.mean()
    holds, found = mean_keeps_to(shares, RATE, is_least=False)
    return Claim(
        name="select_holds_the_rate",
        claim="`select` holds the false discovery rate, though its model learns from the rows that calibrate it.",
        criterion=f"The mean share of false selections is not more than three standard errors above {RATE:g}.",
        ours=found,
        verdict=verdict(holds),
    )

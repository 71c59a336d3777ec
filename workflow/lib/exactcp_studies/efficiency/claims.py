"""What the efficiency study claims for `Auto`."""

import numpy as np
import pandas as pd

from exactcp_studies.claims import Claim, verdict
from exactcp_studies.efficiency.summary import by_table, mean_ratio
from exactcp_studies.efficiency.trial import LEVEL

# A bootstrap over fewer tables, or a standard error from fewer splits, says little.
FEWEST_TABLES = 5
FEWEST_SPLITS = 20


def claims(trials: pd.DataFrame, seed: int) -> list[Claim]:
    return [_smaller(trials, "classification", seed), _smaller(trials, "regression", seed), _covers(trials)]


def _smaller(trials: pd.DataFrame, task: str, seed: int) -> Claim:
    trials = trials[trials.task == task]
    n_tables = trials.table.nunique()
    holds, finding, ours = None, "", f"An interval needs {FEWEST_TABLES} tables, and this run has {n_tables}."
    if n_tables >= FEWEST_TABLES:
        ratio, low, high = mean_ratio(trials, "Auto", seed)
        cells = by_table(trials).query("method == 'Auto'")
        worst = cells.loc[cells.ratio.idxmax()]
        holds = high < 1
        ours = (
            f"{ratio:.3f} times the best peer's size ({low:.3f} to {high:.3f}), and smaller in "
            f"{(cells.ratio < 1).sum()} of {len(cells)} pairs of table and n. "
            f"The worst is {worst.table} at n = {worst.n:,}, with {worst.ratio:.2f}."
        )
        answers = "sets" if task == "classification" else "intervals"
        finding = (
            f"On {n_tables} raw {task} tables, Auto's {answers} were {ratio:.2f} times the size of those of "
            "MAPIE's best method for each."
        )
    what = "sets are smaller" if task == "classification" else "intervals are narrower"
    return Claim(
        name=f"auto_efficient_{task}",
        claim=f"On raw tables and with no settings, Auto's {what} than those of the best peer for each table.",
        criterion="The 95% interval of the geometric mean ratio, over tables and splits, lies below 1.",
        ours=ours,
        verdict=verdict(holds),
        finding=finding,
    )


def _covers(trials: pd.DataFrame) -> Claim:
    claim = "Auto keeps the level, though it scales, encodes and tunes on the rows that calibrate it."
    return coverage_claim("auto_covers", claim, "Its", trials.coverage[trials.method == "Auto"], LEVEL)


def coverage_claim(name: str, claim: str, whose: str, shares: pd.Series, level: float) -> Claim:
    """Judge the coverage of each of many splits against the level."""
    holds, ours = mean_keeps_to(shares, level, is_least=True)
    return Claim(
        name=name,
        claim=claim,
        criterion=f"{whose} mean coverage is not more than three standard errors below {level:g}.",
        ours=ours,
        verdict=verdict(holds),
    )


def mean_keeps_to(shares: pd.Series, bound: float, is_least: bool) -> tuple[bool | None, str]:
    """Tell whether the mean over splits is at most three standard errors on the wrong side of a bound, and give it."""
    if len(shares) < FEWEST_SPLITS:
        return None, f"A verdict needs {FEWEST_SPLITS} splits, and this run has {len(shares)}."
    # Given the tables, the splits are independent.
    mean, error = shares.mean(), shares.std() / np.sqrt(len(shares))
    holds = mean >= bound - 3 * error if is_least else mean <= bound + 3 * error
    return bool(holds), f"{mean:.4f} over {len(shares)} splits, with a standard error of {error:.4f}."

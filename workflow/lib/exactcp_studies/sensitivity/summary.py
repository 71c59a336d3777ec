"""What the tables share: s_Δ, means over bands of k, and what was not run."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from exactcp_studies.sensitivity.plan import Plan, sensitivity
from exactcp_studies.storage import read_json

# The bands of k in which the published curves were read.
BANDS = {"2": (2, 2), "3–9": (3, 9), "10–50": (10, 50), "51–110": (51, 110)}
CURVE = ["dataset", "mode", "graph"]


def sensitivities(scores: pd.DataFrame, by: Sequence[str], value: str, plans: Mapping[int, Plan]) -> pd.DataFrame:
    """s_Δ of the column `value`, for each group of `by`, each repeat and each Δ."""
    rows = []
    for (*names, repeat), group in scores.groupby([*by, "repeat"], sort=False):
        by_k = dict(zip(group["k"], group[value], strict=True))
        for delta, pairs in plans[repeat].pairs.items():
            rows.append([*names, repeat, delta, sensitivity(by_k, pairs)])
    return pd.DataFrame(rows, columns=[*by, "repeat", "delta", "sensitivity"])


def band_mean(scores: pd.DataFrame, band: str) -> float:
    """The mean sortedness in a band, in which each k of a data set, and then each data set, counts once."""
    inside = scores[scores["k"].between(*BANDS[band])]
    if inside.empty:
        return np.nan
    curves = inside.groupby(["dataset", "k"])["sortedness"].mean()
    return float(curves.groupby("dataset").mean().mean())


def not_run_notes(download_records: Sequence[str], absent: Mapping[str, str]) -> list[str]:
    """A note for each failed download, and for each data set in `absent`, which gives the reason."""
    reasons = {record["dataset"]: record["missing"] for record in map(read_json, download_records)}
    return [f"Not run: {name}. {reason}" for name, reason in {**reasons, **absent}.items() if reason]

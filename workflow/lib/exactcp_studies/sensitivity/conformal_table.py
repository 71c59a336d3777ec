"""The `sensitivity_conformal` table: the least fuzzy k of each data set, and s_Δ of the fuzziness."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from exactcp_studies.formats import format_number
from exactcp_studies.sensitivity.plan import Plan
from exactcp_studies.sensitivity.summary import sensitivities

NOTE = (
    "Fuzziness of full k-NN CP; lower is better. The best k is the best on these test rows: "
    "using it for the same rows voids the coverage guarantee. Choose k on rows set aside for that."
)
_HEADERS = {
    "dataset": "Data set",
    "n_test": "Test rows",
    "best_k": "Best k",
    "best_fuzziness": "Its fuzziness",
    "worst_k": "Worst k",
    "worst_fuzziness": "Its fuzziness",
}


def conformal_table(curves: pd.DataFrame, plans: Mapping[int, Plan], deltas: Sequence[int]) -> pd.DataFrame:
    """A row for each data set. CP has no randomness, so repeats differ only in the values of k they draw."""
    repeated = curves.merge(pd.DataFrame({"repeat": list(plans)}), how="cross")
    changes = sensitivities(repeated, ["dataset"], "fuzziness", plans)
    mean_change = changes.groupby(["dataset", "delta"])["sensitivity"].mean()
    rows = []
    for dataset, curve in curves.groupby("dataset", sort=False):
        by_k = curve.set_index("k")["fuzziness"]
        extremes = [by_k.idxmin(), by_k.min(), by_k.idxmax(), by_k.max()]
        rows.append([dataset, curve["n_test"].iloc[0], *extremes, *(mean_change[dataset, d] for d in deltas)])
    return pd.DataFrame(rows, columns=[*_HEADERS, *(f"s_{delta}" for delta in deltas)])


def shown(table: pd.DataFrame, deltas: Sequence[int]) -> pd.DataFrame:
    """The table as it is printed."""
    return table.map(_text).rename(columns=_HEADERS | {f"s_{delta}": f"s, Δ = {delta}" for delta in deltas})


def _text(cell: Any) -> str:
    return format_number(cell) if isinstance(cell, float) else str(cell)

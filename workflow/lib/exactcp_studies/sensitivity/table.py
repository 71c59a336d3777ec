"""The `sensitivity` table: mean sortedness by band of k beside the published means, and s_Δ."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from exactcp_studies.formats import BLANK
from exactcp_studies.sensitivity.summary import BANDS, CURVE, band_mean
from exactcp_studies.sensitivity.variants import GRAPHS

# Read off the figures in the documentation of multi_mst (github.com/vda-lab/multi_mst).
PUBLISHED = Path(__file__).with_name("published.csv")
ALL = "mean of these"  # no data set can have this name
NOTE = (
    "Mean sortedness in each band of k; higher is better. In brackets, in published mode: "
    "the authors' mean, read off their figures. Failed layouts are counted, and are in no mean."
)
CAVEATS = {
    "horse": "Some of the authors' layouts of horse seem to have failed, so their means are no reference.",
    "mfeat_factors": "mfeat_factors is raw here; the authors' copy was probably standardised.",
}


def sensitivity_table(scores: pd.DataFrame, changes: pd.DataFrame, deltas: Sequence[int]) -> pd.DataFrame:
    """A row for each data set, mode and graph, then the means over the data sets if there are several."""
    published = pd.read_csv(PUBLISHED)
    rows = []
    for dataset, mode, graph, runs in _groups(scores):
        members = runs["dataset"].unique()
        theirs = published[published["dataset"].isin(members) & (published["graph"] == graph)]
        is_comparable = theirs["dataset"].nunique() == len(members)
        row: dict[str, Any] = {"dataset": dataset, "mode": mode, "graph": graph}
        for band, (k_from, _) in BANDS.items():
            row[_column("sortedness", band)] = band_mean(runs, band)
            if is_comparable:
                row[_column("published", band)] = theirs.loc[theirs["k_from"] == k_from, "sortedness"].mean()
        ours = changes.merge(runs[CURVE].drop_duplicates())
        for delta in deltas:
            row[f"s_{delta}"] = ours.loc[ours["delta"] == delta, "sensitivity"].mean()
        rows.append(row | {"layouts": len(runs), "failed": runs["sortedness"].isna().sum()})

    means = [_column(kind, band) for band in BANDS for kind in ("sortedness", "published")]
    return pd.DataFrame(rows, columns=[*CURVE, *means, *(f"s_{delta}" for delta in deltas), "layouts", "failed"])


def shown(table: pd.DataFrame, deltas: Sequence[int]) -> pd.DataFrame:
    """The table as it is printed."""
    columns = {"Data set": table["dataset"], "Mode": table["mode"], "Graph": table["graph"].map(GRAPHS)}
    for band in BANDS:
        ours = table[_column("sortedness", band)]
        theirs = table[_column("published", band)].where(table["mode"] == "published")
        columns[f"k = {band}"] = [_beside(*pair) for pair in zip(ours, theirs, strict=True)]
    for delta in deltas:
        columns[f"s, Δ = {delta}"] = table[f"s_{delta}"].map("{:.4f}".format, na_action="ignore")
    columns["Failed"] = [f"{row.failed} of {row.layouts}" for row in table.itertuples()]
    return pd.DataFrame(columns)


def notes(table: pd.DataFrame) -> list[str]:
    return [NOTE, *(text for dataset, text in CAVEATS.items() if dataset in set(table["dataset"]))]


def _groups(scores: pd.DataFrame) -> Iterator[tuple[str, str, str, pd.DataFrame]]:
    for (dataset, mode, graph), runs in scores.groupby(CURVE, sort=False):
        yield dataset, mode, graph, runs
    if scores["dataset"].nunique() > 1:
        for (mode, graph), runs in scores.groupby(["mode", "graph"], sort=False):
            yield ALL, mode, graph, runs


def _column(kind: str, band: str) -> str:
    return "{}_k{}_{}".format(kind, *BANDS[band])


def _beside(ours: float, theirs: float) -> str:
    text = BLANK if pd.isna(ours) else f"{ours:.3f}"
    return text if pd.isna(theirs) else f"{text} ({theirs:.3f})"

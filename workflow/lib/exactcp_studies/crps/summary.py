"""Our CRPS over that of the best foundation model, for each table and size."""

import pandas as pd

from exactcp_studies.crps.catalogue import FOUNDATION_MODELS, NOT_AVERAGED, PUBLISHED_LINEAR, training_rows
from exactcp_studies.formats import format_number

NOTES = [
    "Means over the splits. The best model is the foundation model with the least published CRPS. The last column is "
    "the CRPS of our linear model over that of the published one, which is near 1 if the data and splits are alike.",
    f"{NOT_AVERAGED} has a class as its target, so it is left out of the geometric means.",
]


def by_table(trials: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each size and table. `ratio` and `linear_ratio` are our means over the published ones."""
    groups = trials.groupby(["rows", "table"], sort=False)
    means = groups[["crps", "linear_crps"]].mean().assign(splits=groups.size())
    theirs = published.set_index(["rows", "table"]).loc[means.index]
    models = theirs[list(FOUNDATION_MODELS)].rename(columns=FOUNDATION_MODELS)
    means["best_model"] = models.idxmin(axis=1)
    means["published_crps"] = models.min(axis=1)
    means["published_linear_crps"] = theirs[PUBLISHED_LINEAR]
    means["ratio"] = means.crps / means.published_crps
    means["linear_ratio"] = means.linear_crps / means.published_linear_crps
    tables = means.reset_index()
    return tables.assign(n=tables.rows.map(training_rows), is_averaged=tables.table != NOT_AVERAGED)


def for_reading(tables: pd.DataFrame) -> pd.DataFrame:
    shown = {
        "Table": tables.table,
        "Training rows": tables.n.map("{:,}".format),
        "Splits": tables.splits,
        "Our CRPS": tables.crps.map(format_number),
        "The best model's (published)": tables.published_crps.map(format_number),
        "Best model": tables.best_model,
        "Ratio": tables.ratio.map("{:.2f}".format),
        "Linear model, ours over theirs": tables.linear_ratio.map("{:.3f}".format),
    }
    return pd.DataFrame(shown)

"""The size with the text over those without it and with the best features made by hand, for each table."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from exactcp_studies.formats import format_number, format_seconds
from exactcp_studies.text.methods import WITH_TEXT, WITHOUT_TEXT

NOTES = [
    'Means over the splits. "By hand" is the recipe of TF-IDF features with the least mean size on that table. '
    "Three values in a cell are those with the text, without it, and by hand. Brackets hold a standard error."
]
_FORMS = ("with_text", "without_text", "by_hand")


def by_table(trials: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(_of_table(part) for _, part in trials.groupby("table", sort=False))


def _of_table(trials: pd.DataFrame) -> dict[str, Any]:
    means = trials.groupby("method")[["size", "coverage", "cpu_seconds"]].mean()
    recipe = means["size"].drop([WITH_TEXT, WITHOUT_TEXT]).idxmin()
    sizes = trials.pivot(index="split", columns="method", values="size")
    row = {**trials.iloc[0][["table", "task", "n"]], "splits": len(sizes), "best_recipe": recipe}
    for form, method in zip(_FORMS, (WITH_TEXT, WITHOUT_TEXT, recipe), strict=True):
        row |= means.loc[method].add_suffix(f"_{form}").to_dict()
        if method != WITH_TEXT:
            row[f"over_{form}"], row[f"over_{form}_error"] = paired_ratio(sizes[WITH_TEXT], sizes[method])
    return row


def paired_ratio(sizes: pd.Series, others: pd.Series) -> tuple[float, float]:
    """Return the ratio of the means over the same splits, and its standard error by the delta method."""
    ratio = sizes.mean() / others.mean()
    return ratio, (sizes - ratio * others).sem() / others.mean()


def for_reading(tables: pd.DataFrame) -> pd.DataFrame:
    def of_each_form(quantity: str, write: Callable[[float], str]) -> pd.Series:
        return tables[[f"{quantity}_{form}" for form in _FORMS]].map(write).agg(" / ".join, axis=1)

    def with_error(column: str) -> pd.Series:
        errors = tables[f"{column}_error"].map(lambda error: f" ({error:.3f})" if pd.notna(error) else "")
        return tables[column].map("{:.3f}".format) + errors

    shown = {
        "Table": tables.table,
        "n": tables.n.map("{:,}".format),
        "Splits": tables.splits,
        "Size": of_each_form("size", format_number),
        "Over that without the text": with_error("over_without_text"),
        "Over that by hand": with_error("over_by_hand"),
        "Best recipe": tables.best_recipe,
        "Coverage": of_each_form("coverage", "{:.3f}".format),
        "Time": of_each_form("cpu_seconds", format_seconds),
    }
    return pd.DataFrame(shown)

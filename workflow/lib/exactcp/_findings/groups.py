"""Coverage within groups of rows, where the guarantee promises nothing unless it was asked to."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from exactcp._evaluation.chance import can_fall_short, fall_short
from exactcp._evaluation.folds import Outcome


def coverage_by_group(outcome: Outcome, groupings: Mapping[str, pd.Series], level: float) -> pd.DataFrame:
    """Return a row for each value of each grouping, as text, with None for a gap.

    A grouping has a value for each held-out row. Only groups that are large enough are `tested`, and `short`
    allows for all of those together.
    """
    groups = [
        (
            name,
            None if pd.isna(value) else str(value),
            len(rows),
            outcome.covered[rows].sum(),
            outcome.size[rows].mean(),
        )
        for name, values in groupings.items()
        for value, rows in pd.Series(range(len(values))).groupby(values.array, dropna=False, observed=True)
    ]
    found = pd.DataFrame(groups, columns=["grouping", "value", "rows", "covered", "mean_size"], dtype=object)
    found = found.astype({"rows": int, "covered": int, "mean_size": float})
    tested, short = can_fall_short(found.rows, level, outcome.worth), np.zeros(len(found), bool)
    short[tested] = fall_short(found.covered[tested], found.rows[tested], level, outcome.worth)
    return found.assign(coverage=found.covered / found.rows, tested=tested, short=short)


def quarters(values: np.ndarray) -> pd.Series:
    """Name each value's quarter. Equal values share one."""
    names = ["lowest quarter", "second quarter", "third quarter", "highest quarter"]
    codes = np.searchsorted(np.quantile(values, [0.25, 0.5, 0.75]), values)
    return pd.Series(pd.Categorical.from_codes(codes, names))

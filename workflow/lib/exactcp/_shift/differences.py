"""The columns in which two tables clearly differ: by much, and by more than chance allows.

The two tests are written out, since `exactcp predict` runs them on new rows and `scipy.stats` is slow to import.
"""

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from exactcp._arrays import Floats, Ints
from exactcp._frames.columns import Columns

FALSE_ALARMS = 0.001
# The share of rows that would have to move, for one column to be spread as the other.
_LEAST_DISTANCE = 0.15
_MOST_ROWS, _LEAST_EXPECTED = 5000, 5


def differing_columns(old: pd.DataFrame, new: pd.DataFrame) -> list[str]:
    """Return their names, the most different first. Each column is tested alone, with Bonferroni's correction."""
    old, new = (table.sample(min(len(table), _MOST_ROWS), random_state=0) for table in (old, new))
    columns, before = Columns.of(old, "table", "the comparison")
    columns, after = columns.read(new, "the comparison")
    distances = {}
    for name, is_category, ours, theirs in zip(
        old.columns, np.asarray(columns.categorical), before.T, after.T, strict=True
    ):
        # A gap counts as the least value.
        distance, p = (_of_categories if is_category else _of_numbers)(
            *(np.nan_to_num(each, nan=-np.inf) for each in (ours, theirs))
        )
        if distance >= _LEAST_DISTANCE and p * old.shape[1] < FALSE_ALARMS:
            distances[name] = distance
    return sorted(distances, key=distances.__getitem__, reverse=True)


def lie_apart(old: pd.Series, new: pd.Series) -> bool:
    """Tell whether many new rows have values that the old ones lack: beyond their range, a new category, or a gap."""
    if isinstance(old.dtype, pd.CategoricalDtype):
        is_within = new.isin(old.unique())
    else:
        is_within = new.between(old.min(), old.max()) | (new.isna() & old.isna().any())
    return bool((~is_within).mean() >= _LEAST_DISTANCE)


def _of_numbers(old: Floats, new: Floats) -> tuple[float, float]:
    """Return the greatest distance between the two distribution functions, and its p-value."""
    cells = np.append(old, new)
    old_below, new_below = (np.sort(side).searchsorted(cells, "right") for side in (old, new))
    distance = np.abs(old_below * len(new) - new_below * len(old)).max() / (len(old) * len(new))
    # The bound of Dvoretzky, Kiefer and Wolfowitz, since the usual formula gives 0 for a row or two out of range.
    return distance, 2 * np.exp(-2 * distance**2 / (1 / len(old) + 1 / len(new)))


def _of_categories(old: Floats, new: Floats) -> tuple[float, float]:
    codes = pd.factorize(np.append(old, new))[0]
    counts = np.array([np.bincount(part, minlength=codes.max() + 1) for part in np.split(codes, [len(old)])])
    fewest = _LEAST_EXPECTED * len(codes) / min(len(old), len(new))
    is_rare = counts.sum(axis=0) < fewest
    counts = np.column_stack([counts[:, ~is_rare], counts[:, is_rare].sum(axis=1)])
    if (counts := counts[:, counts.sum(axis=0) >= fewest]).shape[1] < 2 or not counts.any(axis=1).all():
        return 0, 1
    return np.abs(counts[0] / len(old) - counts[1] / len(new)).sum() / 2, _p_of_independence(counts)


def _p_of_independence(counts: Ints) -> float:
    """Pearson's χ² test on two rows of counts, with Yates's correction where it has one degree of freedom."""
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    degrees = counts.shape[1] - 1
    errors = np.abs(counts - expected)
    if degrees == 1:
        errors = (errors - 0.5).clip(0)
    return chdtrc(degrees, (errors**2 / expected).sum())

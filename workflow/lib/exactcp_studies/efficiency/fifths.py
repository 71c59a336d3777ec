"""Coverage in each fifth of the test rows, which shows whether one kind of row pays for the others."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.typing import DataFrameGroupBy

# The columns of a trial, by what the rows are ranked by.
FIFTHS = {by: [f"coverage_by_{by}_{fifth}" for fifth in range(1, 6)] for by in ("prediction", "size")}
WORST = {by: f"worst_fifth_by_{by}" for by in FIFTHS}


def coverage_by_fifth(covered: NDArray, by: str, values: NDArray) -> dict[str, float]:
    """The test rows come in random order, so a stable sort breaks ties at random."""
    # In single precision, widths that differ only by the rounding of their ends are ties too.
    order = np.argsort(values.astype(np.float32), kind="stable")
    parts = np.array_split(order, len(FIFTHS[by]))
    return {column: covered[part].mean() for column, part in zip(FIFTHS[by], parts, strict=True)}


def worst_fifths(splits: DataFrameGroupBy) -> dict[str, pd.Series]:
    """Each fifth is averaged over the splits first: the least of five noisy shares would be too low."""
    return {WORST[by]: splits[columns].mean().min(axis=1) for by, columns in FIFTHS.items()}

"""Groups of rows within which the level must hold."""

from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Floats
from exactcp._frames.cells import category_texts, hashed
from exactcp._frames.rows import as_pandas, unmasked


def read_groups(groups: Any, n_rows: int) -> pd.Series:
    values = unmasked(as_pandas(groups))
    shape = np.shape(values)
    if shape not in ((n_rows,), (n_rows, 1)):
        raise ValueError(f"groups must hold one value for each of the {n_rows} rows; got the shape {shape}.")
    return pd.DataFrame(values).iloc[:, 0]


def group_numbers(groups: pd.Series) -> Floats:
    """Number groups by their text, as categories are. The rows whose group is missing form one more."""
    codes, texts = category_texts(groups)
    return np.append(hashed(texts), -1)[codes]

"""The default regressor on CLEAR's own splits."""

from collections.abc import Iterator
from time import process_time
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split

from exactcp import FullConformalRegressor
from exactcp.metrics import interval_coverage
from exactcp_studies.clear.catalogue import FIRST_SEED, LEVEL, TEST_SHARE


def trials(X: pd.DataFrame, y: NDArray[np.float64], n_splits: int, seed: int) -> Iterator[dict[str, Any]]:
    """Yield a row for each split. CLEAR divides the training rows further, to calibrate; we get them all."""
    for split in range(n_splits):
        X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=TEST_SHARE, random_state=FIRST_SEED + split)
        model = FullConformalRegressor(random_state=np.random.SeedSequence([seed, split]).generate_state(1).item())
        if split == 0:
            # This loads the compiled code before the clock runs.
            model.fit(X_train[:2000], y_train[:2000]).predict_interval(X_test[:8], LEVEL)
        start = process_time()
        intervals = model.fit(X_train, y_train).predict_interval(X_test, LEVEL)
        yield {
            "split": split,
            "n": len(y_train),
            "cpu_seconds": process_time() - start,
            "width": np.ptp(intervals, axis=1).mean(),
            "coverage": interval_coverage(y_test, intervals),
        }

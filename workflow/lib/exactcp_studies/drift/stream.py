"""Run the monitor on a sample of a data set."""

from typing import Any

import numpy as np
import pandas as pd

from exactcp import DriftMonitor
from exactcp_studies.datasets import Dataset
from exactcp_studies.measures import build_estimator


def monitor_stream(
    data: Dataset, measure: Any, *, learnt_rows: int, training_rows: int, test_rows: int, seed: int
) -> pd.DataFrame:
    """Learn some training rows, then watch more of them and then test rows. Return a row for each that was watched.

    Rows are drawn at random and keep their order, so the sample is exchangeable if the data set is.
    """
    rng = np.random.default_rng(seed)
    train = np.sort(rng.permutation(len(data.y_train))[: learnt_rows + training_rows])
    test = np.sort(rng.permutation(len(data.y_test))[:test_rows])
    learnt, watched = train[:learnt_rows], train[learnt_rows:]
    model = build_estimator(measure, "optimized", random_state=seed, encode=data.is_raw)
    monitor = DriftMonitor(model.fit(data.X_train[learnt], data.y_train[learnt]), random_state=seed)
    monitor.update(
        np.concatenate([data.X_train[watched], data.X_test[test]]),
        np.concatenate([data.y_train[watched], data.y_test[test]]),
    )
    return pd.DataFrame(
        {
            "part": ["training"] * len(watched) + ["test"] * len(test),
            "row": np.concatenate([watched, test]),
            "p": monitor.p_values_,
            "log10_martingale": monitor.log_martingale_ / np.log(10),
            "log10_threshold": monitor.log_threshold_ / np.log(10),
        }
    )

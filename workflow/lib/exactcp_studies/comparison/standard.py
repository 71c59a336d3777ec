"""Time standard CP on a data set, as far as a budget allows."""

from functools import partial
from typing import Any

from exactcp_studies.comparison.predictions import warm_up
from exactcp_studies.datasets import Dataset
from exactcp_studies.measures import build_estimator
from exactcp_studies.stopwatch import time_rows


def time_standard(data: Dataset, measure: Any, budget: float, enough: float, seed: int) -> dict[str, Any]:
    """Return the seconds a row, whether they were measured, and how far the run got."""
    estimator = build_estimator(measure, "standard", random_state=seed, encode=data.is_raw)
    warm_up(estimator, data)
    estimator.fit(data.X_train, data.y_train)
    # The level changes which end points are kept, not the work.
    predict = partial(estimator.predict_interval, confidence_level=0.5) if data.task == "regression" else None
    timing = time_rows(estimator, data.X_test, budget, predict=predict, enough_seconds=enough, seed=seed)
    return {
        "status": timing.status,
        "row_seconds": timing.seconds,
        "rows": timing.rows,
        "refits_timed": timing.refits_timed,
        "refits_per_row": timing.refits_per_row,
        "budget_seconds": budget,
    }

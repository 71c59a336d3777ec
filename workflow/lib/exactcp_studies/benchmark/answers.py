"""What to time for a default measure that is fitted already: each kind of answer, and the plainer one beside it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import cycle
from typing import Any

import pandas as pd

from exactcp._hooks import pilot_threshold
from exactcp_studies.benchmark.clock import Call
from exactcp_studies.benchmark.contest import Contest
from exactcp_studies.benchmark.workloads import MEASURES, Workload, clusters
from exactcp_studies.efficiency.boosted_peers import quantile_models
from exactcp_studies.efficiency.data import draw_split

_QUANTILES = [0.1, 0.5, 0.9]


def of_regressor(load: Workload, table: str) -> Contest:
    """We get the raw rows. LightGBM gets them with their category types set, so it is not timed on a conversion."""
    split = draw_split(table, load.examples, 0, load.seed, load.test_rows)
    model = load.estimator().fit(split.X_train, split.y_train)
    boosters, later, held_out = quantile_models(split, n_estimators=500)
    typed = later[len(held_out) :]

    def boosting(rows: pd.DataFrame) -> list[Any]:
        return [booster.predict(rows) for booster in boosters]

    sides: dict[str, Call] = {
        "predict": partial(model.predict_interval, split.X_test),
        "boosting_predict": partial(boosting, typed),
        "one_row": _row_by_row(model.predict_interval, split.X_test),
        "boosting_row": _row_by_row(boosting, typed),
        "quantiles": partial(model.predict_quantiles, split.X_test, _QUANTILES),
        **_frames(model, split.X_test),
    }
    return Contest(table, load, sides)


def at_pilot_threshold(load: Workload, table: str) -> Contest:
    """The largest table without a pilot, and the same with one more example."""
    threshold = pilot_threshold(MEASURES[load.measure])
    split = draw_split(table, threshold, 0, load.seed, load.test_rows)
    under, over = (load.estimator().fit(split.X_train[:n], split.y_train[:n]) for n in (threshold - 1, threshold))
    if not under.ranked_.all() or over.ranked_.all():
        raise RuntimeError(f"On {table}, the pilot does not begin at {threshold:,} examples.")
    sides: dict[str, Call] = {
        "predict": partial(under.predict_interval, split.X_test),
        "pilot_predict": partial(over.predict_interval, split.X_test),
        **_frames(under, split.X_test),
    }
    return Contest("threshold", replace(load, examples=threshold - 1), sides)


def of_classifier(load: Workload) -> Contest:
    data = clusters(load)
    model = load.estimator().fit(data.X_train, data.y_train)
    sides: dict[str, Call] = {
        "predict_set": partial(model.predict_set, data.X_test),
        "probabilities": partial(model.predict_proba, data.X_test),
    }
    return Contest(f"{load.classes} classes", load, sides)


def _frames(model: Any, rows: pd.DataFrame) -> dict[str, Call]:
    # What explanations learn of a fit is kept, so only the first call pays for it.
    model.predict_frame(rows[:1], explain=True)
    return {"frame": partial(model.predict_frame, rows), "explained": partial(model.predict_frame, rows, explain=True)}


def _row_by_row(predict: Callable[[pd.DataFrame], object], rows: pd.DataFrame) -> Call:
    """Each call gets another row, since a model remembers its last. The rows are cut out before any clock runs."""
    singles = cycle([rows.iloc[[place]] for place in range(len(rows))])
    return lambda: predict(next(singles))

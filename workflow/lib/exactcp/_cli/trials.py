"""The trials that `exactcp evaluate` makes on a table, given its options."""

from argparse import Namespace
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from exactcp._cli import shared
from exactcp._cli.terminal import progress
from exactcp._evaluation.forward import read_times
from exactcp._evaluation.trials import LATER, NEW_IDS, Trials, Tried, if_possible
from exactcp._findings.findings import Findings
from exactcp._frames.timelines import time_of
from exactcp._tabular import LoadedTable


def findings_of(
    table: LoadedTable, estimators: dict[str, Any], options: Namespace, settings: dict[str, Namespace]
) -> Findings:
    """`settings` are the options as each estimator has them."""
    X, y = shared.features(table, options), np.asarray(table.y)
    trials = Trials(
        {name: _with_own_columns(name, estimator, table) for name, estimator in estimators.items()},
        X,
        y,
        options.level,
        options.folds,
        options.max_rows,
        options.seed,
        groups=table.groups,
        details=["prediction", "importances", "p"] if options.report else ["prediction", "importances"],
        progress=partial(progress, "Evaluating"),
    )
    asks_about_time = bool(options.time or options.series or options.horizon)
    tried = Tried() if asks_about_time else _without_time(trials, table, options)
    if later_rows := _trial_of_later_rows(trials, table, options, settings):
        tried = later_rows(tried, is_asked=True) if asks_about_time else if_possible(LATER, tried, later_rows)
    return Findings(table, options.level, **vars(tried))


def _with_own_columns(name: str, estimator: Any, table: LoadedTable) -> Any:
    """Keep the free text that one measure uses from another that takes no words."""
    if shared.takes_words(name) or not shared.texts_of(table):
        return estimator
    own = shared.without_text(table, f"The measure {name}").features
    return make_pipeline(FunctionTransformer(pd.DataFrame.filter, kw_args={"items": own}), estimator)


def _without_time(trials: Trials, table: LoadedTable, options: Namespace) -> Tried:
    tried = trials.of_random_rows()
    if table.ids is None:
        return tried
    of_new_ids = shared.features(table.without_id(), options), table.clusters
    if options.cluster:
        return trials.with_new_ids(tried, *of_new_ids)
    return if_possible(NEW_IDS, tried, trials.with_new_ids, *of_new_ids)


def _trial_of_later_rows(
    trials: Trials, table: LoadedTable, options: Namespace, settings: dict[str, Namespace]
) -> Callable[..., Tried] | None:
    """Return the trial of what `exactcp predict` does with later rows, or None if the table has no time."""
    if table.task == "classification":
        name = options.time or time_of(table.frame)
        if name is None:
            return None
        times = read_times(table.times if options.time else table.frame[name], len(trials.y))
        return partial(trials.with_later_rows, name=name, times=times)
    history = shared.history(table, options)
    if history is None:
        return None
    frame, time, series = history
    forecasters = {name: shared.make_forecaster(name, own, time, series) for name, own in settings.items()}
    return partial(trials.with_forecasts, forecasters=forecasters, frame=frame, horizon=options.horizon)

"""The trials that `exactcp evaluate` makes on a table, given its options."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np

from exactcp._cli import shared
from exactcp._cli.terminal import progress
from exactcp._evaluation.forward import read_times
from exactcp._evaluation.trials import LATER, NEW_IDS, Trials, Tried, if_possible
from exactcp._findings.findings import Findings
from exactcp._frames.dependence import likely_times
from exactcp._tabular import LoadedTable


def findings_of(table: LoadedTable, estimators: dict[str, Any], options: Namespace) -> Findings:
    X, y = shared.features(table, options), np.asarray(table.y)
    trials = Trials(
        estimators,
        X,
        y,
        options.level,
        options.folds,
        options.max_rows,
        options.seed,
        groups=table.groups,
        details=["prediction", "p"] if options.report else ["prediction"],
        progress=partial(progress, "Evaluating"),
    )
    if options.time:
        tried = trials.with_later_rows(Tried(), options.time, read_times(table.times, len(y)), is_asked=True)
        return Findings(table, options.level, **vars(tried))
    tried = trials.of_random_rows()
    if table.ids is not None:
        of_new_ids = shared.features(table.without_id(), options), table.clusters
        if options.cluster:
            tried = trials.with_new_ids(tried, *of_new_ids)
        else:
            tried = if_possible(NEW_IDS, tried, trials.with_new_ids, *of_new_ids)
    if names := likely_times({name: table.frame[name] for name in table.dates}):
        times = read_times(table.frame[names[0]], len(y))
        tried = if_possible(LATER, tried, trials.with_later_rows, names[0], times)
    return Findings(table, options.level, **vars(tried))

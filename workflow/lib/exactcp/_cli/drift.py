"""`exactcp drift`: watch a table's rows, in their order, for a change among themselves or from a saved model's."""

from argparse import Namespace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from exactcp._arrays import Ints
from exactcp._cli import shared
from exactcp._cli.saved import read_model
from exactcp._cli.terminal import batches, progress, tell
from exactcp._drift.monitor import DriftMonitor
from exactcp._estimators.anomaly_detector import ConformalAnomalyDetector
from exactcp._estimators.base import fitted_of
from exactcp._estimators.labels import group_numbers
from exactcp._estimators.target_scales import UNLIMITED
from exactcp._frames.rows import take_rows
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import quoted
from exactcp.measures import SimplifiedKNN

ALARM = 3
"""The exit status for drift: 1 is bad input, and 2 a wrong option."""

# Each row is predicted and then learnt, which the neighbour measures do fastest.
_DEFAULT_MEASURE = {"classification": "knn", "regression": "knn_residual", None: "simplified_knn"}
_WITHOUT_TARGET = ("simplified_knn", "kde")
_ROWS_PER_BATCH = 64


class Watch(NamedTuple):
    estimator: Any
    X: Any
    y: Any
    groups: Any
    row_numbers: Ints


def drift(options: Namespace) -> int:
    """Say whether and where the alarm was raised, and return the exit status."""
    watch = _after_model(options) if options.has_model else _within_table(options)
    n_rows = len(watch.row_numbers)
    monitor = DriftMonitor(watch.estimator, options.false_alarm_rate, random_state=options.seed)
    with progress("Watching", n_rows) as count:
        for rows in batches(n_rows, _ROWS_PER_BATCH):
            y, groups = (None if values is None else values[rows] for values in (watch.y, watch.groups))
            monitor.update(watch.X[rows], y, groups)
            count(rows.stop - rows.start)
            if monitor.alarm_ is not None:
                print(
                    f"Drift: the alarm rose at row {watch.row_numbers[monitor.alarm_]}, after a change there or "
                    f"above. Exchangeable rows raise it with probability at most {options.false_alarm_rate:g}."
                )
                return ALARM
    print(
        f"No drift found in {n_rows:,} rows. The evidence against exchangeability reached "
        f"{np.exp(monitor.log_martingale_.max()):.3g}, and the alarm needs {1 / options.false_alarm_rate:g}."
    )
    return 0


def _within_table(options: Namespace) -> Watch:
    if options.target is None:
        if options.task or options.drop_unlabelled or shared.target_scale(options) != (None, *UNLIMITED):
            raise ValueError("--task, --drop-unlabelled, --log-target and the target's other options need --target.")
        if options.measure not in (None, *_WITHOUT_TARGET):
            raise ValueError(f"Without --target, the measure is {' or '.join(_WITHOUT_TARGET)}.")
    task = None if options.target is None else shared.task_asked_for(options)
    table = _without_dates(shared.read_training(options.table, options, task, [options.measure]))
    name = shared.measure_name(options.measure or _DEFAULT_MEASURE[table.task], table.task)
    estimator = _estimator(name, options)
    tell(table.description)
    what = "the rows" if table.y is None else "the rows and their targets"
    tell(f"watching {what} by the measure {name}")
    return Watch(estimator, shared.features(table, options), table.y, table.groups, table.row_numbers)


def _after_model(options: Namespace) -> Watch:
    """The model's examples are the start of the stream. The file stays as it is."""
    model, options = read_model(options.table, options)
    new = shared.read_later(options.new, model.schema, options, with_target=None)
    estimator = model.estimator
    X = shared.features(new, options)
    groups = new.groups
    rows = np.flatnonzero(~model.are_new(new))
    if len(rows) < len(X):
        why = f"a new {quoted(str(new.cluster))} is unlike the training rows even where nothing has changed"
        if not len(rows):
            raise ValueError(f"{new.source} has no row of a known id, and a row with {why}.")
        tell(f"{len(X) - len(rows):,} row(s) are passed over, since a row with {why}")
    if new.y is None:
        fitted = fitted_of(estimator)
        old, X = fitted.examples_beside(X, new.features)
        watched = _without_dates(shared.without_text(new, "Drift without the target")).features
        old, X = old[watched], X[watched]
        groups = None if groups is None else group_numbers(pd.Series(groups))
        detector = ConformalAnomalyDetector(SimplifiedKNN(), n_jobs=options.cores, encode=not options.raw)
        with progress("Learning"):
            estimator = detector.fit(old, groups=fitted.examples.groups)
    what = "the rows' features alone" if new.y is None else "the rows and their targets"
    tell(f"comparing {what} with the {estimator.n_examples_:,} rows that {options.table} has learnt")
    y, groups = (None if part is None else part[rows] for part in (new.y, groups))
    return Watch(estimator, take_rows(X, rows), y, groups, new.row_numbers[rows])


def _without_dates(table: LoadedTable) -> LoadedTable:
    """Leave out dates and times unless asked for: in a log they rise with the rows, which always raises the alarm."""
    return table.without(lambda column: column.kind in ("date", "time") and not column.asked_for, "a date or time")


def _estimator(name: str, options: Namespace) -> Any:
    if options.target is not None:
        return shared.make_estimator(name, options)
    return ConformalAnomalyDetector(shared.make_measure(name, options), n_jobs=options.cores, encode=not options.raw)

"""`exactcp drift`: watch a table's rows, in their order, for a change."""

from argparse import Namespace
from typing import Any

import numpy as np

from exactcp._cli import shared
from exactcp._cli.terminal import batches, progress, tell
from exactcp._drift.monitor import DriftMonitor
from exactcp._estimators.anomaly_detector import ConformalAnomalyDetector
from exactcp._tabular import LoadedTable

ALARM = 3
"""The exit status for drift: 1 is bad input, and 2 a wrong option."""

# Each row is predicted and then learnt, which the neighbour measures do fastest.
_DEFAULT_MEASURE = {"classification": "knn", "regression": "knn_residual", None: "simplified_knn"}
_WITHOUT_TARGET = ("simplified_knn", "kde")
_ROWS_PER_BATCH = 64


def drift(options: Namespace) -> int:
    """Say whether and where the alarm was raised, and return the exit status."""
    if options.target is None:
        if options.task or options.log_target or options.drop_unlabelled:
            raise ValueError("--task, --log-target and --drop-unlabelled need --target.")
        if options.measure not in (None, *_WITHOUT_TARGET):
            raise ValueError(f"Without --target, the measure is {' or '.join(_WITHOUT_TARGET)}.")
    task = None if options.target is None else shared.task_asked_for(options)
    table = _without_dates(shared.read_training(options.table, options, task))
    name = shared.measure_name(options.measure or _DEFAULT_MEASURE[table.task], table.task)
    monitor = DriftMonitor(_estimator(name, options), options.false_alarm_rate, random_state=options.seed)
    tell(table.description)
    tell(f"watching the rows{' and their targets' * (table.y is not None)} by the measure {name}")

    X, n_rows = shared.features(table, options), len(table.row_numbers)
    with progress("Watching", n_rows) as count:
        for rows in batches(n_rows, _ROWS_PER_BATCH):
            y, groups = (None if values is None else values[rows] for values in (table.y, table.groups))
            monitor.update(X[rows], y, groups)
            count(rows.stop - rows.start)
            if monitor.alarm_ is not None:
                print(
                    f"Drift: the alarm rose at row {table.row_numbers[monitor.alarm_]}, after a change there or "
                    f"above. Exchangeable rows raise it with probability at most {options.false_alarm_rate:g}."
                )
                return ALARM
    print(
        f"No drift found in {n_rows:,} rows. The evidence against exchangeability reached "
        f"{np.exp(monitor.log_martingale_.max()):.3g}, and the alarm needs {1 / options.false_alarm_rate:g}."
    )
    return 0


def _without_dates(table: LoadedTable) -> LoadedTable:
    """Leave out dates and times unless asked for: in a log they rise with the rows, which always raises the alarm."""
    return table.without(lambda column: column.kind in ("date", "time") and not column.asked_for, "a date or time")


def _estimator(name: str, options: Namespace) -> Any:
    if options.target is not None:
        return shared.make_estimator(name, options)
    return ConformalAnomalyDetector(shared.make_measure(name, options), n_jobs=options.cores, encode=not options.raw)

"""Classes in time. The latest rows are answered and then learnt, which tunes the level, and the others only learnt."""

from typing import Any

import numpy as np
from sklearn.base import clone

from exactcp._adaptive.conformal import AdaptiveConformal, go_on_with
from exactcp._arrays import Ints
from exactcp._cli.terminal import Tell, progress
from exactcp._evaluation.forward import latest_fold, read_times, walk_forward
from exactcp._frames.rows import take_rows
from exactcp._tabular import LoadedTable

_ROWS_TO_FIND_THE_LEVEL = 300


def start(estimator: Any, X: Any, train: LoadedTable, level: float, tell: Tell) -> tuple[AdaptiveConformal, Ints]:
    """Return the stream, and the order in which it has learnt the rows."""
    y = np.asarray(train.y)
    times = read_times(train.times, len(X))
    fold = latest_fold(times, _ROWS_TO_FIND_THE_LEVEL)
    with progress("Finding the level", len(fold.test)) as count:
        outcome, stream = walk_forward(estimator, X, y, times, fold, level, groups=train.groups, report=count)
    rest = np.delete(np.arange(len(y)), np.concatenate(fold))
    _learn(stream, X, train, rest)
    tell(f"a pass over the last {len(fold.test):,} training rows covered {outcome.covered.mean():.1%} of them")
    # The stream has a model of its own by now, and a file need not hold the first one too.
    return stream.set_params(model=clone(estimator)), np.concatenate([*fold, rest])


def go_on(stream: AdaptiveConformal, X: Any, more: LoadedTable, since: Any) -> Ints:
    """Return the order in which the stream has learnt the rows."""
    times = np.asarray(more.times)
    early = times < since
    if early.any():
        raise ValueError(
            f"{more.source}, row {more.row_numbers[early.argmax()]} is from before the model's latest row. Leave out "
            "the rows that it has already, or fit it again on all."
        )
    order = np.argsort(times, kind="stable")
    latest = order[-_ROWS_TO_FIND_THE_LEVEL:]
    first = times[order].searchsorted(times[latest[0]])
    before, judged, after = np.split(order, [first, first + _ROWS_TO_FIND_THE_LEVEL])
    features, y, groups = _taken(X, more, judged)
    with progress("Finding the level"):
        # Asked before any is learnt, so that the level follows the misses of the answers that `predict` wrote.
        stream.predict_frame(features, groups=groups)
        _learn(stream, X, more, before)
        stream.update(features, y, groups)
        _learn(stream, X, more, after)
    return order


def _taken(X: Any, table: LoadedTable, rows: Ints) -> list[Any]:
    return [None if part is None else take_rows(part, rows) for part in (X, table.y, table.groups)]


def _learn(stream: AdaptiveConformal, X: Any, table: LoadedTable, rows: Ints) -> None:
    if len(rows):
        features, y, groups = _taken(X, table, rows)
        go_on_with(stream, stream.model_.partial_fit(features, y, groups=groups))

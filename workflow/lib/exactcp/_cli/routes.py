"""Which model answers which rows of the new table: by their ids, their time, and the shift between the tables."""

from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from exactcp._adaptive.conformal import AdaptiveConformal
from exactcp._arrays import Bools, Floats
from exactcp._cli import shared
from exactcp._cli.terminal import progress
from exactcp._estimators.copies import first_of_each
from exactcp._evaluation.forward import latest_fold, read_times, walk_forward
from exactcp._frames.rows import take_rows
from exactcp._shift.differences import differing_columns
from exactcp._shift.weights import shift_weights
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import listed, quoted

Tell = Callable[[str], None]
_ROWS_TO_FIND_THE_LEVEL = 300


class Route(NamedTuple):
    rows: Bools
    X: Any  # of all new rows, as are the weights
    weights: Floats | None
    estimator: Any
    stream: AdaptiveConformal | None = None


def routes(estimator: Any, train: LoadedTable, new: LoadedTable, options: Namespace, tell: Tell) -> list[Route]:
    """Fit a copy of the estimator for the rows of known ids, and one for the others, and say what was done."""
    weights = new_weights = None
    if options.shift:
        with progress("Weighing"):
            weights, new_weights = shift_weights(train.without_id().frame, new.without_id().frame, options.seed)
    elif train.times is None:
        _tell_of_shift(train, new, tell)
    found, is_new = [], _of_new_ids(train, new, tell)
    if not is_new.all():
        X, X_new = shared.features(train, options), shared.features(new, options)
        if train.times is None:
            with progress("Learning"):
                fitted = clone(estimator).fit(X, train.y, train.groups, weights=weights)
            found.append(Route(~is_new, X_new, new_weights, fitted))
        else:
            stream = _stream(estimator, X, train, options, tell)
            found.append(Route(~is_new, X_new, None, stream._present().weighted(), stream))
        if (members := found[0].estimator._state.members) is not None:
            tell(f"{len(X) - len(members):,} rows are copies of others, beyond chance, and are left out")
    if is_new.any():
        X, X_new = (shared.features(table.without_id(), options) for table in (train, new))
        with progress("Learning"):
            fitted = clone(estimator).fit(X, train.y, train.groups, weights=weights, clusters=train.clusters)
        found.append(Route(is_new, X_new, new_weights, fitted))
    if options.shift:
        fitted = found[0].estimator
        tell(
            f"under the weights, the {fitted.ranked_.sum():,} ranked rows are worth {fitted.effective_size_:,.0f}. "
            "The weights are estimates, so the level holds approximately"
        )
    return found


def _of_new_ids(train: LoadedTable, new: LoadedTable, tell: Tell) -> Bools:
    if train.ids is None:
        return np.zeros(len(new.row_numbers), bool)
    name, known = quoted(str(train.cluster)), set(train.ids) - {""}
    is_new = (
        np.array([each not in known for each in new.ids]) if new.ids is not None else np.ones(len(new.clusters), bool)
    )
    said = f"the training rows share {len(known):,} values of {name}"
    if new.ids is None:
        tell(f"{said}. {new.source} lacks that column, so each row is answered as one of a new cluster")
    else:
        tell(
            f"{said}. {np.sum(~is_new):,} new row(s) have a known one, and {is_new.sum():,} are answered as rows of "
            "new clusters"
        )
    return is_new


def _stream(estimator: Any, X: Any, train: LoadedTable, options: Namespace, tell: Tell) -> AdaptiveConformal:
    y, times = np.asarray(train.y), read_times(train.times, len(X))
    fold = latest_fold(times, _ROWS_TO_FIND_THE_LEVEL)
    with progress("Finding the level", len(fold.test)) as count:
        outcome, stream = walk_forward(estimator, X, y, times, fold, options.level, groups=train.groups, report=count)
    if len(rest := np.delete(np.arange(len(y)), np.concatenate(fold))):
        groups = None if train.groups is None else train.groups[rest]
        stream._course = replace(
            stream._course, model=stream.model_.partial_fit(take_rows(X, rest), y[rest], groups=groups)
        )
    tell(
        f"a pass over the last {len(fold.test):,} training rows covered {outcome.covered.mean():.1%}, and ends on the "
        f"working level {stream.level_:.3f}. That suits the next rows, so run this again as their outcomes arrive"
    )
    return stream


def _tell_of_shift(train: LoadedTable, new: LoadedTable, tell: Tell) -> None:
    def independent_rows(table: LoadedTable) -> Any:
        frame, order = table.without_id().frame, np.random.default_rng(0).permutation(len(table.row_numbers))
        return frame if table.ids is None else frame.iloc[order[first_of_each(table.clusters[order])]]

    if names := differing_columns(independent_rows(train), independent_rows(new)):
        dates = [name for name in shared.likely_times(train) if name in names]
        mend = (
            f"If they come later, add --time {quoted(dates[0])}"
            if dates
            else "--shift weighs the training rows to match"
        )
        tell(
            f"the new rows clearly differ from the training rows in {listed(names)}, so the level may not hold. {mend}"
        )

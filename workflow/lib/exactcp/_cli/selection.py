"""The rows of the new table that `exactcp predict` selects."""

from argparse import Namespace

import numpy as np

from exactcp._arrays import Bools
from exactcp._cli import shared
from exactcp._cli.answers import NewRows
from exactcp._cli.model import TableModel
from exactcp._cli.terminal import Tell, progress
from exactcp._estimators.base import fitted_of
from exactcp._estimators.selection import goal_of_label, goal_of_threshold, select
from exactcp._frames.spellings import spelling_key
from exactcp._jit.threads import count_threads
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import listed, quoted

COLUMN = "selected"
_DEFAULT_RATE = 0.1
_NEEDS = "A selection needs new rows that are drawn like the old"


def is_selecting(options: Namespace) -> bool:
    is_asked = any(each is not None for each in (options.above, options.below, options.select))
    if options.false_discovery_rate and not is_asked:
        raise ValueError("--false-discovery-rate needs --above, --below or --select.")
    if is_asked and options.shift:
        raise ValueError(f"{_NEEDS}, so it takes no --shift.")
    return is_asked


def check_selectable(model: TableModel, new: NewRows) -> None:
    """Refuse a selection whose rate would not hold."""
    if model.is_stream:
        raise ValueError(f"{_NEEDS}, so it takes no --time that makes the model a stream.")
    if new.is_later.all():
        name = quoted(str(model.history.time))
        raise ValueError(
            f"{_NEEDS}, but all rows of {new.table.source} are later in {name}. Go by the intervals of their forecasts "
            f"or, if nothing changes with time, fit with --ignore {name} and without --time."
        )


def selected_rows(model: TableModel, new: NewRows, options: Namespace, tell: Tell) -> Bools:
    """No rate holds for later rows, so the selection is among the others."""
    selected = np.zeros(len(new.is_later), bool)
    selected[~new.is_later] = _selected(model, new.others, options, tell)
    if new.is_later.any():
        tell(f"the {new.is_later.sum():,} row(s) that are forecast cannot be selected, since no rate holds for them")
    return selected


def _selected(model: TableModel, new: LoadedTable, options: Namespace, tell: Tell) -> Bools:
    rate = options.false_discovery_rate or _DEFAULT_RATE
    fitted = fitted_of(model.of_new_ids if model.estimator is None else model.estimator)
    if new.labels:
        goal = goal_of_label(fitted, _label(options.select, new))
    else:
        goal = goal_of_threshold(fitted, options.above, options.below)

    X = shared.features(new, options)
    by_ids = model.by_ids()
    with progress("Selecting"):
        if by_ids is None:
            selected = select(fitted, X, new.groups, goal, rate, count_threads(options.cores))
        else:
            selected = by_ids.select(X, new.ids, goal, rate, new.groups)
    within = f" within each {quoted(new.group.name)}" if new.group else ""
    tell(f"{selected.sum():,} row(s) are selected, at a false discovery rate of {rate:g}{within}")
    return selected


def _label(typed: str, table: LoadedTable) -> str:
    alike = [label for label in table.labels if spelling_key(label) == spelling_key(typed)]
    if typed not in alike and len(alike) != 1:
        raise ValueError(f"--select {quoted(typed)}: the labels are {listed(table.labels)}.")
    return typed if typed in alike else alike[0]

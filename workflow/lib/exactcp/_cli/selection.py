"""The rows of the new table that `exactcp predict` selects."""

from argparse import Namespace

from exactcp._arrays import Bools
from exactcp._cli import shared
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


def is_selecting(options: Namespace) -> bool:
    """Tell whether a selection is asked for, and refuse one whose rate would not hold."""
    is_asked = any(each is not None for each in (options.above, options.below, options.select))
    if options.false_discovery_rate and not is_asked:
        raise ValueError("--false-discovery-rate needs --above, --below or --select.")
    if is_asked and (options.time or options.shift):
        raise ValueError("A selection needs new rows that are drawn like the old, so it takes no --time or --shift.")
    return is_asked


def selected_rows(model: TableModel, new: LoadedTable, options: Namespace, tell: Tell) -> Bools:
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

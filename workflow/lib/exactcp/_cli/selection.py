"""The rows of the new table that `exactcp predict` selects."""

from argparse import Namespace

import numpy as np

from exactcp._arrays import Bools
from exactcp._cli.routes import Route
from exactcp._cli.terminal import Tell, progress
from exactcp._frames.rows import take_rows
from exactcp._frames.spellings import spelling_key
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


def selected_rows(routes: list[Route], new: LoadedTable, options: Namespace, tell: Tell) -> Bools:
    """The share of false ones in two selections is at most the sum of theirs, so two routes divide the rate."""
    rate, selected = options.false_discovery_rate or _DEFAULT_RATE, np.zeros(len(new.row_numbers), bool)
    goal = {"label": _label(options.select, new)} if new.labels else {"above": options.above, "below": options.below}
    for route in routes:
        rows = np.flatnonzero(route.rows)
        if route.estimator._state.examples.clusters is not None and len(set(new.clusters[rows])) < len(rows):
            raise ValueError(
                f"In {new.source}, several rows share a new value of {quoted(str(new.cluster))}. They would be right "
                "or wrong together, for which no rate is proven. Keep one row for each new value."
            )
        groups = None if new.groups is None else new.groups[rows]
        with progress("Selecting"):
            selected[rows] = route.estimator.select(
                take_rows(route.X, rows), **goal, false_discovery_rate=rate * len(rows) / len(selected), groups=groups
            )
    within = f" within each {quoted(new.group.name)}" if new.group else ""
    tell(f"{selected.sum():,} row(s) are selected, at a false discovery rate of {rate:g}{within}")
    return selected


def _label(typed: str, table: LoadedTable) -> str:
    alike = [label for label in table.labels if spelling_key(label) == spelling_key(typed)]
    if typed not in alike and len(alike) != 1:
        raise ValueError(f"--select {quoted(typed)}: the labels are {listed(table.labels)}.")
    return typed if typed in alike else alike[0]

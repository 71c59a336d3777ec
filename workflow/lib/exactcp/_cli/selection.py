"""The rows of the new table that `exactcp predict` selects."""

from argparse import Namespace
from collections.abc import Iterator
from typing import Any

import numpy as np

from exactcp._arrays import Bools, Ints
from exactcp._cli import shared
from exactcp._cli.model import TableModel
from exactcp._cli.terminal import Tell, progress
from exactcp._estimators.ids import are_drawn_alike, selecting_among
from exactcp._frames.ids import count_mates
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


def selected_rows(model: TableModel, new: LoadedTable, options: Namespace, tell: Tell) -> Bools:
    """The share of false ones in two selections is at most the sum of theirs, so known and new ids divide the rate."""
    rate, selected = options.false_discovery_rate or _DEFAULT_RATE, np.zeros(len(new.row_numbers), bool)
    goal = {"label": _label(options.select, new)} if new.labels else {"above": options.above, "below": options.below}
    for rows, estimator, table in _parts(model, new):
        X, groups = take_rows(shared.features(table, options), rows), None if new.groups is None else new.groups[rows]
        with progress("Selecting"):
            share = rate * len(rows) / len(selected)
            selected[rows] = estimator.select(X, **goal, false_discovery_rate=share, groups=groups)
    within = f" within each {quoted(new.group.name)}" if new.group else ""
    tell(f"{selected.sum():,} row(s) are selected, at a false discovery rate of {rate:g}{within}")
    return selected


def _parts(model: TableModel, new: LoadedTable) -> Iterator[tuple[Ints, Any, LoadedTable]]:
    """Yield the rows of known ids and those of new ids, each with its estimator and the table as that reads it.

    All new rows join the bag at once, so an example shares its id if a new row has it too.
    """
    if model.ids is None:
        yield np.arange(len(new.row_numbers)), model.estimator, new
        return
    is_new, n_examples = model.are_new(new), len(model.ids)
    if len(set(new.clusters[is_new])) < is_new.sum():
        raise ValueError(
            f"In {new.source}, several rows share a new value of {quoted(str(new.cluster))}. They would be right "
            "or wrong together, for which no rate is proven. Keep one row for each new value."
        )
    ids = model.ids if new.ids is None else np.append(model.ids, new.ids)
    is_alone = count_mates(ids, ids) <= 1
    if not is_new.all():
        yield np.flatnonzero(~is_new), selecting_among(model.estimator, ~is_alone[:n_examples]), new
    if is_new.any():
        estimator = model.of_new_ids
        if new.ids is not None and are_drawn_alike(is_alone, np.arange(len(ids)) >= n_examples):
            estimator = selecting_among(estimator, is_alone[:n_examples][~np.isnan(model.ids)])
        yield np.flatnonzero(is_new), estimator, new.without_id()


def _label(typed: str, table: LoadedTable) -> str:
    alike = [label for label in table.labels if spelling_key(label) == spelling_key(typed)]
    if typed not in alike and len(alike) != 1:
        raise ValueError(f"--select {quoted(typed)}: the labels are {listed(table.labels)}.")
    return typed if typed in alike else alike[0]

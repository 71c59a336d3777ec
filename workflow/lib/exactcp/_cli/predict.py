"""`exactcp predict`: from two tables to a CSV of sets or intervals."""

from argparse import Namespace

import numpy as np
from numpy.typing import NDArray

from exactcp._cli import shared
from exactcp._cli.answers import Intervals, Sets
from exactcp._cli.output import csv_file
from exactcp._cli.routes import Route, routes
from exactcp._cli.terminal import batches, progress, tell
from exactcp._frames.rows import take_rows
from exactcp._tabular import LoadedTable, read_matching
from exactcp._tabular.errors import quoted
from exactcp._tabular.files import STANDARD_STREAM
from exactcp._tabular.writer import write_header, write_rows

_CELLS_PER_BATCH = 500_000


def predict(options: Namespace) -> None:
    """Fit on the training table and write a row for each row of the new one."""
    task = shared.task_asked_for(options)
    if options.time and options.shift:
        raise ValueError("Use --time for later rows or --shift for another population, but not both.")
    with csv_file(options.output, inputs=[options.train, options.new]) as file:
        train, new = _read_tables(options, task)
        name = shared.measure_name(options.measure or "auto", train.task)
        estimator = shared.make_estimator(name, options)
        answers = Sets(estimator, train, options) if train.task == "classification" else Intervals(options)
        if clash := set(answers.names) & new.kept.keys():
            raise ValueError(f"--keep {clash.pop()}: the output has a column of that name. Rename it.")

        # Empty rows keep their places, so that the answers can be pasted beside the table.
        empty_before = np.diff(new.row_numbers, prepend=new.first_row - 1) - 1
        # Nothing is said until all is fitted, so that an error stands alone.
        notes: list[str] = []
        found, n_rows = routes(estimator, train, new, options, notes.append), len(new.row_numbers)
        _tell_choices(train, new, name, options)
        for note in notes:
            tell(note)
        with progress("Predicting", n_rows) as count:
            for rows in batches(n_rows, max(1, _CELLS_PER_BATCH // len(answers.names))):
                blocks = _blocks(answers, found, new, rows)
                if rows.start == 0:
                    write_header(file, [*new.kept, *answers.names])
                kept = [cells[rows].combine_chunks() for cells in new.kept.values()]
                write_rows(file, [*kept, *blocks], empty_before[rows])
                file.flush()
                count(rows.stop - rows.start)


def _blocks(answers: Sets | Intervals, found: list[Route], new: LoadedTable, batch: slice) -> list[NDArray]:
    parts, places = [], []
    for route in found:
        if len(rows := batch.start + np.flatnonzero(route.rows[batch])):
            groups, weights = (None if each is None else each[rows] for each in (new.groups, route.weights))
            parts.append(
                answers.blocks(route.estimator, route.stream, take_rows(route.X, rows), groups=groups, weights=weights)
            )
            places.append(rows)
    order = np.argsort(np.concatenate(places))
    return [np.concatenate(blocks)[order] for blocks in zip(*parts, strict=True)]


def _read_tables(options: Namespace, task: str | None) -> tuple[LoadedTable, LoadedTable]:
    if len(options.sheet) > 2:
        raise ValueError("--sheet can be given twice at most: for TRAIN and for NEW.")
    if options.train == options.new == STANDARD_STREAM:
        raise ValueError("Only one of TRAIN and NEW can be standard input.")
    train = shared.read_training(options.train, options, task)
    with progress("Reading"):
        return train, read_matching(options.new, train, keep=options.keep, **shared.file_options(options, last=True))


def _tell_choices(train: LoadedTable, new: LoadedTable, name: str, options: Namespace) -> None:
    tell(train.description)
    for line in new.likely_gaps():
        tell(f"in {new.source}, {line}")
    gaps = sum(column.gaps for column in new.columns)
    encoded = not options.raw and not shared.takes_tables(name)
    within = f" within each {quoted(train.group.name)}" if train.group else ""
    tell(
        f"{train.task} of {len(new.row_numbers):,} row(s){f' with {gaps:,} gap(s)' if gaps else ''} "
        f"at level {options.level}{within}, by the measure {name}{' on encoded columns' * encoded}"
    )

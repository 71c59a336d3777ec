"""`exactcp predict`: from a table or a saved model, and a new table, to a CSV of sets or intervals."""

from argparse import Namespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exactcp._arrays import Floats
from exactcp._cli import shared
from exactcp._cli.answers import Intervals, Sets
from exactcp._cli.model import TableModel
from exactcp._cli.output import csv_file
from exactcp._cli.routes import Route, fitted_model, routes, tell_of_routes
from exactcp._cli.saved import read_model
from exactcp._cli.selection import COLUMN, is_selecting, selected_rows
from exactcp._cli.terminal import batches, progress, tell
from exactcp._frames.rows import take_rows
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import quoted
from exactcp._tabular.files import STANDARD_STREAM
from exactcp._tabular.writer import write_header, write_rows

_CELLS_PER_BATCH = 500_000
Prepared = tuple[LoadedTable, Sets | Intervals, TableModel, Floats | None, Namespace]


def predict(options: Namespace) -> None:
    """Write a row for each row of the new table, from a training table or a saved model."""
    if options.time and options.shift:
        raise ValueError("Use --time for later rows or --shift for another population, but not both.")
    with csv_file(options.output, inputs=[options.train, options.new]) as file:
        # Nothing is said until all is fitted, so that an error stands alone.
        notes: list[str] = []
        new, answers, model, weights, options = (_from_model if options.has_model else _from_table)(options, notes)
        found = routes(model, new, options, weights)
        tell_of_routes(model, found, new, notes.append)
        selected = [selected_rows(model, new, options, notes.append)] if is_selecting(options) else []
        for note in notes:
            tell(note)

        # Empty rows keep their places, so that the answers can be pasted beside the table.
        empty_before = np.diff(new.row_numbers, prepend=new.first_row - 1) - 1
        with progress("Predicting", n_rows := len(new.row_numbers)) as count:
            for rows in batches(n_rows, max(1, _CELLS_PER_BATCH // len(answers.names))):
                blocks = [*_blocks(answers, found, new, rows), *(column[rows] for column in selected)]
                if rows.start == 0:
                    write_header(file, [*new.kept, *answers.names, *[COLUMN] * len(selected)])
                kept = [cells[rows].combine_chunks() for cells in new.kept.values()]
                write_rows(file, [*kept, *blocks], empty_before[rows])
                file.flush()
                count(rows.stop - rows.start)


def _from_table(options: Namespace, notes: list[str]) -> Prepared:
    task = shared.task_asked_for(options)
    if len(options.sheet) > 2:
        raise ValueError("--sheet can be given twice at most: for TRAIN and for NEW.")
    if options.train == options.new == STANDARD_STREAM:
        raise ValueError("Only one of TRAIN and NEW can be standard input.")
    train = shared.read_training(options.train, options, task)
    new = shared.read_later(options.new, train, options, keep=options.keep)
    estimator = shared.make_estimator(shared.measure_name(options.measure, train.task), options)
    answers = _answers(estimator, new, options)
    notes += [train.description, *_choices(new, options)]
    model, weights = fitted_model(estimator, train, new, options, notes.append)
    return new, answers, model, weights, options


def _from_model(options: Namespace, notes: list[str]) -> Prepared:
    if options.shift:
        raise ValueError("--shift fits a model for these very rows, so it needs the training table and no saved model.")
    model, _, options = read_model(options.train, options)
    shared.task_asked_for(options)
    new = shared.read_later(options.new, model.schema, options, keep=options.keep)
    notes += [f"{options.train} has learnt {model.estimator.n_examples_:,} rows", *_choices(new, options)]
    return new, _answers(model.estimator, new, options), model, None, options


def _answers(estimator: Any, new: LoadedTable, options: Namespace) -> Sets | Intervals:
    answers = Sets(estimator, new, options) if new.task == "classification" else Intervals(options)
    if clash := {*answers.names, *[COLUMN] * is_selecting(options)} & new.kept.keys():
        raise ValueError(f"--keep {clash.pop()}: the output has a column of that name. Rename it.")
    return answers


def _blocks(answers: Sets | Intervals, found: list[Route], new: LoadedTable, batch: slice) -> list[NDArray]:
    parts, places = [], []
    for route in found:
        if len(rows := batch.start + np.flatnonzero(route.rows[batch])):
            groups, weights = (None if each is None else each[rows] for each in (new.groups, route.weights))
            parts.append(
                answers.blocks(route.rankings, route.stream, take_rows(route.X, rows), groups=groups, weights=weights)
            )
            places.append(rows)
    order = np.argsort(np.concatenate(places))
    return [np.concatenate(blocks)[order] for blocks in zip(*parts, strict=True)]


def _choices(new: LoadedTable, options: Namespace) -> list[str]:
    name, gaps = shared.measure_name(options.measure, new.task), sum(column.gaps for column in new.columns)
    encoded = not options.raw and not shared.takes_tables(name)
    within = f" within each {quoted(new.group.name)}" if new.group else ""
    return [
        *(f"in {new.source}, {line}" for line in new.likely_gaps()),
        f"{new.task} of {len(new.row_numbers):,} row(s){f' with {gaps:,} gap(s)' if gaps else ''} "
        f"at level {options.level}{within}, by the measure {name}{' on encoded columns' * encoded}",
    ]

"""`exactcp predict`: from a table or a saved model, and a new table, to a CSV of sets or intervals."""

from argparse import Namespace
from itertools import chain
from typing import Any, TextIO

import numpy as np

from exactcp._arrays import Bools
from exactcp._cli import shared
from exactcp._cli.answers import Answers, NewRows
from exactcp._cli.example_names import ExampleNames
from exactcp._cli.model import TableModel
from exactcp._cli.output import csv_file
from exactcp._cli.remarks import count_outside, tell_of_new_rows, tell_of_outside, tell_of_unbounded
from exactcp._cli.saved import read_model
from exactcp._cli.selection import COLUMN, check_selectable, is_selecting, selected_rows
from exactcp._cli.terminal import batches, progress, tell
from exactcp._cli.unusual import tell_of_unusual
from exactcp._estimators.answer_frames import Layout
from exactcp._shift.weights import shift_weights
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import quoted
from exactcp._tabular.files import STANDARD_STREAM
from exactcp._tabular.writer import blocks_of, write_header, write_rows


def predict(options: Namespace) -> None:
    """Write a row for each row of the new table, from a training table or a saved model."""
    with csv_file(options.output, inputs=[options.train, options.new]) as file:
        # Nothing is said until all is fitted, so that an error stands alone.
        notes: list[str] = []
        answers = _from_model(options, notes) if options.has_model else _from_table(options, notes)
        model, new, options = answers.model, answers.new, answers.options
        tell_of_new_rows(model, new, options, notes.append)
        selected = selected_rows(model, new, options, notes.append) if is_selecting(options) else None
        tell_of_unusual(answers, notes.append)
        if answers.example_names is not None:
            notes.append(answers.example_names.meaning)
        for note in notes:
            tell(note)
        if new.is_later.any():
            tell_of_unbounded(answers.forecasts, model.history, tell)
        _write_answers(file, answers, selected)


def _write_answers(file: TextIO, answers: Answers, selected: Bools | None) -> None:
    new = answers.new.table
    n_rows = len(new.row_numbers)
    # Empty rows keep their places, so that the answers can be pasted beside the table.
    empty_before = np.diff(new.row_numbers, prepend=new.first_row - 1) - 1
    n_outside = 0
    with progress("Predicting", n_rows) as count:
        for rows in batches(n_rows, answers.largest_batch):
            frame = answers.of(rows)
            n_outside += count_outside(frame)
            if selected is not None:
                frame.insert(len(answers.layout.names), COLUMN, selected[rows])
            if rows.start == 0:
                write_header(file, [*new.kept, *frame.columns])
            kept = [cells[rows].combine_chunks() for cells in new.kept.values()]
            write_rows(file, [*kept, *blocks_of(frame)], empty_before[rows])
            file.flush()
            count(rows.stop - rows.start)
    tell_of_outside(n_outside, tell)


def _from_table(options: Namespace, notes: list[str]) -> Answers:
    """Fit just the models that the new rows need."""
    task = shared.task_asked_for(options)
    if len(options.sheet) > 2:
        raise ValueError("--sheet can be given twice at most: for TRAIN and for NEW.")
    if options.train == options.new == STANDARD_STREAM:
        raise ValueError("Only one of TRAIN and NEW can be standard input.")
    train = shared.read_training(options.train, options, task, [options.measure])
    model = TableModel.blank(train, options)
    if model.is_stream and options.shift:
        raise ValueError("For classes, use --time for later rows or --shift for another population, but not both.")
    new = _new_rows(model, options)
    estimator = shared.make_estimator(shared.measure_name(options.measure, train.task), options)
    layout = _layout(estimator, new.table, options)
    notes += [train.description, *_choices(new.table, options)]

    if new.is_later.any():
        model.fit_for_later_rows(options)
    if new.is_later.all():
        return Answers(model, new, layout, options, example_names=_example_names(model, options, train))
    weights, new_weights = None, None
    if options.shift:
        old, now = (shared.without_text(table.without_id(), "--shift").frame for table in (train, new.others))
        with progress("Weighing"):
            weights, new_weights = shift_weights(old, now, options.seed)
    is_new = model.are_new(new.others)
    if model.is_stream or new.others.ids is None or not is_new.all():
        model.fit_for_known_ids(estimator, train, options, notes.append, weights)
    if is_new.any():
        model.fit_for_new_ids(estimator, train, options, weights)
    return Answers(model, new, layout, options, new_weights, _example_names(model, options, train))


def _from_model(options: Namespace, notes: list[str]) -> Answers:
    if options.shift:
        raise ValueError("--shift fits a model for these very rows, so it needs the training table and no saved model.")
    model, options = read_model(options.train, options)
    shared.task_asked_for(options)
    new = _new_rows(model, options)
    layout = _layout(model.estimator, new.table, options)
    notes += [f"{options.train} has learnt {model.estimator.n_examples_:,} rows", *_choices(new.table, options)]
    model.fit_again_for(new.later, new.others, options)
    return Answers(model, new, layout, options, example_names=_example_names(model, options))


def _example_names(model: TableModel, options: Namespace, train: LoadedTable | None = None) -> ExampleNames | None:
    return ExampleNames(model.source.row_numbers, model.source.updates, train) if options.explain else None


def _new_rows(model: TableModel, options: Namespace) -> NewRows:
    table = shared.read_later(options.new, model.schema, options, keep=options.keep, with_time=not model.is_stream)
    new = NewRows(table, model.history.are_later(table))
    if is_selecting(options):
        check_selectable(model, new)
    return new


def _layout(estimator: Any, new: LoadedTable, options: Namespace) -> Layout:
    """Refuse now, in the command's own words, what the answers could not be given for."""
    is_classification = new.task == "classification"
    if options.non_empty and not is_classification:
        raise ValueError("--non-empty is for classification, and this task is regression.")
    if options.probabilities and not hasattr(estimator, "predict_proba"):
        raise ValueError("--probabilities needs a measure that predicts a class: auto, forest, lssvm or model.")
    classes = np.array(new.labels, object) if is_classification else None
    quantiles = list(chain.from_iterable(options.quantiles or []))
    layout = Layout.checked(classes, quantiles, options.probabilities, options.non_empty)

    names = {*layout.names, *shared.explanations_asked_for(options, new.task)}
    if is_selecting(options):
        names.add(COLUMN)
    if clash := names & new.kept.keys():
        raise ValueError(f"--keep {clash.pop()}: the output has a column of that name. Rename it.")
    return layout


def _choices(new: LoadedTable, options: Namespace) -> list[str]:
    name = shared.measure_name(options.measure, new.task)
    said = f"{new.task} of {len(new.row_numbers):,} row(s)"
    if gaps := sum(column.gaps for column in new.columns):
        said += f" with {gaps:,} gap(s)"
    said += f" at level {options.level}"
    if new.group:
        said += f" within each {quoted(new.group.name)}"
    said += f", by the measure {name}"
    if not options.raw and not shared.takes_tables(name):
        said += " on encoded columns"
    return [*(f"in {new.source}, {line}" for line in new.likely_gaps()), said]

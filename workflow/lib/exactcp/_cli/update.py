"""`exactcp update`: judge a saved model's answers for some rows, and add those rows to it."""

import copy
import warnings
from argparse import Namespace
from dataclasses import replace

import numpy as np
import pandas as pd

from exactcp._arrays import Bools
from exactcp._cli import shared
from exactcp._cli.answers import Answers, NewRows
from exactcp._cli.model import TableModel
from exactcp._cli.output import model_file
from exactcp._cli.remarks import tell_of_time
from exactcp._cli.saved import read_model, write_model
from exactcp._cli.terminal import Tell, batches, progress, tell
from exactcp._estimators.answer_frames import Layout
from exactcp._tabular import LoadedTable


def update(options: Namespace) -> None:
    """The model is read under the lock too, so that an update beside this one loses no rows."""
    notes: list[str] = []
    with model_file(options.model, options.more) as file:
        model, options = read_model(options.model, options)
        ids = list(model.source.id_columns)
        more = shared.read_later(
            options.more, model.schema, options, to_learn=True, ids=ids, needs_times=bool(options.time)
        )
        try:
            _tell_of_coverage(model, more, options, notes.append)
        except ValueError as error:
            # A model that cannot answer yet may need just these rows.
            notes.append(f"the model could not have answered these rows: {error}")
        model.learn(more, options, notes.append)
        tell_of_time(model, notes.append)
        write_model(model, file)
    n_rows = model.estimator.n_examples_
    notes.append(
        f"{options.model} has learnt {len(more.row_numbers):,} more row(s), and now has {n_rows:,}. "
        f"This was its update {model.source.last_update}"
    )
    for note in notes:
        tell(note)


def _tell_of_coverage(model: TableModel, more: LoadedTable, options: Namespace, tell: Tell) -> None:
    """Say how often the answers that `predict` writes for these rows hold their targets."""
    is_later = model.history.are_later(more)
    if shared.measure_name(options.measure, more.task) in shared.REFITTING and not is_later.all():
        tell("the rows that are not forecast are not judged, since this measure fits a model for each answer")
        more, is_later = more.take(np.flatnonzero(is_later)), is_later[is_later]
    if not len(is_later):
        return
    covered = _covered(model, NewRows(more, is_later), options)
    kind = "sets" if more.labels else "intervals"
    for rows, answers in (covered[is_later], "forecasts"), (covered[~is_later], kind):
        if len(rows):
            tell(
                f"before this update, the {answers} at level {options.level} covered {rows.sum():,} of "
                f"{len(rows):,} added row(s), or {rows.mean():.1%}"
            )


def _covered(model: TableModel, new: NewRows, options: Namespace) -> Bools:
    # A stream would wait for the outcome of each row that it is asked about.
    model = replace(model, of_known_ids=copy.copy(model.of_known_ids))
    labels, y = new.table.labels, np.asarray(new.table.y)
    layout = Layout.checked(np.array(labels, object) if labels else None, None, False, False)
    answers = Answers(model, new, layout, options)
    covered = np.zeros(len(y), bool)
    with warnings.catch_warnings():
        # They are about answers that nobody gets from this command.
        warnings.simplefilter("ignore")
        model.fit_again_for(new.later, new.others, options)
        with progress("Judging", len(y)) as count:
            for rows in batches(len(y), answers.largest_batch):
                covered[rows] = _hold(answers.of(rows), y[rows], labels)
                count(rows.stop - rows.start)
    return covered


def _hold(answers: pd.DataFrame, y: np.ndarray, labels: list[str]) -> Bools:
    if not labels:
        return ((answers["lower"] <= y) & (y <= answers["upper"])).to_numpy()
    # A set has the labels with the largest p-values.
    p = answers[[f"p_{label}" for label in labels]].to_numpy()
    places = pd.Index(labels).get_indexer(y)
    n_as_large = (p >= p[np.arange(len(y)), places, None]).sum(axis=1)
    return (places >= 0) & (n_as_large <= answers["set_size"].to_numpy())

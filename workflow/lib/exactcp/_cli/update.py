"""`exactcp update`: add rows to a saved model."""

from argparse import Namespace

from exactcp._cli import shared
from exactcp._cli.output import model_file
from exactcp._cli.saved import read_model, write_model
from exactcp._cli.terminal import tell


def update(options: Namespace) -> None:
    """The model is read under the lock too, so that an update beside this one loses no rows."""
    notes: list[str] = []
    with model_file(options.model, options.more) as file:
        model, options = read_model(options.model, options)
        more = shared.read_later(options.more, model.schema, options, to_learn=True, ids=list(model.source.id_columns))
        model.learn(more, options, notes.append)
        write_model(model, file)
    n_rows = model.estimator.n_examples_
    notes.append(f"{options.model} has learnt {len(more.row_numbers):,} more row(s), and now has {n_rows:,}")
    for note in notes:
        tell(note)

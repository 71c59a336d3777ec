"""`exactcp fit`: from a table to a model in a file."""

from argparse import Namespace

from exactcp._cli import shared
from exactcp._cli.model import TableModel
from exactcp._cli.output import model_file
from exactcp._cli.remarks import tell_of_time
from exactcp._cli.saved import options_of_fit, write_model
from exactcp._cli.terminal import tell


def fit(options: Namespace) -> None:
    task = shared.task_asked_for(options)
    notes: list[str] = []
    with model_file(options.output, options.train) as file:
        train = shared.read_training(options.train, options, task, [options.measure])
        name = shared.measure_name(options.measure, train.task)
        estimator = shared.make_estimator(name, options)
        model = TableModel.blank(train, options, options_of_fit(options, train.task))
        model.fit_for_known_ids(estimator, train, options, notes.append)
        if train.ids is not None:
            model.fit_for_new_ids(estimator, train, options)
        if options.time and model.history.time is not None:
            model.fit_for_later_rows(options)
        write_model(model, file)
    tell_of_time(model, notes.append)
    done = f"the model for {train.task}, by the measure {name}, is in {options.output}. It holds the training rows"
    for note in (train.description, *notes, done):
        tell(note)

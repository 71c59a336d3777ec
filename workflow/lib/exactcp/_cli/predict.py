"""`exactcp predict`: from two tables to a CSV of sets or intervals."""

from argparse import Namespace

import numpy as np
from numpy.typing import NDArray

from exactcp._cli import shared
from exactcp._cli.answers import Intervals, Sets
from exactcp._cli.batches import batches
from exactcp._cli.output import csv_file
from exactcp._cli.terminal import progress, tell
from exactcp._tabular import Examples, read_matching
from exactcp._tabular.errors import quoted
from exactcp._tabular.files import STANDARD_STREAM
from exactcp._tabular.writer import write_header, write_rows

_FOR_NUMBERS = {"classification": "knn", "regression": "knn_residual"}
_CELLS_PER_BATCH = 500_000


def predict(options: Namespace) -> None:
    """Fit on the training table and write a row for each row of the new one."""
    task = shared.task_asked_for(options)
    with csv_file(options.output, inputs=[options.train, options.new]) as file:
        train, new, name = _read_tables(options, task)
        as_numbers = train.plain and new.plain and not shared.takes_tables(name)
        estimator = shared.make_estimator(name, options, encode=not as_numbers)
        answers = Sets(estimator, train, options) if train.task == "classification" else Intervals(estimator, options)
        if clash := set(answers.names) & new.kept.keys():
            raise ValueError(f"--keep {clash.pop()}: the output has a column of that name. Rename it.")

        X_train, X_new = _matrices(train, new, options.scale) if as_numbers else (train.frame, new.frame)
        with progress("Learning"):
            estimator.fit(X_train, train.y, groups=train.groups)
        _tell_choices(train, new, name, as_numbers, options)
        with progress("Predicting", len(X_new)) as count:
            for rows in batches(len(X_new), max(1, _CELLS_PER_BATCH // len(answers.names))):
                blocks = answers.blocks(X_new[rows], None if new.groups is None else new.groups[rows])
                if rows.start == 0:
                    write_header(file, [*new.kept, *answers.names])
                write_rows(file, [*(cells[rows].combine_chunks() for cells in new.kept.values()), *blocks])
                file.flush()
                count(rows.stop - rows.start)


def _read_tables(options: Namespace, task: str | None) -> tuple[Examples, Examples, str]:
    """Return both tables, and the name of the measure for them."""
    if len(options.sheet) > 2:
        raise ValueError("--sheet can be given twice at most: for TRAIN and for NEW.")
    if options.train == options.new == STANDARD_STREAM:
        raise ValueError("Only one of TRAIN and NEW can be standard input.")
    name = options.measure or ("auto" if options.probabilities else None)
    train = shared.read_training(options.train, options, task)
    if shared.takes_tables(name):
        train = train.without_ids()
    with progress("Reading"):
        new = read_matching(options.new, train, keep=options.keep, **shared.file_options(options, last=True))
    if train.plain and new.plain:
        name = name or _FOR_NUMBERS[str(train.task)]
    else:
        train, new = train.without_ids(), new.without_ids()
    return train, new, shared.measure_name(name or "auto", train.task)


def _matrices(train: Examples, new: Examples, scale: bool) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    train.warn_of_ids()
    if not scale:
        return train.X, new.X
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(train.X)
    return scaler.transform(train.X), scaler.transform(new.X)


def _tell_choices(train: Examples, new: Examples, name: str, as_numbers: bool, options: Namespace) -> None:
    shared.tell_reading(train)
    gaps = sum(column.gaps for column in new.columns if not column.left_out)
    encoded = not as_numbers and not shared.takes_tables(name)
    within = f" within each {quoted(train.group)}" if train.group else ""
    tell(
        f"{train.task} of {len(new.row_numbers):,} row(s){f' with {gaps:,} gap(s)' if gaps else ''} "
        f"at level {options.level}{within}, by the measure {name}{' on encoded columns' * encoded}"
    )
    if as_numbers:
        smaller = "smaller sets" if train.task == "classification" else "narrower intervals"
        tell(f"hint: --measure auto chooses a model for your table, and often gives {smaller}")
    elif options.scale:
        tell("--scale is not needed here, and is passed over: the measure scales the columns itself")

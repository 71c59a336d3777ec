"""`exactcp predict`: from two tables to a CSV of sets or intervals."""

import io
import json
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray
from sklearn.preprocessing import StandardScaler
from tqdm import tqdm

from exactcp import FullConformalClassifier, FullConformalRegressor
from exactcp._tabular import Examples, read_examples, read_matching
from exactcp._tabular.writer import replacing, write_csv
from exactcp.measures import MEASURES

_DEFAULT_MEASURE = {"classification": "knn", "regression": "knn_residual"}
_SECONDS_PER_BATCH = 1.0

_Row = list[object]
_RowMaker = Callable[[NDArray[np.float64]], list[_Row]]


def predict(options: Namespace) -> None:
    """Fit on the training table and write a row for each row of the new one."""
    task = _task_asked_for(options)
    # Opened first, so that a wrong path is found before the work and not after it.
    with _output(options.output, inputs=[options.train, options.new]) as file:
        train, new = _read_tables(options, task)
        X_train, X_new = train.X, new.X
        if options.scale:
            scaler = StandardScaler().fit(X_train)
            X_train, X_new = scaler.transform(X_train), scaler.transform(X_new)

        fit = _fit_classifier if train.task == "classification" else _fit_regressor
        with tqdm(total=len(X_new), desc="Learning", unit="row", leave=False, disable=None) as progress:
            names, make_rows = fit(_measure(options, str(train.task)), X_train, train.y, options)
            progress.set_description("Predicting")
            progress.reset()
            rows = list(_in_batches(make_rows, X_new, progress.update))

        if clash := set(names) & new.kept.keys():
            raise ValueError(f"--keep {clash.pop()}: the output has a column of that name. Rename it.")
        write_csv(file, [[*new.kept, *names]])
        write_csv(file, ([*kept, *row] for *kept, row in zip(*new.kept.values(), rows, strict=True)))


def _task_asked_for(options: Namespace) -> str | None:
    if options.measure is None:
        return options.task
    if options.measure not in MEASURES:
        raise ValueError(f"There is no measure {options.measure!r}. Choose from {', '.join(MEASURES)}.")
    task = MEASURES[options.measure].task
    if options.task not in (None, task):
        fitting = [name for name, measure in MEASURES.items() if measure.task == options.task]
        raise ValueError(f"{options.measure} is for {task}. For {options.task} choose {', '.join(fitting)}.")
    return task


def _read_tables(options: Namespace, task: str | None) -> tuple[Examples, Examples]:
    if len(options.sheet) > 2:
        raise ValueError("--sheet can be given twice at most: for TRAIN and for NEW.")
    sheets = options.sheet or [None]
    shared = {"keep": options.keep, "decimal": options.decimal, "encoding": options.encoding}
    train = read_examples(options.train, options.target, task=task, ignore=options.ignore, sheet=sheets[0], **shared)
    return train, read_matching(options.new, train, sheet=sheets[-1], **shared)


def _measure(options: Namespace, task: str) -> Any:
    name = options.measure or _DEFAULT_MEASURE[task]
    measure, settings = MEASURES[name](), dict(options.param)
    known = measure.get_params(deep=False)
    if unknown := sorted(settings.keys() - known.keys()):
        raise ValueError(f"The measure {name} has no setting {unknown[0]!r}. It has {', '.join(known)}.")
    return measure.set_params(**settings)


def _fit_classifier(measure: Any, X: NDArray, y: Any, options: Namespace) -> tuple[list[str], _RowMaker]:
    classifier = FullConformalClassifier(
        measure, mondrian=options.mondrian, n_jobs=options.cores, random_state=options.seed
    ).fit(X, y)
    classes = classifier.classes_

    def make_rows(batch: NDArray[np.float64]) -> list[_Row]:
        result = classifier.predict_all(batch, options.level, non_empty=options.non_empty)
        numbers = np.column_stack([result.confidence, result.credibility, result.p]).tolist()
        return [
            [str(label), _set_text(classes[members].tolist()), int(members.sum()), *row_numbers]
            for label, members, row_numbers in zip(result.label, result.set, numbers, strict=True)
        ]

    names = ["prediction", "set", "set_size", "confidence", "credibility"]
    return names + [f"p_{label}" for label in classes], make_rows


def _fit_regressor(measure: Any, X: NDArray, y: Any, options: Namespace) -> tuple[list[str], _RowMaker]:
    if options.mondrian or options.non_empty:
        raise ValueError("--mondrian and --non-empty are for classification, and this task is regression.")
    regressor = FullConformalRegressor(measure, n_jobs=options.cores).fit(X, y)

    def make_rows(batch: NDArray[np.float64]) -> list[_Row]:
        intervals = regressor.predict_interval(batch, options.level)
        return np.column_stack([regressor.predict(batch), intervals]).tolist()

    return ["prediction", "lower", "upper"], make_rows


def _set_text(labels: Sequence[str]) -> str:
    """Return {a|b}. A label that holds a bar or a quotation mark is written as a JSON string."""
    texts = [json.dumps(label, ensure_ascii=False) if {"|", '"'} & set(label) else label for label in labels]
    return "{" + "|".join(texts) + "}"


def _in_batches(make_rows: _RowMaker, X: NDArray, report: Callable[[int], object]) -> Iterator[_Row]:
    """Predict in batches that grow while they are quick: a row takes microseconds or minutes."""
    done, size = 0, 1
    while done < len(X):
        started = time.monotonic()
        rows = make_rows(X[done : done + size])
        yield from rows
        done += len(rows)
        report(len(rows))
        if time.monotonic() - started < _SECONDS_PER_BATCH:
            size *= 4


@contextmanager
def _output(path: Path | None, inputs: Sequence[Path]) -> Iterator[TextIO]:
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        sys.stdout.flush()
        return
    if path.suffix.lower() in (".xlsx", ".xls", ".parquet", ".tsv"):
        raise ValueError(f"The output is CSV, so {path} would mislead. End its name in .csv.")
    if path.is_file() and any(table.exists() and path.samefile(table) for table in inputs):
        raise ValueError(f"{path} is an input. Choose another file for the output.")
    try:
        with replacing(path) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror}.") from None

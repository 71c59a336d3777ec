"""`exactcp predict`: from two tables to a CSV of sets or intervals."""

import io
import json
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from exactcp._cli import shared
from exactcp._cli.terminal import progress, tell
from exactcp._tabular import Examples, read_matching
from exactcp._tabular.compression import inner_name
from exactcp._tabular.errors import quoted
from exactcp._tabular.files import STANDARD_STREAM
from exactcp._tabular.writer import replacing, write_header, write_rows

_FOR_NUMBERS = {"classification": "knn", "regression": "knn_residual"}
_CELLS_PER_BATCH = 500_000


def predict(options: Namespace) -> None:
    """Fit on the training table and write a row for each row of the new one."""
    task = shared.task_asked_for(options)
    # Opened first, so that a wrong path is found before the work and not after it.
    with _output(options.output, inputs=[options.train, options.new]) as file:
        train, new, name = _read_tables(options, task)
        as_numbers = train.plain and new.plain and not shared.takes_tables(name)
        estimator = shared.make_estimator(name, options, encode=not as_numbers)
        answers = _Sets(estimator, train, options) if train.task == "classification" else _Intervals(estimator, options)
        if clash := set(answers.names) & new.kept.keys():
            raise ValueError(f"--keep {clash.pop()}: the output has a column of that name. Rename it.")

        X_train, X_new = _matrices(train, new, options.scale) if as_numbers else (train.frame, new.frame)
        with progress("Learning"):
            estimator.fit(X_train, train.y, groups=train.groups)
        _tell_choices(train, new, name, as_numbers, options)
        with progress("Predicting", len(X_new)) as count:
            for rows in shared.batches(len(X_new), max(1, _CELLS_PER_BATCH // len(answers.names))):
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


class _Sets:
    """The output's columns for classification."""

    def __init__(self, classifier: Any, train: Examples, options: Namespace) -> None:
        self._classifier, self._options = classifier, options
        labels = np.unique(np.asarray(train.y)).tolist()
        self.names = ["prediction", "set", "set_size", "confidence", "credibility", *(f"p_{label}" for label in labels)]
        if options.probabilities:
            if not hasattr(classifier, "predict_proba"):
                raise ValueError("--probabilities needs a measure that predicts a class: auto, forest, lssvm or model.")
            self.names += [f"probability_{label}" for label in labels]

    def blocks(self, X: Any, groups: NDArray | None) -> list[NDArray]:
        result = self._classifier.predict_all(X, self._options.level, non_empty=self._options.non_empty, groups=groups)
        # Each distinct set is put into words once.
        bits = np.ascontiguousarray(np.packbits(result.set, axis=1))
        _, firsts, codes = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_index=True, return_inverse=True)
        sets = np.array([_set_text(self._classifier.classes_[result.set[row]].tolist()) for row in firsts], object)
        numbers = [result.confidence, result.credibility, result.p]
        if self._options.probabilities:
            numbers.append(self._classifier.predict_proba(X, groups=groups))
        return [result.label, sets[codes], result.set.sum(axis=1), np.column_stack(numbers)]


class _Intervals:
    """The output's columns for regression."""

    def __init__(self, regressor: Any, options: Namespace) -> None:
        if options.non_empty:
            raise ValueError("--non-empty is for classification, and this task is regression.")
        self._regressor, self._options = regressor, options
        self._quantiles = list(dict.fromkeys(chain(*options.quantiles or [])))
        self.names = ["prediction", "lower", "upper", *(f"q_{share}" for share in self._quantiles)]

    def blocks(self, X: Any, groups: NDArray | None) -> list[NDArray]:
        numbers = [self._regressor.predict(X), self._regressor.predict_interval(X, self._options.level, groups=groups)]
        if self._quantiles:
            numbers.append(self._regressor.predict_quantiles(X, self._quantiles, groups=groups))
        return [np.column_stack(numbers)]


def _set_text(labels: Sequence[str]) -> str:
    """Return {a|b}. A label that holds a bar or a quotation mark is written as a JSON string."""
    texts = [json.dumps(label, ensure_ascii=False) if "|" in label or '"' in label else label for label in labels]
    return "{" + "|".join(texts) + "}"


@contextmanager
def _output(path: Path | None, inputs: Sequence[Path]) -> Iterator[TextIO]:
    if path is None or path == STANDARD_STREAM:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        return
    if Path(inner_name(path)).suffix.lower() in (".xlsx", ".xls", ".parquet", ".tsv"):
        raise ValueError(f"The output is CSV, so {path} would mislead. End its name in .csv.")
    if path.is_file() and any(table.exists() and path.samefile(table) for table in inputs):
        raise ValueError(f"{path} is an input. Choose another file for the output.")
    try:
        with replacing(path) as file:
            yield file
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OSError(f"Cannot write {path}: {error.strerror or error}.") from None

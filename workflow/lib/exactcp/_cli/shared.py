"""From the options that the commands share to a table and an estimator."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from exactcp._cli.history import History
from exactcp._cli.terminal import progress
from exactcp._estimators import explanations
from exactcp._estimators.full_classifier import FullConformalClassifier
from exactcp._estimators.full_regressor import FullConformalRegressor
from exactcp._estimators.labels import check_several
from exactcp._estimators.target_scales import TargetScale, checked_scale
from exactcp._explain.explainer import explanation_columns
from exactcp._forecast.forecaster import ConformalForecaster
from exactcp._frames.schema import TEXT, Schema
from exactcp._tabular import LoadedTable, read_examples, read_matching
from exactcp._tabular.header import name_order
from exactcp._tabular.kinds import FREE_TEXT
from exactcp.measures import MEASURES

# These take a table's columns as they are.
_FOR_TABLES = ("auto", "forest")
_FOR_BOTH_TASKS = (*_FOR_TABLES, "model")
# These refit a model of scikit-learn for each row, which is slow and compiles nothing.
REFITTING = ("bootstrap", "model", "model_residual", "model_quantiles")
_TASK_OF_OPTION = {
    **dict.fromkeys(("log_target", "log1p_target", "target_range", "quantiles", "above", "below"), "regression"),
    **dict.fromkeys(("series", "horizon"), "regression"),
    **dict.fromkeys(("probabilities", "select"), "classification"),
}


def takes_tables(name: str | None) -> bool:
    """Tell whether the measure of this name needs no encoding of a table."""
    return name is not None and name.removesuffix("_residual") in _FOR_TABLES


def takes_words(name: str | None) -> bool:
    return name in ("auto", "auto_residual")


def can_explain(options: Namespace, task: str | None) -> bool:
    return explanations.can_explain(make_measure(measure_name(options.measure, task), options))


def explanations_asked_for(options: Namespace, task: str | None) -> list[str]:
    """Return the columns that --explain adds."""
    if not options.explain:
        return []
    if not can_explain(options, task):
        raise ValueError(f"--explain needs the default measure, auto, and this one is {options.measure}.")
    return explanation_columns(is_regression=task == "regression")


def measure_name(name: str, task: str | None) -> str:
    """Return the name in `MEASURES` of the measure that the user called `name`."""
    return f"{name}_residual" if name in _FOR_BOTH_TASKS and task == "regression" else name


def task_asked_for(options: Namespace) -> str | None:
    """Return the task that the options imply, if any. `options.measure` is a name, a list of names or None."""
    task = options.task
    names = [options.measure] if isinstance(options.measure, str) else options.measure or []
    if options.raw and all(map(takes_tables, names)):
        raise ValueError("--raw is for a measure of numbers. Name one, such as --measure knn.")
    for option, implied in _TASK_OF_OPTION.items():
        value = getattr(options, option, None)
        if value is not None and value is not False and value != []:
            if task not in (None, implied):
                raise ValueError(f"--{option.replace('_', '-')} is for {implied}, and this task is {task}.")
            task = implied
    for name in names:
        if name in _FOR_BOTH_TASKS:
            continue
        if name not in MEASURES:
            raise ValueError(f"There is no measure {name!r}. Choose from {', '.join(MEASURES)}.")
        if task not in (None, MEASURES[name].task):
            fitting = [other for other, measure in MEASURES.items() if measure.task == task]
            raise ValueError(f"{name} is for {MEASURES[name].task}. For {task} choose {', '.join(fitting)}.")
        task = MEASURES[name].task
    return task


def file_options(options: Namespace, last: bool = False) -> dict[str, Any]:
    """Return the reader's options for a command's first table, or for its `last`."""
    sheet = options.sheet[-1 if last else 0] if options.sheet else None
    for_both = ("decimal", "dates", "encoding", "names", "gap", "number")
    return {"sheet": sheet} | {name: getattr(options, name) for name in for_both}


def read_training(path: Path, options: Namespace, task: str | None, measures: Sequence[str] = ()) -> LoadedTable:
    """Read the table that has the targets, with its columns in the order of their names.

    Its free text is a feature if one of the `measures` takes words.
    """
    chosen = ("ignore", "keep", "use", "category", "text", "group", "series", "drop_unlabelled")
    columns = {name: getattr(options, name) for name in chosen if name in options}
    columns["words"] = any(map(takes_words, measures)) and not options.raw
    for name in ("cluster", "time"):
        # True lets the reader look for it.
        columns[name] = (getattr(options, name) or True) if name in options else False
    with progress("Reading"):
        train = read_examples(path, options.target, task=task, **columns, **file_options(options))
    if train.ids is not None:
        check_several(train.clusters.max() + 1)
    # Arrow would keep the room of the cells' text, which is more than that of their numbers.
    pa.default_memory_pool().release_unused()
    _check_targets(train, options)
    # A forest draws columns by their position, which must not depend on how the file was laid out.
    return replace(train, columns=sorted(train.columns, key=lambda column: name_order(column.name)))


def read_later(path: Path, schema: Schema, options: Namespace, **wanted: Any) -> LoadedTable:
    """Read a table as the training table was read. `wanted` are the options of `read_matching` that say what for."""
    with progress("Reading"):
        table = read_matching(
            path, schema, drop_unlabelled=options.drop_unlabelled, **wanted, **file_options(options, last=True)
        )
    _check_targets(table, options)
    return table


def target_scale(options: Namespace) -> TargetScale:
    transform = None
    if options.log_target:
        transform = "log"
    elif options.log1p_target:
        transform = "log1p"
    return checked_scale(transform, options.target_range)


def _check_targets(table: LoadedTable, options: Namespace) -> None:
    """The estimators check this too, but cannot name the row."""
    if table.task != "regression" or table.y is None:
        return
    scale = target_scale(options)
    needs = "--log-target needs positive ones" if options.log_target else "--log1p-target needs ones above -1"
    for wrong, why in [
        (~scale.holds(table.y), f"--target-range is from {scale.low:.15g} to {scale.high:.15g}"),
        (~scale.takes(table.y), needs),
    ]:
        if wrong.any():
            row = wrong.argmax()
            raise ValueError(
                f"{table.source}, row {table.row_numbers[row]}: the target is {table.y[row]:.15g}, but {why}."
            )


def features(table: LoadedTable, options: Namespace) -> Any:
    return table.X if options.raw else table.inputs


def texts_of(table: Schema) -> list[str]:
    """Return the features that are free text."""
    return [column.name for column in table.columns if column.kind == TEXT and not column.left_out]


def without_text(table: LoadedTable, who: str) -> LoadedTable:
    """Return the table for what takes no words, and would find a new category in each row of free text."""
    if texts_of(table) == table.features:
        raise ValueError(f"{who} does not use words, and {table.source} has no other feature.")
    return table.without(lambda column: column.kind == TEXT, FREE_TEXT)


def history(table: LoadedTable, options: Namespace) -> tuple[pd.DataFrame, str, list[str]] | None:
    """Return the frame that a forecaster takes, and the names of its time and series. None if it has no time."""
    found = History.of_table(table, options)
    return None if found.time is None else (found.frame, found.time, found.series)


def make_measure(name: str, options: Namespace) -> Any:
    """Return the measure of this name in `MEASURES`, with the settings of --param."""
    measure, settings = MEASURES[name](), dict(options.param)
    known = measure.get_params(deep=False)
    if unknown := sorted(settings.keys() - known.keys()):
        raise ValueError(f"The measure {name} has no setting {unknown[0]!r}. It has {', '.join(known) or 'none'}.")
    return measure.set_params(**settings)


def make_estimator(name: str, options: Namespace) -> Any:
    """Return the unfitted full conformal predictor for the measure of this name in `MEASURES`."""
    measure = make_measure(name, options)
    mondrian = getattr(options, "mondrian", False)
    settings = {
        "n_jobs": options.cores,
        "random_state": options.seed,
        "encode": not (options.raw or takes_tables(name)),
        "copies": getattr(options, "copies", "auto"),
    }
    if measure.task == "classification":
        return FullConformalClassifier(measure, mondrian=mondrian, **settings)
    if mondrian:
        raise ValueError("--mondrian is for classification, and this task is regression.")
    transform = target_scale(options).transform
    return FullConformalRegressor(measure, target_transform=transform, target_range=options.target_range, **settings)


def make_forecaster(name: str, options: Namespace, time: str, series: list[str]) -> ConformalForecaster:
    """Return the unfitted forecaster for the measure of this name in `MEASURES`."""
    is_default = name == "auto_residual" and not options.param
    return ConformalForecaster(
        time=time,
        series=series,
        horizon=options.horizon,
        measure=None if is_default else make_measure(name, options),
        target_transform=target_scale(options).transform,
        target_range=options.target_range,
        n_jobs=options.cores,
        random_state=options.seed,
    )


def fitted_forecaster(history: History, options: Namespace, without: Sequence[str] = ()) -> ConformalForecaster:
    name = measure_name(options.measure, "regression")
    forecaster = make_forecaster(name, options, str(history.time), history.series)
    with progress("Backtesting"):
        return forecaster.fit(history.frame.drop(columns=list(without)), history.y, groups=history.groups)

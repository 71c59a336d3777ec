"""The file of `exactcp fit`. It is what `save` writes of the model for known ids, which carries all else as data."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from exactcp._arrays import Ints
from exactcp._cli.arguments import parse
from exactcp._cli.model import TableModel
from exactcp._cli.terminal import progress
from exactcp._estimators.copy_signs import keys_of
from exactcp._estimators.state import Examples, State
from exactcp._frames.dependence import is_id_name
from exactcp._frames.ids import hashed_ids
from exactcp._frames.schema import Schema
from exactcp._storage import archive, load

# The names of these options are part of the file format. The first shape the model, and the others are defaults.
_FIXED = (
    *("target", "task", "measure", "param", "raw", "mondrian", "cluster", "time", "group", "seed"),
    *("log_target", "log1p_target", "target_range", "ignore", "use", "category", "copies"),
)
_DEFAULTS = ("level", "keep", "gap", "number", "drop_unlabelled", "names", "decimal", "dates", "sheet", "encoding")
_CARRIED = ("id_columns", "last_time", "of_new_ids")


def options_of_fit(options: Namespace, task: str | None) -> dict[str, Any]:
    chosen = {"task": task, "sheet": options.sheet[:1]}
    return {name: getattr(options, name) for name in (*_FIXED, *_DEFAULTS)} | chosen


def write_model(model: TableModel, of_fit: dict[str, Any], file: IO[bytes]) -> None:
    _use_cores(model, None)
    record = {name: getattr(model, name) for name in _CARRIED}
    record |= {"schema": model.schema.record(), "options": of_fit}
    state = model.estimator._state
    model.estimator._state = replace(state, columns=replace(state.columns, of_command=record))
    archive.write(model.of_known_ids, file, allow_pickle=False)


def read_model(path: Path, options: Namespace) -> tuple[TableModel, dict[str, Any], Namespace]:
    """Return the model, the options of its fit, and those of this command with the fit's as their defaults."""
    with progress("Loading"):
        loaded = load(path)
    try:
        model, of_fit = _table_model(loaded)
    except (AttributeError, LookupError, TypeError):
        raise ValueError(
            f"{path} does not say how to read a table, so only Python can use it. For one that does, run `exactcp fit`."
        ) from None
    n_examples = model.estimator.n_examples_
    if model.ids is not None and len(model.ids) != n_examples:
        raise ValueError(f"{path} has learnt rows in Python, whose ids it does not know. Run `exactcp fit` again.")
    for name, ids in model.id_columns.items():
        model.id_columns[name] = np.append(ids, np.full(n_examples - len(ids), np.nan))
    options = parse(options.arguments, of_fit)[0]
    for name in (*_FIXED, *["level"] * (model.stream is not None)):
        given, fitted = getattr(options, name), of_fit[name]
        # An option that can be repeated is added to its default.
        if any(each not in fitted for each in given) if isinstance(fitted, list) else given != fitted:
            raise ValueError(f"--{name.replace('_', '-')} was settled when {path} was fitted. To change it, fit again.")
    _use_cores(model, options.cores)
    if model.ids is not None and model.of_new_ids is None:
        model.refit_for_new_ids()
    return model, of_fit, options


def _table_model(loaded: Any) -> tuple[TableModel, dict[str, Any]]:
    state = getattr(loaded, "model_", loaded)._fitted()
    record = state.columns.of_command
    if "id_columns" not in record:
        record = _migrated(record, state)
    labels = [] if state.bag.classes is None else state.bag.classes.tolist()
    schema = replace(Schema.from_record(record["schema"]), labels=labels)
    model = TableModel(schema, of_known_ids=loaded, **{name: record[name] for name in _CARRIED})
    if not hasattr(model.estimator, "partial_fit") or (model.stream is None) != (model.last_time is None):
        raise TypeError("Python has put the model inside another object, or taken it out of its stream.")
    return model, {name: record["options"][name] for name in (*_FIXED, *_DEFAULTS)}


def _migrated(record: dict[str, Any], state: State) -> dict[str, Any]:
    """Return the record of exactcp 0.2 in today's form. It had only repeating ids, as text in the table's order."""
    schema, options = Schema.from_record(record["schema"]), {"copies": "auto", "number": []} | record["options"]
    names = [*(column.name for column in schema.columns), *options["ignore"], *options["keep"]]
    may_be_ids = [name for name in names if is_id_name(name) and name not in (options["group"], options["time"])]
    id_columns = {} if options["cluster"] else dict.fromkeys(may_be_ids, np.empty(0))
    if schema.cluster is not None:
        ids = hashed_ids(pd.Series(record["ids"]).replace("", None))
        if record["last_time"] is not None and len(ids) == len(state.examples.y):
            ids = ids[_places_in(record["of_new_ids"]._state.examples, state.examples, schema)]
        id_columns[schema.cluster] = ids
    # The model for new ids is fitted again, with its examples in the order of the ids.
    return record | {"id_columns": id_columns, "options": options, "of_new_ids": None}


def _places_in(table: Examples, stream: Examples, schema: Schema) -> Ints:
    """Return where each of a stream's examples stands in the table, which may lack the id's column."""
    X = stream.X
    if X.shape != table.X.shape:
        X = np.delete(X, schema.features.index(str(schema.cluster)), axis=1)
    ranks = np.argsort(np.lexsort([stream.y, keys_of(X)]))
    return np.lexsort([table.y, keys_of(table.X)])[ranks]


def _use_cores(model: TableModel, cores: int | None) -> None:
    for estimator in (model.estimator, model.of_new_ids):
        if estimator is not None:
            estimator.n_jobs = cores

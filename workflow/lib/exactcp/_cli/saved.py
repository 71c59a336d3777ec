"""The file of `exactcp fit`. It is what `save` writes of the model for known ids, whose fit carries its `Source`."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from exactcp._adaptive.conformal import AdaptiveConformal, go_on_with
from exactcp._cli.arguments import parse
from exactcp._cli.history import History
from exactcp._cli.model import TableModel
from exactcp._cli.terminal import progress
from exactcp._estimators.base import fitted_of
from exactcp._estimators.full import FullEstimator
from exactcp._estimators.full_fit import FullFit
from exactcp._estimators.holding import copy_holding, held_by
from exactcp._estimators.source import Source
from exactcp._storage import archive, load

# The names of these options are part of the file format. The first shape the model, and the others are defaults.
_FIXED = (
    *("target", "task", "measure", "param", "raw", "mondrian", "cluster", "time", "group", "seed"),
    *("log_target", "log1p_target", "target_range", "ignore", "use", "category", "text", "copies", "series"),
)
_DEFAULTS = (
    *("level", "horizon", "keep", "gap", "number", "drop_unlabelled"),
    *("names", "decimal", "dates", "sheet", "encoding"),
)


def options_of_fit(options: Namespace, task: str | None) -> dict[str, Any]:
    chosen = {"task": task, "sheet": options.sheet[:1]}
    return {name: getattr(options, name) for name in (*_FIXED, *_DEFAULTS)} | chosen


def write_model(model: TableModel, file: IO[bytes]) -> None:
    of_new_ids = None if model.of_new_ids is None else fitted_of(model.of_new_ids).lessons
    if model.forecaster is not None:
        model.forecaster.set_params(n_jobs=None)
    fitted = replace(fitted_of(model.estimator), source=replace(model.source, of_new_ids=of_new_ids))
    _use(model, copy_holding(model.estimator, fitted).set_params(n_jobs=None))
    archive.write(model.of_known_ids, file, allow_pickle=False)


def read_model(path: Path, options: Namespace) -> tuple[TableModel, Namespace]:
    """Return the model for known ids, and the options of this command with the fit's as their defaults."""
    with progress("Loading"):
        loaded = load(path)
    fitted, source = _fit_and_source(loaded, path)
    of_fit = source.options
    options, _ = parse(options.arguments, {name: of_fit[name] for name in (*_FIXED, *_DEFAULTS)})

    settled = _FIXED if source.last_time is None else (*_FIXED, "level")
    for name in settled:
        if _differs(getattr(options, name), of_fit[name]):
            raise ValueError(f"--{name.replace('_', '-')} was settled when {path} was fitted. To change it, fit again.")

    cache = source.forecaster
    if cache is not None:
        is_current = cache.n_examples_ == fitted.n_examples and cache.horizon == options.horizon
        source = replace(source, forecaster=cache.set_params(n_jobs=options.cores) if is_current else None)
    model = TableModel(source, History.of_model(fitted, source, options), loaded)
    _use(model, model.estimator.set_params(n_jobs=options.cores))
    return model, options


def _fit_and_source(loaded: Any, path: Path) -> tuple[FullFit, Source]:
    """The source gets the labels that the model has now, and NaN for all that it does not know of a row."""
    is_stream = isinstance(loaded, AdaptiveConformal)
    estimator = loaded.model_ if is_stream else loaded
    fitted = held_by(estimator) if isinstance(estimator, FullEstimator) else None
    source = None if fitted is None else fitted.source
    # Python may have put the model into a stream, or taken it out of one.
    if fitted is None or source is None or is_stream != (source.last_time is not None):
        raise ValueError(
            f"{path} does not say how to read a table, so only Python can use it. For one that does, run `exactcp fit`."
        )
    if source.ids is not None and len(source.ids) != fitted.n_examples:
        raise ValueError(f"{path} has learnt rows in Python, whose ids it does not know. Run `exactcp fit` again.")

    source = source.mapped(lambda values: np.append(values, np.full(fitted.n_examples - len(values), np.nan)))
    labels = [] if fitted.classes is None else fitted.classes.tolist()
    return fitted, replace(source, schema=replace(source.schema, labels=labels))


def _differs(given: Any, fitted: Any) -> bool:
    # An option that can be repeated is added to its default.
    if isinstance(fitted, list):
        return any(each not in fitted for each in given)
    return given != fitted


def _use(model: TableModel, estimator: Any) -> None:
    if model.stream is None:
        model.of_known_ids = estimator
    else:
        go_on_with(model.stream, estimator)

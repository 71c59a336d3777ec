"""A fitted object as a record, from which the same one is fitted again.

All of our own fits are functions of the examples, the seed and the draw. A fit of the user's code need not be, so its
result is kept under "learnt". An inductive estimator of the first release kept less: its rows only as `points`, already
encoded, and of its calibration examples only the scores.
"""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np

from exactcp._estimators.base import task_of
from exactcp._estimators.draw import Draw
from exactcp._estimators.examples import Examples
from exactcp._estimators.fitted import Fitted
from exactcp._estimators.full_fit import FullFit
from exactcp._estimators.inductive import InductiveEstimator
from exactcp._estimators.labels import read_weights
from exactcp._estimators.settings import Settings
from exactcp._estimators.source import Lessons
from exactcp._estimators.split_fit import SplitFit
from exactcp._frames.columns import Columns
from exactcp._frames.rows import count_rows
from exactcp._jit.threads import count_threads, one_blas_thread
from exactcp._storage.lessons import Record, lessons_record, restored_lessons
from exactcp._storage.scores_only import calibrated_by_scores
from exactcp._storage.sources import source_of_format_1
from exactcp._storage.spellings import restored_strings, spellings_record
from exactcp.measures import Bootstrap
from exactcp.measures._bootstrap import _Ensemble

_SETTINGS = ("measure", "seed", "algorithm", "mondrian", "encode", "target_transform", "target_range", "copies")
_COLUMNS = ("count", "names", "numbering", "kinds", "target_is_time", "label_order")


def inputs_record(settings: Settings, columns: Columns, examples: Examples, others: Examples | None = None) -> Record:
    spellings = spellings_record(columns, [part.X for part in (examples, others) if part])
    return {
        "settings": {name: getattr(settings, name) for name in _SETTINGS},
        "columns": {name: getattr(columns, name) for name in _COLUMNS} | spellings,
        "examples": examples._asdict(),
    }


def settings_and_columns(estimator: Any, record: Record) -> tuple[Settings, Columns]:
    fields = dict(record["settings"])
    # The form of format 1.
    if fields.pop("keeps_copies", False):
        fields["copies"] = "keep"
    settings = Settings(task_of(estimator), **fields)
    settings.measure._check()
    of_columns = {name: value for name, value in record["columns"].items() if name in (*_COLUMNS, "keys")}
    return settings, Columns(settings.reads, **of_columns, strings=restored_strings(record["columns"]))


def fit_record(fitted: FullFit | SplitFit) -> Record:
    record = _split_record(fitted) if isinstance(fitted, SplitFit) else _full_record(fitted)
    # With `encode`, a full estimator fits its feature map anew for each encoding.
    if hasattr(getattr(fitted.settings.measure, "feature_map", None), "transform"):
        encoder: Any = getattr(fitted.encoder, "then", fitted.encoder)
        if hasattr(encoder, "args"):
            record["learnt"]["feature_map"] = encoder.args[0]
    return record


def _full_record(fitted: FullFit) -> Record:
    inputs = inputs_record(fitted.settings, fitted.columns, fitted.examples)
    return inputs | lessons_record(fitted.lessons) | {"classes": fitted.declared, "source": fitted.source}


def _split_record(fitted: SplitFit) -> Record:
    """Its draw is in the two sets of examples."""
    inputs = inputs_record(fitted.settings, fitted.columns, fitted.examples, fitted.calibration)
    record = inputs | lessons_record(Lessons(taught=fitted.taught)) | {"classes": fitted.classes}
    record["positions"] = fitted.positions
    if fitted.seen is not None:
        record |= {"spares_copies": True, "twin_weight": fitted.seen.twin_weight}
    if fitted.examples.X is None:
        record["points"] = fitted.bag.X
    if fitted.calibration is not None:
        record["calibration"] = fitted.calibration._asdict()
        return record
    if fitted.model is not None:
        record["scores"] = fitted.model.stored
    if fitted.examples.X is None and isinstance(fitted.settings.measure, Bootstrap):
        record["learnt"]["ensemble"] = fitted.fitted_measure.models
    return record


def restored_fit(estimator: Any, record: Record) -> Fitted:
    settings, columns = settings_and_columns(estimator, record)
    # The same settings, but with a feature map that has nothing left to fit.
    settled = replace(settings, measure=copy(settings.measure))
    if "feature_map" in record["learnt"]:
        settled.measure.feature_map = record["learnt"]["feature_map"]
    restore = _restored_split if isinstance(estimator, InductiveEstimator) else _restored_full
    with one_blas_thread():
        fitted = restore(settled, columns, record, count_threads(estimator.n_jobs))
    return replace(fitted, settings=settings)


def _restored_full(settings: Settings, columns: Columns, record: Record, n_jobs: int) -> Fitted:
    examples = checked_examples(settings, columns, record["examples"])
    fitted = FullFit.of(settings, columns, examples, n_jobs, record["classes"], restored_lessons(record))
    of_format_1 = record["columns"].get("of_command")
    source = record.get("source") if of_format_1 is None else source_of_format_1(of_format_1, examples)
    return replace(fitted, source=source)


def _restored_split(settings: Settings, columns: Columns, record: Record, n_jobs: int) -> Fitted:
    if "points" in record:
        fitted = _fit_on_points(settings, columns, record, n_jobs)
    else:
        examples = checked_examples(settings, columns, record["examples"])
        taught = restored_lessons(record).taught
        fitted = SplitFit.uncalibrated(settings, columns, examples, n_jobs, record["classes"], taught)
    if "calibration" in record:
        fitted = fitted.calibrated(checked_examples(settings, columns, record["calibration"]), n_jobs)
    fitted = replace(fitted, positions=record.get("positions"))
    if record.get("spares_copies"):
        fitted = fitted.sparing_copies(record.get("twin_weight"))
    return calibrated_by_scores(fitted, record["scores"]) if "scores" in record else fitted


def _fit_on_points(settings: Settings, columns: Columns, record: Record, n_jobs: int) -> SplitFit:
    measure, points = settings.measure, record["points"]
    of_points = columns if getattr(measure, "feature_map", None) is None else Columns("numbers", points.shape[1])
    examples = checked_examples(settings, of_points, {**record["examples"], "X": points})
    bag = settings.bag(columns, examples, record["classes"])
    models = record["learnt"].get("ensemble")
    return SplitFit(
        settings=settings,
        columns=columns,
        examples=examples._replace(X=None),
        encoder=measure._encoder(bag.X),
        bag=bag,
        draw=Draw(np.empty(0, np.int8)),
        fitted_measure=measure._inductive(bag, n_jobs) if models is None else _Ensemble(models, bag.n_classes),
    )


def checked_examples(settings: Settings, columns: Columns, record: Record) -> Examples:
    """Check stored examples as a user's are checked, since compiled loops trust their input."""
    X = columns._checked(record["X"], settings.task.owner)
    n = count_rows(X)
    if columns.reads != "anything" and (X.dtype != np.float64 or X.shape != (n, columns.count)):
        raise ValueError("the rows are not a table of floats")
    if columns.reads == "table" and len(columns.kinds) != columns.count:
        raise ValueError("the kinds of the columns do not match the rows")
    for name in ("groups", "clusters"):
        if record.get(name) is not None and record[name].shape != (n,):
            raise ValueError(f"the {name} do not match the rows")
    weights = None if record.get("weights") is None else read_weights(record["weights"], n)
    return Examples(X, settings.task.read(record["y"], n), record["groups"], weights, record.get("clusters"))

"""Our objects as records of plain values, and back. The names of the fields are part of the file format.

A record holds what the user gave, and needs no private object, so the algorithms are free to change between releases.
"""

import inspect
from typing import Any

from sklearn import config_context

from exactcp._adaptive.conformal import AdaptiveConformal
from exactcp._drift.monitor import DriftMonitor
from exactcp._estimators.anomaly_detector import ConformalAnomalyDetector
from exactcp._estimators.base import ConformalEstimator, measure_of
from exactcp._estimators.full_classifier import FullConformalClassifier
from exactcp._estimators.full_regressor import FullConformalRegressor
from exactcp._estimators.holding import Holder, held_by, hold, other_attributes
from exactcp._estimators.inductive_classifier import InductiveConformalClassifier
from exactcp._estimators.inductive_regressor import InductiveConformalRegressor
from exactcp._forecast.forecaster import ConformalForecaster
from exactcp._storage.fits import fit_record, restored_fit
from exactcp._storage.forecasts import forecast_record, restored_forecast
from exactcp._storage.lessons import Record
from exactcp._storage.streams import course_record, restored_course, restored_stream, stream_record
from exactcp.measures import KNN, MEASURES, Auto, AutoResidual, KNNResidual, SimplifiedKNN

_ESTIMATORS = [
    ConformalAnomalyDetector,
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
]
CLASSES: dict[str, Any] = {
    cls.__name__: cls
    for cls in [*_ESTIMATORS, AdaptiveConformal, ConformalForecaster, DriftMonitor, *MEASURES.values()]
}
_SUBCLASS = "subclass"
# What `measure=None` stands for in a record without the field "defaults", which came with today's.
_FIRST_DEFAULTS: dict[type, type] = {Auto: KNN, AutoResidual: KNNResidual, SimplifiedKNN: SimplifiedKNN}


def kind_of(value: Any) -> str | None:
    """Return the name under which an object's record is stored, or None if it has none."""
    if CLASSES.get(type(value).__name__) is type(value):
        return type(value).__name__
    return _SUBCLASS if isinstance(value, Holder) else None


def record_of(value: Any) -> Record:
    attributes = other_attributes(value)
    record: Record = {"attributes": attributes, "defaults": 2}
    if (routing := attributes.pop("_metadata_request", None)) is not None:
        methods = [name for name in vars(routing) if hasattr(value, f"set_{name}_request")]
        record["requests"] = {name: dict(getattr(routing, name).requests) for name in methods}
    if kind_of(value) == _SUBCLASS:
        record["class"] = type(value)
    state = held_by(value) if isinstance(value, Holder) else None
    if state is None:
        return record
    if isinstance(value, AdaptiveConformal):
        return record | {"course": course_record(state)}
    if isinstance(value, ConformalForecaster):
        return record | {"forecast": forecast_record(state)}
    if isinstance(value, DriftMonitor):
        return record | {"stream": stream_record(state)}
    return record | {"fit": fit_record(state)}


def from_record(kind: str, record: Record) -> Any:
    if kind != _SUBCLASS and kind not in CLASSES:
        raise ValueError(f"this version of exactcp has no {kind}; a later one may")
    cls = record["class"] if kind == _SUBCLASS else CLASSES[kind]
    return restore(cls.__new__(cls), record)


def restore(blank: Any, record: Record) -> Any:
    """Fill an object that was not initialised. Parameters that are newer than the record get their defaults."""
    for init in [vars(cls)["__init__"] for cls in reversed(type(blank).__mro__) if "__init__" in vars(cls)]:
        parameters = inspect.signature(init).parameters.values()
        vars(blank).update({each.name: each.default for each in parameters if each.default is not each.empty})
    vars(blank).update(record["attributes"])
    if isinstance(blank, ConformalEstimator) and blank.measure is None and "defaults" not in record:
        blank.measure = _FIRST_DEFAULTS[type(measure_of(blank))]()
    for method, requests in record.get("requests", {}).items():
        with config_context(enable_metadata_routing=True):
            getattr(blank, f"set_{method}_request")(**requests)
    if "fit" in record:
        hold(blank, restored_fit(blank, record["fit"]))
    if "stream" in record:
        hold(blank, restored_stream(record["stream"]))
    if "course" in record:
        hold(blank, restored_course(record["course"]))
    if "forecast" in record:
        hold(blank, restored_forecast(record["forecast"]))
    return blank

"""Open the pickle and joblib files of the first release, commit d7df52e, whose private classes are gone.

While such a file is read, each private class is an inert stand-in that only keeps its contents. From those an
estimator's record is made, and it is fitted as one from `save` is.
"""

import copyreg
import pickle
from typing import IO, Any, Self

import joblib
from joblib.numpy_pickle import NumpyUnpickler
from joblib.numpy_pickle_utils import _validate_fileobject_and_memmap

from exactcp import measures, metrics
from exactcp._estimators.answer_frames import Prediction
from exactcp._estimators.base import ConformalEstimator
from exactcp._storage.lessons import Record
from exactcp._storage.records import CLASSES, restore
from exactcp.measures._base import Measure

_MODULES = {
    "": "_inductive _pvalues _regions _standard metrics",
    "._estimators": "anomaly_detector classification full_classifier full_regressor inductive_classifier "
    "inductive_regressor",
    ".measures": "_base _bootstrap _kde _knn _knn_residual _lssvm _nearness _ridge _ridge_residual _simplified_knn",
}
_RELEASED = {f"exactcp{package}.{name}" for package, names in _MODULES.items() for name in names.split()}
_PUBLIC = {**CLASSES, "Prediction": Prediction, **{name: getattr(metrics, name) for name in metrics.__all__}}
_FITTED = {
    *("measure_", "classes_", "n_features_in_", "feature_names_in_", "n_examples_", "n_calibration_"),
    *("_seed", "_encode", "_model", "_X", "_y", "_bag", "_compared", "_declared", "_fitted_measure"),
}


def load_pickle(file: IO[bytes], name: str) -> Any:
    try:
        try:
            with _validate_fileobject_and_memmap(file, name) as (unpacked, _):
                return _Unpickler(name, unpacked, ensure_native_byte_order=True).load()
        except _Later:
            file.seek(0)
            return joblib.load(file)
    except Exception as error:
        raise ValueError(
            f"{name} was not written by exactcp.save, and does not load as a pickle or joblib file: {error!r}"
        ) from error


class _Later(Exception):
    """The pickle is from a later version, and needs no help if that is this one."""


class _StandIn:
    """Takes the place of an instance, whose attributes it gets, or of a named tuple, whose values become `fields`."""

    fields: tuple[Any, ...]

    def __new__(cls, *fields: Any) -> Self:
        self = super().__new__(cls)
        self.fields = fields
        return self


def _reconstruct(cls: type, base: type, state: Any) -> Any:
    """How protocols 0 and 1 make an object."""
    return cls(*state or ()) if cls is _StandIn else copyreg._reconstructor(cls, base, state)  # type: ignore[attr-defined]


def _method(owner: Any, name: str) -> Any:
    """How a bound method is made. A measure's private ones may be gone."""
    return _StandIn if isinstance(owner, Measure | _StandIn) else getattr(owner, name)


class _Unpickler(NumpyUnpickler):
    dispatch = NumpyUnpickler.dispatch.copy()

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] != "exactcp":
            found = super().find_class(module, name)
            return _method if found is getattr else _reconstruct if name == "_reconstructor" else found
        if module not in _RELEASED and not module.startswith("exactcp._kernels."):
            raise _Later
        return _PUBLIC.get(name, _StandIn)

    def load_build(self) -> None:
        blank = self.stack[-2]
        if not isinstance(blank, ConformalEstimator | Measure):
            super().load_build()
            return
        state = self.stack.pop()
        record = {"attributes": {name: value for name, value in state.items() if name not in _FITTED}}
        restore(blank, record | ({"fit": _fit_record(state)} if "_encode" in state else {}))

    dispatch[pickle.BUILD[0]] = load_build


def _fit_record(old: dict[str, Any]) -> Record:
    measure, model = old["measure_"], old["_model"]
    points, _, _, mondrian, _ = old["_bag"].fields
    record: Record = {
        "settings": {"measure": measure, "seed": old["_seed"], "mondrian": mondrian},
        "columns": {"count": old["n_features_in_"], "names": old.get("feature_names_in_")},
        "examples": {"X": old.get("_X"), "y": old["_y"], "groups": None},
        "learnt": {},
    }
    if hasattr(getattr(measure, "feature_map", None), "transform"):
        record["learnt"]["feature_map"] = old["_encode"].args[0]
    if "_X" in old:
        # Only the standard algorithm's models held nothing but these.
        is_standard = vars(model).keys() - {"fields", "tolerance", "targets"} == {"measure", "bag"}
        record["settings"]["algorithm"] = "standard" if is_standard else "optimized"
        return record | {"classes": old["_declared"] if len(old.get("_declared", ())) else None}
    if isinstance(measure, measures.Bootstrap):
        record["learnt"]["ensemble"] = old["_fitted_measure"].models
    if model is not None:
        record["scores"] = model.ranking.ascending if "classes_" in old else [model.standing]
    return record | {"points": points, "classes": old.get("classes_")}

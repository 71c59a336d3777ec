"""An estimator's fitted state as a record, from which the same state is fitted again.

All of our own fits are functions of the examples, the seed and any pilot. A fit of the user's code need not be, so its
result is kept under "learnt". An inductive estimator of the first release kept less: its rows only as `points`, already
encoded, and of its calibration examples only the scores.
"""

from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from exactcp._estimators.base import _reads
from exactcp._estimators.inductive import InductiveEstimator
from exactcp._estimators.labels import read_weights
from exactcp._estimators.state import Examples, Settings, State
from exactcp._frames.columns import Columns
from exactcp._frames.rows import count_rows
from exactcp._pilot.draw import Roles
from exactcp._storage.blends import blend_record, restored_blend
from exactcp._storage.scores_only import calibrated_by_scores
from exactcp.measures import Bootstrap
from exactcp.measures._bootstrap import _Ensemble
from exactcp.measures._model_refits import ModelMeasure

Record = dict[str, Any]
_SETTINGS = ("measure", "seed", "algorithm", "mondrian", "encode", "target_transform", "target_range", "copies")


def inputs_record(settings: Settings, columns: Columns, examples: Examples, others: Examples | None = None) -> Record:
    # Only the categories that the examples have, so that nothing is left of one that was forgotten.
    parts = [part.X[:, columns.categorical] for part in (examples, others) if part and columns.keys]
    numbers = {number for part in parts for number in np.unique(part).tolist()}
    return {
        "settings": {name: getattr(settings, name) for name in _SETTINGS},
        "columns": {
            **{name: getattr(columns, name) for name in ("count", "names", "kinds", "target_is_time", "of_command")},
            "keys": {number: key for number, key in columns.keys.items() if number in numbers},
        },
        "examples": _examples_record(examples),
    }


def settings_and_columns(record: Record) -> tuple[Settings, Columns]:
    fields = dict(record["settings"])
    # The form of exactcp 0.2.
    if fields.pop("keeps_copies", False):
        fields["copies"] = "keep"
    settings = Settings(**fields)
    settings.measure._check()
    return settings, Columns(_reads(settings.measure, settings.encode), **record["columns"])


def fit_record(state: State) -> Record:
    record = {
        **inputs_record(state.settings, state.columns, state.examples, state.calibration),
        "classes": state.declared if state.fitted_measure is None else state.bag.classes,
        "learnt": _learnt(state),
    }
    if state.fitted_measure is not None and state.seen is not None:
        record |= {"spares_copies": True, "twin_weight": state.seen.twin_weight}
    if state.roles is not None and state.examples.clusters is None:
        record["roles"] = {"of": state.roles.of, "n_drawn": state.roles.n_drawn}
    if state.blend is not None:
        record["cache"] = blend_record(state.blend)
    if state.examples.X is None:
        record["points"] = state.bag.X
    if state.calibration is not None:
        record["calibration"] = _examples_record(state.calibration)
    elif state.fitted_measure is not None and state.model is not None:
        record["scores"] = state.model.stored
    return record


def _examples_record(examples: Examples) -> Record:
    return {name: getattr(examples, name) for name in ("X", "y", "groups", "weights", "clusters")}


def _learnt(state: State) -> Record:
    measure, learnt = state.settings.measure, {}
    # With `encode`, a full estimator fits its feature map anew for each encoding.
    if hasattr(getattr(measure, "feature_map", None), "transform"):
        encoder: Any = getattr(state.encoder, "then", state.encoder)
        if hasattr(encoder, "args"):
            learnt["feature_map"] = encoder.args[0]
    if isinstance(measure, ModelMeasure) and state.fitted_measure is not None:
        # A frozen model is among the settings already, and a default one needs no pickle.
        others = [name for name, model in measure._models.items() if isinstance(model, FrozenEstimator | None)]
        learnt |= {name: fitted for name, fitted in state.fitted_measure.models.items() if name not in others}
    if isinstance(measure, Bootstrap) and state.examples.X is None and state.calibration is None:
        learnt["ensemble"] = state.fitted_measure.models
    return learnt


def restored_state(estimator: Any, record: Record) -> State:
    (settings, columns), learnt = settings_and_columns(record), record["learnt"]
    # The same measure, but with nothing of the user's left to fit, and nothing for a pilot to teach.
    settled = replace(settings, measure=copy(settings.measure))
    if "feature_map" in learnt:
        settled.measure.feature_map = learnt["feature_map"]
    for name in learnt.keys() & getattr(settings.measure, "_models", {}).keys():
        setattr(settled.measure, name, FrozenEstimator(learnt[name]))
    if "_least_spread" in learnt:
        settled.measure._least_spread = learnt["_least_spread"]
    with estimator._writing():
        if "cache" in record:
            settled.measure._blend = restored_blend(record["cache"])
        if isinstance(estimator, InductiveEstimator):
            state = _inductive_state(estimator, settled, columns, record)
        else:
            examples = checked_examples(estimator, columns, record["examples"])
            state = estimator._state_of(settled, columns, examples, record["classes"], _checked_roles(record))
    return replace(state, settings=settings)


def _checked_roles(record: Record) -> Roles | None:
    if "roles" not in record:
        return None
    roles, n = Roles(record["roles"]["of"], int(record["roles"]["n_drawn"])), len(record["examples"]["y"])
    if (
        roles.of.ndim != 1
        or len(roles.of) > n
        or not np.isin(roles.of, range(3)).all()
        or not 0.1 <= roles.in_pilot.mean() < 1
    ):
        raise ValueError("the pilot does not match the rows")
    return roles


def _inductive_state(estimator: InductiveEstimator, settings: Settings, columns: Columns, record: Record) -> State:
    if "points" in record:
        state = _state_of_points(estimator, settings, columns, record)
    else:
        examples = checked_examples(estimator, columns, record["examples"])
        state = estimator._uncalibrated(settings, columns, examples, record["classes"])
    if "calibration" in record:
        state = estimator._calibrated(state, checked_examples(estimator, columns, record["calibration"]))
    if record.get("spares_copies"):
        state = state.with_seen_again(record.get("twin_weight"))
    return calibrated_by_scores(state, record["scores"]) if "scores" in record else state


def _state_of_points(estimator: InductiveEstimator, settings: Settings, columns: Columns, record: Record) -> State:
    measure, points = settings.measure, record["points"]
    of_points = columns if getattr(measure, "feature_map", None) is None else Columns("numbers", points.shape[1])
    examples = checked_examples(estimator, of_points, {**record["examples"], "X": points})
    bag = estimator._bag(settings, columns, examples, record["classes"])
    models = record["learnt"].get("ensemble")
    fitted = measure._inductive(bag, estimator._threads) if models is None else _Ensemble(models, bag.n_classes)
    return State(settings, columns, examples._replace(X=None), measure._encoder(bag.X), bag, fitted_measure=fitted)


def checked_examples(estimator: Any, columns: Columns, record: Record) -> Examples:
    """Check stored examples as a user's are checked, since compiled loops trust their input."""
    X = columns._checked(record["X"], type(estimator).__name__)
    n = count_rows(X)
    if columns.reads != "anything" and (X.dtype != np.float64 or X.shape != (n, columns.count)):
        raise ValueError("the rows are not a table of floats")
    if columns.reads == "table" and len(columns.kinds) != columns.count:
        raise ValueError("the kinds of the columns do not match the rows")
    for name in ("groups", "clusters"):
        if record.get(name) is not None and record[name].shape != (n,):
            raise ValueError(f"the {name} do not match the rows")
    weights = None if record.get("weights") is None else read_weights(record["weights"], n)
    return Examples(X, estimator._read_targets(record["y"], n), record["groups"], weights, record.get("clusters"))

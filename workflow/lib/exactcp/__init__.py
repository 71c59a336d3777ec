"""Exact full conformal prediction, fast enough for everyday use."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from exactcp._version import VERSION

if TYPE_CHECKING:
    from exactcp._adaptive.conformal import AdaptiveConformal
    from exactcp._drift.monitor import DriftMonitor
    from exactcp._estimators.anomaly_detector import ConformalAnomalyDetector
    from exactcp._estimators.by_k import p_values_by_k
    from exactcp._estimators.full_classifier import FullConformalClassifier
    from exactcp._estimators.full_regressor import FullConformalRegressor
    from exactcp._estimators.inductive_classifier import InductiveConformalClassifier
    from exactcp._estimators.inductive_regressor import InductiveConformalRegressor
    from exactcp._evaluation.evaluate import evaluate
    from exactcp._forecast.forecaster import ConformalForecaster
    from exactcp._shift.weights import shift_weights
    from exactcp._storage import load, save
    from exactcp._unwrap import unwrap

__version__ = VERSION
__all__ = [
    "AdaptiveConformal",
    "ConformalAnomalyDetector",
    "ConformalForecaster",
    "DriftMonitor",
    "FullConformalClassifier",
    "FullConformalRegressor",
    "InductiveConformalClassifier",
    "InductiveConformalRegressor",
    "evaluate",
    "load",
    "p_values_by_k",
    "save",
    "shift_weights",
    "unwrap",
]

# Loaded on first use, so that `exactcp --help` and the Snakefile do not wait for scikit-learn and numba.
_MODULES = {
    "AdaptiveConformal": "_adaptive.conformal",
    "ConformalAnomalyDetector": "_estimators.anomaly_detector",
    "ConformalForecaster": "_forecast.forecaster",
    "DriftMonitor": "_drift.monitor",
    "FullConformalClassifier": "_estimators.full_classifier",
    "FullConformalRegressor": "_estimators.full_regressor",
    "InductiveConformalClassifier": "_estimators.inductive_classifier",
    "InductiveConformalRegressor": "_estimators.inductive_regressor",
    "evaluate": "_evaluation.evaluate",
    "load": "_storage",
    "p_values_by_k": "_estimators.by_k",
    "save": "_storage",
    "shift_weights": "_shift.weights",
    "unwrap": "_unwrap",
}


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return getattr(import_module(f"exactcp.{_MODULES[name]}"), name)
    if name in ("measures", "metrics", "plots"):
        return import_module(f"exactcp.{name}")
    raise AttributeError(f"module 'exactcp' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "measures", "metrics", "plots"]

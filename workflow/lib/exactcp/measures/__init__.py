"""Nonconformity measures: each says how strange an example is beside a bag of others."""

import tomllib
from pathlib import Path

from exactcp.measures._auto import Auto
from exactcp.measures._auto_residual import AutoResidual
from exactcp.measures._base import ClassificationMeasure, RegressionMeasure
from exactcp.measures._base import Measure as _Measure
from exactcp.measures._bootstrap import Bootstrap
from exactcp.measures._forest import Forest
from exactcp.measures._forest_residual import ForestResidual
from exactcp.measures._kde import KDE
from exactcp.measures._knn import KNN
from exactcp.measures._knn_residual import KNNResidual
from exactcp.measures._lssvm import LSSVM
from exactcp.measures._model import Model
from exactcp.measures._model_quantiles import ModelQuantiles
from exactcp.measures._model_residual import ModelResidual
from exactcp.measures._ridge_residual import RidgeResidual
from exactcp.measures._simplified_knn import SimplifiedKNN

_REGISTRY = tomllib.loads(Path(__file__).with_name("registry.toml").read_text("utf-8"))
#: The measures by the names that the command line and the workflow's config use.
MEASURES: dict[str, type[_Measure]] = {name: globals()[entry["class"]] for name, entry in _REGISTRY.items()}

__all__ = [
    "KDE",
    "KNN",
    "LSSVM",
    "MEASURES",
    "Auto",
    "AutoResidual",
    "Bootstrap",
    "ClassificationMeasure",
    "Forest",
    "ForestResidual",
    "KNNResidual",
    "Model",
    "ModelQuantiles",
    "ModelResidual",
    "RegressionMeasure",
    "RidgeResidual",
    "SimplifiedKNN",
]

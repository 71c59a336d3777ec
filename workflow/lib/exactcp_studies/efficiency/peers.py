"""MAPIE's split, cross and quantile methods, around a linear model, a random forest and LightGBM."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from mapie.classification import CrossConformalClassifier, SplitConformalClassifier
from mapie.regression import ConformalizedQuantileRegressor, CrossConformalRegressor, SplitConformalRegressor
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold

from exactcp_studies.efficiency.data import Split
from exactcp_studies.efficiency.trial import LEVEL, Method, linear_model

FOLDS = 5
CALIBRATION_SHARE = 0.3


def methods(task: str) -> dict[str, Method]:
    learners = {"linear": _linear, "forest": _forest, "LightGBM": _lightgbm}
    found = {}
    for name, learner in learners.items():
        found[f"split {name}"] = Method(partial(_split, learner))
        found[f"cross {name}"] = Method(partial(_cross, learner))
        if task == "classification":
            found[f"cross {name}, by fold"] = Method(partial(_cross_by_fold, learner))
    if task == "regression":
        found["quantile LightGBM"] = Method(_quantile)
    return found


def _linear(split: Split) -> Any:
    return linear_model(split.task)


def _forest(split: Split) -> Any:
    return (RandomForestRegressor if split.task == "regression" else RandomForestClassifier)(random_state=split.seed)


def _lightgbm(split: Split) -> Any:
    # The default of 20 rows a leaf would leave the trees of a small table with a cut or two.
    leaf = int(np.clip(len(split.y_train) // 20, 5, 20))
    kind = LGBMRegressor if split.task == "regression" else LGBMClassifier
    return kind(min_child_samples=leaf, n_jobs=1, verbose=-1, random_state=split.seed)


def _split(learner: Callable[[Split], Any], split: Split) -> NDArray[Any]:
    kind = SplitConformalRegressor if split.task == "regression" else SplitConformalClassifier
    return _answer(_fit_and_calibrate(kind(learner(split), LEVEL, prefit=False), split), split)


def _cross(learner: Callable[[Split], Any], split: Split) -> NDArray[Any]:
    return _answer(_cross_fitted(learner, split), split)


def _cross_by_fold(learner: Callable[[Split], Any], split: Split) -> NDArray[Any]:
    """Compare scores fold by fold. MAPIE's default averages the folds' models; neither way is always the smaller."""
    return _cross_fitted(learner, split).predict_set(split.X_test, agg_scores="crossval")[1][..., 0]


# The two ways share their models, so that the peers' total time counts the fit once.
@lru_cache(maxsize=1)
def _cross_fitted(learner: Callable[[Split], Any], split: Split) -> Any:
    kind = CrossConformalRegressor if split.task == "regression" else CrossConformalClassifier
    model = kind(learner(split), LEVEL, cv=KFold(FOLDS), random_state=split.seed)
    return model.fit_conformalize(split.X_train, split.y_train)


def _quantile(split: Split) -> NDArray[Any]:
    model = ConformalizedQuantileRegressor(_lightgbm(split).set_params(objective="quantile", alpha=0.5), LEVEL)
    # One correction for both ends: one for each would ask 30 calibration rows for their extremes.
    return _fit_and_calibrate(model, split).predict_interval(split.X_test, symmetric_correction=True)[1][..., 0]


def _fit_and_calibrate(model: Any, split: Split) -> Any:
    X, y = split.X_train, split.y_train
    calibrates = np.arange(len(y)) >= round(len(y) * (1 - CALIBRATION_SHARE))
    if split.task == "classification":
        # MAPIE refuses to calibrate on a label that the model has not seen.
        calibrates[np.unique(y, return_index=True)[1]] = False
    return model.fit(X[~calibrates], y[~calibrates]).conformalize(X[calibrates], y[calibrates])


def _answer(model: Any, split: Split) -> NDArray[Any]:
    return (model.predict_interval if split.task == "regression" else model.predict_set)(split.X_test)[1][..., 0]

"""MAPIE's split, cross and quantile methods, around a linear model, a random forest and LightGBM."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from mapie.classification import CrossConformalClassifier, SplitConformalClassifier
from mapie.regression import (
    ConformalizedQuantileRegressor,
    CrossConformalizedQuantileRegressor,
    CrossConformalRegressor,
    SplitConformalRegressor,
)
from numpy.typing import NDArray
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import KFold

from exactcp_studies.efficiency.data import Split
from exactcp_studies.efficiency.trial import LEVEL, Method, linear_model

FOLDS = 5
CALIBRATION_SHARE = 0.3

Learner = Callable[[Split], Any]


def methods(task: str) -> dict[str, Method]:
    # More folds leave each model more rows. The cheaper a model is, the more of them a user can afford.
    learners = {"linear": (_linear, [FOLDS, 20]), "forest": (_forest, [FOLDS]), "LightGBM": (lightgbm, [FOLDS, 10])}
    found = {}
    for name, (learner, fold_counts) in learners.items():
        found[f"split {name}"] = Method(partial(_split, learner))
        if task == "regression":
            found[f"split {name}, gamma"] = Method(partial(_split, _positive(learner), conformity_score="gamma"))
        for folds in fold_counts:
            cross = f"{folds}-fold {name}"
            found[cross] = Method(partial(_cross, learner, folds))
            if task == "regression":
                found[f"{cross}, gamma"] = Method(partial(_cross, _positive(learner), folds, conformity_score="gamma"))
            else:
                found[f"{cross}, by fold"] = Method(partial(_cross_by_fold, learner, folds))
    if task == "regression":
        found["split quantile LightGBM"] = Method(_quantile)
        found[f"{FOLDS}-fold quantile LightGBM"] = Method(_cross_quantile)
    return found


def _linear(split: Split) -> Any:
    return linear_model(split.task)


def _forest(split: Split) -> Any:
    return (RandomForestRegressor if split.task == "regression" else RandomForestClassifier)(random_state=split.seed)


def lightgbm(split: Split) -> Any:
    # The default of 20 rows a leaf would leave the trees of a small table with a cut or two.
    leaf = int(np.clip(len(split.y_train) // 20, 5, 20))
    kind = LGBMRegressor if split.task == "regression" else LGBMClassifier
    return kind(min_child_samples=leaf, n_jobs=1, verbose=-1, random_state=split.seed)


def _positive(learner: Learner) -> Learner:
    """The gamma score divides by the prediction, and MAPIE refuses one below zero. So raise it to the least target."""

    def clipped(split: Split) -> Any:
        clip = partial(np.maximum, split.y_train.min())
        return TransformedTargetRegressor(learner(split), func=np.asarray, inverse_func=clip, check_inverse=False)

    return clipped


def _split(learner: Learner, split: Split, **score: str) -> NDArray[Any]:
    kind = SplitConformalRegressor if split.task == "regression" else SplitConformalClassifier
    return _answer(_fit_and_calibrate(kind(learner(split), LEVEL, prefit=False, **score), split), split)


def _cross(learner: Learner, folds: int, split: Split, **score: str) -> NDArray[Any]:
    return _answer(_cross_fitted(learner, folds, split, **score), split)


def _cross_by_fold(learner: Learner, folds: int, split: Split) -> NDArray[Any]:
    """Compare scores fold by fold. MAPIE's default averages the folds' models; neither way is always the smaller."""
    return _cross_fitted(learner, folds, split).predict_set(split.X_test, agg_scores="crossval")[1][..., 0]


# The two ways share their models, so that the peers' total time counts the fit once.
@lru_cache(maxsize=1)
def _cross_fitted(learner: Learner, folds: int, split: Split, **score: str) -> Any:
    kind = CrossConformalRegressor if split.task == "regression" else CrossConformalClassifier
    model = kind(learner(split), LEVEL, cv=KFold(folds), random_state=split.seed, **score)
    return model.fit_conformalize(split.X_train, split.y_train)


def _median_lightgbm(split: Split) -> Any:
    return lightgbm(split).set_params(objective="quantile", alpha=0.5)


def _quantile(split: Split) -> NDArray[Any]:
    model = ConformalizedQuantileRegressor(_median_lightgbm(split), LEVEL)
    # One correction for both ends: one for each would ask 30 calibration rows for their extremes.
    return _fit_and_calibrate(model, split).predict_interval(split.X_test, symmetric_correction=True)[1][..., 0]


def _cross_quantile(split: Split) -> NDArray[Any]:
    model = CrossConformalizedQuantileRegressor(_median_lightgbm(split), LEVEL, cv=KFold(FOLDS))
    return _answer(model.fit_conformalize(split.X_train, split.y_train), split)


def _fit_and_calibrate(model: Any, split: Split) -> Any:
    X, y = split.X_train, split.y_train
    calibrates = np.arange(len(y)) >= round(len(y) * (1 - CALIBRATION_SHARE))
    if split.task == "classification":
        # MAPIE refuses to calibrate on a label that the model has not seen.
        calibrates[np.unique(y, return_index=True)[1]] = False
    return model.fit(X[~calibrates], y[~calibrates]).conformalize(X[calibrates], y[calibrates])


def _answer(model: Any, split: Split) -> NDArray[Any]:
    if split.task == "classification":
        return model.predict_set(split.X_test)[1][..., 0]
    # The gamma score ranks each end by itself, which the calibration rows of a small table are too few for.
    return model.predict_interval(split.X_test, allow_infinite_bounds=True)[1][..., 0]

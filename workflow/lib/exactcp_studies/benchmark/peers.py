"""Ours and other libraries' methods behind one call: training rows and test rows in, sets or intervals out."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, train_test_split
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

from exactcp.measures import KNN, LSSVM, KNNResidual, RidgeResidual
from exactcp_studies.datasets import Dataset
from exactcp_studies.measures import build_estimator

try:
    import crepes
    import online_cp
    from mapie.classification import CrossConformalClassifier, SplitConformalClassifier
    from mapie.regression import CrossConformalRegressor, SplitConformalRegressor
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"The benchmark needs {error.name}. Install exactcp with its extra `peers`.") from error

LEVEL = 0.9
# From the data and a seed: intervals, or sets with a column for each label of the training rows.
Method = Callable[[Dataset, int], NDArray[Any]]


def methods(task: str, k: int) -> dict[tuple[str, str], Method]:
    """Return the methods by model and library. Each has its library's defaults; a split is into halves."""
    if task == "regression":
        models = {"k-NN": (KNNResidual(k), KNeighborsRegressor(k)), "linear": (RidgeResidual(), Ridge())}
    else:
        models = {
            "k-NN": (KNN(k), KNeighborsClassifier(k)),
            "linear": (LSSVM(fit_intercept=True), LogisticRegression()),
        }
    found: dict[tuple[str, str], Method] = {}
    for name, (measure, learner) in models.items():
        found[name, "exactcp full"] = partial(_ours, measure, "optimized")
        found[name, "exactcp ICP"] = partial(_ours, measure, "icp")
        found[name, "MAPIE split"] = partial(_mapie_split, learner)
        found[name, "MAPIE cross"] = partial(_mapie_cross, learner)
        found[name, "crepes split"] = partial(_crepes, learner)
    if task == "classification":
        found["k-NN", "online-cp full"] = partial(_online, k)
    return found


def fit_online(data: Dataset, k: int, seed: int) -> Any:
    labels = np.unique(data.y_train)
    model = online_cp.ConformalNearestNeighboursClassifier(k=k, label_space=labels, rnd_state=seed)
    model.learn_initial_training_set(data.X_train, data.y_train)
    return model


def _online(k: int, data: Dataset, seed: int) -> NDArray[Any]:
    model = fit_online(data, k, seed)
    sets = (model.predict(row, epsilon=1 - LEVEL) for row in data.X_test)
    return np.array([[label in labels for label in np.unique(data.y_train)] for labels in sets])


def _ours(measure: Any, variant: str, data: Dataset, seed: int) -> NDArray[Any]:
    model = build_estimator(measure, variant, random_state=seed).fit(data.X_train, data.y_train)
    return (model.predict_interval if data.task == "regression" else model.predict_set)(data.X_test, LEVEL)


def _halves(data: Dataset, seed: int) -> list[NDArray[Any]]:
    return train_test_split(data.X_train, data.y_train, test_size=0.5, random_state=seed)


def _mapie_split(learner: Any, data: Dataset, seed: int) -> NDArray[Any]:
    X_fit, X_calibration, y_fit, y_calibration = _halves(data, seed)
    kind = SplitConformalRegressor if data.task == "regression" else SplitConformalClassifier
    model = kind(clone(learner).fit(X_fit, y_fit), LEVEL).conformalize(X_calibration, y_calibration)
    return _mapie_answer(model, data, np.unique(y_fit))


def _mapie_cross(learner: Any, data: Dataset, seed: int) -> NDArray[Any]:
    kind = CrossConformalRegressor if data.task == "regression" else CrossConformalClassifier
    model = kind(learner, LEVEL, cv=KFold(5, shuffle=True, random_state=seed), random_state=seed)
    return _mapie_answer(model.fit_conformalize(data.X_train, data.y_train), data, np.unique(data.y_train))


def _mapie_answer(model: Any, data: Dataset, labels: NDArray[Any]) -> NDArray[Any]:
    if data.task == "regression":
        return model.predict_interval(data.X_test)[1][..., 0]
    return _with_every_label(model.predict_set(data.X_test)[1][..., 0], labels, data)


def _crepes(learner: Any, data: Dataset, seed: int) -> NDArray[Any]:
    X_fit, X_calibration, y_fit, y_calibration = _halves(data, seed)
    kind = crepes.WrapRegressor if data.task == "regression" else crepes.WrapClassifier
    model = kind(clone(learner).fit(X_fit, y_fit))
    model.calibrate(X_calibration, y_calibration, seed=seed)
    if data.task == "regression":
        return model.predict_int(data.X_test, confidence=LEVEL)
    return _with_every_label(model.predict_set(data.X_test, labels=False, confidence=LEVEL), np.unique(y_fit), data)


def _with_every_label(sets: NDArray[Any], labels: NDArray[Any], data: Dataset) -> NDArray[np.bool_]:
    every = np.unique(data.y_train)
    whole = np.zeros((len(sets), len(every)), dtype=bool)
    whole[:, every.searchsorted(labels)] = sets
    return whole

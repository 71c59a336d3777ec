"""Other libraries' conformal k-NN, each with its own defaults. A split is into halves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

from exactcp_studies.datasets import Dataset

try:
    import crepes
    import online_cp
    from mapie.classification import SplitConformalClassifier
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(f"The benchmark needs {error.name}. Install exactcp with its extra `peers`.") from error

LEVEL = 0.9


def fit_online(data: Dataset, k: int, seed: int) -> Any:
    labels = np.unique(data.y_train)
    model = online_cp.ConformalNearestNeighboursClassifier(k=k, label_space=labels, rnd_state=seed)
    model.learn_initial_training_set(data.X_train, data.y_train)
    return model


def mapie_sets(data: Dataset, k: int, seed: int) -> NDArray[Any]:
    X_fit, X_calibration, y_fit, y_calibration = _halves(data, seed)
    model = SplitConformalClassifier(KNeighborsClassifier(k).fit(X_fit, y_fit), LEVEL)
    return model.conformalize(X_calibration, y_calibration).predict_set(data.X_test)[1][..., 0]


def crepes_sets(data: Dataset, k: int, seed: int) -> NDArray[Any]:
    X_fit, X_calibration, y_fit, y_calibration = _halves(data, seed)
    model = crepes.WrapClassifier(KNeighborsClassifier(k).fit(X_fit, y_fit))
    model.calibrate(X_calibration, y_calibration, seed=seed)
    return model.predict_set(data.X_test, labels=False, confidence=LEVEL)


def _halves(data: Dataset, seed: int) -> list[NDArray[Any]]:
    return train_test_split(data.X_train, data.y_train, test_size=0.5, random_state=seed)

"""Models of which a file in format 1 is kept, so that every later release is held to opening it.

`PYTHONPATH=tests python -m release.saved` writes the files that are missing. It never replaces one.
"""

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from exactcp import (
    ConformalAnomalyDetector,
    DriftMonitor,
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
    save,
)
from exactcp.measures import KNN, LSSVM, Model, RidgeResidual
from release.cases import CODES, FEATURES, HERE, SPECIES, TRAIN, WEIGHT, X

FOLDER = HERE / "format-1"
GROUPS = np.array(["north", "south"])[np.arange(len(X)) % 2]
TABLE = TRAIN[FEATURES].assign(
    width=TRAIN["width"].where(TRAIN.index % 5 > 0),
    soil=np.array(["clay", "sand", "löss", None], dtype=object)[(CODES // 10 + TRAIN.index % 2) % 4],
    sown=pd.date_range("2024-03-01", periods=len(X)),
)


def _by_groups(model, y):
    return lambda: model.fit(TABLE[3:], y[3:], GROUPS[3:]), lambda model: _p(model, TABLE[:3], groups=GROUPS[:3])


def _plain(model, rows, y):
    return lambda: model.fit(rows[3:], y[3:]), lambda model: _p(model, rows[:3])


def _p(model, rows, **groups):
    return model.predict_p(rows, WEIGHT[:3], **groups) if is_regressor(model) else model.predict_p(rows, **groups)


def _monitor(seen):
    return (
        lambda: DriftMonitor(ConformalAnomalyDetector(random_state=0), random_state=0).update(X[:seen]),
        lambda monitor: monitor.update(X[seen:]).log_martingale_,
    )


# How to build each, and to get results from it.
MODELS = {
    "encoded": _by_groups(FullConformalClassifier(KNN(3), smoothed=True, random_state=1, encode=True), SPECIES),
    "logarithm": _by_groups(InductiveConformalRegressor(RidgeResidual(), 0.5, None, 2, True, "log"), WEIGHT),
    "mondrian": _plain(InductiveConformalClassifier(LSSVM(), mondrian=True, random_state=3), X, CODES),
    "frame": _plain(FullConformalClassifier(Model(), random_state=np.int64(4)), TRAIN[FEATURES], CODES > 0),
    "monitor-waiting": _monitor(5),
    "monitor": _monitor(30),
    "unfitted": (
        lambda: FullConformalRegressor(random_state=np.random.RandomState(5)),
        lambda model: model.random_state.random(3),
    ),
}

if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, (build, _) in MODELS.items():
        if not (path := FOLDER / f"{name}.exactcp").exists():
            save(build(), path, allow_pickle=False)

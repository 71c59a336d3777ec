"""Models of which a release saved a file, so that every later release is held to opening it."""

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from exactcp import (
    AdaptiveConformal,
    ConformalAnomalyDetector,
    DriftMonitor,
    FullConformalClassifier,
    FullConformalRegressor,
    InductiveConformalClassifier,
    InductiveConformalRegressor,
)
from exactcp.measures import (
    KNN,
    LSSVM,
    Auto,
    AutoResidual,
    Forest,
    ForestResidual,
    KNNResidual,
    Model,
    RidgeResidual,
    SimplifiedKNN,
)
from release.cases import CODES, FEATURES, SPECIES, TRAIN, VISITS, WEIGHT, X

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
        lambda: DriftMonitor(ConformalAnomalyDetector(SimplifiedKNN(), random_state=0), random_state=0).update(
            X[:seen]
        ),
        lambda monitor: monitor.update(X[seen:]).log_martingale_,
    )


# Of 991f66d: how to build each, and to get results from it. Those with k-NN's default settings had measure=None.
SECOND_MODELS = {
    "encoded": _by_groups(FullConformalClassifier(KNN(3), smoothed=True, random_state=1, encode=True), SPECIES),
    "logarithm": _by_groups(InductiveConformalRegressor(RidgeResidual(), 0.5, None, 2, True, "log"), WEIGHT),
    "mondrian": _plain(InductiveConformalClassifier(LSSVM(), mondrian=True, random_state=3), X, CODES),
    "frame": _plain(FullConformalClassifier(Model(), random_state=np.int64(4)), TRAIN[FEATURES], CODES > 0),
    "auto": _plain(FullConformalClassifier(Auto(), random_state=6), TABLE, SPECIES),
    "auto-two-classes": _plain(FullConformalClassifier(Auto(), random_state=6), TABLE, CODES > 0),
    "auto-residual": _plain(FullConformalRegressor(AutoResidual(), random_state=7), TABLE, WEIGHT),
    "forest": _plain(FullConformalClassifier(Forest(), random_state=8), TABLE, SPECIES),
    "forest-two-classes": _plain(FullConformalClassifier(Forest(), random_state=8), TABLE, CODES > 0),
    "forest-residual": _by_groups(FullConformalRegressor(ForestResidual(), random_state=9), WEIGHT),
    "default-classifier": _plain(FullConformalClassifier(KNN(), random_state=10), X, SPECIES),
    "default-regressor": _plain(FullConformalRegressor(KNNResidual(), random_state=10), X, WEIGHT),
    "default-detector": _plain(ConformalAnomalyDetector(SimplifiedKNN(), random_state=10), X, SPECIES),
    "default-split-classifier": _plain(InductiveConformalClassifier(KNN(), random_state=10), X, SPECIES),
    "default-split-regressor": _plain(InductiveConformalRegressor(KNNResidual(), random_state=10), X, WEIGHT),
    "monitor-waiting": _monitor(5),
    "monitor": _monitor(30),
    "unfitted": (
        lambda: FullConformalRegressor(KNNResidual(), random_state=np.random.RandomState(5)),
        lambda model: model.random_state.random(3),
    ),
}

DOSES, COST, PATIENT = VISITS[["ward", "dose"]], VISITS["cost"], VISITS["patient"]


def _with_pilot():
    model = FullConformalRegressor(random_state=0).fit(DOSES[:750], COST[:750], VISITS["ward"][:750])
    return model.partial_fit(DOSES[750:790], COST[750:790], VISITS["ward"][750:790])


def _ridge(kind=FullConformalRegressor):
    return kind(RidgeResidual(), random_state=0, encode=True)


def _stream():
    stream = AdaptiveConformal(_ridge().fit(DOSES[:60], COST[:60]), window=70).update(DOSES[60:80], COST[60:80])
    stream.predict_interval(DOSES[80:85])
    return stream


def _going_on(stream):
    stream.update(DOSES[80:90], COST[80:90])
    return {"covered": stream.covered_, "sizes": stream.sizes_, "levels": stream.levels_}


def _last_intervals(model):
    return model.predict_interval(DOSES[790:])


# The same, of bcadeea. What a pilot teaches depends on the processor, so only its draw is asked for.
LATEST_MODELS = {
    "pilot": (_with_pilot, lambda model: model.ranked_),
    "clusters": (lambda: _ridge().fit(DOSES[:200], COST[:200], clusters=PATIENT[:200]), _last_intervals),
    "split-clusters": (
        lambda: _ridge(InductiveConformalRegressor).fit(DOSES[:200], COST[:200], clusters=PATIENT[:200]),
        _last_intervals,
    ),
    "copies": (
        lambda: InductiveConformalRegressor(random_state=0).fit(np.vstack([X, X]), np.tile(WEIGHT, 2)),
        lambda model: model.predict_p(X + 0.1, WEIGHT),
    ),
    "stream": (_stream, _going_on),
}

# The arguments with which bcadeea's `exactcp fit` saved a file.
_COST = "--target cost --measure ridge_residual"
COMMAND_MODELS = {
    "command-ids": f"visits.csv {_COST} --ignore day",
    "command-single-ids": f"first-visits.csv {_COST} --ignore day",
    "command-time": f"first-visits.csv {_COST} --time day --ignore day",
    "command-ids-and-time": f"shuffled.csv {_COST} --time day --ignore day",
}

"""MAPIE's methods for series and for clusters, around a linear model, a random forest and LightGBM."""

import warnings
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import Any, Self

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from mapie.regression import CrossConformalRegressor, TimeSeriesRegressor
from mapie.subsample import BlockBootstrap
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.model_selection import GroupKFold

from exactcp_studies.dependence.catalogue import LEVEL
from exactcp_studies.dependence.data import Floats, Split, Stream
from exactcp_studies.efficiency.trial import linear_model

LEARNERS = ("linear", "forest", "LightGBM")
# EnbPI moves no level. The first γ is that of Gibbs and Candès, and the second that of MAPIE's tutorial.
_GAMMAS = {"EnbPI": None, "ACI 0.005": 0.005, "ACI 0.04": 0.04}
_RESAMPLINGS, _BLOCKS, _FOLDS = 20, 10, 5
_GROWTH = 1.25


def _learner(name: str, n: int, seed: int) -> Any:
    if name == "LightGBM":
        return LGBMRegressor(min_child_samples=int(np.clip(n // 20, 5, 20)), n_jobs=1, verbose=-1, random_state=seed)
    return linear_model("regression") if name == "linear" else RandomForestRegressor(random_state=seed)


class _ByNumber(RegressorMixin, BaseEstimator):
    """Takes the rows' numbers for their features, and looks up what a fit on those rows predicts.

    The intervals are those of the learner itself, without a call to each forest at each step.
    """

    def __init__(self, predictions: Any) -> None:
        self.predictions = predictions

    def fit(self, X: Any, y: Any) -> Self:
        self.found_ = self.predictions(tuple(X[:, 0].astype(int).tolist()))
        return self

    def predict(self, X: Any) -> Floats:
        return self.found_[X[:, 0].astype(int)]


def over_time(stream: Stream, seed: int) -> Iterator[tuple[str, Floats]]:
    """MAPIE updates its scores and never its model. So each also runs with a new fit for each 25% more rows."""
    for learner in LEARNERS:

        @cache
        def predictions(rows: tuple[int, ...], learner: str = learner) -> Floats:
            return _learner(learner, len(rows), seed).fit(stream.X[[*rows]], stream.y[[*rows]]).predict(stream.X)

        for (method, gamma), growth in product(_GAMMAS.items(), (np.inf, _GROWTH)):
            with warnings.catch_warnings():
                # MAPIE warns at each update that its meaning has changed.
                warnings.simplefilter("ignore")
                intervals = np.array(list(_walk(_ByNumber(predictions), stream, gamma, growth, seed)))
            yield f"{method}, {learner}{', refitted' * (growth == _GROWTH)}", intervals


def _walk(learner: Any, stream: Stream, gamma: float | None, growth: float, seed: int) -> Iterator[Floats]:
    numbers, y, due = np.arange(len(stream.y))[:, None], stream.y, 0.0
    blocks = BlockBootstrap(_RESAMPLINGS, n_blocks=_BLOCKS, overlapping=False, random_state=seed)
    # One object throughout, so that ACI's level outlasts a new fit.
    model = TimeSeriesRegressor(learner, "enbpi" if gamma is None else "aci", blocks, random_state=seed)
    for row in range(stream.start, len(y)):
        if row >= due:
            model.fit(numbers[:row], y[:row])
            due = growth * row
        yield model.predict(numbers[[row]], True, LEVEL, allow_infinite_bounds=True)[1][0, :, 0]
        if gamma is not None:
            model.adapt_conformal_inference(numbers[[row]], y[[row]], gamma, ensemble=True)
        model.update(numbers[[row]], y[[row]], ensemble=True)


def on_new_clusters(split: Split) -> Iterator[tuple[str, Floats]]:
    X, X_test = np.split(pd.get_dummies(pd.concat([split.X, split.X_test])).to_numpy(float), [len(split.y)])
    for name in LEARNERS:
        model = CrossConformalRegressor(_learner(name, len(X), split.seed), LEVEL, cv=GroupKFold(_FOLDS))
        model.fit_conformalize(X, split.y, groups=split.clusters)
        yield f"grouped CV+, {name}", model.predict_interval(X_test)[1][..., 0]

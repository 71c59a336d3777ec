"""Our methods for series and for clusters."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from exactcp import AdaptiveConformal, FullConformalRegressor, InductiveConformalRegressor
from exactcp.measures import RidgeResidual
from exactcp_studies.dependence.catalogue import LEVEL
from exactcp_studies.dependence.data import Floats, Split, Stream
from exactcp_studies.dependence.least_squares import DECAY

ADAPTIVE, FITTED_ONCE = "AdaptiveConformal", "default, fitted once"
DEFAULT, CLUSTERS = "default", "default, with clusters"


def over_time(stream: Stream, seed: int, with_ridge: bool) -> Iterator[tuple[str, Floats]]:
    X, y, start = stream
    model = FullConformalRegressor(random_state=seed).fit(X[:start], y[:start])
    yield FITTED_ONCE, model.predict_interval(X[start:], LEVEL)
    yield ADAPTIVE, _walk(AdaptiveConformal(model, LEVEL), stream)
    if with_ridge:
        model = FullConformalRegressor(RidgeResidual(rho=1e-6, fit_intercept=False)).fit(X[:start], y[:start])
        for name, decay in ("our ridge", 1), ("our ridge, weighted ranks", DECAY):
            yield name, _walk(AdaptiveConformal(model, LEVEL, gamma=0, decay=decay), stream)


def _walk(adaptive: Any, stream: Stream) -> Floats:
    intervals = []
    for row in range(stream.start, len(stream.y)):
        intervals.append(adaptive.predict_interval(stream.X[[row]])[0])
        adaptive.update(stream.X[[row]], stream.y[[row]])
    return np.array(intervals)


def on_new_clusters(split: Split) -> Iterator[tuple[str, Floats]]:
    for name, kind, clusters in [
        (DEFAULT, FullConformalRegressor, None),
        (CLUSTERS, FullConformalRegressor, split.clusters),
        ("split CP, with clusters", InductiveConformalRegressor, split.clusters),
    ]:
        model = kind(random_state=split.seed).fit(split.X, split.y, clusters=clusters)
        yield name, model.predict_interval(split.X_test, LEVEL)

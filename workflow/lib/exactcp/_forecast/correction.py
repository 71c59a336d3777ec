"""One model for all series and horizons, which learns what the baseline misses: it is an inductive regressor."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._estimators.holding import copy_holding
from exactcp._estimators.inductive_regressor import InductiveConformalRegressor
from exactcp._forecast.pairs import Pairs

_FEWEST_PAIRS, _FEWEST_CLUSTERS = 3000, 10
_FARTHEST = 20.0


class Settings(NamedTuple):
    horizon: int | None
    measure: Any
    target_transform: str | None
    target_range: tuple[float | None, float | None] | None
    seed: int


@contextmanager
def about_own_rows() -> Iterator[None]:
    """An estimator's warnings would be of rows and columns that the user has never seen."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        yield


class Correction(NamedTuple):
    model: InductiveConformalRegressor | None = None

    @classmethod
    def fit(cls, pairs: Pairs, y: Floats, clusters: Ints, settings: Settings, n_jobs: int) -> Self:
        if len(y) < _FEWEST_PAIRS or len(np.unique(clusters)) < _FEWEST_CLUSTERS:
            return cls()
        misses = ((y - pairs.centres) / pairs.deviations).clip(-_FARTHEST, _FARTHEST)
        model = InductiveConformalRegressor(settings.measure, 0.2, n_jobs, settings.seed, encode=True, copies="keep")
        with about_own_rows():
            return cls(model.fit(pairs.features, misses, clusters=clusters).set_params(n_jobs=None))

    def forecast(self, pairs: Pairs, n_jobs: int) -> tuple[Floats, Floats]:
        """Return the centres, and the units of their errors."""
        if self.model is None or not len(pairs.centres):
            return pairs.centres, pairs.deviations
        with about_own_rows():
            model = copy_holding(self.model, None).set_params(n_jobs=n_jobs)
            shifts = model.predict(pairs.features)
        return pairs.centres + shifts * pairs.deviations, pairs.deviations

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

_N_PARTS = 15
_FEWEST_CLUSTERS = 3 * _N_PARTS
_LEVEL = 0.7  # of the intervals whose widths tell of the spread. Three clusters are enough for it
_FARTHEST = 8.0  # deviations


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


class Advice(NamedTuple):
    """What a correction says of some pairs."""

    shifts: Floats  # of the centres, in the baseline's deviations
    stretches: Floats  # the logarithm of a factor for those

    def applied(self, pairs: Pairs, trust: Floats) -> tuple[Floats, Floats]:
        """Return the centres, and the units of their errors. `trust` is how much to take of a shift and a stretch."""
        centres = pairs.centres + trust[..., 0] * self.shifts * pairs.deviations
        return centres, pairs.deviations * np.exp(trust[..., 1] * self.stretches)


class Correction(NamedTuple):
    model: InductiveConformalRegressor | None = None
    usual_stretch: float = 0.0

    @classmethod
    def fit(cls, pairs: Pairs, y: Floats, clusters: Ints, settings: Settings, n_jobs: int) -> Self:
        if len(np.unique(clusters)) < _FEWEST_CLUSTERS:
            return cls()
        misses = ((y - pairs.centres) / pairs.deviations).clip(-_FARTHEST, _FARTHEST)
        numbers = np.unique(clusters, return_inverse=True)[1]
        parts = np.random.default_rng(settings.seed).permutation(numbers.max() + 1)[numbers] % _N_PARTS
        teaching, calibrating, unseen = parts > 1, parts == 1, parts == 0
        model = InductiveConformalRegressor(settings.measure, None, n_jobs, settings.seed, encode=True, copies="keep")
        with about_own_rows():
            model.fit(pairs.features[teaching], misses[teaching], clusters=numbers[teaching])
            model.calibrate(pairs.features[calibrating], misses[calibrating], clusters=numbers[calibrating])
        model.set_params(n_jobs=None)
        # The backtests find the size of the errors. The model says only how a row's differs from the usual.
        return cls(model, float(np.median(cls(model).advice(pairs.take(unseen), n_jobs).stretches)))

    def advice(self, pairs: Pairs, n_jobs: int) -> Advice:
        if self.model is None or not len(pairs.centres):
            return Advice(np.zeros(len(pairs.centres)), np.zeros(len(pairs.centres)))
        with about_own_rows():
            found = copy_holding(self.model, None).set_params(n_jobs=n_jobs).predict_frame(pairs.features, _LEVEL)
        widths = (found.upper - found.lower).to_numpy().clip(1 / _FARTHEST, _FARTHEST)
        return Advice(found.prediction.to_numpy(), np.log(widths) - self.usual_stretch)

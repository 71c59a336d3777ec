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

_N_RUNS, _ONE_HELD_IN = 150, 6
_LEVEL = 0.68  # at which normal errors reach one deviation to each side
_LEAST_STRETCH = 0.02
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
    ranges: dict[str, list[float]] | None = None  # of the features that are numbers

    @classmethod
    def fit(cls, pairs: Pairs, y: Floats, rows: Ints, settings: Settings, n_jobs: int) -> Self:
        """`rows` say where in the history each pair's later row stands."""
        misses = ((y - pairs.centres) / pairs.deviations).clip(-_FARTHEST, _FARTHEST)
        # Rows of one series and about one time lie side by side, and go together. So a model is judged on whole runs.
        distinct, places = np.unique(rows, return_inverse=True)
        runs = places * _N_RUNS // len(distinct)
        is_held = runs % _ONE_HELD_IN == 0
        model = InductiveConformalRegressor(settings.measure, None, n_jobs, settings.seed, encode=True, copies="keep")
        with about_own_rows():
            model.fit(pairs.features[~is_held], misses[~is_held], clusters=runs[~is_held])
            # A cluster for each row, since few would add a margin to the widths that differs from fit to fit.
            model.calibrate(pairs.features[is_held], misses[is_held], clusters=_N_RUNS + places[is_held])
        numbers = pairs.features[~is_held].select_dtypes("number").dropna(axis=1, how="all")
        ranges = {name: [float(column.min()), float(column.max())] for name, column in numbers.items()}
        return cls(model.set_params(n_jobs=None), ranges)

    def advice(self, pairs: Pairs, n_jobs: int) -> Advice:
        if self.model is None or self.ranges is None or not len(pairs.centres):
            return Advice(np.zeros(len(pairs.centres)), np.zeros(len(pairs.centres)))
        # A later origin often lies beyond all that were learnt from, and only the baseline may extrapolate.
        features = pairs.features.assign(
            **{name: pairs.features[name].clip(*ends) for name, ends in self.ranges.items()}
        )
        with about_own_rows():
            found = copy_holding(self.model, None).set_params(n_jobs=n_jobs).predict_frame(features, _LEVEL)
        shifts = found.prediction.to_numpy().clip(-_FARTHEST, _FARTHEST)
        deviations = (found.upper - found.lower).to_numpy() / 2
        return Advice(shifts, np.log(deviations.clip(_LEAST_STRETCH, _FARTHEST)))

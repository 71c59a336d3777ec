"""How far each column moves a row's prediction, and the width of its interval.

Each is fitted on mixed rows with the model's `glance` at them, and then judged on some usual rows.
"""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._explain.stand_in import StandIn
from exactcp._pilot.boosting import Logistic, Squared

_N_BANDS, _LEAST_EFFECT = 10, 0.03
# An interval of one point has no logarithm, so every width gains this share of the median of the others.
_FLOOR = 0.05
_WILD_SHARE, _LEAST_WILD = 0.02, 10.0  # of the answers at each end, and in widths beyond the others


def _shares(effects: Floats) -> Floats:
    sizes = np.abs(effects).mean(axis=0)
    return sizes / (sizes.sum() or 1)


@dataclass(frozen=True)
class ClassDrivers:
    """Effects are on the logarithm of a class's odds."""

    least_effect: ClassVar = 0.2  # that is worth naming

    stand_in: StandIn
    importances: Floats
    n_classes: int

    @classmethod
    def fit(cls, mixed: Bag, glance: Floats, usual: Floats, usual_labels: Ints, n_jobs: int) -> Self:
        outputs = glance.clip(1e-6)
        chances = outputs / outputs.sum(axis=1, keepdims=True)
        stand_in = StandIn.fit(mixed, chances[:, 1:] if mixed.n_classes == 2 else chances, Logistic(), n_jobs)
        return cls(stand_in, _shares(_on_labels(stand_in, usual, usual_labels, mixed.n_classes)), mixed.n_classes)

    def effects(self, X: Floats, labels: Ints) -> Floats:
        return _on_labels(self.stand_in, X, labels, self.n_classes)


def _on_labels(stand_in: StandIn, X: Floats, labels: Ints, n_classes: int) -> Floats:
    """Of two classes, the stand-in has the second alone."""
    if n_classes == 2:
        return stand_in.effects(X) * np.where(labels == 1, 1, -1)[:, None]
    return stand_in.effects(X, labels)


@dataclass(frozen=True)
class TargetDrivers:
    """Effects are in widths of an interval, so that those on a small shop show beside those on a large one."""

    stand_in: StandIn
    importances: Floats
    least_effect: float

    @classmethod
    def fit(cls, mixed: Bag, glance: Floats, usual: Floats, n_jobs: int) -> Self:
        outputs = _tamed(_in_widths(glance[:, 0], widths_of(glance)))
        stand_in = StandIn.fit(mixed, outputs[:, None], Squared(), n_jobs)
        # An effect must show beside the width, and beside the stand-in's own errors.
        return cls(stand_in, _shares(stand_in.effects(usual)), _LEAST_EFFECT * max(outputs.std(), 1))


def _tamed(outputs: Floats) -> Floats:
    """Draw in a few wild answers, beside which no other effect would show."""
    low, high = np.quantile(outputs, [_WILD_SHARE, 1 - _WILD_SHARE])
    margin = max(high - low, _LEAST_WILD)
    return outputs.clip(low - margin, high + margin)


def widths_of(glance: Floats) -> Floats:
    """Infinite intervals are all alike, and tell nothing."""
    return np.nan_to_num(glance[:, 2] - glance[:, 1], posinf=0)


def _in_widths(predictions: Floats, widths: Floats) -> Floats:
    """Return ∫ dp / w(p), with w the usual width at a prediction. It is linear for an even w, and log for w ∝ p."""
    order = np.argsort(predictions, kind="stable")
    ascending = predictions[order]
    # An interval of one point, as where most targets are zero, gives no unit.
    with_width = order[widths[order] > 0]
    if len(with_width) < _N_BANDS:
        return predictions / (predictions.std() or 1)
    bands = np.array_split(with_width, _N_BANDS)
    centres = [np.median(predictions[band]) for band in bands]
    usual = [np.median(widths[band]) for band in bands]
    steps = np.diff(ascending) / np.interp((ascending[1:] + ascending[:-1]) / 2, centres, usual)
    return np.interp(predictions, ascending, np.append(0, np.cumsum(steps)))


@dataclass(frozen=True)
class WidthDrivers:
    """Effects are on the logarithm of the width."""

    stand_in: StandIn
    usual_effects: Floats
    floor: float

    @classmethod
    def fit(cls, mixed: Bag, glance: Floats, usual: Floats, n_jobs: int) -> Self:
        widths = widths_of(glance)
        floor = _FLOOR * np.median(widths[widths > 0]) if widths.any() else 1.0
        stand_in = StandIn.fit(mixed, np.log1p(widths / floor)[:, None], Squared(), n_jobs)
        return cls(stand_in, stand_in.effects(usual).mean(axis=0), floor)

    def effects(self, X: Floats) -> Floats:
        return self.stand_in.effects(X) - self.usual_effects

    def excesses(self, widths: Floats, usual_widths: Floats) -> Floats:
        """Return the logarithm of each width over the geometric mean of the usual ones."""
        return np.log(widths + self.floor) - np.log(usual_widths + self.floor).mean()

"""How far each column moves a row's prediction, and the width of its interval."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._explain.stand_in import StandIn, mixed_rows
from exactcp._pilot.boosting import Logistic, Squared
from exactcp._pilot.shuffle import shuffled
from exactcp._recent import Recent

#: From rows and a level to about their predictions and the ends of their intervals, in the target's own units.
Glance = Callable[[Floats, float], Floats]

_LEVEL, _MOST_USUAL = 0.9, 1000
_N_BANDS = 10
# An interval of one point has no logarithm, so every width gains this share of the median of the others.
_FLOOR = 0.05


def usual_rows(bag: Bag) -> Floats:
    """Return a sample of the examples. A model is too sure of its pilot, so those are none of them."""
    return bag.X[shuffled(bag, among=None if bag.in_pilot is None else ~bag.in_pilot)[:_MOST_USUAL]]


def _shares(effects: Floats) -> Floats:
    sizes = np.abs(effects).mean(axis=0)
    return sizes / (sizes.sum() or 1)


@dataclass(frozen=True)
class ClassDrivers:
    """Effects are on the logarithm of a class's odds."""

    stand_in: StandIn
    importances: Floats
    n_classes: int
    least_effect = 0.2  # that is worth naming

    @classmethod
    def fit(cls, bag: Bag, glance: Callable[[Floats], Floats], n_jobs: int) -> Self:
        mixed = mixed_rows(bag)
        outputs = glance(mixed.X).clip(1e-6)
        chances = outputs / outputs.sum(axis=1, keepdims=True)
        stand_in = StandIn.fit(mixed, chances[:, 1:] if bag.n_classes == 2 else chances, Logistic(), n_jobs)
        usual = usual_rows(bag)
        effects = _on_labels(stand_in, usual, glance(usual).argmax(axis=1), bag.n_classes)
        return cls(stand_in, _shares(effects), bag.n_classes)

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
    least_effect = 0.03

    @classmethod
    def fit(cls, bag: Bag, glance: Glance, n_jobs: int) -> Self:
        mixed = mixed_rows(bag)
        predictions, lows, highs = glance(mixed.X, _LEVEL).T
        widths = highs - lows
        stand_in = StandIn.fit(mixed, _in_widths(predictions, widths + _floor(widths))[:, None], Squared(), n_jobs)
        return cls(stand_in, _shares(stand_in.effects(usual_rows(bag))))

    def effects(self, X: Floats) -> Floats:
        return self.stand_in.effects(X)


def _floor(widths: Floats) -> float:
    return _FLOOR * np.median(widths[widths > 0]) if (widths > 0).any() else 1.0


def _in_widths(predictions: Floats, widths: Floats) -> Floats:
    """Return ∫ dp / w(p), with w the usual width at a prediction. It is linear for an even w, and log for w ∝ p."""
    order = np.argsort(predictions, kind="stable")
    ascending = predictions[order]
    bands = np.array_split(order, _N_BANDS)
    centres = [np.median(predictions[band]) for band in bands]
    usual = [np.median(widths[band]) for band in bands]
    steps = np.diff(ascending) / np.interp((ascending[1:] + ascending[:-1]) / 2, centres, usual)
    return np.interp(predictions, ascending, np.append(0, np.cumsum(steps)))


@dataclass(frozen=True)
class WidthDrivers:
    """Effects are on the logarithm of the width."""

    stand_in: StandIn
    usual: Floats  # rows
    usual_effects: Floats
    floor: float
    glance: Glance
    _by_level: Recent[float] = field(default_factory=Recent)

    @classmethod
    def fit(cls, bag: Bag, glance: Glance, n_jobs: int) -> Self:
        mixed = mixed_rows(bag)
        _, lows, highs = glance(mixed.X, _LEVEL).T
        floor = _floor(highs - lows)
        stand_in = StandIn.fit(mixed, np.log((highs - lows) / floor + 1)[:, None], Squared(), n_jobs)
        usual = usual_rows(bag)
        return cls(stand_in, usual, stand_in.effects(usual).mean(axis=0), floor, glance)

    def effects(self, X: Floats) -> Floats:
        return self.stand_in.effects(X) - self.usual_effects

    def excesses(self, widths: Floats, level: float) -> Floats:
        """Return the logarithm of each width over the geometric mean of the examples' own."""

        def usual() -> float:
            _, lows, highs = self.glance(self.usual, level).T
            return np.log(highs - lows + self.floor).mean()

        return np.log(widths + self.floor) - self._by_level.get(level, usual)

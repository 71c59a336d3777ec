"""The choice for regression.

A candidate is a blend, whose residual r is divided by a *spread* s: 1, the forest's spread, or its square root. Its
error is Σ(r/s)² · mean(s)², which is what the square of its mean width follows. On a stretch of the forest each
residual is a line in the candidate target and the spreads stand still, so each error is a parabola. The stretch is cut
where the lowest parabola changes, and again where the winner's residuals lean another way (`lean`).
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._choice.candidates import N_TREES, TIE, Blends, handicapped
from exactcp._choice.cutting import Choice, Residuals, Wanted, wanted_at, wanted_parts
from exactcp._choice.lean import lean_of
from exactcp._choice.smoothers import Joining, Smoothers
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import Predictor, RegressionModel
from exactcp._conformal.regions import Targets
from exactcp._conformal.stretches import Stretch
from exactcp._forest.regression import ForestRegression, InductiveMeans, centred_targets
from exactcp._jit.threads import stream_threads

SPREAD_POWERS = np.array([0, 0.5, 1])


def target_column(bag: Bag) -> Floats:
    return centred_targets(bag.y).values[:, None]


def _spreads_and_weights(spreads: Floats) -> tuple[Floats, Floats]:
    """Return each power of the spreads along a new first axis, and the weights that it gives squared residuals."""
    powers = np.stack([np.ones_like(spreads), np.sqrt(spreads), spreads])
    return powers, (powers.mean(axis=-1, keepdims=True) / powers) ** 2


def _unit(targets: Targets) -> float:
    return targets.spread or abs(targets.offset) or 1.0


class BestRegressor(Predictor):
    """The candidate that does best on the examples alone, which is the inductive form."""

    def __init__(self, smoothers: Smoothers, n_jobs: int) -> None:
        self.smoothers, self.blends = smoothers, Blends(smoothers.families)
        self.forest, self.all_targets = InductiveMeans(smoothers.bag, N_TREES, n_jobs), smoothers.bag.y
        self.targets = self.forest.targets._replace(tolerance=TIE)
        r, (f, spreads) = smoothers.left_out(n_jobs)[:, :, 0], self.forest.left_out()
        weights = _spreads_and_weights(spreads)[1] / len(f)
        errors = self.blends.errors(weights @ (r * r).T, weights @ (r * f).T, weights @ (f * f))
        powers = handicapped(errors.T).argmin(axis=1)
        self.errors, self.powers = errors[powers, np.arange(len(powers))], SPREAD_POWERS[powers]
        self.best = int(handicapped(self.errors).argmin())
        smoother, share = self.blends.smoother[self.best], self.blends.share[self.best]
        self.noise = ((1 - share) * r[smoother] + share * f) / spreads ** self.powers[self.best]
        self.shift, self.skew = lean_of(self.noise, TIE * _unit(self.targets))

    @property
    def candidates(self) -> pd.DataFrame:
        table = self.blends.table(self.errors, spread_power=self.powers)
        return table.assign(error=np.sqrt(table["error"].clip(lower=0)))

    def centred(self, X: Floats, n_jobs: int) -> Floats:
        smoother, share = self.blends.smoother[self.best], self.blends.share[self.best]
        smoothed = self.smoothers.predictions(X, smoother, n_jobs)[:, 0]
        return (1 - share) * smoothed + share * self.forest.centred(X, n_jobs)

    def spreads(self, X: Floats, n_jobs: int) -> Floats:
        return self.forest.spreads(X, n_jobs) ** self.powers[self.best]

    def glance(self, X: Floats, level: float, n_jobs: int) -> Floats:
        low, high = np.quantile(self.noise, [(1 - level) / 2, (1 + level) / 2])
        return self.predict(X, n_jobs)[:, None] + np.outer(self.spreads(X, n_jobs), [0, low, high])


class ChosenRegression(RegressionModel):
    """For each test row and target, the candidate with the least error on the bag with that example scores the bag."""

    def __init__(self, smoothers: Smoothers, forest: ForestRegression) -> None:
        self.smoothers, self.forest, self.blends = smoothers, forest, Blends(smoothers.families)
        self.targets = forest.targets._replace(tolerance=TIE)

    def updated(self, bag: Bag, kept: Ints, n_jobs: int) -> Self | None:
        forest = self.forest.updated(bag, kept, n_jobs) if bag.in_pilot is None else None
        return None if forest is None else type(self)(self.smoothers.updated(bag, target_column(bag), kept), forest)

    @cached_property
    def _best(self) -> BestRegressor:
        return BestRegressor(self.smoothers, 1)

    @property
    def candidates(self) -> pd.DataFrame:
        return self._best.candidates

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        return self._best.predict(X, n_jobs)

    def glance(self, X: Floats, level: float, n_jobs: int) -> Floats:
        return self._best.glance(X, level, n_jobs)

    def outcomes(self, X: Floats, n_jobs: int) -> Floats:
        """Return each row's target under each example's left-out noise, of which the wildest is drawn in."""
        noise = self._best.noise.clip(*np.quantile(self._best.noise, [0.02, 0.98]))
        return self.predict(X, n_jobs)[:, None] + np.outer(self._best.spreads(X, n_jobs), noise)

    def parts(self, X: Floats, n_jobs: int) -> Iterator[tuple[Ints, Self, Floats]]:
        return ((rows, self, X[rows]) for rows in self.smoothers.alike(X))

    def stretches(self, X: Floats, n_jobs: int, at: Floats | None = None) -> Iterator[Iterable[Stretch]]:
        return self.wanted_stretches(X, wanted_at(at, len(X)), n_jobs)

    def wanted_stretches(self, X: Floats, wanted: list[Wanted], n_jobs: int) -> Iterator[list[Stretch]]:
        """Yield for each row the stretches that may hold a wanted candidate."""

        def of_row(row: tuple[Joining, Iterable[Stretch], Wanted]) -> list[Stretch]:
            smoothers, forest, of_interest = row
            choice = self._choice(smoothers, list(forest))
            parts = wanted_parts(choice, self.targets, _unit(self.targets), of_interest)
            return [_stretch(choice, *part) for part in parts]

        forests = self.forest.stretches_between(X, [(each.low, each.high) for each in wanted], n_jobs)
        return stream_threads(of_row, zip(self.smoothers.joinings(X, n_jobs), forests, wanted, strict=True), n_jobs)

    def _choice(self, smoothers: Joining, forest: list[Stretch]) -> Choice:
        own = np.array([stretch.prediction for stretch in forest])
        r, b = of_smoothers = _lines(smoothers.prediction[:, 0], smoothers.residuals[:, :, 0], smoothers.slopes)
        f, d = of_forest = _lines(
            own, *(np.array([getattr(each, part) for each in forest]) for part in ("residuals", "slopes"))
        )
        spreads, weights = _spreads_and_weights(np.array([stretch.spreads for stretch in forest]))
        weighted_f, weighted_d = weights * f, weights * d
        squares = [_sums(weights, r * r), _sums(weights, r * b), _sums(weights, b * b)]
        products = [_sums(weighted_f, r), (_sums(weighted_f, b) + _sums(weighted_d, r)) / 2, _sums(weighted_d, b)]
        of_forest_alone = [np.vecdot(weighted_f, f), np.vecdot(weighted_f, d), np.vecdot(weighted_d, d)]
        parabolas = self.blends.errors(np.array(squares), np.array(products), np.array(of_forest_alone))
        # In units of the targets' size, so that products of the coefficients neither overflow nor underflow.
        unit = _unit(self.targets)
        parabolas[0] /= unit
        parabolas[:2] /= unit
        parabolas = handicapped(parabolas.transpose(2, 0, 1, 3).reshape(len(forest), 3, -1))
        ends = np.array([(stretch.low, stretch.high) for stretch in forest])
        return Choice(
            of_smoothers,
            of_forest,
            spreads,
            ends,
            np.ascontiguousarray(parabolas),
            self.blends.smoother,
            self.blends.share,
        )


def _stretch(choice: Choice, place: int, winner: int, shift: float, skew: float, low: float, high: float) -> Stretch:
    power, blend = divmod(winner, len(choice.share))
    smoother, share, spreads = choice.smoother[blend], choice.share[blend], choice.spreads[power, place]
    at_zero = (1 - share) * choice.smoothers.at_zero[smoother] + share * choice.forest.at_zero[place]
    slopes = (1 - share) * choice.smoothers.slopes[smoother] + share * choice.forest.slopes[place]
    centre = shift * spreads[-1] - at_zero[-1]
    residuals = at_zero + slopes * centre - shift * spreads
    return Stretch(centre, residuals[:-1], slopes[:-1], spreads, low, high, skew)


def _lines(predictions: Floats, residuals: Floats, slopes: Floats) -> Residuals:
    """The examples have these residuals if the test row's target is its prediction."""
    at_zero = np.column_stack([residuals - slopes * predictions[:, None], -predictions])
    return Residuals(at_zero, np.column_stack([slopes, np.ones(len(slopes))]))


def _sums(weights: Floats, terms: Floats) -> Floats:
    """Return the weighted sum of each smoother's terms, for each power of the spread and each stretch."""
    return (weights.reshape(-1, terms.shape[1]) @ terms.T).reshape(*weights.shape[:2], -1)

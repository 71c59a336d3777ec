"""The errors of the backtests, ranked by how far ahead they were. Each is in the unit that its own forecast gave it.

Errors of one series, or of one time, go together, so they tell less than as many independent ones. If a share ρ of
their variance is common to each of m blocks, the estimate of that variance has about m/ρ² degrees of freedom. With few
of those, a quantile moves out as Student's does from the normal one, and a lean to one side is taken as chance.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy
from scipy.special import ndtri

from exactcp._arrays import Floats, Ints
from exactcp._conformal.levels import examples_needed

_FEWEST_IN_BAND, _FEWEST_AT_REACH = 150, 5
_FEWEST_DEGREES = 3.0
_DEGREES_TO_TRUST = 20.0


class Errors(NamedTuple):
    values: Floats
    ahead: Ints  # whole steps
    nearness: Floats  # as the baseline gives it
    rows: Ints  # of the history, which were forecast
    steps: Floats  # of those rows
    series: Ints

    def take(self, places: Any) -> "Errors":
        return Errors(*(each[places] for each in self))


class Band(NamedTuple):
    """The errors from about one distance."""

    ahead: float
    ascending: Floats
    degrees: float

    def quantile(self, share: Fraction) -> float:
        trust = self.degrees / (self.degrees + _DEGREES_TO_TRUST)
        own, mirrored = self._ranked(share), -self._ranked(1 - share)
        even = (own + mirrored) / 2
        widening = 1.0 if 2 * share == 1 else scipy.stats.t.ppf(float(share), self.degrees) / ndtri(float(share))
        return widening * even + trust * (own - even)

    def _ranked(self, share: Fraction) -> float:
        return float(np.clip(ranked(self.ascending, share), self.ascending[0], self.ascending[-1]))


def ranked(ascending: Floats, share: Fraction) -> Floats | float:
    """Return a quantile as a bound on its own side, along the first axis. With too few values it is infinite."""
    rank = ceil(max(share, 1 - share) * (len(ascending) + 1))
    if 2 * share >= 1:
        return ascending[rank - 1] if rank <= len(ascending) else np.inf
    return ascending[-rank] if rank <= len(ascending) else -np.inf


@dataclass(frozen=True)
class Ranking:
    errors: Errors
    planned: int  # the steps ahead that were to be tested

    @cached_property
    def n_rows(self) -> int:
        return len(np.unique(self.errors.rows))

    @cached_property
    def reach(self) -> int:
        """The most steps ahead for which there are errors. Those are a sample, so they need only come near."""
        farthest = np.sort(self.errors.ahead)[-_FEWEST_AT_REACH:]
        return min(int(1.1 * farthest[0]), self.planned) if len(farthest) else 0

    @cached_property
    def bands(self) -> list[Band]:
        """A band reaches twice as far as the one before. One with few errors borrows those of the nearest distances."""
        errors = self.errors
        doublings = np.log2(errors.ahead)
        # Counted from the far end, so that the last band is a whole one.
        numbers = np.floor(np.log2(self.reach) - doublings + 1e-9)
        bands = []
        for number in np.unique(numbers)[::-1]:
            is_own = numbers == number
            middle = doublings[is_own].mean()
            distances = np.abs(doublings - middle)
            is_near = distances <= np.sort(distances)[:_FEWEST_IN_BAND][-1]
            members = errors.take(is_own | is_near)
            bands.append(Band(2**middle, np.sort(members.values), _degrees_of_freedom(members, 2**middle)))
        return bands

    @cached_property
    def nearness(self) -> float:
        """The usual one in the first band."""
        return float(np.median(self.errors.nearness[self.errors.ahead <= self.bands[0].ahead + 1e-9]))

    def can_give(self, share: Fraction) -> bool:
        """A quantile needs as many rows as the interval that it ends."""
        return self.n_rows >= (1 if 2 * share == 1 else examples_needed(abs(2 * share - 1)))

    def quantiles(self, ahead: Ints, nearness: Floats, shares: Sequence[Fraction]) -> Floats:
        """Return an array (rows, shares). Past the tested reach, errors are taken to grow on as a random walk does."""
        found = np.empty((len(ahead), len(shares)))
        for place, share in enumerate(shares):
            if not self.can_give(share):
                found[:, place] = np.inf if 2 * share > 1 else -np.inf if 2 * share < 1 else 0
                continue
            distances = np.log([band.ahead for band in self.bands])
            by_band = [band.quantile(share) for band in self.bands]
            own = np.interp(np.log(ahead), distances, by_band)
            # The young models of a backtest doubt far rows more than they need to. No row is easier than the next.
            side = np.sign(float(share) - 0.5)
            least = by_band[0] * nearness / self.nearness
            own = np.where(side * least > side * own, least, own)
            found[:, place] = own * np.sqrt(ahead / self.reach).clip(1)
        return found


def _degrees_of_freedom(errors: Errors, ahead: float) -> float:
    """A block is a period as long as the errors reach, of all series together or of one."""
    # By ranks, so that no wild error decides.
    scores = np.sign(errors.values) * pd.Series(np.abs(errors.values)).rank().to_numpy()
    periods = (errors.steps.max() - errors.steps) // ahead
    uncertainty = 1 / len(np.unique(errors.rows))
    for blocks in [periods] if np.ptp(errors.series) == 0 else [periods, errors.series + 1j * periods]:
        numbers = np.unique(blocks, return_inverse=True)[1]
        counts, sums, squares = (np.bincount(numbers, weights) for weights in (None, scores, scores**2))
        n_products = np.sum(counts * (counts - 1))
        if n_products and scores.any():
            common = np.sum(sums**2 - squares) / n_products / np.mean(scores**2)
            uncertainty += np.clip(common, 0, 1) ** 2 / len(counts)
    return max(1 / uncertainty, _FEWEST_DEGREES)

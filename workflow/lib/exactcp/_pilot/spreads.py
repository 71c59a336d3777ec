"""How far the noise reaches about a prediction, and to which side, from the pilot's left-out residuals."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.regions import leaning
from exactcp._pilot.boosting import Boosted, Gamma
from exactcp._pilot.storable import storable

_ROUNDS, _RATE = 120, 0.07
_SKEWS = 2.0 ** (np.arange(-6, 7) / 3)
_SHIFTS = np.linspace(0.1, 0.9, 9)  # as quantiles of the residuals over their spreads
_MOST_JUDGED = 4000


@storable
@dataclass(frozen=True)
class Spreads:
    """A spread is boosting's estimate of the residual's size. The noise is centred on `shift` spreads.

    A root of that estimate would narrow the intervals on average, but only by letting the hard rows miss more often.
    """

    boosted: Boosted
    unit: float  # the mean size of a residual
    shift: float
    skew: float

    @classmethod
    def fit(cls, clues: Floats, residuals: Floats, folds: Ints, seed: int, n_jobs: int) -> Self:
        sizes = np.abs(residuals)
        # The floor keeps a row that the pilot fits exactly from counting as infinitely easy.
        sizes += 0.02 * sizes.mean() + 1e-7
        boosted, fits = Boosted.fit(clues, sizes[:, None], folds, Gamma(), _ROUNDS, _RATE, seed, n_jobs)
        unit = sizes.mean()
        left_out = fits[folds, np.arange(len(folds)), 0] / unit
        shift, skew = _narrowest_lean((residuals / left_out)[:_MOST_JUDGED])
        return cls(boosted, unit, shift, skew)

    def of(self, clues: Floats) -> Floats:
        return np.exp(np.log(self.boosted.predict(clues)[..., 0] / self.unit).mean(axis=0))


def _narrowest_lean(z: Floats) -> tuple[float, float]:
    """Return the shift and the skew that suit these residuals over their spreads."""
    shifts = np.quantile(z, _SHIFTS)
    # A skew must gain more than chance would give it.
    cost = 0.3 * np.abs(np.log2(_SKEWS)) / np.sqrt(len(z))
    widths = np.array([_log_width(z - shift) + cost for shift in shifts])
    best_shift, best_skew = np.unravel_index(widths.argmin(), widths.shape)
    return float(shifts[best_shift]), float(_SKEWS[best_skew])


def _log_width(z: Floats) -> Floats:
    """Return for each skew the log of the width, averaged over the levels from 0.85 to 0.97."""
    thresholds = np.sort(leaning(z, _SKEWS[:, None]))[:, int(0.85 * len(z)) : int(0.97 * len(z))]
    return np.log((thresholds.mean(axis=1) + 1e-12) * (_SKEWS + 1 / _SKEWS))

"""How far the noise reaches about a prediction, and to which side, from the pilot's left-out residuals."""

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.regions import leaning
from exactcp._pilot.boosting import Boosted, Gamma

_ROUNDS, _RATE = 120, 0.07
_SKEWS = 2.0 ** (np.arange(-6, 7) / 3)
_SHIFTS = np.linspace(0.1, 0.9, 9)  # as quantiles of the residuals over their spreads
_MOST_JUDGED = 4000


class Spreads:
    """A spread is boosting's estimate of the residual's size. The noise is centred on `shift` spreads.

    A root of that estimate would narrow the intervals on average, but only by letting the hard rows miss more often.
    """

    def __init__(self, clues: Floats, residuals: Floats, folds: Ints, seed: int, n_jobs: int) -> None:
        sizes, n = np.abs(residuals), len(residuals)
        # The floor keeps a row that the pilot fits exactly from counting as infinitely easy.
        sizes += 0.02 * sizes.mean() + 1e-7
        self.boosted = Boosted(clues, sizes[:, None], folds, Gamma(), _ROUNDS, _RATE, seed, n_jobs)
        self.unit = sizes.mean()
        sizes = self.boosted.take_fitted()[folds, np.arange(n), 0] / self.unit
        # A skew must gain more than chance would give it.
        cost = 0.3 * np.abs(np.log2(_SKEWS)) / np.sqrt(min(n, _MOST_JUDGED))
        z = (residuals / sizes)[:_MOST_JUDGED]
        shifts = np.quantile(z, _SHIFTS)
        widths = np.array([_log_width(z - shift) + cost for shift in shifts])
        best = np.unravel_index(widths.argmin(), widths.shape)
        self.shift, self.skew = float(shifts[best[0]]), float(_SKEWS[best[1]])

    def of(self, clues: Floats) -> Floats:
        return np.exp(np.log(self.boosted.predict(clues)[..., 0] / self.unit).mean(axis=0))


def _log_width(z: Floats) -> Floats:
    """Return for each skew the log of the width, averaged over the levels from 0.85 to 0.97."""
    thresholds = np.sort(leaning(z, _SKEWS[:, None]))[:, int(0.85 * len(z)) : int(0.97 * len(z))]
    return np.log((thresholds.mean(axis=1) + 1e-12) * (_SKEWS + 1 / _SKEWS))

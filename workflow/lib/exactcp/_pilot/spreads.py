"""How far the noise reaches about a prediction, and to which side, from the pilot's left-out residuals."""

import numpy as np

from exactcp._arrays import Floats
from exactcp._conformal.regions import leaning
from exactcp._pilot.boosting import Boosted, Gamma, folds_of

_ROUNDS, _RATE = 120, 0.07
_POWERS = (0.5, 0.75, 1.0)
_SKEWS = 2.0 ** (np.arange(-6, 7) / 3)
_SHIFTS = np.linspace(0.1, 0.9, 9)  # as quantiles of the residuals over their spreads
_MOST_JUDGED = 4000


class Spreads:
    """A spread is a power of boosting's estimate of the residual's size. The noise is centred on `shift` spreads."""

    def __init__(self, clues: Floats, residuals: Floats, seed: int, n_jobs: int) -> None:
        sizes, n = np.abs(residuals), len(residuals)
        # The floor keeps a row that the pilot fits exactly from counting as infinitely easy.
        sizes += 0.02 * sizes.mean() + 1e-7
        self.boosted, self.unit = Boosted(clues, sizes[:, None], Gamma(), _ROUNDS, _RATE, seed, n_jobs), sizes.mean()
        sizes = self.boosted.take_fitted()[folds_of(n), np.arange(n), 0] / self.unit
        # A skew must gain more than chance would give it.
        cost = 0.3 * np.abs(np.log2(_SKEWS)) / np.sqrt(min(n, _MOST_JUDGED))
        self.power = min(_POWERS, key=lambda power: _log_width(np.abs(residuals) / sizes**power, sizes**power))
        z = (residuals / sizes**self.power)[:_MOST_JUDGED]
        shifts, skews = np.quantile(z, _SHIFTS), _SKEWS[:, None]
        widths = np.array([_log_width(leaning(z - shift, skews), skews + 1 / skews) + cost for shift in shifts])
        best = np.unravel_index(widths.argmin(), widths.shape)
        self.shift, self.skew = float(shifts[best[0]]), float(_SKEWS[best[1]])

    def of(self, clues: Floats) -> Floats:
        return np.exp(self.power * np.log(self.boosted.predict(clues)[..., 0] / self.unit).mean(axis=0))


def _log_width(scores: Floats, reaches: Floats) -> Floats:
    """Return the log of the mean width, averaged over the levels from 0.85 to 0.97."""
    n = scores.shape[-1]
    thresholds = np.sort(scores)[..., int(0.85 * n) : int(0.97 * n)]
    return np.log(thresholds.mean(axis=-1) + 1e-12) + np.log(reaches.mean(axis=-1))

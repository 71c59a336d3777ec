"""The quantiles of a row's target about its prediction, from the pilot's left-out residuals.

They are a weighted mean of three sets of quantiles.

    common   One shape for all rows, times the row's *spread*, which is boosting's estimate of the residual's size.
    local    The same, with the shape from a forest on the residuals over their spreads.
    direct   From a forest on the targets themselves, which finds zeros, caps and several modes.
"""

from dataclasses import dataclass
from itertools import product
from typing import Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._pilot.bins import Bins
from exactcp._pilot.boosting import N_FOLDS, Boosted, Gamma
from exactcp._pilot.quantile_forest import QuantileForest
from exactcp._pilot.shapes import LEVELS, pinball_losses
from exactcp._pilot.storable import storable

_ROUNDS, _RATE = 120, 0.07
_FEWEST_LOCAL, _FEWEST_DIRECT = 12, 3  # rows of a leaf
_TENTHS = np.array([tenths for tenths in product(range(11), repeat=3) if sum(tenths) == 10])
_MOST_JUDGED = 3000


@storable
@dataclass(frozen=True)
class Noise:
    spreads: Boosted
    common: Floats
    bins: Bins
    local: QuantileForest
    direct: QuantileForest
    shares: Floats
    extremes: Floats  # the least and the greatest residual, which no quantile passes

    @classmethod
    def fit(
        cls, clues: Floats, predictions: Floats, y: Floats, clusters: Ints, seed: int, n_jobs: int
    ) -> tuple[Self, Floats]:
        """Return also these rows' quantiles, each without the row."""
        residuals = y - predictions
        # The floor keeps a row that the pilot fits exactly from counting as infinitely easy.
        sizes = np.abs(residuals) + 0.02 * np.abs(residuals).mean() + 1e-7
        folds = clusters % N_FOLDS
        boosted, fits = Boosted.fit(clues, sizes[:, None], folds, Gamma(), _ROUNDS, _RATE, seed, n_jobs)
        spreads = fits[folds, np.arange(len(y)), 0]

        scaled = residuals / spreads
        common = np.quantile(scaled, LEVELS)
        columns = _for_forests(clues, predictions, spreads)
        bins = Bins(columns)
        codes = bins.codes(columns)
        local, of_local = QuantileForest.fit(codes, scaled, clusters, _FEWEST_LOCAL, seed, n_jobs)
        direct, of_direct = QuantileForest.fit(codes, y, clusters, _FEWEST_DIRECT, seed, n_jobs)

        sets = _three_sets(predictions, spreads, common, of_local, of_direct)
        shares = _best_shares(sets[:_MOST_JUDGED], y[:_MOST_JUDGED], spreads[:_MOST_JUDGED])
        noise = cls(boosted, common, bins, local, direct, shares, np.array([residuals.min(), residuals.max()]))
        return noise, noise._mean_of(sets, predictions)

    def is_sound(self) -> bool:
        return self.local.fits(self.bins.width) and self.direct.fits(self.bins.width)

    def quantiles(self, clues: Floats, predictions: Floats) -> Floats:
        spreads = np.exp(np.log(self.spreads.predict(clues)[..., 0]).mean(axis=0))
        codes = self.bins.codes(_for_forests(clues, predictions, spreads))
        unused = np.zeros((len(clues), len(LEVELS)))
        _, share_of_local, share_of_direct = self.shares
        local = self.local.quantiles(codes) if share_of_local else unused
        direct = self.direct.quantiles(codes) if share_of_direct else unused
        sets = _three_sets(predictions, spreads, self.common, local, direct)
        return self._mean_of(sets, predictions)

    def _mean_of(self, sets: Floats, predictions: Floats) -> Floats:
        least, greatest = predictions[:, None] + self.extremes[:, None, None]
        return (sets @ self.shares).clip(least, greatest)


def _for_forests(clues: Floats, predictions: Floats, spreads: Floats) -> Floats:
    """The prediction and the spread stand several times, so that most nodes try them."""
    n_times = clues.shape[1] // 8
    return np.column_stack([clues, *[np.round(predictions, 9)] * n_times, *[spreads] * n_times])


def _three_sets(predictions: Floats, spreads: Floats, common: Floats, local: Floats, direct: Floats) -> Floats:
    about = [predictions[:, None] + spreads[:, None] * shape for shape in (common, local)]
    return np.dstack([*about, direct])


def _best_shares(sets: Floats, y: Floats, spreads: Floats) -> Floats:
    """Return those with the least pinball loss. Hard rows count a little more than easy ones, but do not decide."""
    residuals = y[:, None, None] - sets
    weights = 1 / (spreads + spreads.mean())
    return min(_TENTHS / 10, key=lambda shares: weights @ pinball_losses(residuals @ shares))

"""The examples that are most like a row, where each column counts by how much it matters to the model."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._explain.stand_in import StandIn
from exactcp._jit.threads import blocks
from exactcp._pilot.features import Features, Scales
from exactcp._search.distances import Metric
from exactcp._search.lists import Found
from exactcp._search.search import NeighbourSearch

N_SIMILAR = 3
_OF_ALL_COLUMNS = 0.1  # the weight that they share, so that none counts for nothing
_MOST_CELLS, _FEWEST_FEATURES = 20_000_000, 16
_BLOCK_ROWS = 8192


@dataclass(frozen=True)
class _Space:
    features: Features
    scales: Scales
    lengths: Floats  # of the first scaled columns

    def points(self, X: Floats) -> Floats:
        scaled = (self.scales(self.features.of_rows(X[rows])) for rows in blocks(len(X), _BLOCK_ROWS))
        kept = np.flatnonzero(self.lengths)
        return np.vstack([each[:, kept] * self.lengths[kept] for each in scaled]).copy(order="C")


@dataclass(frozen=True)
class Similar:
    space: _Space
    search: NeighbourSearch
    positions: Ints  # of its points among the rows that were given

    @classmethod
    def fit(cls, X: Floats, positions: Ints, stand_in: StandIn, importances: Floats) -> Self:
        sample = X[:: len(X) // _BLOCK_ROWS + 1]
        weights = importances + _OF_ALL_COLUMNS / len(importances)
        scales = Scales(stand_in.features.of_rows(sample), weights[stand_in.owners])
        owners = stand_in.owners[scales.kept][scales.sources]
        # The scaled columns that come of one of the user's share its weight.
        lengths = np.sqrt(weights[owners] / np.bincount(owners)[owners])
        lengths[np.argsort(-lengths, kind="stable")[max(_MOST_CELLS // len(X), _FEWEST_FEATURES) :]] = 0
        space = _Space(stand_in.features, scales, lengths)
        search = NeighbourSearch(space.points(X), np.zeros(len(X), np.intp), 1, Metric("euclidean"))
        return cls(space, search, positions)

    def nearest(self, X: Floats, n_jobs: int) -> Ints:
        """Return their positions for each row, from the most alike."""
        k = min(N_SIMILAR, len(self.search.points))
        nearest = np.empty((len(X), k), np.intp)

        def keep(found: Found) -> None:
            nearest[found.queries] = found.nearest.indices[0]

        self.search.nearest(self.space.points(X), k, keep, n_jobs)
        return self.positions[nearest]

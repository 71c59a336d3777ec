"""Small boosted trees that mimic a model, and whose answer for a row can be divided among the user's columns.

To change each cell of a row and ask the model again would cost a prediction for each. The model is asked once instead,
about rows that mix the cells of several examples. Those also show which of two correlated columns it really uses.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._explain.credits import Credits
from exactcp._frames.derived import own_columns, word_columns
from exactcp._pilot.bins import Bins
from exactcp._pilot.boosting import N_FOLDS, Boosted, Loss
from exactcp._pilot.features import N_MAIN, Features
from exactcp._pilot.metric import main_directions
from exactcp._pilot.shuffle import shuffled

N_MIXED = 3000
SHARE_SWAPPED = 0.3
_ROUNDS, _RATE = 80, 0.15


def mixed_rows(bag: Bag) -> Bag:
    """Return examples in which some cells are those of others. What is derived from a cell moves with it."""
    owners = own_columns(bag)
    order, rng = shuffled(bag), np.random.default_rng([bag.seed, 2])
    shape = N_MIXED, owners.max() + 1
    own = np.resize(order, N_MIXED)[:, None]
    rows = np.where(rng.random(shape) < SHARE_SWAPPED, rng.choice(order, shape), own)[:, owners]
    return bag._replace(X=bag.X[rows, np.arange(len(owners))], y=None, in_pilot=None, clusters=None)


@dataclass(frozen=True)
class StandIn:
    features: Features
    owners: Ints  # the user's column behind each feature
    n_columns: int
    bins: Bins
    credits: Credits

    @classmethod
    def fit(cls, mixed: Bag, Y: Floats, loss: Loss, n_jobs: int) -> Self:
        """Y has what the model gives for the mixed rows."""
        rows, owners = np.arange(len(Y)), own_columns(mixed)
        main = (Y - Y.mean(axis=0)) @ main_directions(Y, N_MAIN)
        # A text comes many times among the mixed rows, and would be learnt by heart. A new one has only its words.
        X, words = mixed.X.copy(), word_columns(mixed)
        X[:, list(words)] = np.nan
        features, _ = Features.fit(X, mixed.categorical, main, rows, words)
        F = features.of_rows(mixed.X)
        boosted, _ = Boosted.fit(F, Y, rows % N_FOLDS, loss, _ROUNDS, _RATE, mixed.seed, n_jobs)
        credits = Credits.of(boosted, boosted.bins.codes(F))
        return cls(features, owners[features.sources(mixed.X)], owners.max() + 1, boosted.bins, credits)

    def effects(self, X: Floats, outputs: Ints | None = None) -> Floats:
        """Return how far each of the user's columns moves each row from the mean, in its own one of the outputs."""
        outputs = np.zeros(len(X), np.intp) if outputs is None else outputs
        of_features = self.credits.by_column(self.bins.codes(self.features.of_rows(X)), outputs)
        effects = np.zeros((self.n_columns, len(X)))
        np.add.at(effects, self.owners, of_features)
        return effects.T

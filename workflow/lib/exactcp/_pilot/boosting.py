"""Gradient boosting (Friedman, 2001), with one model for each fold of the rows, which that model leaves out."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.threads import map_threads, stop_if_abandoned
from exactcp._pilot.bins import Bins
from exactcp._pilot.storable import storable
from exactcp._pilot.trees import LEAVES, Trees, add_steps, grow, in_panels, n_draws
from exactcp._progress import progress

N_FOLDS = 3
_SHARE_OF_ROWS, _MOST_ROWS = 0.6, 50_000  # that a tree sees
_MOST_TREES = 2000
_ROUNDS_A_CHECK = 10

storable(Trees)


class Loss(ABC):
    """Its arrays have the shape (outputs, rows)."""

    @abstractmethod
    def link(self, means: Floats) -> Floats:
        """Return the sums of steps that stand for these means."""

    @abstractmethod
    def means(self, sums: Floats) -> Floats: ...

    def terms(self, y: Floats, means: Floats) -> np.ndarray:
        """Return −gradient + i·curvature. The larger their scale, the fewer rows a leaf needs."""
        return y - means + 1j

    def errors(self, y: Floats, means: Floats) -> Floats:
        return (y - means) ** 2


@storable
class Squared(Loss):
    def link(self, means: Floats) -> Floats:
        return means

    def means(self, sums: Floats) -> Floats:
        return sums


@storable
class Logistic(Loss):
    """For the indicators of classes. Of two classes, it takes the second alone."""

    def link(self, means: Floats) -> Floats:
        if len(means) == 1:
            return np.log(means + 1e-6) - np.log(1 + 1e-6 - means)
        return np.log(means + 1e-6)

    def means(self, sums: Floats) -> Floats:
        if len(sums) == 1:
            return 0.5 + 0.5 * np.tanh(sums / 2)
        shares = np.exp(sums - sums.max(axis=0))
        return shares / shares.sum(axis=0)

    def terms(self, y: Floats, means: Floats) -> np.ndarray:
        # With the added curvature, a leaf can still be cut where its rows are all but certain.
        return 4 * (y - means + 1j * (means * (1 - means) + 0.01))


@storable
class Gamma(Loss):
    """For positive sizes, which it judges by their ratios. No single size pulls without limit."""

    def link(self, means: Floats) -> Floats:
        return np.log(means)

    def means(self, sums: Floats) -> Floats:
        return np.exp(sums)

    def terms(self, y: Floats, means: Floats) -> np.ndarray:
        return (np.minimum(y / means - 1, 8) + 1j) / 2

    def errors(self, y: Floats, means: Floats) -> Floats:
        return y / means + np.log(means)


class _Grown(NamedTuple):
    """The model of one fold."""

    trees: Trees
    gains: Floats  # of each column
    fits: Floats  # (rows, outputs)


@dataclass(frozen=True)
class _Grower:
    codes: Ints
    panels: Ints  # the same codes
    Y: Floats  # (outputs, rows)
    loss: Loss
    start: Floats
    rounds: int
    rate: float
    count: Callable[[int], object]  # is told of the trees that are done

    def grow(self, is_left_out: np.ndarray, rng: np.random.Generator) -> _Grown:
        """Add a tree for each output in each round, until that gains nothing on the rows that are left out."""
        n_outputs, n_rows = self.Y.shape
        rows = np.flatnonzero(~is_left_out)
        held = np.flatnonzero(is_left_out)[:_MOST_ROWS]
        share = min(_SHARE_OF_ROWS, _MOST_ROWS / len(rows))
        trees = Trees.blank(self.rounds * n_outputs)
        gains = np.zeros(len(self.codes))
        sums = np.tile(self.start, n_rows)

        least_error, best_round, best_sums = np.inf, 0, sums
        for done in range(self.rounds + 1):
            if done % _ROUNDS_A_CHECK == 0 or done == self.rounds:
                error = self.loss.errors(self.Y[:, held], self.loss.means(sums[:, held])).mean()
                if error < least_error:
                    least_error, best_round, best_sums = error, done, sums.copy()
                patience = best_round // 8 + 2 * _ROUNDS_A_CHECK
                if done >= min(best_round + patience, self.rounds):
                    break
            drawn = rows[rng.random(len(rows)) < share]
            new = trees.take(slice(done * n_outputs, (done + 1) * n_outputs))
            terms = self.loss.terms(self.Y.take(drawn, axis=1), self.loss.means(sums.take(drawn, axis=1)))
            for output in range(n_outputs):
                draws = rng.random(n_draws(len(self.codes)))
                grow(self.codes, drawn, terms[output], new, output, self.rate, gains, draws)
            add_steps(self.panels, new, sums)
            stop_if_abandoned()
            self.count(n_outputs)
        return _Grown(trees.take(slice(best_round * n_outputs)), gains, self.loss.means(best_sums).T)


@storable
@dataclass(frozen=True)
class Boosted:
    bins: Bins
    loss: Loss
    start: Floats  # the sums before any tree
    trees: list[Trees]  # of each fold
    importances: Floats

    @classmethod
    def fit(
        cls, X: Floats, Y: Floats, folds: Ints, loss: Loss, rounds: int, rate: float, seed: int, n_jobs: int
    ) -> tuple[Self, Floats]:
        """Fit the columns of Y. Return also what `predict` would give for X."""
        bins = Bins(X[:_MOST_ROWS])
        start = loss.link(Y.mean(axis=0)[:, None])
        rounds = min(rounds, _MOST_TREES // Y.shape[1] + 1)
        with progress("Boosting", " trees") as bar:
            codes = bins.codes(X)
            grower = _Grower(codes, in_panels(codes), Y.T.copy(), loss, start, rounds, rate, bar.update)

            def without(fold: int) -> _Grown:
                return grower.grow(folds == fold, np.random.default_rng([seed, fold]))

            models = map_threads(without, range(N_FOLDS), n_jobs)
        importances = np.sum([model.gains for model in models], axis=0)
        boosted = cls(bins, loss, start, [model.trees for model in models], importances)
        return boosted, np.array([model.fits for model in models])

    def is_sound(self) -> bool:
        for trees in self.trees:
            has_shape = all(array.shape == (len(trees.steps), LEAVES) for array in trees)
            if not (has_shape and trees.columns.dtype == np.uint32 and (trees.columns < self.bins.width).all()):
                return False
        return self.start.size > 0 and self.start.shape == (self.start.size, 1)

    def predict(self, X: Floats) -> Floats:
        """Return each model's means, of shape (folds, rows, outputs)."""
        panels = in_panels(self.bins.codes(X))
        sums = np.tile(self.start, (N_FOLDS, 1, len(X)))
        for trees, of_fold in zip(self.trees, sums, strict=True):
            add_steps(panels, trees, of_fold)
        return np.array([self.loss.means(each).T for each in sums])

"""Gradient boosting (Friedman, 2001), with one model for each fold of the rows, which that model leaves out."""

from abc import ABC, abstractmethod

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._jit.threads import map_threads, stop_if_abandoned
from exactcp._pilot.trees import Trees, add_steps, grow, n_draws
from exactcp._progress import progress

N_FOLDS = 3
_SHARE_OF_ROWS, _MOST_ROWS = 0.6, 50_000  # that a tree sees
_MOST_TREES = 2000
_ROUNDS_A_CHECK = 10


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


class Squared(Loss):
    def link(self, means: Floats) -> Floats:
        return means

    def means(self, sums: Floats) -> Floats:
        return sums


class Logistic(Loss):
    """For the indicators of classes. Of two classes, it takes the second alone."""

    def link(self, means: Floats) -> Floats:
        return np.log(means + 1e-6) - (len(means) == 1) * np.log(1 + 1e-6 - means)

    def means(self, sums: Floats) -> Floats:
        if len(sums) == 1:
            return 0.5 + 0.5 * np.tanh(sums / 2)
        shares = np.exp(sums - sums.max(axis=0))
        return shares / shares.sum(axis=0)

    def terms(self, y: Floats, means: Floats) -> np.ndarray:
        # With the added curvature, a leaf can still be cut where its rows are all but certain.
        return 4 * (y - means + 1j * (means * (1 - means) + 0.01))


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


class Bins:
    """Turns each column into bytes that keep its order. A gap is 0, and the values are 4 to 255."""

    def __init__(self, X: Floats) -> None:
        self.edges = []
        for column in X.T:
            present = np.sort(column[~np.isnan(column)])
            distinct = np.unique(present)
            last = distinct if len(distinct) <= 250 else np.unique(present[np.arange(1, 250) * len(present) // 250])
            above = distinct.searchsorted(last[last < distinct.max(initial=-np.inf)], "right")
            self.edges.append(distinct[above - 1] / 2 + distinct[above] / 2)

    def codes(self, X: Floats) -> Ints:
        """Return an array (columns, rows). Few values get codes far apart, so that a tree tries every cut of theirs."""
        codes = np.empty(X.shape[::-1], np.uint8)
        for column, edges, row in zip(X.T, self.edges, codes, strict=True):
            row[:] = np.where(np.isnan(column), 0, 4 + edges.searchsorted(column) * 251 // max(len(edges), 1))
        return codes


class Boosted:
    def __init__(
        self, X: Floats, Y: Floats, folds: Ints, loss: Loss, rounds: int, rate: float, seed: int, n_jobs: int
    ) -> None:
        """Fit the columns of Y. Each model stops early once it gains nothing on the fold that it leaves out."""
        self.bins, self.loss, self.start = Bins(X[:_MOST_ROWS]), loss, loss.link(Y.mean(axis=0)[:, None])
        codes, Y, rounds = self.bins.codes(X), Y.T.copy(), min(rounds, _MOST_TREES // Y.shape[1] + 1)

        def fit(fold: int) -> tuple[Trees, Floats, Floats]:
            rng, is_left_out = np.random.default_rng([seed, fold]), folds == fold
            rows, held = np.flatnonzero(~is_left_out), np.flatnonzero(is_left_out)[:_MOST_ROWS]
            trees, gains, sums = Trees.blank(rounds * len(Y)), np.zeros(len(codes)), np.tile(self.start, len(X))
            least, best, best_sums, share = np.inf, 0, sums, min(_SHARE_OF_ROWS, _MOST_ROWS / len(rows))
            for done in range(rounds + 1):
                if done % _ROUNDS_A_CHECK == 0 or done == rounds:
                    if (error := loss.errors(Y[:, held], loss.means(sums[:, held])).mean()) < least:
                        least, best, best_sums = error, done, sums.copy()
                    if done >= min(best + best // 8 + 2 * _ROUNDS_A_CHECK, rounds):
                        break
                drawn, new = rows[rng.random(len(rows)) < share], trees.take(slice(done * len(Y), (done + 1) * len(Y)))
                for output, terms in enumerate(loss.terms(Y.take(drawn, axis=1), loss.means(sums.take(drawn, axis=1)))):
                    grow(codes, drawn, terms, new, output, rate, gains, rng.random(n_draws(len(codes))))
                add_steps(codes, new, sums)
                stop_if_abandoned()
                bar.update(len(Y))
            return trees.take(slice(best * len(Y))), gains, loss.means(best_sums).T

        with progress("Boosting", " trees") as bar:
            self.trees, gains, fitted = zip(*map_threads(fit, range(N_FOLDS), n_jobs), strict=True)
        self.importances, self.fitted = np.sum(gains, axis=0), np.array(fitted)

    def take_fitted(self) -> Floats:
        """Return `predict` of the rows that were learnt from, and keep it no longer."""
        return vars(self).pop("fitted")

    def predict(self, X: Floats) -> Floats:
        """Return each model's means, of shape (folds, rows, outputs)."""
        codes, sums = self.bins.codes(X), np.tile(self.start, (N_FOLDS, 1, len(X)))
        for trees, of_fold in zip(self.trees, sums, strict=True):
            add_steps(codes, trees, of_fold)
        return np.array([self.loss.means(each).T for each in sums])

"""What the pilot teaches for either task: features, two trends, the geometry of kriging, and how to blend them all."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.optimize import nnls

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.threads import blocks
from exactcp._pilot.boosting import N_FOLDS, Boosted, Loss
from exactcp._pilot.draw import shuffled
from exactcp._pilot.features import Features, Scales
from exactcp._pilot.kriging import blank_factors, krige
from exactcp._pilot.metric import first_map, fit_metric, main_directions
from exactcp._pilot.neighbours import Cells
from exactcp._pilot.smooth import Smooth

TRENDS = ["ridge", "boosting"]
_RATE = 0.12
_MOST_JUDGES = 3000
# These bound the time and memory of a fit: how much of the pilot is used, and how much of that for metric and ridge.
_MOST_CELLS, _MOST_DENSE_CELLS, _MOST_DENSE_ROWS = 20_000_000, 10_000_000, 20_000


def pilot_of(bag: Bag) -> Bag:
    """Return a bag's pilot, or all of a bag that has none, in random order and cut to the bound on memory.

    It has clusters in any case, since what judges a row must lack its whole cluster. By default each row is one.
    """
    widths = np.where(bag.categorical, 6, 1) if bag.categorical is not None else np.ones(bag.X.shape[1], int)
    rows = shuffled(bag, among=bag.in_pilot)[: max(_MOST_CELLS // (widths.sum() + 4 * bag.n_classes), 2000)]
    clusters = np.arange(len(rows)) if bag.clusters is None else pd.factorize(bag.clusters[rows])[0]
    if clusters.max() + 1 < N_FOLDS:
        clusters = np.arange(len(rows))
    return bag._replace(X=bag.X[rows], y=bag.y[rows], in_pilot=None, clusters=clusters)


class Rows(NamedTuple):
    """Some rows as the learners see them."""

    features: Floats
    points: Floats
    trends: Floats  # (rows, outputs, trends)
    neighbours: Ints  # in the pilot


@bare_kernel
def _add_product(S: Floats, A: Floats, points: Floats) -> None:
    for row in range(len(S)):
        for column in range(len(A)):
            for axis in range(A.shape[1]):
                points[row, axis] += S[row, column] * A[column, axis]


def _mapped(S: Floats, A: Floats) -> Floats:
    """Return S @ A. Unlike BLAS, this gives a row the same bits in any batch, so that equal rows are equally far."""
    if S.shape[1] != len(A):
        raise ValueError("The map of the pilot does not match its features.")
    points = np.zeros((len(S), A.shape[1]))
    _add_product(np.ascontiguousarray(S), np.ascontiguousarray(A), points)
    return points


class Learners:
    def __init__(self, pilot: Bag, Y: Floats, loss: Loss, k: int, n_left_out: int, n_jobs: int) -> None:
        """Learn the columns of Y, for kriging from k neighbours. With no `n_left_out`, only the judges are left out."""
        n, seed, self.k, self.folds = len(Y), pilot.seed, k, pilot.clusters % N_FOLDS
        shared = pilot.clusters if pilot.clusters.max() + 1 < n else None
        main = (Y - Y.mean(axis=0)) @ main_directions(Y, 3)
        self.features = Features(pilot.X, pilot.categorical, main)
        F = self.features.of_pilot(pilot.X, main, pilot.clusters)
        self.boosted = Boosted(F, Y, self.folds, loss, 200 + min(n // 50, 400), _RATE, seed, n_jobs)
        self.scales = Scales(F[:_MOST_DENSE_ROWS], self.boosted.importances)
        S = self.scales(F[: min(_MOST_DENSE_CELLS // len(self.scales.sources), _MOST_DENSE_ROWS)])
        first = first_map(S, self.scales.sources, self.boosted.importances[self.scales.kept])
        # The metric is kept from the first rows, so that they can judge kriging as fairly as they do the trends.
        self.n_judges = held = min(len(S) // 4, _MOST_JUDGES)
        self.map, self.covariance = fit_metric(S[held:], main[held : len(S)], first, np.random.default_rng(seed))
        self.smooth = Smooth(S, self.scales.n_plain, _mapped(S, self.map), Y[: len(S)], slice(held), shared)
        self.points, boosted = np.empty((n, self.map.shape[1])), self.boosted.take_fitted()
        smoothed = np.empty((n if n_left_out else 0, Y.shape[1]))
        for rows in blocks(n, 2048):
            self.points[rows] = _mapped(S := self.scales(F[rows]), self.map)
            if n_left_out:
                smoothed[rows] = self.smooth.predict(S, self.points[rows])
        self.cells, few = Cells(self.points), np.arange(max(min(n, n_left_out), held))
        left_out = vars(self.smooth).pop("left_out")[: len(few)]
        own = np.dstack([np.vstack([left_out, smoothed[len(left_out) : len(few)]]), boosted[self.folds[few], few]])
        neighbours = (
            self.cells.nearest_others(self.points[few], self.k) if shared is None else self._of_other_folds(few)
        )
        self._of_pilot = Rows(F[few], self.points[few], own, neighbours), smoothed, boosted

    def _of_other_folds(self, rows: Ints) -> Ints:
        neighbours = np.empty((len(rows), self.k), np.int64)
        for fold in np.unique(self.folds[rows]):
            others, own = np.flatnonzero(self.folds != fold), rows[self.folds[rows] == fold]
            # Where one cluster is nearly all, the few other rows stand several times.
            others = np.resize(others, max(len(others), self.k))
            neighbours[own] = others[Cells(self.points[others]).nearest(self.points[own], self.k)]
        return neighbours

    def take_left_out(self) -> tuple[Rows, Floats, Floats]:
        """Return the pilot's first rows, each left out, and what ridge and each fold's trees fit for all rows.

        They are kept no longer.
        """
        return vars(self).pop("_of_pilot")

    def read(self, X: Floats) -> Rows:
        points = _mapped(S := self.scales(F := self.features.of_rows(X)), self.map)
        trends = np.dstack([self.smooth.predict(S, points), self.boosted.predict(F).mean(axis=0)])
        return Rows(F, points, trends, self.cells.nearest(points, self.k))

    def kriged(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return the weights of the rows' neighbours in the pilot, and the rows' deviations."""
        return krige(self.points, rows.neighbours, rows.points, self.covariance, blank_factors(1, self.k))


def best_shares(residuals: Floats) -> Floats:
    """Return the shares of the columns that give the least sum of squares. They are not negative, and add up to 1.

    Shares that add up to s have s² times the squares of those scaled to 1, so a soft bound on the sum finds the same.
    """
    residuals = residuals / (np.linalg.norm(residuals, axis=0).min() + 1e-30)
    system = np.vstack([np.linalg.qr(residuals, mode="r"), np.ones(residuals.shape[1])])
    shares = nnls(system, np.eye(len(system))[-1], maxiter=1000)[0]
    return shares / shares.sum()


def candidates_table(names: list[str], shares: Floats, errors: Floats) -> pd.DataFrame:
    """Return the blend, whose error comes first, and then its parts from the best."""
    table = pd.DataFrame({"model": ["blend", *names], "share": [1.0, *shares], "error": errors})
    table = table.iloc[[0, *1 + np.argsort(errors[1:], kind="stable")]].reset_index(drop=True)
    return table.assign(chosen=table.index == 0)

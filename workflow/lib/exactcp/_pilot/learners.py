"""What the pilot teaches for either task: features, the geometry of kriging, and the trends."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._frames.derived import word_columns
from exactcp._jit.compiler import bare_kernel
from exactcp._jit.threads import blocks, map_threads
from exactcp._pilot.boosted_trend import BoostedTrend
from exactcp._pilot.boosting import N_FOLDS, Boosted, Logistic, Squared
from exactcp._pilot.features import N_MAIN, N_MAIN_FOR_WORDS, Features, Scales
from exactcp._pilot.kriging import Points, krige
from exactcp._pilot.linear import Linear
from exactcp._pilot.metric import Covariance, first_map, fit_metric, main_directions
from exactcp._pilot.neighbours import Cells
from exactcp._pilot.network import Network
from exactcp._pilot.process import GaussianProcess
from exactcp._pilot.shuffle import shuffled
from exactcp._pilot.storable import storable
from exactcp._pilot.trend import N_PARTS, Fits, Inputs, Lesson, Trend

TRENDS: list[type[Trend]] = [Linear, GaussianProcess, BoostedTrend, Network]
_RATE, _FEW_ROWS = 0.12, 1000
MOST_JUDGES, _MOST_NEIGHBOURS = 3000, 100
# These bound the time and memory of a fit: how much of the pilot is used, and how much of that in every form.
_MOST_CELLS, _MOST_DENSE_CELLS, _MOST_DENSE_ROWS = 20_000_000, 10_000_000, 20_000
_CELLS_OF_A_CATEGORY, _CELLS_OF_A_CLASS, _FEWEST_ROWS_USED = 6, 4, 2000


def pilot_of(bag: Bag) -> Bag:
    """Return a bag's pilot, or all of a bag that has none, in random order and cut to the bound on memory.

    It has clusters in any case, since what judges a row must lack its whole cluster. By default each row is one.
    """
    n_categorical = 0 if bag.categorical is None else int(bag.categorical.sum())
    n_numbers = bag.X.shape[1] - n_categorical
    cells_a_row = n_numbers + _CELLS_OF_A_CATEGORY * n_categorical + _CELLS_OF_A_CLASS * bag.n_classes
    most_rows = max(_MOST_CELLS // cells_a_row, _FEWEST_ROWS_USED)
    return part_of(bag, shuffled(bag, among=bag.in_pilot)[:most_rows])


def part_of(bag: Bag, rows: Ints) -> Bag:
    """Return some rows as a pilot, with their clusters numbered as they come."""
    clusters = None if bag.clusters is None else pd.factorize(bag.clusters[rows])[0]
    if clusters is None or clusters.max() + 1 < N_FOLDS:
        clusters = np.arange(len(rows))
    return bag._replace(X=bag.X[rows], y=bag.y[rows], in_pilot=None, clusters=clusters)


class Rows(NamedTuple):
    """Some rows as the learners see them."""

    features: Floats
    points: Floats
    trends: Floats  # (rows, outputs, trends)
    neighbours: Ints  # in the pilot


class LeftOut(NamedTuple):
    """What the learners say of the pilot itself. A blend is fitted on it, and it is then dropped."""

    rows: Rows  # the first ones, each as seen without it
    n_judges: int  # how many of those the metric has not seen either
    parts: Ints  # of those rows
    #: Of each trend for all rows, as (models, rows, outputs). A row is left out of the model `part % models`.
    fits: list[Floats]


@storable
@dataclass(frozen=True)
class Learners:
    features: Features
    importances: Floats  # of the features, to boosting
    scales: Scales
    map: Floats  # from scaled features to points
    covariance: Covariance
    points: Floats  # of the pilot
    k: int  # how many of those a row is kriged from
    trends: list[Trend]

    @classmethod
    def fit(cls, pilot: Bag, Y: Floats, k: int, n_left_out: int, n_jobs: int) -> tuple[Self, LeftOut]:
        """Learn the columns of Y. For classes no fits are kept, so only rows in every form are left out."""
        n, seed = len(Y), pilot.seed
        folds = pilot.clusters % N_FOLDS
        loss = Logistic() if pilot.n_classes else Squared()
        clusters = pilot.clusters if pilot.clusters.max() + 1 < n else None

        # A few centred columns stand for Y in the means of categories and in the metric.
        words = word_columns(pilot)
        directions = (Y - Y.mean(axis=0)) @ main_directions(Y, N_MAIN_FOR_WORDS if words else N_MAIN)
        main = directions[:, :N_MAIN]
        features, F = Features.fit(pilot.X, pilot.categorical, directions, pilot.clusters, words)

        # For a target, kriging corrects what further trees would find.
        rounds = 200 + min(n // 50, 400 if pilot.n_classes else 80)
        boosted, boosted_fits = Boosted.fit(F, Y, folds, loss, rounds, _RATE, seed, n_jobs)

        scales = Scales(F[:_MOST_DENSE_ROWS], boosted.importances)
        n_dense = min(_MOST_DENSE_CELLS // len(scales.sources), _MOST_DENSE_ROWS, n)
        S = scales(F[:n_dense])

        # The metric is kept from the first rows, so that they can judge kriging as fairly as they do the trends.
        n_judges = min(n_dense // 4, MOST_JUDGES)
        first = first_map(S, scales.sources, boosted.importances[scales.kept])
        A, covariance = fit_metric(S[n_judges:], main[n_judges:n_dense], first, np.random.default_rng(seed))

        # With more parts, each model learns from more rows, which pays while those are few.
        takes_more_parts = n < _FEW_ROWS and pilot.clusters.max() + 1 >= N_PARTS
        parts = pilot.clusters % N_PARTS if takes_more_parts else folds
        sources = features.sources(pilot.X)[scales.kept[scales.sources[: scales.n_plain]]]
        from_numbers = ~np.isin(sources, list(features.categories))
        lesson = Lesson(
            first_rows=Inputs(pilot.X[:n_dense], F[:n_dense], S, _mapped(S, A)),
            categorical=features.categorical,
            numbers=np.flatnonzero(from_numbers),
            importances=boosted.importances[scales.kept][scales.sources],
            features=F,
            Y=Y,
            has_classes=pilot.n_classes > 0,
            clusters=clusters,
            parts=parts,
            n_judges=n_judges,
            boosted=boosted,
            boosted_fits=boosted_fits,
            seed=seed,
            n_jobs=n_jobs,
        )
        learnt = map_threads(lambda kind: kind.fit(lesson), TRENDS, n_jobs)
        points, fits = _for_all_rows(pilot.X, F, scales, A, [] if pilot.n_classes else learnt)
        learners = cls(features, boosted.importances, scales, A, covariance, points, k, [each for each, _ in learnt])

        n_rows = min(n_dense if pilot.n_classes else n, n_left_out)
        left_out = [own.left_out[:n_rows] for _, own in learnt]
        for place, of_all in enumerate(fits):
            left_out[place] = np.vstack([left_out[place], of_all[0, len(left_out[place]) : n_rows]])
        neighbours = learners._neighbours_without_own(n_rows, None if clusters is None else folds)
        rows = Rows(F[:n_rows], points[:n_rows], np.dstack(left_out), neighbours)
        return learners, LeftOut(rows, n_judges, parts[:n_rows], fits)

    @property
    def names(self) -> list[str]:
        return [trend.name for trend in self.trends]

    @cached_property
    def cells(self) -> Cells:
        return Cells(self.points)

    def __getstate__(self) -> dict[str, Any]:
        """The cells hold the points a second time, laid out for the vectors of this processor."""
        return {name: value for name, value in vars(self).items() if name != "cells"}

    def is_sound(self) -> bool:
        return self.points.shape[1:] == self.map.shape[1:] and 0 < self.k <= min(len(self.points), _MOST_NEIGHBOURS)

    def read(self, X: Floats) -> Rows:
        inputs = _inputs(X, self.features.of_rows(X), self.scales, self.map)
        trends = np.dstack([trend.predict(inputs) for trend in self.trends])
        return Rows(inputs.features, inputs.points, trends, self.cells.nearest(inputs.points, self.k))

    def kriged(self, rows: Rows) -> tuple[Floats, Floats]:
        """Return the weights of the rows' neighbours in the pilot, and the rows' deviations."""
        return krige(Points.of(self.points), rows.neighbours, rows.points, self.covariance)

    def _neighbours_without_own(self, n_rows: int, folds: Ints | None) -> Ints:
        """Return those of the pilot's first rows, each without itself or, if there are `folds`, without its fold."""
        if folds is None:
            return self.cells.nearest_others(self.points[:n_rows], self.k)
        neighbours = np.empty((n_rows, self.k), np.int64)
        for fold in np.unique(folds[:n_rows]):
            own = np.flatnonzero(folds[:n_rows] == fold)
            others = np.flatnonzero(folds != fold)
            # Where one cluster is nearly all, the few other rows stand several times.
            others = np.resize(others, max(len(others), self.k))
            neighbours[own] = others[Cells(self.points[others]).nearest(self.points[own], self.k)]
        return neighbours


def _for_all_rows(
    X: Floats, F: Floats, scales: Scales, A: Floats, learnt: list[tuple[Trend, Fits]]
) -> tuple[Floats, list[Floats]]:
    """Return the points of the whole pilot and each trend's fits. The rows go in blocks, to bound the memory."""
    points = np.empty((len(F), A.shape[1]))
    known = [np.empty((1, 0, own.left_out.shape[1])) if own.by_model is None else own.by_model for _, own in learnt]
    fits = [np.pad(each, [(0, 0), (0, len(F) - each.shape[1]), (0, 0)]) for each in known]
    for block in blocks(len(F), 2048):
        inputs = _inputs(X[block], F[block], scales, A)
        points[block] = inputs.points
        for (trend, _), of_first, of_all in zip(learnt, known, fits, strict=True):
            start = max(block.start, of_first.shape[1])
            if start < block.stop:
                of_all[:, start : block.stop] = trend.predict(inputs)[start - block.start :]
    return points, fits


def _inputs(X: Floats, F: Floats, scales: Scales, A: Floats) -> Inputs:
    S = scales(F)
    return Inputs(X, F, S, _mapped(S, A))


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

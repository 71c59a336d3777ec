"""For classes: a blend of the trends and of kriging, each of which aims at the indicators of the classes.

An example's score is minus the blend's output for its label, which gives the smallest sets where outputs are
probabilities (Sadinle, Lei and Wasserman, 2019). A test row adds its kriging weight to its label's votes. Votes count
from 0, or a label with one neighbour of negative weight would fall behind all that have none.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.ranking import Ranking, RunningTally, count_move
from exactcp._conformal.standing_curves import Joined, StandingCurves
from exactcp._conformal.ties import Tolerance
from exactcp._conformal.unimodal import without_dips
from exactcp._jit.compiler import bare_kernel
from exactcp._pilot.blend import Parts, best_shares, candidates_table
from exactcp._pilot.learners import MOST_JUDGES, Learners, Rows, pilot_of
from exactcp._pilot.model import PilotModel, Readings, in_blocks
from exactcp._pilot.ranked import Moves, Weights
from exactcp._pilot.storable import storable

_NEIGHBOURS, _JUDGES_OF_A_RARE_CLASS = 24, 10
_SHARPNESSES, _SOFTNESS = [None, *2 ** np.arange(0, 5, 0.25)], 0.02


def _votes(weights: Weights, labels: Ints, n_classes: int) -> np.ndarray:
    """Return the summed weight of each row's neighbours in each class."""
    n = len(weights.weights)
    cells = labels[weights.neighbours] + n_classes * np.arange(n)[:, None]
    return np.bincount(cells.ravel(), weights.weights.ravel(), n * n_classes).reshape(n, n_classes)


def _sharpened(outputs: Floats, sharpness: float | None) -> Floats:
    """Ridge's outputs are far too even to be probabilities, above all for many classes. A power of them mends that."""
    return outputs if sharpness is None else softmax(sharpness * np.log(outputs.clip(0) + _SOFTNESS), axis=1)


def _best_sharpness(outputs: Floats, Y: Floats) -> float | None:
    return min(_SHARPNESSES, key=lambda sharpness: np.sum((Y - _sharpened(outputs, sharpness)) ** 2))


def _by_class(rows: Rows, n_classes: int) -> Floats:
    """Return the trends as (rows, classes, trends). Of two classes, they have learnt the second alone."""
    return np.hstack([1 - rows.trends, rows.trends]) if n_classes == 2 else rows.trends


def _judges(Y: Floats, n_judges: int) -> tuple[Ints, Floats]:
    """Return the rows that judge the blend, and their weights.

    Kriging looks too good on rows that its metric has seen. But a rare class needs those too, and more than its share
    of the weight, or its outputs would be left to chance.
    """
    places_in_class = (Y * Y.cumsum(axis=0)).sum(axis=1)
    rows = np.flatnonzero((np.arange(len(Y)) < n_judges) | (places_in_class <= _JUDGES_OF_A_RARE_CLASS))
    return rows, (Y[rows] @ np.sqrt(Y.sum(axis=0))) / (Y[rows] @ Y[rows].sum(axis=0))


@storable
@dataclass(frozen=True)
class ClassParts:
    """What gives each part's output for each class."""

    learners: Learners
    labels: Ints  # of the pilot
    n_classes: int
    sharpnesses: list[float | None]  # of each trend

    def trends(self, rows: Rows) -> Floats:
        outputs = _by_class(rows, self.n_classes)
        return np.dstack([_sharpened(outputs[:, :, place], each) for place, each in enumerate(self.sharpnesses)])

    def of(self, rows: Rows) -> Parts:
        weights, _ = self.learners.kriged(rows)
        votes = _votes(Weights(rows.neighbours, weights), self.labels, self.n_classes)
        return Parts(self.trends(rows), kriging=votes.clip(0)[:, :, None], corrected=np.empty((*votes.shape, 0)))


@storable
@dataclass(frozen=True)
class ClassBlend(Scorer):
    """What the pilot teaches. By itself, it is the inductive form."""

    parts: ClassParts
    shares: Parts
    candidates: pd.DataFrame

    @classmethod
    def fit(cls, bag: Bag, n_jobs: int) -> Self:
        pilot = pilot_of(bag)
        Y = (pilot.y[:, None] == np.arange(pilot.n_classes)).astype(float)
        aims = Y[:, 1:] if pilot.n_classes == 2 else Y
        learners, left_out = Learners.fit(pilot, aims, _NEIGHBOURS, MOST_JUDGES, n_jobs)

        rows, weights = _judges(Y[: len(left_out.parts)], left_out.n_judges)
        judged, seen = Y[rows], Rows._make(field[rows] for field in left_out.rows)
        outputs = _by_class(seen, pilot.n_classes)
        sharpnesses = [
            None if trend.gives_probabilities else _best_sharpness(outputs[:, :, place], judged)
            for place, trend in enumerate(learners.trends)
        ]
        parts = ClassParts(learners, pilot.y, pilot.n_classes, sharpnesses)

        residuals = judged[:, :, None] - parts.of(seen).stacked()
        stacked = best_shares((residuals * np.sqrt(weights)[:, None, None]).reshape(judged.size, -1))
        residuals = residuals.reshape(judged.size, -1)
        shares = Parts.unstacked(stacked, len(learners.trends))
        brier_scores = (np.column_stack([residuals @ stacked, residuals]) ** 2).sum(axis=0) / len(judged)
        return cls(parts, shares, candidates_table(learners.names, shares, brier_scores))

    @property
    def taught(self) -> Self:
        return self

    @property
    def learners(self) -> Learners:
        return self.parts.learners

    def read(self, X: Floats) -> Readings:
        rows = self.learners.read(X)
        trend = self.parts.trends(rows) @ self.shares.trends
        return Readings(rows.points, rows.neighbours, trend, more=np.empty((len(X), 0)))

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        def of_block(block: slice) -> Floats:
            return self.parts.of(self.learners.read(X[block])).stacked() @ self.shares.stacked()

        return -np.vstack(list(in_blocks(of_block, len(X), n_jobs)))


@bare_kernel
def _count_moves(tally: RunningTally, rows: Ints, examples: Ints, before: Floats, after: Floats) -> None:
    for move in range(len(rows)):
        for label in range(after.shape[1]):
            count_move(tally, rows[move], label, examples[move], before[examples[move]], after[move, label])


class PilotClassification(PilotModel, ClassificationModel):
    blend: ClassBlend
    tolerance = Tolerance(relative=0.0, absolute=1e-6)

    def _score_examples(self) -> None:
        self.labels = np.concatenate([self.blend.parts.labels, self.bag.y])
        self.votes = self._votes(self.rows.own)
        self.ranking = Ranking(self.scored(self._standing(), self.bag.y))
        self.curves = StandingCurves(self.tolerance)

    def scored(self, predictions: Floats, y: Ints) -> Floats:
        return super().scored(without_dips(predictions, self.bag), y)

    def _votes(self, weights: Weights) -> Floats:
        return _votes(weights, self.labels, self.bag.n_classes)

    def _outputs(self, trend: Floats, votes: Floats) -> Floats:
        return trend + self.blend.shares.kriging * votes.clip(0)

    def glance(self, X: Floats, n_jobs: int) -> Floats:
        return self.blend.predictions(X, n_jobs)

    def _of_rows(self, X: Floats) -> tuple[Floats, Moves]:
        """Return the outputs of some test rows, and what those rows move."""
        points, neighbours, trend, _ = self.read(X)
        near = self.rows.near(points)
        return self._outputs(trend, self._votes(self.rows.weights(near, neighbours))), self.rows.moves(near)

    def _moved_outputs(self, moves: Moves) -> Iterator[Floats]:
        """Yield the outputs of the moved examples, under each label of the test rows that move them."""
        trend = self.readings.trend[moves.examples]
        votes = self._votes(moves.others)
        labels = np.arange(self.bag.n_classes)
        for label in labels:
            yield self._outputs(trend, votes + np.outer(moves.of_row, labels == label))

    def _moved_scores(self, moves: Moves) -> Floats:
        """Return their scores, as (moves, labels)."""
        _, _, examples, others, of_row = moves
        y = self.bag.y[examples]
        if self.bag.label_order is not None:
            return np.column_stack([self.scored(outputs, y) for outputs in self._moved_outputs(moves)])
        # Without an order, a score needs only the output for the example's own label.
        votes = (others.weights * (self.labels[others.neighbours] == y[:, None])).sum(axis=1)
        gained = of_row[:, None] * (np.arange(self.bag.n_classes) == y[:, None])
        return -self._outputs(self.readings.trend[examples, y, None], votes[:, None] + gained)

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[Iterator[Floats]]:
        def by_label(own: Floats, moves: Moves) -> Iterator[Floats]:
            for moved in self._moved_outputs(moves):
                outputs = np.vstack([standing, own])
                outputs[moves.examples] = moved
                yield outputs

        standing = self._standing()
        for outputs, moves in in_blocks(lambda rows: self._of_rows(X[rows]), len(X), n_jobs):
            for row, own in enumerate(outputs):
                yield by_label(own, moves.by(row))

    def _standing(self) -> Floats:
        return self._outputs(self.readings.trend, self.votes)

    def probability_bounds(self, X: Floats, reference: Reference, shared: bool, n_jobs: int) -> Floats:
        def of_block(block: slice) -> Floats:
            own, moves = self._of_rows(X[block])
            trend, votes = self.readings.trend[moves.examples], self._votes(moves.others)
            unlike, alike = self._outputs(trend, votes), self._outputs(trend, votes + moves.of_row[:, None])
            joined = Joined(own, moves.ends, moves.examples, unlike, alike)
            return self.curves.bounds(self._standing, joined, reference.take(block), shared)

        return np.concatenate(list(in_blocks(of_block, len(X), n_jobs)))

    def tally(self, X: Floats, reference: Reference, n_jobs: int) -> Tally:
        def of_block(block: slice) -> Tally:
            outputs, moves = self._of_rows(X[block])
            own = -without_dips(outputs, self.bag)
            tally = self.ranking.tally(*self.tolerance.band(own), reference.take(block))

            _count_moves(tally, moves.rows, moves.examples, self.ranking.scores, self._moved_scores(moves))
            return tally.of(own)

        tallies = in_blocks(of_block, len(X), n_jobs)
        return Tally._make(map(np.concatenate, zip(*tallies, strict=True)))

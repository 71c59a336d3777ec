"""For classes: a blend of ridge regression, boosting and kriging, each of which aims at the indicators of the classes.

An example's score is minus the blend's output for its label, which gives the smallest sets where outputs are
probabilities (Sadinle, Lei and Wasserman, 2019). A test row adds its kriging weight to its label's votes. Votes count
from 0, or a label with one neighbour of negative weight would fall behind all that have none.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import softmax

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.ranking import Ranking, change
from exactcp._conformal.ties import Tolerance
from exactcp._pilot.boosting import Logistic
from exactcp._pilot.learners import TRENDS, Learners, Rows, best_shares, candidates_table, pilot_of
from exactcp._pilot.model import PilotModel, Readings, in_blocks
from exactcp._pilot.ranked import Moves, Weights

_NEIGHBOURS = 24
_SHARPNESSES = [None, *2 ** np.arange(1, 10, 0.25)]


def _votes(weights: Weights, labels: Ints, n_classes: int) -> np.ndarray:
    """Return the summed weight of each row's neighbours in each class."""
    n = len(weights.weights)
    cells = labels[weights.neighbours] + n_classes * np.arange(n)[:, None]
    return np.bincount(cells.ravel(), weights.weights.ravel(), n * n_classes).reshape(n, n_classes)


def _sharpened(outputs: Floats, sharpness: float | None) -> Floats:
    """Ridge's outputs are far too even to be probabilities, above all for many classes. A softmax mends that."""
    return outputs if sharpness is None else softmax(sharpness * outputs, axis=1)


class ClassBlend(Scorer):
    """What the pilot teaches. By itself, it is the inductive form."""

    def __init__(self, bag: Bag, n_jobs: int) -> None:
        pilot = pilot_of(bag)
        self.labels, self.n_classes = pilot.y, pilot.n_classes
        Y = (pilot.y[:, None] == np.arange(self.n_classes)).astype(float)
        learnt = Y[:, 1:] if self.n_classes == 2 else Y
        self.learners = Learners(pilot, learnt, Logistic(), _NEIGHBOURS, 0, n_jobs)
        rows = self.learners.take_left_out()[0]
        Y, outputs = Y[: len(rows.points)], self._by_class(rows)[:, :, 0]
        self.sharpness = min(_SHARPNESSES, key=lambda each: np.sum((Y - _sharpened(outputs, each)) ** 2))
        residuals = (Y[:, :, None] - self._parts(rows)).reshape(-1, len(TRENDS) + 1)
        self.shares = best_shares(residuals)
        errors = (np.column_stack([residuals @ self.shares, residuals]) ** 2).sum(axis=0) / len(rows.points)
        self.candidates = candidates_table([*TRENDS, "kriging"], self.shares, errors)

    def _by_class(self, rows: Rows) -> Floats:
        return np.hstack([1 - rows.trends, rows.trends]) if self.n_classes == 2 else rows.trends

    def _trends(self, rows: Rows) -> Floats:
        trends = self._by_class(rows)
        return np.dstack([_sharpened(trends[:, :, 0], self.sharpness), trends[:, :, 1]])

    def _parts(self, rows: Rows) -> Floats:
        votes = _votes(Weights(rows.neighbours, self.learners.kriged(rows)[0]), self.labels, self.n_classes)
        return np.dstack([self._trends(rows), votes.clip(0)])

    def read(self, X: Floats) -> Readings:
        rows = self.learners.read(X)
        return Readings(rows.points, rows.neighbours, self._trends(rows) @ self.shares[:-1], np.empty((len(X), 0)))

    def scores(self, X: Floats, n_jobs: int) -> Floats:
        parts = in_blocks(lambda rows: self._parts(self.learners.read(X[rows])) @ self.shares, len(X), n_jobs)
        return -np.vstack(list(parts))


class PilotClassification(PilotModel, ClassificationModel):
    blend: ClassBlend
    tolerance = Tolerance(relative=0.0, absolute=1e-6)

    def _score_examples(self) -> None:
        self.labels, self.share = np.concatenate([self.blend.labels, self.bag.y]), self.blend.shares[-1]
        self.votes = self._votes(self.rows.own)
        self.ranking = Ranking(self.scored(self._outputs(self.readings.trend, self.votes), self.bag.y))

    def _votes(self, weights: Weights) -> Floats:
        return _votes(weights, self.labels, self.bag.n_classes)

    def _outputs(self, trend: Floats, votes: Floats) -> Floats:
        return trend + self.share * votes.clip(0)

    def _of_rows(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the points and the outputs of some test rows."""
        points, neighbours, trend, _ = self.read(X)
        return points, self._outputs(trend, self._votes(self.rows.weights(points, neighbours)))

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[Iterator[Floats]]:
        def by_label(own: Floats, moves: Moves) -> Iterator[Floats]:
            trend, votes = self.readings.trend[moves.examples], self._votes(moves.others)
            for label in np.arange(self.bag.n_classes):
                outputs, gained = np.vstack([standing, own]), np.outer(moves.of_row, np.arange(len(own)) == label)
                outputs[moves.examples] = self._outputs(trend, votes + gained)
                yield outputs

        standing = self._outputs(self.readings.trend, self.votes)
        for points, outputs in in_blocks(lambda rows: self._of_rows(X[rows]), len(X), n_jobs):
            yield from (by_label(own, self.rows.moves(point[None])) for point, own in zip(points, outputs, strict=True))

    def tally(self, X: Floats, reference: Reference, n_jobs: int) -> Tally:
        def of_block(block: slice) -> Tally:
            points, own = self._of_rows(X[block])
            tally = self.ranking.tally(*self.tolerance.band(-own), reference.take(block))
            _, rows, examples, others, of_row = self.rows.moves(points)
            y, labels = self.bag.y[examples], np.arange(self.bag.n_classes)
            votes = (others.weights * (self.labels[others.neighbours] == y[:, None])).sum(axis=1)
            gained = of_row[:, None] * (labels == y[:, None])
            after = -self._outputs(self.readings.trend[examples, y, None], votes[:, None] + gained)
            changes = change(
                tally, rows[:, None], labels, examples[:, None], self.ranking.scores[examples, None], after
            )
            np.add.at(tally.above, rows, changes[0])
            np.add.at(tally.at_least, rows, changes[1])
            return tally.of(-own)

        return Tally(*map(np.concatenate, zip(*in_blocks(of_block, len(X), n_jobs), strict=True)))

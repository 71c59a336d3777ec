"""For classes: a blend of ridge regression, boosting and kriging, each of which aims at the indicators of the classes.

An example's score is minus the blend's output for its label, which gives the smallest sets where outputs are
probabilities (Sadinle, Lei and Wasserman, 2019). A test row adds its kriging weight to its label's output.
"""

from collections.abc import Iterator

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, Scorer
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.ranking import Ranking, change
from exactcp._conformal.ties import Tolerance
from exactcp._pilot.boosting import Logistic
from exactcp._pilot.learners import TRENDS, Learners, Rows, best_shares, candidates_table, usable
from exactcp._pilot.model import PilotModel, Readings, in_blocks
from exactcp._pilot.ranked import Weights


def _votes(weights: Weights, labels: Ints, n_classes: int) -> np.ndarray:
    """Return the summed weight of each row's neighbours in each class."""
    n = len(weights.weights)
    cells = labels[weights.neighbours] + n_classes * np.arange(n)[:, None]
    return np.bincount(cells.ravel(), weights.weights.ravel(), n * n_classes).reshape(n, n_classes)


class ClassBlend(Scorer):
    """What the pilot teaches. By itself, it is the inductive form."""

    def __init__(self, pilot: Bag, n_jobs: int) -> None:
        pilot = usable(pilot)
        self.labels, self.n_classes = pilot.y, pilot.n_classes
        Y = (pilot.y[:, None] == np.arange(self.n_classes)).astype(float)
        learnt = Y[:, 1:] if self.n_classes == 2 else Y
        self.learners = Learners(pilot, learnt, Logistic(), 0, n_jobs)
        rows, _ = self.learners.take_left_out()
        residuals = (Y[: len(rows.points), :, None] - self._parts(rows)).reshape(-1, len(TRENDS) + 1)
        self.shares = best_shares(residuals)
        errors = (np.column_stack([residuals @ self.shares, residuals]) ** 2).sum(axis=0) / len(rows.points)
        self.candidates = candidates_table([*TRENDS, "kriging"], self.shares, errors)

    def _trends(self, rows: Rows) -> Floats:
        return np.hstack([1 - rows.trends, rows.trends]) if self.n_classes == 2 else rows.trends

    def _parts(self, rows: Rows) -> Floats:
        votes = _votes(Weights(rows.neighbours, self.learners.kriged(rows)[0]), self.labels, self.n_classes)
        return np.dstack([self._trends(rows), votes])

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
        self.outputs = self._outputs(self.readings.trend, self.rows.own)
        self.ranking = Ranking(self.scored(self.outputs, self.bag.y))

    def _outputs(self, trend: Floats, weights: Weights) -> Floats:
        return trend + self.share * _votes(weights, self.labels, self.bag.n_classes)

    def _of_rows(self, X: Floats) -> tuple[Floats, Floats]:
        """Return the points and the outputs of some test rows."""
        points, neighbours, trend, _ = self.blend.read(X)
        return points, self._outputs(trend, self.rows.weights(points, neighbours))

    def predictions(self, X: Floats, n_jobs: int) -> Iterator[Iterator[Floats]]:
        def by_label(outputs: Floats, examples: Ints, gains: Floats) -> Iterator[Floats]:
            for label in range(self.bag.n_classes):
                joined = outputs.copy()
                joined[examples, label] += gains
                yield joined

        for points, own in in_blocks(lambda rows: self._of_rows(X[rows]), len(X), n_jobs):
            for row in range(len(points)):
                moves, outputs = self.rows.moves(points[row : row + 1]), np.vstack([self.outputs, own[row]])
                outputs[moves.examples] = self._outputs(self.readings.trend[moves.examples], moves.others)
                yield by_label(outputs, moves.examples, self.share * moves.of_row)

    def tally(self, X: Floats, reference: Reference, n_jobs: int) -> Tally:
        def of_block(block: slice) -> Tally:
            points, own = self._of_rows(X[block])
            tally = self.ranking.tally(*self.tolerance.band(-own), reference.take(block))
            _, rows, examples, others, of_row = self.rows.moves(points)
            y, labels = self.bag.y[examples], np.arange(self.bag.n_classes)
            votes = (others.weights * (self.labels[others.neighbours] == y[:, None])).sum(axis=1)
            gained = of_row[:, None] * (labels == y[:, None])
            after = -self.readings.trend[examples, y, None] - self.share * (votes[:, None] + gained)
            changes = change(
                tally, rows[:, None], labels, examples[:, None], self.ranking.scores[examples, None], after
            )
            np.add.at(tally.above, rows, changes[0])
            np.add.at(tally.at_least, rows, changes[1])
            return tally.of(-own)

        return Tally(*map(np.concatenate, zip(*in_blocks(of_block, len(X), n_jobs), strict=True)))

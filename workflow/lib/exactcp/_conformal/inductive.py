"""Inductive conformal prediction: a measure fitted on one part, and the sorted scores of another."""

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import LineConsumer, Predictor, Scorer
from exactcp._conformal.p_values import Ranking, Tally
from exactcp._conformal.regions import Lines
from exactcp.measures._base import ClassificationMeasure, RegressionMeasure


class InductiveClassification:
    def __init__(
        self, measure: ClassificationMeasure, bag: Bag, scorer: Scorer, X: Floats, y: Ints, n_jobs: int
    ) -> None:
        self.scorer = scorer
        self.tolerance = measure._tolerance(bag)
        self.ranking = Ranking(scorer.own_scores(X, y, n_jobs), y, bag.n_classes, bag.mondrian, self.tolerance)

    def tally(self, X: Floats, n_jobs: int) -> Tally:
        return self.ranking.tally(self.scorer.scores(X, n_jobs))


class InductiveRegression:
    def __init__(
        self, measure: RegressionMeasure, bag: Bag, predictor: Predictor, X: Floats, y: Floats, n_jobs: int
    ) -> None:
        self.predictor = predictor
        self.targets = measure._targets(bag.y)
        values = y - self.targets.offset
        self.standing = np.sort(self.targets.padded(values, values - predictor.centred(X, n_jobs)))

    def predict(self, X: Floats, n_jobs: int) -> Floats:
        return self.predictor.predict(X, n_jobs)

    def lines(self, X: Floats, consume: LineConsumer, n_jobs: int) -> None:
        none_move = np.zeros(len(X) + 1, dtype=np.intp)
        predictions = self.predictor.centred(X, n_jobs)
        consume(np.arange(len(X)), Lines(self.targets, predictions, none_move, standing=self.standing))

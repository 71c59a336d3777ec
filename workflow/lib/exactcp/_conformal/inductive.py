"""Inductive conformal prediction: a measure fitted on one part of the examples, and the scores of another."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, LineConsumer, LineModel, Predictor, Scorer
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.ranking import Ranking
from exactcp._conformal.regions import Lines
from exactcp._conformal.stretches import Stretch
from exactcp._conformal.ties import Tolerance


class InductiveClassification(ClassificationModel):
    def __init__(self, scorer: Scorer, calibration: Bag, own_scores: Floats, tolerance: Tolerance) -> None:
        self.scorer, self.bag, self.ranking, self.tolerance = scorer, calibration, Ranking(own_scores), tolerance

    def scores(self, X: Any, n_jobs: int) -> Iterator[Floats]:
        others = np.tile(self.ranking.scores, (self.bag.n_classes, 1))
        return (np.column_stack([others, own]) for own in self.scorer.scores(X, n_jobs))

    def predictions(self, X: Any, n_jobs: int) -> Iterator[list[Floats]]:
        others = self.scorer.predictions(self.bag.X, n_jobs)
        return ([np.vstack([others, own])] * self.bag.n_classes for own in self.scorer.predictions(X, n_jobs))

    def tally(self, X: Any, reference: Reference, n_jobs: int) -> Tally:
        scores = self.scorer.scores(X, n_jobs)
        return self.ranking.tally(*self.tolerance.band(scores), reference).of(scores)


class InductiveRegression(LineModel):
    def __init__(self, predictor: Predictor, X: Any, y: Floats, n_jobs: int) -> None:
        self.predictor = predictor
        self.targets = predictor.targets._replace(values=y - predictor.targets.offset)
        self.residuals = self.targets.values - predictor.centred(X, n_jobs)
        self.spreads = predictor.spreads(X, n_jobs)
        self.ranking = Ranking(self.targets.padded(self.targets.values, self.residuals))

    def predict(self, X: Any, n_jobs: int) -> Floats:
        return self.predictor.predict(X, n_jobs)

    def stretches(self, X: Any, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        flat, own = np.zeros(len(self.residuals)), self.predictor.spreads(X, n_jobs)
        for row, prediction in enumerate(self.predictor.centred(X, n_jobs)):
            spreads = None if own is None or self.spreads is None else np.append(self.spreads, own[row])
            yield [Stretch(prediction, self.residuals, flat, spreads)]

    def lines(self, X: Any, reference: Reference, consume: LineConsumer, n_jobs: int) -> None:
        if self.spreads is not None:
            for row, (stretch,) in enumerate(self.stretches(X, n_jobs)):
                consume(np.array([row]), stretch.lines(self.targets, reference.stratum(row)))
            return
        predictions = self.predictor.centred(X, n_jobs)
        lines = Lines(self.targets, predictions, ends=np.zeros(len(predictions) + 1, np.intp))
        consume(np.arange(len(predictions)), lines.beside(self.ranking, reference))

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
        centres, self.spreads = self._centres_and_spreads(X, n_jobs)
        self.residuals = self.targets.values - centres
        self.ranking = Ranking(self.targets.padded(self.targets.values, self.residuals, predictor.skew) / self.spreads)

    def _centres_and_spreads(self, X: Any, n_jobs: int) -> tuple[Floats, Floats]:
        centres, spreads = self.predictor.centred(X, n_jobs), self.predictor.spreads(X, n_jobs)
        return (
            (centres, np.ones(len(centres))) if spreads is None else (centres + self.predictor.shift * spreads, spreads)
        )

    def predict(self, X: Any, n_jobs: int) -> Floats:
        return self.predictor.predict(X, n_jobs)

    def stretches(self, X: Any, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        flat = np.zeros(len(self.residuals))
        for centre, spread in zip(*self._centres_and_spreads(X, n_jobs), strict=True):
            yield [Stretch(centre, self.residuals, flat, np.append(self.spreads, spread), skew=self.predictor.skew)]

    def lines(self, X: Any, reference: Reference, consume: LineConsumer, n_jobs: int) -> None:
        centres, spreads = self._centres_and_spreads(X, n_jobs)
        lines = Lines(
            self.targets, centres, np.zeros(len(centres) + 1, np.intp), spreads=spreads, skew=self.predictor.skew
        )
        consume(np.arange(len(centres)), lines.beside(self.ranking, reference))

"""Inductive conformal prediction: a measure fitted on one part of the examples, and the scores of another."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from exactcp._arrays import Floats
from exactcp._conformal.bag import Bag
from exactcp._conformal.models import ClassificationModel, LineConsumer, LineModel, Predictor, Scorer
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.ranking import Ranking
from exactcp._conformal.regions import Lines
from exactcp._conformal.standing_curves import Joined, StandingCurves
from exactcp._conformal.stretches import Stretch
from exactcp._conformal.ties import Tolerance
from exactcp._conformal.unimodal import without_dips


class WithoutDips(Scorer):
    """For labels with an order: none scores worse than the best ones on both of its sides."""

    def __init__(self, scorer: Scorer, bag: Bag) -> None:
        self.scorer, self.bag = scorer, bag

    def scores(self, X: Any, n_jobs: int) -> Floats:
        return -without_dips(-self.scorer.scores(X, n_jobs), self.bag)

    def predictions(self, X: Any, n_jobs: int) -> Floats:
        return self.scorer.predictions(X, n_jobs)


class InductiveClassification(ClassificationModel):
    def __init__(self, scorer: Scorer, calibration: Bag, own_scores: Floats, tolerance: Tolerance) -> None:
        self.scorer, self.bag, self.ranking, self.tolerance = scorer, calibration, Ranking(own_scores), tolerance
        self.curves = StandingCurves(tolerance)

    def scores(self, X: Any, n_jobs: int) -> Iterator[Floats]:
        others = np.tile(self.ranking.scores, (self.bag.n_classes, 1))
        return (np.column_stack([others, own]) for own in self.scorer.scores(X, n_jobs))

    def probability_bounds(self, X: Any, reference: Reference, shared: bool, n_jobs: int) -> Floats:
        own = np.ascontiguousarray(self.scorer.predictions(X, n_jobs), float)
        standing = partial(self.scorer.predictions, self.bag.X, n_jobs)
        return self.curves.bounds(standing, Joined.moving_none(own), reference, shared)

    def glance(self, X: Any, n_jobs: int) -> Floats:
        return self.scorer.predictions(X, n_jobs)

    def tally(self, X: Any, reference: Reference, n_jobs: int) -> Tally:
        scores = self.scorer.scores(X, n_jobs)
        return self.ranking.tally(*self.tolerance.band(scores), reference).of(scores)


class InductiveRegression(LineModel):
    def __init__(self, predictor: Predictor, X: Any, y: Floats, n_jobs: int) -> None:
        self.predictor = predictor
        self.targets = predictor.targets._replace(values=y - predictor.targets.offset)
        centres, self.spreads, self.margins = predictor.bands(X, n_jobs)
        self.residuals = self.targets.values - centres
        scores = self.targets.padded(self.targets.values, self.residuals, predictor.skew) / self.spreads
        if self.margins is not None:
            scores += self.targets.tolerance * np.abs(self.margins) - self.margins
        self.ranking = Ranking(scores)

    def predict(self, X: Any, n_jobs: int) -> Floats:
        return self.predictor.predict(X, n_jobs)

    def glance(self, X: Any, level: float, n_jobs: int) -> Floats:
        return self.predictor.glance(X, level, n_jobs)

    def stretches(self, X: Any, n_jobs: int, at: Floats | None = None) -> Iterator[list[Stretch]]:
        (centres, spreads, margins), flat = self.predictor.bands(X, n_jobs), np.zeros(len(self.residuals))
        for row, centre in enumerate(centres):
            joined = None if margins is None or self.margins is None else np.append(self.margins, margins[row])
            stretch = Stretch(centre, self.residuals, flat, np.append(self.spreads, spreads[row]))
            yield [stretch._replace(skew=self.predictor.skew, margins=joined)]

    def lines(self, X: Any, reference: Reference, consume: LineConsumer, n_jobs: int) -> None:
        centres, spreads, margins = self.predictor.bands(X, n_jobs)
        ends = np.zeros(len(centres) + 1, np.intp)
        lines = Lines(self.targets, centres, ends, spreads=spreads, skew=self.predictor.skew)
        lines = lines if margins is None else lines._replace(margins=margins)
        consume(np.arange(len(centres)), lines.beside(self.ranking, reference))

"""Inductive models that have their calibration scores but not the examples, as the first release kept them."""

from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from exactcp._arrays import Floats
from exactcp._conformal.inductive import InductiveClassification, InductiveRegression
from exactcp._conformal.models import Predictor
from exactcp._conformal.ranking import Ranking
from exactcp._conformal.strata import Strata
from exactcp._estimators.split_fit import SplitFit


def _lack_examples(*_: Any, **__: Any) -> NoReturn:
    raise ValueError(
        "This needs the calibration examples, and the release that fitted this model kept only their scores. "
        "Call calibrate(X, y) first."
    )


class _Classification(InductiveClassification):
    stored: list[Floats]
    probability_bounds = _lack_examples


class _Regression(InductiveRegression):
    stretches = _lack_examples

    def __init__(self, predictor: Predictor, scores: Floats) -> None:
        self.predictor, self.targets = predictor, predictor.targets
        self.ranking, self.stored = Ranking(scores), [scores]


def calibrated_by_scores(fitted: SplitFit, scores: list[Floats]) -> SplitFit:
    """`scores` has an array for each class if the model is Mondrian, and else one. Residuals include their slack."""
    # Where labels were not kept, they do not matter.
    labels = np.repeat(np.arange(len(scores)), [len(part) for part in scores])
    calibration = fitted.bag._replace(X=None, y=labels)
    fitted = replace(fitted, strata=Strata(labels, max(fitted.bag.n_classes, 1), fitted.settings.mondrian))
    if not fitted.bag.n_classes:
        return replace(fitted, model=_Regression(fitted.fitted_measure, np.sort(scores[0])))
    tolerance = fitted.settings.measure._tolerance(fitted.bag)
    model = _Classification(fitted.fitted_measure, calibration, np.concatenate(scores), tolerance)
    model.stored = scores
    return replace(fitted, model=model)

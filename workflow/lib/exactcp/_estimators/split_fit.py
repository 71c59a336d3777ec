"""The fitted object of split conformal prediction: a measure that is fitted once, and what calibrates it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Ints
from exactcp._conformal.bag import Bag
from exactcp._conformal.inductive import InductiveClassification, WithoutDips
from exactcp._estimators.copies import Seen
from exactcp._estimators.draw import PILOT, SAMPLED, Draw, for_calibration, for_split, with_clusters
from exactcp._estimators.examples import Examples
from exactcp._estimators.fitted import Fitted, WorkedOut
from exactcp._estimators.fitting import EncodedAsFitted, to_points
from exactcp._estimators.labels import check_some_weight, distinct_labels
from exactcp._estimators.settings import Settings
from exactcp._frames.columns import Columns


@dataclass(frozen=True, kw_only=True)
class SplitFit(Fitted):
    fitted_measure: Any
    calibration: Examples | None = None
    positions: Ints | None = None  # among the rows of `fit`, of the examples and of any calibration that it set apart

    @classmethod
    def of(cls, settings: Settings, columns: Columns, examples: Examples, calibration_size: Any, n_jobs: int) -> Self:
        """Fit on a random part of the examples, and calibrate on the rest if there is any."""
        draw = for_split(settings, settings.bag(columns, examples), examples, calibration_size)
        teaching = examples.take(draw.having(PILOT))
        fitted = cls.uncalibrated(settings, columns, teaching, n_jobs, declared=examples.y)
        if draw.is_ranked.any():
            fitted = fitted.calibrated(examples.take(draw.having(SAMPLED)), n_jobs)
        fitted = replace(fitted, positions=np.append(draw.having(PILOT), draw.having(SAMPLED)))
        if draw.copies is None:
            return fitted
        seen = draw.copies.seen(examples.X, examples.y)
        return replace(fitted, draw=replace(fitted.draw, copies=draw.copies), seen=seen)

    @classmethod
    def uncalibrated(
        cls,
        settings: Settings,
        columns: Columns,
        examples: Examples,
        n_jobs: int,
        declared: Any = None,
        taught: Any = None,
    ) -> Self:
        """Fit the measure on all of these examples. `declared` holds labels that they may lack."""
        columns = settings.with_texts(columns.with_categories_of(examples.X), examples)
        bag = settings.bag(columns, examples, declared)
        if examples.clusters is not None and len(np.unique(examples.clusters)) > 1:
            bag = with_clusters(bag, examples)
        encoder: Any
        if settings.encode:
            encoder, bag = EncodedAsFitted.of(settings.measure, bag)
        else:
            encoder, bag = to_points(settings.measure, bag)
        return cls(
            settings=settings,
            columns=columns,
            examples=examples,
            encoder=encoder,
            bag=bag,
            draw=Draw(np.empty(0, np.int8)),
            fitted_measure=settings.measure._inductive(bag._replace(taught=taught), n_jobs),
        )

    @property
    def compared(self) -> Examples | None:
        return self.calibration

    @property
    def parts(self) -> list[Examples]:
        return [part for part in (self.examples, self.calibration) if part is not None and part.X is not None]

    @property
    def given_positions(self) -> Ints | None:
        return self.positions

    @property
    def taught(self) -> Any:
        return self.fitted_measure.taught

    @property
    def fixed_measure(self) -> Any:
        return self.fitted_measure

    @property
    def candidates(self) -> pd.DataFrame | None:
        return getattr(self.fitted_measure, "candidates", None)

    def with_columns(self, columns: Columns, n_jobs: int) -> Self:
        if columns is self.columns:
            return self
        # The measure has learnt nothing of a column that was empty, so that stays unused.
        return replace(self, columns=replace(self.columns, keys=columns.keys, label_order=columns.label_order))

    def calibrated(self, examples: Examples, n_jobs: int) -> Self:
        """Return the fit that ranks a new row among these examples, in place of any earlier ones."""
        fitted = self._knowing_labels_of(examples, n_jobs)
        bag = self.settings.bag(self.columns, examples, fitted.classes)
        self.settings.check_comparable(bag)
        model = fitted._scoring(bag._replace(X=self.encoder(bag.X)), n_jobs)
        check_some_weight(examples.weights)
        draw = for_calibration(examples)
        strata = draw.strata(bag, examples, self.settings.mondrian)
        fitted = replace(fitted, model=model, draw=draw, strata=strata, calibration=examples, recent=WorkedOut())
        if self.positions is not None:
            fitted = replace(fitted, positions=self.positions[: len(self.examples.y)])
        return fitted if self.seen is None else fitted.sparing_copies(self.seen.twin_weight)

    def sparing_copies(self, twin_weight: float | None) -> Self:
        """Return the fit that never rules out a copy of its examples, those that calibrate it included."""
        X = np.vstack([part.X for part in self.parts])
        y = np.hstack([part.y for part in self.parts])
        return replace(self, seen=Seen.of(X, y, twin_weight))

    def _knowing_labels_of(self, examples: Examples, n_jobs: int) -> Self:
        """Fit the measure again if these examples, or a frozen model, have labels that it has no column for."""
        if self.classes is None:
            return self
        measure = self.settings.measure
        labels = [self.examples.y, examples.y]
        if getattr(measure, "_is_frozen", False):
            labels.append(self.fitted_measure.labels)
        bag = self.bag._replace(y=self.examples.y, label_order=self.columns.label_order)
        bag = self.settings.task.with_outcomes(bag, self.settings.scale, distinct_labels(*labels))
        if np.array_equal(bag.classes, self.classes):
            return self
        return replace(self, bag=bag, fitted_measure=measure._inductive(bag, n_jobs))

    def _scoring(self, calibration: Bag, n_jobs: int) -> Any:
        """Return the model that compares a new row's score with those of a bag."""
        measure = self.settings.measure
        if self.classes is None:
            return measure._calibrated(self.fitted_measure, calibration.X, calibration.y, n_jobs)
        scorer = self.fitted_measure if self.bag.label_order is None else WithoutDips(self.fitted_measure, self.bag)
        scores = scorer.own_scores(calibration.X, calibration.y, n_jobs)
        return InductiveClassification(scorer, calibration, scores, measure._tolerance(self.bag))

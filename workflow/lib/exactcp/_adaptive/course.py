"""What an adaptive predictor knows of its stream: how it answers now, and what an outcome changes."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from exactcp._adaptive import line
from exactcp._adaptive.answers import intervals, weighted_by_age
from exactcp._adaptive.awaiting import Awaiting, Given
from exactcp._arrays import Floats
from exactcp._estimators.answer_frames import Layout, Prediction
from exactcp._estimators.base import fitted_of
from exactcp._estimators.cautions import checked_levels
from exactcp._estimators.classification import probabilities_of
from exactcp._estimators.examples import Asked
from exactcp._estimators.full_fit import FullFit
from exactcp._estimators.query import Query
from exactcp._estimators.regression import quantiles_of
from exactcp._estimators.stream import Stream
from exactcp._jit.threads import count_threads
from exactcp.measures._model_keys import paired_keys, row_keys

_GAMMA = 0.3  # of the target error rate
# Where d rows are answered before the first is judged, they move ε together. Past γ·d = 1, it would overshoot.
_MOST_GAIN = 0.5


@dataclass(frozen=True)
class Rows:
    """Some rows, put to a fit whose examples are weighted by their age."""

    fitted: FullFit
    asked: Asked
    decay: float
    n_jobs: int

    @cached_property
    def query(self) -> Query:
        return weighted_by_age(self.fitted, self.decay).query(self.asked, self.n_jobs)

    @cached_property
    def to_line(self) -> Query | None:
        fitted = line.line_of(self.fitted, self.n_jobs)
        return None if fitted is None else weighted_by_age(fitted, self.decay).query(self.asked, self.n_jobs)


@dataclass(frozen=True)
class Course:
    """It is never changed: a call swaps it whole."""

    model: Any
    target: float
    gamma: float | None
    decay: float
    window: int | None
    epsilon: float
    lead: float = line.FIRST_LEAD
    awaiting: Awaiting = field(default_factory=Awaiting)
    outcomes: Floats = field(default_factory=lambda: np.empty((0, 3)))  # for each row: covered, size and ε

    @property
    def step(self) -> float:
        """γ. The default never rises, since small steps after large batches and large ones after small would bias ε."""
        if self.gamma is not None:
            return self.gamma
        return min(_GAMMA * min(self.target, 1 - self.target), _MOST_GAIN / self.awaiting.most_at_once)

    def read(self, X: Any, groups: Any, promises: bool = True) -> Rows:
        n_jobs = count_threads(self.model.n_jobs)
        fitted, asked = fitted_of(self.model).read(X, groups, None, n_jobs, promises)
        return Rows(fitted, asked, self.decay, n_jobs)

    def answers(self, rows: Rows) -> np.ndarray:
        """Return sets, or an array (rows, 3, 2) of each interval, the model's and the line's."""
        query = rows.query
        checked_levels(query, 1 - self.target)
        if query.classes is not None:
            return query.evaluate(query.taus(self.model.smoothed), only_p=True).p > self.epsilon
        own = intervals(query, self.epsilon, self.target)
        of_line = own
        if rows.to_line is not None:
            of_line = intervals(rows.to_line, self.epsilon, self.target)
            of_line = np.where(np.isinf(of_line), of_line, of_line.clip(*query.limits_as_given))
        return np.stack([line.blended(own, of_line, self.lead), own, of_line], axis=1)

    def predictions(self, rows: Rows) -> Floats:
        own = rows.query.predictions()
        if rows.to_line is None:
            return own
        of_line = rows.to_line.predictions().clip(*rows.query.limits_as_given)
        return line.blended(own[:, None], of_line[:, None], self.lead)[:, 0]

    def frame(self, rows: Rows, layout: Layout) -> tuple[pd.DataFrame, np.ndarray]:
        """Return also the `answers` in it."""
        query = rows.query
        if query.classes is None:
            answers = self.answers(rows)
            quantiles = quantiles_of(query, layout.quantiles) if layout.quantiles else None
            return layout.of_intervals(self.predictions(rows), answers[:, 0], quantiles), answers
        checked_levels(query, 1 - self.target)
        p, best, _ = query.evaluate(query.taus(self.model.smoothed))
        sets = p > self.epsilon
        if layout.non_empty:
            sets[np.arange(len(p)), best] = True
        probabilities = probabilities_of(query) if layout.probabilities else None
        return layout.of_sets(Prediction.of(query.classes[best], sets, p), probabilities), p > self.epsilon

    def having_given(self, rows: Rows, answers: np.ndarray) -> Self:
        classes, n_learnt = rows.fitted.classes, len(self.outcomes)
        given = (Given(row.copy() if classes is None else classes[row], self.epsilon, n_learnt) for row in answers)
        return replace(self, awaiting=self.awaiting.with_call(_keys(rows.asked.rows, rows.asked.groups), given))

    def after(self, stream: Stream) -> Self:
        """Return the course once the stream's rows are judged and learnt."""
        awaiting, answers = self.awaiting.settled(_keys(stream.batch.X, stream.batch.groups))
        now, known = replace(self, awaiting=awaiting), fitted_of(self.model).classes
        outcomes: list[tuple[bool, float, float]] = []
        for step, asked in zip(stream, answers, strict=True):
            assert step is not None
            truth, labels, lead = step.row.y[0], step.fitted.classes, now.lead
            if asked is None:
                (row,) = now.answers(Rows(step.fitted, step.asked, self.decay, step.n_jobs))
                # A label that comes with this row could not have been in its set.
                answer = row if labels is None else labels[row & np.isin(labels, known)]
                asked = Given(answer, now.epsilon, len(self.outcomes) + len(outcomes))
            if labels is None:
                (low, high), lead = asked.answer[0], line.lead_after(lead, asked.answer[1:], truth, self.target)
                covered, size = low <= truth <= high and asked.epsilon < 1, high - low
            else:
                covered, size, known = truth in asked.answer, len(asked.answer), labels
            now = replace(now, epsilon=now.epsilon + now.step * (self.target - (not covered)), lead=lead)
            outcomes.append((covered, size, asked.epsilon))
        return replace(now, model=stream.model, outcomes=np.vstack([self.outcomes, outcomes]))


def _keys(rows: Any, groups: Floats | None) -> list[int]:
    return (row_keys(rows) if groups is None else paired_keys(row_keys(rows), row_keys(groups))).tolist()

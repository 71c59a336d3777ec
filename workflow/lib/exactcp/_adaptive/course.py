"""What an adaptive predictor knows of its stream: how it answers now, and what an outcome changes."""

import copy
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from exactcp._adaptive import line
from exactcp._adaptive.answers import intervals, weighted_by_age
from exactcp._adaptive.awaiting import Awaiting, Given
from exactcp._arrays import Floats
from exactcp._estimators.query import Query
from exactcp._estimators.stream import Stream
from exactcp.measures._model_keys import paired_keys, row_keys

_GAMMA = 0.3  # of the target error rate
# Where d rows are answered before the first is judged, they move ε together. Past γ·d = 1, it would overshoot.
_MOST_GAIN = 0.5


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

    def weighted(self) -> Any:
        """Return the model with its examples weighted by their age."""
        model = copy.copy(self.model)
        model._state = weighted_by_age(model._state, self.decay)
        return model

    def _line(self, query: Query) -> Query | None:
        state = line.line_of(self.model, query.state)
        return (
            None if state is None else Query(weighted_by_age(state, self.decay), query.rows, query.groups, query.n_jobs)
        )

    def answers(self, query: Query) -> np.ndarray:
        """Return sets, or an array (rows, 3, 2) of each interval, the model's and the line's."""
        if query.state.bag.n_classes:
            query.levels(1 - self.target, "it rules out little or nothing")
            return self.model._evaluate(query, only_p=True).p > self.epsilon
        query.levels(1 - self.target, "the intervals are infinite")
        own = of_line = intervals(self.model, query, self.epsilon, self.target)
        if asked := self._line(query):
            of_line = intervals(self.model, asked, self.epsilon, self.target)
            of_line = np.where(np.isinf(of_line), of_line, of_line.clip(*query.limits_as_given))
        return np.stack([line.blended(own, of_line, self.lead), own, of_line], axis=1)

    def predictions(self, query: Query) -> Floats:
        own = self.model._predictions(query)
        if (asked := self._line(query)) is None:
            return own
        of_line = self.model._predictions(asked).clip(*query.limits_as_given)
        return line.blended(own[:, None], of_line[:, None], self.lead)[:, 0]

    def having_given(self, query: Query, answers: np.ndarray) -> Self:
        classes, n_learnt = query.state.bag.classes, len(self.outcomes)
        given = (Given(row.copy() if classes is None else classes[row], self.epsilon, n_learnt) for row in answers)
        return replace(self, awaiting=self.awaiting.with_call(_keys(query.rows, query.groups), given))

    def after(self, stream: Stream) -> Self:
        """Return the course once the stream's rows are judged and learnt."""
        awaiting, answers = self.awaiting.settled(_keys(stream.batch.X, stream.batch.groups))
        now, known = replace(self, awaiting=awaiting), self.model._state.bag.classes
        outcomes: list[tuple[bool, float, float]] = []
        for step, asked in zip(stream, answers, strict=True):
            assert step is not None
            truth, labels, lead = step.row.y[0], step.state.bag.classes, now.lead
            if asked is None:
                (row,) = now.answers(step.query(weighted_by_age(step.state, self.decay)))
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

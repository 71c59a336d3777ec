"""The answers that await their outcomes. Rows are known by their features, and those with equal ones take turns."""

from collections import defaultdict, deque
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

import numpy as np

MOST_WAITING = 10_000


class Given(NamedTuple):
    answer: np.ndarray  # the set's labels, or the interval and then the model's and the line's
    epsilon: float
    n_learnt: int  # when it was given


class Question(NamedTuple):
    key: int  # of the row's features and group
    given: Given
    call: int  # a later call has a larger number
    may_be_settled: bool = False  # an equal question has had its outcome, and this may be the same row asked again


@dataclass(frozen=True)
class Awaiting:
    questions: tuple[Question, ...] = ()  # the oldest first

    def with_call(self, keys: list[int], answers: Iterable[Given]) -> Self:
        call = self.questions[-1].call + 1 if self.questions else 0
        latest = islice(zip(keys, answers, strict=True), max(len(keys) - MOST_WAITING, 0), None)
        questions = (*self.questions, *(Question(key, given, call) for key, given in latest))
        return type(self)(questions[-MOST_WAITING:])

    def settled(self, keys: list[int]) -> tuple[Self, list[Given | None]]:
        """Return what is left once these rows have their outcomes, and the answer that each was given, if any.

        Two calls that ask the same with no update between may be of two rows, or of one. If one outcome comes, and
        then that of a later question, they were of one.
        """
        turns: dict[int, deque[int]] = defaultdict(deque)
        for place, question in enumerate(self.questions):
            turns[question.key].append(place)
        places = [turns[key].popleft() if turns[key] else None for key in keys]
        taken = {place: self.questions[place] for place in places if place is not None}
        calls = {(each.key, each.given.n_learnt): each.call for each in taken.values()}
        latest = max((each.given.n_learnt for each in taken.values()), default=0)
        left = []
        for place, question in enumerate(self.questions):
            if question.call > calls.get((question.key, question.given.n_learnt), question.call):
                question = question._replace(may_be_settled=True)
            is_passed = question.may_be_settled and question.given.n_learnt < latest
            if place not in taken and not is_passed:
                left.append(question)
        return type(self)(tuple(left)), [None if place is None else taken[place].given for place in places]

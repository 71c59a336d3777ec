"""The answers that await their outcomes. Rows are known by their features, and those with equal ones take turns."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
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
    n_judged_beside: int = 0  # of the rows that were waiting when it was asked, those that have had their outcomes


@dataclass(frozen=True)
class Awaiting:
    questions: tuple[Question, ...] = ()  # the oldest first
    #: The most rows that have awaited their outcomes together. A question that never gets one does not count.
    most_at_once: int = 1

    def with_call(self, keys: list[int], answers: Iterable[Given]) -> Self:
        call = self.questions[-1].call + 1 if self.questions else 0
        latest = islice(zip(keys, answers, strict=True), max(len(keys) - MOST_WAITING, 0), None)
        questions = (*self.questions, *(Question(key, given, call) for key, given in latest))
        return replace(self, questions=questions[-MOST_WAITING:])

    def settled(self, keys: list[int]) -> tuple[Self, list[Given | None]]:
        """Return what is left once these rows have their outcomes, and the answer that each was given, if any.

        Two calls that ask the same with no update between may be of two rows, or of one. If one outcome comes, and
        then that of a later question, they were of one.
        """
        turns: dict[int, deque[int]] = {key: deque() for key in keys}
        for place, question in enumerate(self.questions):
            if question.key in turns:
                turns[question.key].append(place)
        places = [turns[key].popleft() if turns[key] else None for key in keys]
        taken = {place: self.questions[place] for place in places if place is not None}
        calls = {(each.key, each.given.n_learnt): each.call for each in taken.values()}
        asked_at = sorted(each.given.n_learnt for each in taken.values())
        latest = max(asked_at, default=0)
        left, most_at_once = [], self.most_at_once
        for place, question in enumerate(self.questions):
            n_learnt = question.given.n_learnt
            # A question that is older than all the judged ones stays as it is.
            if n_judged := bisect_right(asked_at, n_learnt):
                key, given, call, may_be_settled, n_judged_beside = question
                is_asked_again = call > calls.get((key, n_learnt), call)
                question = Question(key, given, call, may_be_settled or is_asked_again, n_judged_beside + n_judged)
            if place in taken:
                most_at_once = max(most_at_once, question.n_judged_beside)
            elif not (question.may_be_settled and n_learnt < latest):
                left.append(question)
        answers = [None if place is None else taken[place].given for place in places]
        return type(self)(tuple(left), most_at_once), answers

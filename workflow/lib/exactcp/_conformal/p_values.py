"""The p-value rule, and what counts as a tie."""

from collections.abc import Iterable
from copy import copy
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.ties import compare


class Tolerance(NamedTuple):
    """Scores within `relative · |α| + absolute` of the test score α tie with it."""

    relative: float
    absolute: float = 0.0

    def band(self, scores: Floats) -> tuple[Floats, Floats]:
        margin = np.where(np.isinf(scores), 0, np.abs(scores)) * self.relative + self.absolute
        return scores - margin, scores + margin


class Tally(NamedTuple):
    """For each test row and label: its score, and how many other scores lie above it, or above or level."""

    scores: Floats
    above: Ints
    at_least: Ints


def count_against(others: Floats, score: float, tolerance: Tolerance) -> tuple[int, int]:
    """Return how many of `others` lie above `score`, and how many above or level."""
    above, at_least = compare(others, *tolerance.band(np.asarray(score)))
    return int(np.count_nonzero(above)), int(np.count_nonzero(at_least))


def tally_scores(rows: Iterable[Floats], members: Ints | slice, y: Ints | None, tolerance: Tolerance) -> Tally:
    """Count each row's scores, of shape (labels, n + 1), at `members`. With labels `y`, count within each class."""
    counted = []
    for scores in rows:
        own, others = scores[:, -1], scores[:, :-1][:, members]
        above, at_least = compare(others, *tolerance.band(own[:, None]))
        rivals = True if y is None else y[members] == np.arange(len(scores))[:, None]
        counted.append((own.copy(), (above & rivals).sum(axis=1), (at_least & rivals).sum(axis=1)))
    return Tally(*map(np.array, zip(*counted, strict=True)))


def class_members(y: Ints, n_classes: int) -> list[Ints]:
    return np.split(np.argsort(y, kind="stable"), np.cumsum(np.bincount(y, minlength=n_classes))[:-1])


def count_sorted(ascending: Floats, low: Floats, high: Floats) -> tuple[Ints, Ints]:
    """Return how many scores lie above each `high`, and how many at or above each `low`."""
    return len(ascending) - ascending.searchsorted(high, "right"), len(ascending) - ascending.searchsorted(low)


class Ranking:
    """Scores sorted once, so that a tally against them is a binary search."""

    def __init__(self, scores: Floats, y: Ints, n_classes: int, mondrian: bool, tolerance: Tolerance) -> None:
        self.tolerance = tolerance
        self.mondrian = mondrian
        parts = class_members(y, n_classes) if mondrian else [slice(None)]
        self.ascending = [np.sort(scores[part]) for part in parts]

    def replaced(self, old: tuple[Floats, Ints], new: tuple[Floats, Ints]) -> Self:
        """Return a ranking with `new` scores in place of `old` ones that this holds. Both come with their labels."""
        (going, going_part), (coming, coming_part) = ((scores, y * self.mondrian) for scores, y in (old, new))
        ranking = copy(self)
        ranking.ascending = list(self.ascending)
        for part in np.union1d(going_part, coming_part):
            out, into = np.sort(going[going_part == part]), np.sort(coming[coming_part == part])
            # Equal scores leave from successive places.
            places = self.ascending[part].searchsorted(out) + np.arange(len(out)) - out.searchsorted(out)
            rest = np.delete(self.ascending[part], places)
            ranking.ascending[part] = np.insert(rest, rest.searchsorted(into), into)
        return ranking

    def tally(self, scores: Floats) -> Tally:
        low, high = self.tolerance.band(scores)
        if not self.mondrian:
            return Tally(scores, *count_sorted(self.ascending[0], low, high))
        tally = blank_tally(*scores.shape)._replace(scores=scores)
        for label, ascending in enumerate(self.ascending):
            tally.above[:, label], tally.at_least[:, label] = count_sorted(ascending, low[:, label], high[:, label])
        return tally


def blank_tally(*shape: int) -> Tally:
    return Tally(np.empty(shape), np.zeros(shape, dtype=np.int64), np.zeros(shape, dtype=np.int64))


def place(whole: Tally, rows: Ints | slice, part: Tally) -> None:
    """Write the tally of some rows into that of all."""
    for target, source in zip(whole, part, strict=True):
        target[rows] = source


def p_values(tally: Tally, compared: Ints, tau: Floats | None = None) -> Floats:
    """Return (#{α_i > α} + τ (#{α_i = α} + 1)) / (n + 1), for `compared` = n scores a label and τ = 1 unless given."""
    ties = tally.at_least - tally.above + 1
    return (tally.above + (ties if tau is None else tau[:, None] * ties)) / (compared + 1)


def best_labels(p: Floats, scores: Floats, tolerance: Tolerance) -> Ints:
    """Return the label of the largest p-value. Among equals the smallest score wins, and then the first label."""
    best = p == p.max(axis=1, keepdims=True)
    _, smallest = tolerance.band(np.where(best, scores, np.inf).min(axis=1, keepdims=True))
    return (best & (scores <= smallest)).argmax(axis=1)

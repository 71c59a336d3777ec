"""Test rows on their way to a model: who answers for each, and which examples it is compared with."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Ints
from exactcp._checks import warn
from exactcp._conformal.levels import exact_significance, examples_needed
from exactcp._conformal.p_values import class_members
from exactcp._estimators.groups import group_numbers, read_groups
from exactcp._estimators.state import State
from exactcp._frames.rows import count_rows, take_rows

Levels = float | ArrayLike


class Batch(NamedTuple):
    rows: Ints  # positions among the query's rows
    model: Any
    X: Any
    members: Ints | None  # the examples of these rows' group, or None for all


class Query:
    """Holds one state, so that a prediction sees one whole model whatever other threads do meanwhile."""

    def __init__(self, state: State, points: Any, groups: Any, n_jobs: int) -> None:
        self.state, self.points, self.n_jobs, self.size = state, points, n_jobs, count_rows(points)
        assert state.compared is not None
        self.group = np.zeros(self.size, dtype=np.intp)
        self.names: list[Any] = []
        self.members: list[Any] = [None]
        if groups is not None:
            if state.groups is None:
                raise ValueError("groups is given, but the examples have none. Pass groups to fit or calibrate too.")
            names = read_groups(groups, self.size)
            numbers, first, self.group = np.unique(group_numbers(names), return_index=True, return_inverse=True)
            self.names, order = names.iloc[first].tolist(), np.argsort(state.groups, kind="stable")
            starts, stops = (state.groups.searchsorted(numbers, side, order) for side in ("left", "right"))
            self.members = [order[start:stop] for start, stop in zip(starts, stops, strict=True)]
        #: For each group and label, how many scores a test score is compared with.
        self.counts = np.array([self._count(state.compared, members) for members in self.members])

    def _count(self, labels: Ints, members: Ints | None) -> Ints:
        labels, width = labels if members is None else labels[members], max(self.state.bag.n_classes, 1)
        return np.bincount(labels, minlength=width) if self.state.settings.mondrian else np.full(width, len(labels))

    def batches(self) -> Iterator[Batch]:
        for part, model, X in self.state.model.parts(self.points, self.n_jobs):
            rows = np.arange(self.size)[part]
            if not self.names:
                yield Batch(rows, model, X, None)
                continue
            for members, chosen in zip(self.members, class_members(self.group[rows], len(self.names)), strict=True):
                if len(chosen):
                    yield Batch(rows[chosen], model, take_rows(X, chosen), members)

    def levels(self, confidence_level: Levels, outcome: str) -> list[float]:
        """Return one level or several as a list, and warn of any that there are too few examples for."""
        levels: list[Any] = list(confidence_level) if np.ndim(confidence_level) == 1 else [confidence_level]  # type: ignore[arg-type]
        if not levels:
            raise ValueError("confidence_level must hold at least one level.")
        for level in levels:
            exact_significance(level)
        self.warn_below(examples_needed(max(levels)), f"confidence_level={max(levels)}", outcome)
        return levels

    def warn_below(self, needed: int, subject: str, outcome: str) -> None:
        fewest = self.counts.min(axis=1)
        if fewest.min() >= needed:
            return
        examples = ("example" if needed == 1 else "examples") + (" of each class" * self.state.settings.mondrian)
        short = [f"{fewest[group]} in {self.names[group]!r}" for group in np.flatnonzero(fewest < needed) if self.names]
        found = ", ".join(short[:5]) + f" and too few in {len(short) - 5} more" * (len(short) > 5) or fewest[0]
        where = " in each group" if self.names else ""
        warn(f"{subject} needs at least {needed} {examples}{where}, but there are {found}, so {outcome}.")


def by_level(results: list[Any], confidence_level: Levels) -> Any:
    """Return the result of the one level, or those of several along a last axis."""
    return np.stack(results, axis=-1) if np.ndim(confidence_level) else results[0]

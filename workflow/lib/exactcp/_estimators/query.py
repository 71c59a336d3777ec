"""Test rows on their way to a model: who answers for each, and which examples it is ranked among."""

from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Floats, Ints
from exactcp._checks import RowsWarning, warn
from exactcp._conformal.levels import exact_significance, examples_needed, in_set
from exactcp._conformal.p_values import Reference
from exactcp._estimators.state import State
from exactcp._estimators.twins import model_of_twins
from exactcp._frames.rows import count_rows, take_rows
from exactcp._progress import progress

Levels = float | ArrayLike
_FEW_ROWS = 100
_MANY_GROUPS, _TINY_GROUP, _GROUPS_NAMED = 10, 19, 5


class Query:
    """Holds one state, so that a prediction sees one whole model whatever other threads do meanwhile."""

    def __init__(
        self,
        state: State,
        rows: Any,
        groups: Floats | None,
        n_jobs: int,
        names: Any = None,
        weights: Floats | None = None,
    ) -> None:
        """`rows` are as the state's columns read them, and `names` are the user's own for `groups`."""
        if groups is not None and state.strata.groups is None:
            raise ValueError("groups is given, but the examples have none. Pass groups to fit or calibrate too.")
        self.state, self.points, self.size, self.names = state, state.points(rows), count_rows(rows), names
        self.rows, self.groups, self.n_jobs = rows, groups, n_jobs
        #: By row, the labels or targets with which it would be a copy of an example, if those are never ruled out.
        self.copies = {} if state.seen is None else state.seen.outcomes(rows)
        #: The rows that get the outcome of an example with their features.
        self.twins: list[int] = []
        if state.seen is not None and state.seen.twin_weight is not None:
            self.twins = list(self.copies)
            weights = np.ones(self.size) if weights is None else weights.copy()
            weights[self.twins] *= state.seen.twin_weight
        self.reference = Reference.of(state.strata, self.size, groups, weights)
        #: One row of each group, and for each label the number of examples that it is ranked among.
        self.firsts = np.zeros(1, np.intp) if groups is None else np.unique(groups, return_index=True)[1]
        strata = self.reference.strata
        self.counts = strata.by_label(strata.sizes, self.reference.group[self.firsts])

    @property
    def limits(self) -> tuple[float, float]:
        """Beyond these, on the measure's scale, a target is stranger than any example."""
        return getattr(self.state.model, "limits", (-np.inf, np.inf))

    @property
    def limits_as_given(self) -> Floats:
        """The same in the target's own units, and within its range."""
        return self.state.settings.scale.back(np.array(self.limits, float), np.array([-1, 1]))

    def batches(self) -> Iterator[tuple[Ints, Any, Any, Reference]]:
        """Yield the positions of some rows, the model that answers for them, their points and their reference."""
        # To set up a bar takes longer than to answer a row.
        with progress("Predicting", "row", self.size) if self.size > _FEW_ROWS else nullcontext() as bar:
            for rows, model, X in self._parts():
                yield rows, model, X, self.reference.take(rows)
                if bar is not None:
                    bar.update(len(rows))

    def _parts(self) -> Iterator[tuple[Ints, Any, Any]]:
        positions, points = np.arange(self.size), self.points
        if self.twins:
            outcomes = np.concatenate([self.copies[row] for row in self.twins])
            yield np.array(self.twins), *model_of_twins(self.state, outcomes)
            positions = np.delete(positions, self.twins)
            points = take_rows(points, positions)
        if len(positions):
            for part, model, X in self.state.model.parts(points, self.n_jobs):
                yield positions[part], model, X

    def levels(self, confidence_level: Levels, outcome: str) -> list[float]:
        """Return one level or several as a list, and warn of any that there are too few examples for."""
        levels: list[Any] = list(confidence_level) if np.ndim(confidence_level) == 1 else [confidence_level]  # type: ignore[arg-type]
        if not levels:
            raise ValueError("confidence_level must hold at least one level.")
        for level in levels:
            exact_significance(level)
        needed, subject = examples_needed(max(levels)), f"confidence_level={max(levels)}"
        self.warn_below(needed, subject, outcome)
        self.warn_of_heavy_rows(max(levels), subject, outcome)
        return levels

    def warn_of_heavy_rows(self, level: float, subject: str, outcome: str) -> None:
        """Warn where there are enough examples for a level, but a row's own weight keeps its p-values too high."""
        if self.state.strata.given_weights is None or self.counts.min() < examples_needed(level):
            return
        if in_set(self.reference.p_values(at_least=0), level).any():
            why = "Such a row lies where there are few examples or none."
            if (self.state.calibration or self.state.examples).clusters is not None:
                why = "A cluster counts as one example, so more clusters are needed."
            warn(f"Some rows outweigh too many examples for {subject}, so there {outcome}. {why}")

    def warn_below(self, needed: int, subject: str, outcome: str) -> None:
        fewest = self.counts.min(axis=1)
        if fewest.min() >= needed or len(self.twins) == self.size:
            return
        examples = "ranked " * bool(self.state.roles) + ("example" if needed == 1 else "examples")
        examples += " of each class" * self.state.settings.mondrian
        few = fewest < needed
        names = [] if self.names is None else self.names.iloc[self.firsts[few]].tolist()
        short = [f"{count} in {name!r}" for count, name in zip(fewest[few], names, strict=False)]
        named = short[:_GROUPS_NAMED]
        found = ", ".join(named) or str(fewest[0])
        # Of all groups, so that the first batch of a long table speaks for the rest.
        n_short = max(int((self.state.strata.sizes[:-1].min(axis=1) < needed).sum()), len(short))
        if named and n_short > len(named):
            found += f" and too few in {n_short - len(named)} more"
        where = " in each group" if names else ""
        message = f"{subject} needs at least {needed} {examples}{where}, but there are {found}, so {outcome}."
        sizes = self.state.strata.sizes[:-1].sum(axis=1)
        if self.state.examples.clusters is not None:
            message += " A cluster counts as one example."
        elif len(sizes) >= _MANY_GROUPS and np.median(sizes) < _TINY_GROUP:
            message += (
                f" The {len(sizes):,} groups are tiny. If each is one person or object, and the level is to hold for "
                "new ones, they are `clusters`."
            )
        warn(RowsWarning(message, topic=subject))


def by_level(results: list[Any], confidence_level: Levels) -> Any:
    """Return the result of the one level, or those of several along a last axis."""
    return np.stack(results, axis=-1) if np.ndim(confidence_level) else results[0]

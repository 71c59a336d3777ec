"""What a value is a linear function of, in the structural models: its time, the waves of each cycle, its other columns.

All of that is known ahead, and nothing here is learnt from a target.
"""

from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats
from exactcp._forecast.clock import Cycle
from exactcp._forecast.history import History, Points

#: What a state is of, beside the cycles.
LEVEL, MOMENTUM, SWING, DRIFT, OTHERS = "level", "momentum", "swing", "drift", "others"
_WAVES_OF_WEEKEND = 8
_MOST_SCORES, _MOST_INDICATORS = 24, 24
_FARTHEST = 4.0  # standard deviations


class Score(NamedTuple):
    """A column of numbers, or its logarithm, as a standard score."""

    place: int
    least: float | None  # if it is the logarithm: the least value that the history has
    mean: float = 0.0
    spread: float = 1.0

    @classmethod
    def fit(cls, cells: Floats, place: int, least: float | None) -> Self:
        values = cls(place, least)._values(cells)
        return cls(place, least, float(np.nanmean(values)), float(np.nanstd(values)) or 1.0)

    def of(self, cells: Floats) -> Floats:
        return np.nan_to_num((self._values(cells) - self.mean) / self.spread).clip(-_FARTHEST, _FARTHEST)

    def within_limits(self, column: Floats) -> Floats:
        """Draw in the cells of a plain score to where it stops growing."""
        return column.clip(self.mean - _FARTHEST * self.spread, self.mean + _FARTHEST * self.spread)

    def _values(self, cells: Floats) -> Floats:
        column = cells[:, self.place]
        return column if self.least is None else np.log(column.clip(self.least / 2))


class Design:
    def __init__(self, history: History) -> None:
        self.clock = history.clock
        self.start = history.points.steps.min()
        self.scores, self.indicated = _of_others(history)
        blocks = self._blocks(history.points.take(slice(1)))
        #: For each state, what it is of, and its share of that part's variance.
        self.parts = np.concatenate([[name] * len(shares) for name, _, shares in blocks])
        self.shares = np.concatenate([shares for _, _, shares in blocks])

    def columns(self, points: Points) -> Floats:
        return np.column_stack([columns for _, columns, _ in self._blocks(points)])

    def _blocks(self, points: Points) -> list[tuple[str, Floats, Floats]]:
        ones = np.ones(len(points.steps))
        single = {LEVEL: ones, MOMENTUM: 0 * ones, SWING: ones, DRIFT: points.steps - self.start}
        blocks = [(name, column, np.ones(1)) for name, column in single.items()]
        cycles = {cycle.name: cycle for cycle in self.clock.cycles}
        for cycle in cycles.values():
            blocks.append((cycle.name, *_waves(points.steps, cycle)))
        if "day" in cycles and "week" in cycles:
            day = cycles["day"]
            waves, shares = _waves(points.steps, day._replace(n_waves=min(day.n_waves, _WAVES_OF_WEEKEND)))
            on_weekends = np.column_stack([ones, waves]) * self.clock.is_weekend(points.steps)[:, None]
            blocks.append(("week", on_weekends, np.append(1, shares)))
        others = [score.of(points.cells) for score in self.scores]
        others += [1.0 * (points.cells[:, place] == value) for place, value in self.indicated]
        return blocks + [(OTHERS, column, np.ones(1)) for column in others]


def _of_others(history: History) -> tuple[list[Score], list[tuple[int, float]]]:
    """Return the scores, and the commonest categories with their places. The correction sees all that is left out."""
    cells = history.points.cells
    plain, logarithms, categories = [], [], []
    for place, is_category in enumerate(history.are_categories):
        values, counts = np.unique(cells[~np.isnan(cells[:, place]), place], return_counts=True)
        if is_category:
            # The commonest of all is the level itself.
            commonest = np.argsort(-counts, kind="stable")[1:]
            categories += [(counts[each], place, values[each]) for each in commonest]
        elif len(values) > 1:
            plain.append(Score.fit(cells, place, None))
            if len(values) > 2 and values[0] > 0:
                logarithms.append(Score.fit(cells, place, values[0]))
    indicated = [(place, value) for _, place, value in sorted(categories, reverse=True)[:_MOST_INDICATORS]]
    return (plain + logarithms)[:_MOST_SCORES], indicated


def _waves(steps: Floats, cycle: Cycle) -> tuple[Floats, Floats]:
    """Return the cosines and sines, and their shares. Slow waves get more, since seasons are mostly smooth."""
    harmonics = np.arange(1, cycle.n_waves + 1)
    angles = 2 * np.pi * np.outer(steps / cycle.period % 1, harmonics)
    shares = (1 / harmonics) / np.sum(1 / harmonics)
    return np.hstack([np.cos(angles), np.sin(angles)]), np.tile(shares, 2)

"""What a value is a linear function of, in the structural models: its time, the waves of each cycle, its other columns.

All of that is known ahead, and nothing here is learnt from a target.
"""

import numpy as np

from exactcp._arrays import Floats
from exactcp._forecast.clock import Cycle
from exactcp._forecast.history import History, Points

#: What a state is of, beside the cycles.
LEVEL, MOMENTUM, SWING, DRIFT, OTHERS = "level", "momentum", "swing", "drift", "others"
_WAVES_OF_WEEKEND = 8
_MOST_INDICATORS, _MOST_OTHERS = 12, 40
_FARTHEST = 4.0  # standard deviations


class Design:
    def __init__(self, history: History) -> None:
        self.clock = history.clock
        self.start = history.points.steps.min()
        self.indicated: list[tuple[int, float]] = []
        self.numbers: list[tuple[int, float, float]] = []
        self.ranked: list[tuple[int, Floats]] = []
        for place, is_category in enumerate(history.are_categories):
            self._take(place, history.points.cells[:, place], is_category)
        first = history.points.take(slice(1))
        blocks = self._blocks(first)
        #: For each state, what it is of, and its share of that part's variance.
        self.parts = np.concatenate([[name] * len(shares) for name, _, shares in blocks])
        self.shares = np.concatenate([shares for _, _, shares in blocks])

    def _take(self, place: int, column: Floats, is_category: bool) -> None:
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        if len(values) < 2:
            return
        if is_category:
            commonest = values[np.argsort(-counts, kind="stable")]
            self.indicated += [(place, value) for value in commonest[1 : 1 + _MOST_INDICATORS]]
            return
        self.numbers.append((place, float(np.nanmean(column)), float(np.nanstd(column))))
        if len(values) > _MOST_INDICATORS:
            self.ranked.append((place, np.nanquantile(column, np.linspace(0, 1, 33))))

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
        others = self._others(points.cells)[:_MOST_OTHERS]
        return blocks + [(OTHERS, column, np.ones(1)) for column in others]

    def _others(self, cells: Floats) -> list[Floats]:
        """A number's rank stands beside its standard score, so that its effect can bend."""
        scores = [((cells[:, place] - mean) / spread).clip(-_FARTHEST, _FARTHEST) for place, mean, spread in self.numbers]
        indicators = [(cells[:, place] == value).astype(float) for place, value in self.indicated]
        ranks = [np.interp(cells[:, place], knots, np.linspace(-1, 1, len(knots))) for place, knots in self.ranked]
        return [np.nan_to_num(column) for column in (*scores, *indicators, *ranks)]


def _waves(steps: Floats, cycle: Cycle) -> tuple[Floats, Floats]:
    """Return the cosines and sines, and their shares. Slow waves get more, since seasons are mostly smooth."""
    harmonics = np.arange(1, cycle.n_waves + 1)
    angles = 2 * np.pi * np.outer(steps / cycle.period % 1, harmonics)
    shares = (1 / harmonics) / np.sum(1 / harmonics)
    return np.hstack([np.cos(angles), np.sin(angles)]), np.tile(shares, 2)

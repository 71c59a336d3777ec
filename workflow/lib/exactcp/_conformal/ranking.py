"""The shortcut to a tally that the fast forms share: rank among scores that stand still, and recount those that move.

The scores of a bag without a test row are sorted once, so a tally against them is a binary search. A fast form then
finds the few examples whose scores a test row moves past its own, and reports each to `count_move`.
"""

from typing import Any, NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.p_values import Reference, Tally
from exactcp._conformal.strata import Strata, cumulative
from exactcp._conformal.ties import compare
from exactcp._jit.compiler import shared_kernel
from exactcp._recent import Recent


class RunningTally(NamedTuple):
    """For compiled loops: the tie band and the tally of each test row and label, and their reference."""

    low: Floats
    high: Floats
    above: Ints
    at_least: Ints
    row_strata: Ints
    example_strata: Ints
    weights: Ints

    @classmethod
    def blank(cls, low: Floats, high: Floats, reference: Reference) -> Self:
        above, at_least = np.zeros(low.shape, np.int64), np.zeros(low.shape, np.int64)
        return cls(low, high, above, at_least, reference.numbers, reference.strata.of, reference.strata.weights)

    def row(self, row: int) -> "RunningTally":
        """Return a view of one row's tally."""
        return RunningTally._make([*(part[row : row + 1] for part in self[:5]), *self[5:]])

    def of(self, scores: Floats) -> Tally:
        return Tally(scores, self.above, self.at_least)


@shared_kernel
def weight_in(tally: RunningTally, row: Any, label: Any, example: Any) -> Any:
    """Return an example's weight for a test row and label, which is 0 outside their stratum."""
    return tally.weights[example] * (tally.example_strata[example] == tally.row_strata[row, label])


@shared_kernel
def change(tally: RunningTally, row: Any, label: Any, example: Any, before: Any, after: Any) -> tuple[Any, Any]:
    """Return what `above` and `at_least` gain where an example's score moves."""
    low, high, weight = tally.low[row, label], tally.high[row, label], weight_in(tally, row, label, example)
    then, now = compare(before, low, high), compare(after, low, high)
    return weight * now[0] - weight * then[0], weight * now[1] - weight * then[1]


@shared_kernel
def count_move(tally: RunningTally, row: int, label: int, example: int, before: float, after: float) -> None:
    above, at_least = change(tally, row, label, example, before, after)
    tally.above[row, label] += above
    tally.at_least[row, label] += at_least


class Sorted(NamedTuple):
    """Stratum s has the scores ascending[ends[s] : ends[s + 1]], and `before` is the weight before each position."""

    ascending: Floats
    before: Ints
    ends: Ints


class Ranking:
    """The examples' scores with no test row in the bag. They are sorted when some strata first ask for them."""

    def __init__(self, scores: Floats) -> None:
        self.scores = scores
        self._sorted: Recent[Sorted] = Recent()

    def sorted(self, strata: Strata) -> Sorted:
        return self._sorted.get(strata, lambda: self._sort(strata))

    def _sort(self, strata: Strata) -> Sorted:
        parts = [strata[number] for number in np.flatnonzero(np.diff(strata.ends)).tolist()] or [strata[0]]
        by_part = [part.sort(self.scores[part.members]) for part in parts]
        scores, weights = map(np.concatenate, zip(*by_part, strict=True))
        return Sorted(scores, cumulative(weights), strata.ends)

    def tally(self, low: Floats, high: Floats, reference: Reference) -> RunningTally:
        """Count these scores against the tie band of each test row and label."""
        tally, strata = RunningTally.blank(low, high, reference), reference.strata
        ascending, before, ends = self.sorted(strata)
        for group, rows in reference.by_group():
            for label, number in enumerate(strata.numbers[group].tolist()):
                start, stop = ends[number : number + 2].tolist()
                scores, cells = ascending[start:stop], (rows, label) if strata.mondrian else rows
                first, beyond = _span_in(scores, low[cells], high[cells])
                tally.above[cells] = before[stop] - before[start:][beyond]
                tally.at_least[cells] = before[stop] - before[start:][first]
        return tally


def _span_in(ascending: Floats, low: Floats, high: Floats) -> tuple[Ints, Ints]:
    """Return where the scores within each band start and stop. Most bands hold none, and so need one search."""
    first = ascending.searchsorted(low)
    beyond = first.copy()
    if len(ascending):
        may_hold_some = ascending.take(first, mode="clip") <= high
        beyond[may_hold_some] = ascending.searchsorted(high[may_hold_some], "right")
    return first, beyond

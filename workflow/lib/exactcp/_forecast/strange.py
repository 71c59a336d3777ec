"""Later rows with cells unlike any that their own series has had.

A series' models know a column only over the range that it has had there, which may be a sliver of the table's. So a gap
must not stand for the table's mean, and a far number must not be followed up an exponential curve.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats
from exactcp._forecast.design import Score
from exactcp._forecast.history import History, Points

_N_DONORS = 24
_FOLLOWED = 2.0  # how far the models follow a column beyond the series' own range, in lengths of that range


class Baseline(NamedTuple):
    """For each pair of an origin and a later row."""

    centres: Floats
    deviations: Floats
    nearness: Floats  # the share of its deviation that the row would still have as the very next one
    contrasts: Floats  # (pairs, kinds): how much higher the models of a kind forecast, in deviations


Forecast = Callable[[Points], Baseline]


def with_gaps_lent(history: History, later: Points, forecast: Forecast) -> Baseline:
    """Recent rows of the series fill a gap that it has never had. The forecast is the mixture of theirs."""
    are_new = np.isnan(later.cells) & ~history.had_gaps[later.series]
    counts = np.where(are_new.any(axis=1), _N_DONORS, 1)
    firsts = counts.cumsum() - counts
    rows = np.repeat(np.arange(len(counts)), counts)
    lent = later.take(rows)
    donors = history.recent_rows(lent.series, (np.arange(len(rows)) - firsts[rows]) / _N_DONORS)
    found = forecast(lent._replace(cells=np.where(are_new[rows], history.points.cells[donors], lent.cells)))

    def mean(values: Floats) -> Floats:
        return (np.add.reduceat(values, firsts).T / counts).T

    mixed = Baseline(*map(mean, found))
    apart = np.sqrt(mean((found.centres - mixed.centres[rows]) ** 2))
    return mixed._replace(deviations=np.hypot(mixed.deviations, apart))


def straight_beyond(history: History, later: Points, scores: list[Score], forecast: Forecast) -> Baseline:
    """Far beyond the range of a series' own numbers, its forecast goes on in a straight line."""
    lows, highs = (ends[later.series] for ends in history.ranges)
    numbers = np.full(later.cells.shape, np.nan)
    for score in scores:
        if score.least is None:
            numbers[:, score.place] = score.within_limits(later.cells[:, score.place])
    edges = numbers.clip(lows, highs)
    are_beyond = (lows < highs) & ((numbers < lows) | (numbers > highs))
    distances = np.divide(np.abs(numbers - edges), highs - lows, out=np.zeros(edges.shape), where=are_beyond)
    factors = (distances / _FOLLOWED).max(axis=1, initial=1)
    is_far = factors > 1

    are_moved = are_beyond & is_far[:, None]
    followed = np.where(are_moved, edges + (numbers - edges) / factors[:, None], later.cells)
    found = forecast(later._replace(cells=followed))
    at_edge = forecast(later._replace(cells=np.where(are_moved, edges, later.cells)).take(is_far))
    found.centres[is_far] = at_edge.centres + factors[is_far] * (found.centres[is_far] - at_edge.centres)
    # The doubt about an effect grows with the distance, and the noise does not.
    doubt = np.sqrt((found.deviations[is_far] ** 2 - at_edge.deviations**2).clip(0))
    found.deviations[is_far] = np.hypot(at_edge.deviations, factors[is_far] * doubt)
    return found

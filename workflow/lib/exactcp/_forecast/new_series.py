"""Rows of a series that the history lacks. It may be like any of the others, so each is asked about the same row."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._forecast.errors import ranked
from exactcp._forecast.history import History, Points
from exactcp._jit.threads import blocks

_MOST_OTHERS = 59
_BLOCK_ROWS = 1000


def others_of(history: History, reach: int, seed: int) -> Ints:
    """Return some of the series that have not ended long ago."""
    return np.random.default_rng(seed).permutation(np.flatnonzero(history.are_current(reach)))[:_MOST_OTHERS]


def among_others(later: Points, others: Ints, shares: Sequence[Fraction], answer: Callable[[Points], Floats]) -> Floats:
    """Return the predictions and then the quantiles, as `answer` does. Each is ranked among the others' own."""
    found = np.empty((len(later.steps), 1 + len(shares)))
    for block in blocks(len(found), _BLOCK_ROWS):
        rows = np.arange(block.start, block.stop)
        as_others = later.take(np.tile(rows, len(others)))._replace(series=np.repeat(others, len(rows)))
        ascending = np.sort(answer(as_others).reshape(len(others), len(rows), -1), axis=0)
        found[block, 0] = np.median(ascending[:, :, 0], axis=0)
        for place, share in enumerate(shares, 1):
            found[block, place] = ranked(ascending[:, :, place], share)
    return found

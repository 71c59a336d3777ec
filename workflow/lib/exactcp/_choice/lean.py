"""Which way the noise of a small bag leans, as a function of the bag that seldom changes with the candidate target.

Residuals average about zero. So where clearly more than half lie on one side, the noise has its long tail on the other.
The scores are then centred on the quartile of the short side, which is near the mode, and skewed. The quartile is
rounded to a step of a ladder, so both the side and the centre change only where a count of lines passes a level.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats

SKEW = 1.8
# The share below the mean of normal noise varies by 0.3/√n. The excess over a half must be this, and never tiny.
_EXCESS_BY_CHANCE, _LEAST_EXCESS = 0.75, 0.06
# The ladder's steps are the powers of √2 times this, so that none is a round number, which a residual may equal.
_LADDER = 1.1 + 1e-3 * math.pi


class Lean(NamedTuple):
    shift: float = 0.0
    skew: float = 1.0


def _needed(n: int) -> int:
    return math.ceil(n * (0.5 + max(_EXCESS_BY_CHANCE / math.sqrt(n), _LEAST_EXCESS)))


def _quartile(z: Floats) -> float:
    return np.partition(z, rank := len(z) - 1 - len(z) // 4)[rank]


def _step(value: float) -> int:
    return math.floor(2 * math.log2(value / _LADDER))


def lean_of(z: Floats, zero: float) -> Lean:
    """The definition, for the residuals z over their spreads. Those within `zero` of 0 lie on neither side."""
    for side in (-1, 1):
        if np.count_nonzero(side * z > zero) >= _needed(len(z)):
            return Lean(side * _LADDER * 2 ** (_step(_quartile(side * z)) / 2 + 0.25), SKEW**-side)
    return Lean()


def leans(z: Floats, slopes: Floats, zero: float, low: float, high: float) -> Iterator[tuple[float, Lean]]:
    """Yield each point from `low` to `high` at which the lean of z + slopes·v changes, and the lean from there on."""
    cuts, needed, first, last = [low, high], _needed(len(z)), z + slopes * low, z + slopes * high
    for side in (-1, 1):
        most = np.maximum(side * first, side * last)
        if np.count_nonzero(most > zero) >= needed:
            least = max(_quartile(np.minimum(side * first, side * last)), zero)
            steps = range(_step(least) + 1, _step(_quartile(most)) + 1)
            for level, count in [(zero, needed), *((_LADDER * 2 ** (step / 2), len(z) // 4 + 1) for step in steps)]:
                cuts += _crossings(side * z - level, side * slopes, count, low, high)
    previous = None
    for start, stop in pairwise(sorted(cuts)):
        if (lean := lean_of(z + slopes * (start + stop) / 2, zero)) != previous:
            yield start, (previous := lean)


def _crossings(z: Floats, slopes: Floats, count: int, low: float, high: float) -> list[float]:
    """Return where it starts or stops being true that at least `count` of the lines are positive."""
    at_first = z + slopes * low > 0
    changing = np.flatnonzero(at_first != (z + slopes * high > 0))
    order = np.argsort(roots := -z[changing] / slopes[changing])
    holds = np.cumsum(np.append(np.count_nonzero(at_first), 1 - 2 * at_first[changing[order]])) >= count
    return roots[order][holds[1:] != holds[:-1]].clip(low, high).tolist()

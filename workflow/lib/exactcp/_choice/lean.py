"""Which way the noise of a small bag leans, as a function of the bag that seldom changes with the candidate target.

Residuals average about zero. So where clearly more than half lie on one side, the noise has its long tail on the other.
The scores are then centred on the quartile of the short side, which is near the mode, and skewed. The quartile is
rounded to a step of a ladder, so both the side and the centre change only where a count of lines passes a level.
"""

import math

import numpy as np

from exactcp._arrays import Floats
from exactcp._jit.compiler import bare_kernel, int64, kernel
from exactcp._jit.sorting import sort_window

SKEW = 1.8
# The share below the mean of normal noise varies by 0.3/√n. The excess over a half must be this, and never tiny.
_EXCESS_BY_CHANCE, _LEAST_EXCESS = 0.75, 0.06
# The ladder's steps are the powers of √2 times this, so that none is a round number, which a residual may equal.
_LADDER = 1.1 + 1e-3 * math.pi
_ALL = 2**62


@bare_kernel
def _needed(n: int) -> int:
    return math.ceil(n * (0.5 + max(_EXCESS_BY_CHANCE / math.sqrt(n), _LEAST_EXCESS)))


@bare_kernel
def _above(z: Floats, side: float, level: float) -> int:
    """Count the values of side·z that lie above the level."""
    count = 0
    for value in z:
        count += side * value > level
    return count


@bare_kernel
def _quartile_step(z: Floats, side: float, zero: float) -> int:
    """Return the highest step that over a quarter of side·z lie above, or the first that is not above `zero`."""
    largest = zero
    for value in z:
        largest = max(largest, side * value)
    step = math.floor(2 * math.log2(largest / _LADDER))
    while _LADDER * 2 ** (step / 2) > zero and _above(z, side, _LADDER * 2 ** (step / 2)) <= len(z) // 4:
        step -= 1
    return step


@bare_kernel
def lean_of(z: Floats, zero: float) -> tuple[float, float]:
    """Return the shift and the skew of residuals over their spreads. Those within `zero` of 0 lie on neither side."""
    for side in (-1.0, 1.0):
        if _above(z, side, zero) >= _needed(len(z)):
            return side * _LADDER * 2 ** (_quartile_step(z, side, zero) / 2 + 0.25), SKEW**-side
    return 0.0, 1.0


@kernel
def leans(z: Floats, slopes: Floats, zero: float, low: float, high: float) -> list[tuple[float, float, float]]:
    """Return each point from `low` to `high` at which the lean of z + slopes·v changes, and the lean from there on."""
    cuts, needed, least, most = [low, high], _needed(len(z)), np.empty(len(z)), np.empty(len(z))
    for side in (-1.0, 1.0):
        for i in range(len(z)):
            first, last = z[i] + slopes[i] * low, z[i] + slopes[i] * high
            least[i], most[i] = (first, last) if side * first < side * last else (last, first)
        if _above(most, side, zero) >= needed:
            _add_crossings(z, slopes, side, zero, needed, low, high, cuts)
            for step in range(_quartile_step(least, side, zero) + 1, _quartile_step(most, side, zero) + 1):
                _add_crossings(z, slopes, side, _LADDER * 2 ** (step / 2), len(z) // 4 + 1, low, high, cuts)
    found, start = [(low, 0.0, 0.0)], low
    while start < high or len(found) == 1:
        stop = high
        for cut in cuts:
            stop = cut if start < cut < stop else stop
        for i in range(len(z)):
            most[i] = z[i] + slopes[i] * (start + stop) / 2
        shift, skew = lean_of(most, zero)
        if shift != found[-1][1] or skew != found[-1][2]:
            found.append((start, shift, skew))
        start = stop
    return found[1:]


@kernel
def _add_crossings(
    z: Floats, slopes: Floats, side: float, level: float, count: int, low: float, high: float, cuts: list
) -> None:
    """Add the points at which it starts or stops being true that `count` of side × the lines pass the level."""
    roots, changes, size, above = np.empty(len(z)), np.empty(len(z), np.int64), 0, 0
    for i in range(len(z)):
        at_first = side * (z[i] + slopes[i] * low) > level
        above += at_first
        if at_first != (side * (z[i] + slopes[i] * high) > level):
            roots[size], changes[size], size = (side * level - z[i]) / slopes[i], 1 - 2 * at_first, size + 1
    sort_window(roots[:size], changes[:size], int64(-_ALL), int64(_ALL))
    for place in range(size):
        if (above >= count) != (above + changes[place] >= count):
            cuts.append(roots[place])
        above += changes[place]

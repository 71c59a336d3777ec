"""Cutting the forest's stretches where the choice or the lean changes, less the parts that no region reaches into.

On a part that lies to one side of its prediction, the test row's score is a line, and an example's is convex. So an
example that scores less at both ends does so all along. If such examples reach the threshold, the part is ruled out.
"""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._choice.candidates import TIE
from exactcp._choice.envelope import lower_envelope
from exactcp._choice.lean import leans
from exactcp._conformal.regions import Targets
from exactcp._jit.compiler import bare_kernel, inline_kernel, kernel

_FAR = 1e15  # times the targets' size. As for the choice itself, nothing changes farther out
_CLEARLY = 100 * TIE  # well beyond what counts as a tie, under any skew


class Wanted(NamedTuple):
    """A row's candidates from `low` to `high`, at which the examples that score less weigh less than the threshold."""

    low: float = -np.inf
    high: float = np.inf
    weights: Ints = np.empty(0, np.int64)  # of the examples, if any count
    threshold: int = 1


def wanted_at(at: Floats | None, n_rows: int) -> list[Wanted]:
    """Return each row's one candidate or, if none is given, all candidates."""
    if at is None:
        return [Wanted()] * n_rows
    return [Wanted(target, target) for target in at.tolist()]


class Residuals(NamedTuple):
    """Each model's residuals are at_zero + slopes·v, with v the candidate target less the offset. The row's is last."""

    at_zero: Floats
    slopes: Floats


class Choice(NamedTuple):
    """What one test row chooses from. The forest has a model for each stretch."""

    smoothers: Residuals
    forest: Residuals
    spreads: Floats  # (powers, stretches, n + 1)
    ends: Floats  # (stretches, 2)
    parabolas: Floats  # (stretches, 3, powers × blends): the errors, in units of the targets' size
    smoother: Ints  # of each blend
    share: Floats  # of the forest in each blend


@inline_kernel
def _leaning(residual: float, skew: float) -> float:
    return max(residual * (1 / skew), -residual * skew)


@bare_kernel
def _is_ruled_out(
    z: Floats, slopes: Floats, sizes: Floats, shift: float, skew: float, low: float, high: float, wanted: Wanted
) -> bool:
    """Judge the part from v = low to high, where the residuals over their spreads are z + slopes·v."""
    own_first, own_last = z[-1] + slopes[-1] * low - shift, z[-1] + slopes[-1] * high - shift
    if not (np.isfinite(high - low) and (own_first > 0 or own_last < 0)):
        return False
    centre = (shift - z[-1]) / slopes[-1]
    own_size = sizes[-1] + abs(centre) * slopes[-1]
    first = (1 - _CLEARLY) * _leaning(own_first, skew) - _CLEARLY * own_size
    last = (1 - _CLEARLY) * _leaning(own_last, skew) - _CLEARLY * own_size
    below = 0
    for i in range(len(wanted.weights)):
        residual = z[i] - shift
        slack = _CLEARLY * (sizes[i] + abs(residual + slopes[i] * centre))
        is_below_first = _leaning(residual + slopes[i] * low, skew) + slack < first
        is_below_last = _leaning(residual + slopes[i] * high, skew) + slack < last
        below += wanted.weights[i] * (is_below_first & is_below_last)
    return below >= wanted.threshold


@bare_kernel
def _fill_blend(
    choice: Choice, place: int, winner: int, targets: Targets, z: Floats, slopes: Floats, sizes: Floats
) -> None:
    """Write a blend's lines and the sizes of the targets, all over their spreads."""
    power, blend = divmod(winner, len(choice.share))
    smoother, share = choice.smoother[blend], choice.share[blend]
    smoothers, forest, spreads = choice.smoothers, choice.forest, choice.spreads[power, place]
    for i in range(len(z)):
        z[i] = ((1 - share) * smoothers.at_zero[smoother, i] + share * forest.at_zero[place, i]) / spreads[i]
    for i in range(len(z)):
        slopes[i] = ((1 - share) * smoothers.slopes[smoother, i] + share * forest.slopes[place, i]) / spreads[i]
    for i in range(len(targets.values)):
        sizes[i] = abs(targets.values[i]) / spreads[i]
    sizes[-1] = targets.spread / spreads[-1]


@kernel
def wanted_parts(
    choice: Choice, targets: Targets, unit: float, wanted: Wanted
) -> list[tuple[int, int, float, float, float, float]]:
    """Return the forest's stretch, the winner, the shift, the skew and the ends of each part that may be wanted."""
    size, offset, far = len(targets.values) + 1, targets.offset, _FAR * unit
    z, slopes, sizes = np.empty(size), np.empty(size), np.empty(size)
    found = []
    for place in range(len(choice.ends)):
        low, high = choice.ends[place, 0], choice.ends[place, 1]
        errors = choice.parabolas[place]
        changes, winners = lower_envelope(
            errors[0], errors[1], errors[2], (low - offset) / unit, (high - offset) / unit
        )
        stop = low
        for turn, winner in enumerate(winners):
            start, stop = stop, min(max(changes[turn] * unit + offset, low), high) if turn < len(changes) else high
            if start >= stop or start > wanted.high or stop <= wanted.low:
                continue
            _fill_blend(choice, place, winner, targets, z, slopes, sizes)
            leaning = leans(
                z, slopes, TIE * unit, min(max(start - offset, -far), far), min(max(stop - offset, -far), far)
            )
            last = start
            for later, (_, shift, skew) in enumerate(leaning, 1):
                first, last = last, min(max(leaning[later][0] + offset, start), stop) if later < len(leaning) else stop
                if first >= last or first > wanted.high or last <= wanted.low:
                    continue
                least, most = max(first, wanted.low) - offset, min(last, wanted.high) - offset
                if not _is_ruled_out(z, slopes, sizes, shift, skew, least, most, wanted):
                    found.append((place, winner, shift, skew, first, last))
    return found

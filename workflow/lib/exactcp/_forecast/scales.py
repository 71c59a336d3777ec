"""The scales on which a filter runs: what a forecast means on each, how large its errors are, and how it scores."""

from typing import NamedTuple

import numpy as np

from exactcp._arrays import Floats
from exactcp._jit.compiler import inline_kernel

PLAIN, ROOT, LOGARITHM = 0, 1, 2
_WILD, _ROWS_TO_KNOW_WILD = 4.0, 8  # in deviations
_RARE = 0.04
_DEVIATION_PER_SIZE = np.sqrt(np.pi / 2)  # of normal errors
_LEAST_OF_RMS = 0.3


def on_each_scale(y: Floats) -> Floats:
    """Return an array (rows, scales), with NaN where a scale cannot take the target."""
    return np.column_stack([y, np.sqrt(np.where(y >= 0, y, np.nan)), np.log(np.where(y > 0, y, np.nan))])


class Noise(NamedTuple):
    """Running means for each scale, of errors over the deviations that the model gave them."""

    sizes: Floats
    squares: Floats
    wild_shares: Floats
    was_wild: Floats


@inline_kernel
def unit_of(noise: Noise, scale: int) -> float:
    """Return the factor for the model's deviations. A long calm does not wipe out a series' rare jumps."""
    return max(_DEVIATION_PER_SIZE * noise.sizes[scale], _LEAST_OF_RMS * np.sqrt(noise.squares[scale]))


@inline_kernel
def note_error(noise: Noise, scale: int, row: int, error: float, forgetting: float) -> float:
    """Return the error to learn from. A rare wild one counts as merely large, but a second in a row shows a change."""
    largest = _WILD * unit_of(noise, scale)
    is_wild = row >= _ROWS_TO_KNOW_WILD and abs(error) > largest > 0
    if is_wild and not noise.was_wild[scale] and noise.wild_shares[scale] < _RARE:
        error = np.sign(error) * largest
    noise.was_wild[scale] = is_wild
    # The weight of an error grows with its row's number, so that the early ones fade at any length of history.
    rate = min(3 / (row + 2), 1.0)
    noise.wild_shares[scale] += rate * (is_wild - noise.wild_shares[scale])
    noise.sizes[scale] += max(rate, forgetting) * (abs(error) - noise.sizes[scale])
    noise.squares[scale] += rate * (error * error - noise.squares[scale])
    return error


@inline_kernel
def _back(value: float, scale: int) -> float:
    if scale == LOGARITHM:
        return np.exp(min(value, 300.0))
    return value * abs(value) if scale == ROOT else value


@inline_kernel
def as_target(mean: float, deviation: float, scale: int) -> tuple[float, float]:
    """Return the centre and the deviation in the target's own units."""
    return _back(mean, scale), (_back(mean + deviation, scale) - _back(mean - deviation, scale)) / 2


@inline_kernel
def score(mean: float, deviation: float, scale: int, target: float) -> float:
    """Return the log-likelihood of Student's t with 5 degrees of freedom. In the target's units, all scales compare."""
    centre, spread = as_target(mean, deviation, scale)
    spread += 1e-14 * abs(centre) + 1e-150
    miss = min(abs(target - centre) / spread, 1e100)
    return -np.log(spread) - 3 * np.log1p(miss * miss / 4)

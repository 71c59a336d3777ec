"""Coverage by the size of the answer. It shows whether the answers that look surest can be trusted."""

import numpy as np

from exactcp._arrays import Floats, Ints, weighted_mean
from exactcp._evaluation.folds import Outcome

BANDS = 5
_DIGITS = 6


def size_bands(outcome: Outcome) -> Ints:
    """Return each row's band: its fifth by width, from 1, or the number of labels in its set, up to `BANDS`."""
    if outcome.answer.dtype == bool:
        return np.minimum(outcome.size, BANDS).astype(np.intp)
    return fifths(outcome.size, outcome.weights)


def fifths(widths: Floats, weights: Floats | None = None) -> Ints:
    """Number the fifths of the weight from 1. Equal widths stay together, in the fifth that holds their middle."""
    _, tie_of_row = np.unique(rounded_widths(widths), return_inverse=True)
    totals = np.bincount(tie_of_row, weights)
    middles = (totals.cumsum() - totals / 2) / totals.sum()
    return np.minimum(1 + (BANDS * middles).astype(np.intp), BANDS)[tie_of_row]


def rounded_widths(widths: Floats) -> Floats:
    """A width is a difference of two ends, so widths that are meant to be equal differ in their last digits."""
    fractions, exponents = np.frexp(widths)
    return np.ldexp(fractions.round(_DIGITS), exponents)


def coverage_by_size(outcome: Outcome) -> dict[str, float]:
    """Return the frame's column for each band, with NaN where it has no rows. Empty sets never cover, and get none."""
    bands = size_bands(outcome)
    weights = np.ones(len(bands)) if outcome.weights is None else outcome.weights

    def within(band: int) -> float:
        shares = weights * (bands == band)
        return weighted_mean(outcome.covered, shares) if shares.any() else np.nan

    return {f"coverage_size_{band}": within(band) for band in range(1, BANDS + 1)}

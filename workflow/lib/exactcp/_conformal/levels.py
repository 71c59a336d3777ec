"""Confidence levels, read as the decimals that users type."""

from fractions import Fraction
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Every decimal of up to nine places is recovered exactly, and so are fractions such as 1/3.
_LARGEST_DENOMINATOR = 10**9


def exact_significance(confidence_level: float | Fraction) -> Fraction:
    """Return ε = 1 − `confidence_level` as a fraction: 1/10 for 0.9, which `1 - 0.9` is not."""
    if not isinstance(confidence_level, Real) or not 0 < confidence_level < 1:
        raise ValueError(f"confidence_level must be a number between 0 and 1, such as 0.9; got {confidence_level!r}.")
    # Through str, so that a float32 0.9 is read as 0.9 too.
    typed = 1 - Fraction(str(confidence_level))
    simple = typed.limit_denominator(_LARGEST_DENOMINATOR)
    return simple if 0 < simple < 1 and abs(simple - typed) < 1e-15 else typed


def significance(confidence_level: float) -> float:
    """Return ε, rounded once, so that it equals a p-value that is the same fraction."""
    return float(exact_significance(confidence_level))


def in_set(p: ArrayLike, confidence_level: float) -> NDArray[np.bool_]:
    """Return where p > ε. A p-value equal to ε is out."""
    return np.asarray(p) > significance(confidence_level)


def examples_needed(confidence_level: float | Fraction) -> int:
    """Return the fewest scored examples with which the level can rule anything out."""
    return -int(-1 // exact_significance(confidence_level)) - 1

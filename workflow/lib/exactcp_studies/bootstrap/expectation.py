"""The expectation of B′ in closed form."""

import math

import numpy as np
from scipy.stats import binom

# The sum stops where its terms, which fall geometrically, no longer show in a float64.
NEGLIGIBLE = 1e-18


def miss_probability(n_slots: int) -> float:
    """Return (1 − 1/n)ⁿ, the chance that a given slot is missing from a sample."""
    return math.exp(n_slots * math.log1p(-1 / n_slots))


def expected_samples(ensemble_size: int, n_slots: int, miss: float | None = None) -> float:
    """Return E[B′] = Σ_{t ≥ 0} (1 − P(Binomial(t, q) ≥ B)ⁿ), which takes the slots as independent.

    `miss` is q; by default the exact one for `n_slots`.

    >>> round(expected_samples(10, 1000), 3)
    56.58
    """
    if ensemble_size < 1:
        raise ValueError(f"ensemble_size must be at least 1; got {ensemble_size}.")
    if miss is None:
        if n_slots < 2:
            raise ValueError(f"n_slots must be at least 2, or no sample can miss a slot; got {n_slots}.")
        miss = miss_probability(n_slots)

    last = 4 * ensemble_size
    while n_slots * binom.cdf(ensemble_size - 1, last, miss) > NEGLIGIBLE:
        last *= 2
    slot_unfinished = binom.cdf(ensemble_size - 1, np.arange(last + 1), miss)
    # 1 − (1 − u)ⁿ written so that a tiny u is not lost beside 1; u = 1 rightly gives log 0.
    with np.errstate(divide="ignore"):
        any_unfinished = -np.expm1(n_slots * np.log1p(-slot_unfinished))
    return math.fsum(any_unfinished)

"""The bootstrap samples that the optimized `Bootstrap` shares among its examples."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray


def draw_sample(n_slots: int, rng: np.random.Generator) -> NDArray[np.int64]:
    """Draw `n_slots` slots with replacement, and return how often each was drawn."""
    return np.bincount(rng.integers(n_slots, size=n_slots), minlength=n_slots)


def draw_samples(
    n_slots: int, n_estimators: int, seed: int | np.random.SeedSequence | np.random.Generator
) -> Iterator[NDArray[np.int64]]:
    """Yield samples until every slot is missing from `n_estimators` of them. B′ is their number."""
    if n_slots < 2:
        raise ValueError(f"n_slots must be at least 2, or no sample can miss a slot; got {n_slots}.")
    rng = np.random.default_rng(seed)
    misses = np.zeros(n_slots, dtype=np.int64)
    while misses.min() < n_estimators:
        counts = draw_sample(n_slots, rng)
        misses += counts == 0
        yield counts

"""B′ by simulation, with the sampler that `Bootstrap` itself uses."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd

from exactcp._hooks import draw_samples
from exactcp_studies.bootstrap.expectation import expected_samples


def count_samples(ensemble_size: int, n_slots: int, seed: int | np.random.SeedSequence) -> int:
    """Run the sampler once and return B′."""
    return sum(1 for _ in draw_samples(n_slots, ensemble_size, seed))


def simulate(ensemble_sizes: Sequence[int], sizes: Sequence[int], repetitions: int, seed: int) -> pd.DataFrame:
    """Return a row for each B, n and repetition, with the simulated B′ and its expectation."""
    rows = []
    for ensemble_size, n in product(sorted(ensemble_sizes), sorted(sizes)):
        expected = expected_samples(ensemble_size, n)
        for repetition in range(repetitions):
            # A stream for each draw: its count does not depend on what else is in the grid.
            stream = np.random.SeedSequence([seed, ensemble_size, n, repetition])
            rows.append((ensemble_size, n, repetition, count_samples(ensemble_size, n, stream), expected))
    return pd.DataFrame(rows, columns=["ensemble_size", "n", "repetition", "samples", "expected_samples"])

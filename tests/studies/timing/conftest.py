import math
from itertools import product

import pandas as pd
import pytest

LAWS = {"standard": lambda n: 1e-7 * n**2, "optimized": lambda n: 2e-8 * n, "icp": lambda n: 1e-8 * n}


@pytest.fixture
def make_cells():
    """Cells whose times follow given laws, with a budget of 5 s. A law that gives NaN times out."""

    def make(sizes=(100, 10_000, 46_415, 100_000), measures=("knn",), **laws):
        rows = []
        for measure, repetition, n, (variant, law) in product(measures, (0, 1), sizes, (LAWS | laws).items()):
            seconds = law(n) * (0.9, 1.1)[repetition]
            status = "timed_out" if math.isnan(seconds) else "estimated" if seconds > 5 else "measured"
            refits = 2 * (n + 1) if variant == "standard" else 0
            rows.append(
                {
                    "measure": measure,
                    "repetition": repetition,
                    "variant": variant,
                    "n": n,
                    "status": status,
                    "seconds_per_point": seconds,
                    "estimated_seconds_per_point": seconds if refits else math.nan,
                    "refits_per_point": refits,
                    "refits_timed": min(refits, 50),
                    "batch_seconds_per_point": seconds / 10,
                    "training_seconds": 1e-5 * n,
                    "calibration_seconds": 1e-5 * n if variant == "icp" else math.nan,
                    "values_compared": 20 if variant == "optimized" and n <= 100 else 0,
                    "values_differing": 0,
                }
            )
        return pd.DataFrame(rows)

    return make

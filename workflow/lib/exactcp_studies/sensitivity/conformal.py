"""The fuzziness of full k-NN conformal prediction at the sweep's values of k."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exactcp import p_values_by_k
from exactcp.metrics import fuzziness


def fuzziness_by_k(
    X: NDArray, y: NDArray, X_test: NDArray, ks: Sequence[int], *, test_rows: int, seed: int, n_jobs: int = 1
) -> pd.DataFrame:
    """Mean fuzziness for each k, from one neighbour search, on a random `test_rows` of the test rows."""
    chosen = np.random.default_rng(seed).permutation(len(X_test))[:test_rows]
    p_values = p_values_by_k(X, y, X_test[chosen], ks, n_jobs=n_jobs)
    by_row = pd.DataFrame([fuzziness(p, average=False) for p in p_values])
    return pd.DataFrame(
        {
            "k": ks,
            "n_test": len(chosen),
            "fuzziness": by_row.mean(axis=1),
            "standard_error": by_row.sem(axis=1),
        }
    )

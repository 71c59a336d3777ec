"""The fuzziness of full k-NN conformal prediction at the sweep's values of k."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from exactcp import FullConformalClassifier, p_values_by_k
from exactcp.measures import KNN
from exactcp.metrics import fuzziness


def fuzziness_by_k(
    X: NDArray, y: NDArray, X_test: NDArray, ks: Sequence[int], *, test_rows: int, seed: int, n_jobs: int = 1
) -> pd.DataFrame:
    """Mean fuzziness for each k, on a random `test_rows` of the test rows."""
    chosen = np.random.default_rng(seed).permutation(len(X_test))[:test_rows]
    if X.dtype == object:
        # The encoding of a raw table depends on the test row, so no one search serves them all.
        models = (FullConformalClassifier(KNN(k), n_jobs=n_jobs, encode=True) for k in ks)
        p_values = np.array([model.fit(X, y).predict_p(X_test[chosen]) for model in models])
    else:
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

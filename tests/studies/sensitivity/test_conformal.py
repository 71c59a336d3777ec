import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris

from exactcp import FullConformalClassifier
from exactcp.measures import KNN
from exactcp.metrics import fuzziness
from exactcp_studies.sensitivity.conformal import fuzziness_by_k
from exactcp_studies.sensitivity.conformal_table import conformal_table
from exactcp_studies.sensitivity.plan import Plan

X, y = load_iris(return_X_y=True)


def test_each_k_equals_a_fit_of_its_own():
    ks = [1, 4, 30, 110]
    curve = fuzziness_by_k(X[::2], y[::2], X[1::2], ks, test_rows=1000, seed=0)
    alone = [fuzziness(FullConformalClassifier(KNN(k)).fit(X[::2], y[::2]).predict_p(X[1::2])) for k in ks]
    np.testing.assert_allclose(curve["fuzziness"], alone, rtol=1e-12)
    assert set(curve["n_test"]) == {75}


def test_the_test_rows_can_be_limited():
    assert fuzziness_by_k(X[::2], y[::2], X[1::2], [3], test_rows=10, seed=0)["n_test"].tolist() == [10]


def test_the_table_by_hand():
    curves = pd.DataFrame({"dataset": "a", "k": [2, 4, 6], "n_test": 9, "fuzziness": [0.3, 0.1, 0.4]})
    plans = {0: Plan([2], {2: [(2, 4)]}), 1: Plan([6], {2: [(6, 4)]})}
    (row,) = conformal_table(curves, plans, [2]).itertuples()
    assert (row.best_k, row.worst_k, row.s_2) == (4, 6, pytest.approx((0.5 + 0.6) / 2))


def test_a_raw_table_is_encoded():
    y = np.arange(30) % 2
    X = np.array([[["red", "blue"][label], np.nan if row == 3 else row % 3] for row, label in enumerate(y)], object)
    curve = fuzziness_by_k(X, y, X[:2], [1, 3], test_rows=2, seed=0)
    # The colour gives the label away, so the wrong one is stranger than nearly every example.
    assert curve["fuzziness"].between(1 / 31, 3 / 31).all()

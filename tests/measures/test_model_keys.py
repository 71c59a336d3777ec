import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse

from exactcp.measures._model_keys import row_keys


def test_a_key_does_not_depend_on_the_types_that_joining_may_change():
    forms = [
        np.array([[1, -0.0, -np.nan]], dtype=np.float32),
        np.array([[True, 0, None]], dtype=object),
        pd.DataFrame({"a": [1], "b": pd.Categorical([0]), "c": pd.array([None], "Int64")}),
        pl.DataFrame({"a": [True], "b": [0], "c": [None]}),
    ]
    assert len({row_keys(form).item() for form in forms}) == 1
    assert row_keys(pd.DataFrame([["a", 1, None]])) == row_keys(pd.DataFrame([["a", 1.0, np.nan]], dtype="category"))
    stored_zero = sparse.csr_array(([0.0, 1, 1], [0, 1, 1], [0, 3]), shape=(1, 2))
    assert row_keys(stored_zero) == row_keys(sparse.csr_matrix([[0, 2]]))


def test_rows_that_differ_have_different_keys():
    long, day = np.zeros(2000), pd.Timestamp("2020-01-01")
    cells = [
        "1",
        1,
        "",
        None,
        "nan",
        day,
        str(day),
        {"a": 1},
        {"a": 2},
        long,
        np.where(np.arange(2000) == 999, 1, long),
    ]
    assert len(set(row_keys(pd.Series(cells, dtype=object)))) == len(cells)

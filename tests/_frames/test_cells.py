"""A row is read alone as it is among many, though few and many cells take different ways."""

import numpy as np
import pandas as pd
import pyarrow as pa

from exactcp._conformal.bag import Bag
from exactcp._estimators.unfamiliar import Familiar
from exactcp._frames.columns import Columns

N_ROWS = 120


def table(rng, colours):
    def drawn(values):
        return [values[place] for place in rng.integers(len(values), size=N_ROWS)]

    return pd.DataFrame(
        {
            "objects": pd.Series(drawn(colours), dtype=object),
            "strings": pd.array(drawn(colours), "string"),
            "declared": pd.Categorical(drawn(colours)),
            "arrow": pd.arrays.ArrowExtensionArray(pa.array(drawn(colours))),
            "words": pd.Series([None, *drawn([["red", "car"], ["old"], None])[1:]], dtype=object),
            "whole": drawn([1, 2]),
            "flag": drawn([True, False]),
            "single": np.float32(drawn([0.1, -0.0, np.nan])),
            "masked": pd.array(drawn([1, None]), "Int64"),
        }
    )


def test_a_row_alone_has_the_cells_that_it_has_in_a_batch():
    rng = np.random.default_rng(0)
    columns, rows = Columns.of(table(rng, ["red", "blue", None]), "table", "a test")
    columns, new = columns.with_categories_of(rows), table(rng, ["red", "RED", "blue", "green", None])

    def standard(part):
        later, cells = columns.read(part, "a test")
        return later.standard(cells)

    batch = standard(new)
    np.testing.assert_array_equal(np.vstack([standard(new[row : row + 1]) for row in range(30)]), batch[:30])
    assert columns.strings[4].is_declared
    # RED is red, and the gaps count once.
    assert [len(np.unique(column)) for column in batch.T[:4]] == [4] * 4


def test_gaps_and_categories_are_unfamiliar_where_the_examples_have_none_like_them():
    rng = np.random.default_rng(0)
    few, with_gaps = rng.choice([1.0, 2.0], N_ROWS), rng.choice([1.0, 2.0, np.nan], N_ROWS)
    X = np.column_stack([few, with_gaps, np.arange(N_ROWS), np.ones(N_ROWS)])
    familiar = Familiar(Bag(X, np.zeros(N_ROWS), categorical=np.ones(4, bool)))
    new = rng.choice([1.0, 2.0, 0.5, np.nan], (N_ROWS, 4))
    expected = np.isnan(new) & [True, False, True, False] | (new == 0.5) & [True, True, False, False]

    for rows in slice(3), slice(None):
        found = familiar.unfamiliar(new[rows])
        np.testing.assert_array_equal(found.rows, np.flatnonzero(expected[rows].any(axis=1)))
        np.testing.assert_array_equal(found.cells, expected[found.rows])

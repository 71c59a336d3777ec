"""The product that skips zeros against the plain one."""

import numpy as np

from cases import each
from exactcp._search import sparse


@each("columns", [70, 256, 300])
@each("share", [0, 0.05, 1])
def test_the_product_is_the_plain_one(columns, share, monkeypatch):
    rng, calls, multiply = np.random.default_rng(0), [], sparse._multiply
    monkeypatch.setattr(sparse, "_multiply", lambda *arguments: calls.append(multiply(*arguments)))
    # Small whole numbers, whose sums are exact in any order.
    left = np.float32(rng.integers(-9, 10, size=(50, 131)) * (rng.random((50, 131)) < share))
    left[3], left[5] = 0, 1
    right = np.float32(rng.integers(-9, 10, size=(131, columns)))
    np.testing.assert_array_equal(sparse.RightFactor(right).after(left), left @ right)
    assert len(calls) == (share < 1)

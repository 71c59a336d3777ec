import numpy as np
import pytest

from exactcp._jit.sorting import sort_window


@pytest.mark.parametrize("distinct", [1, 3, 10**6])
@pytest.mark.parametrize("n", [0, 1, 2, 17, 5000])
def test_the_window_is_that_of_a_full_sort(n, distinct):
    rng = np.random.default_rng(0)
    for _ in range(20):
        values = rng.integers(distinct, size=n).astype(float)
        expected = np.sort(values)
        first, stop = sorted(rng.integers(n + 3, size=2))
        sort_window(values, first, stop)
        np.testing.assert_array_equal(values[first:stop], expected[first:stop])
        np.testing.assert_array_equal(np.sort(values), expected)

import numpy as np
import pytest

from exactcp._jit.sorting import sort_window


@pytest.mark.slow
@pytest.mark.parametrize("distinct", [1, 3, 10**6])
@pytest.mark.parametrize("n", [0, 1, 2, 17, 5000])
def test_the_window_is_that_of_a_full_sort(n, distinct):
    rng = np.random.default_rng(0)
    for _ in range(20):
        values = rng.integers(distinct, size=n).astype(float)
        expected = np.sort(values)
        first, stop = sorted(rng.integers(n + 3, size=2))
        sort_window(values, np.ones(n, int), first, stop)
        np.testing.assert_array_equal(values[first:stop], expected[first:stop])
        np.testing.assert_array_equal(np.sort(values), expected)


@pytest.mark.parametrize("distinct", [1, 3, 10**6])
def test_weights_follow_their_values_and_place_the_window(distinct):
    rng = np.random.default_rng(1)
    for n in rng.integers(60, size=300):
        values, weights = rng.integers(distinct, size=n).astype(float), rng.integers(1, 9, n)
        pairs, (first, stop) = sorted(zip(values, weights, strict=True)), sorted(rng.integers(-3, 5 * n + 3, size=2))
        start, end, passed = sort_window(values, weights, first, stop + 1)
        assert sorted(zip(values, weights, strict=True)) == pairs
        assert values[start:end].tolist() == [value for value, _ in pairs[start:end]]
        assert passed == weights[:start].sum() <= max(first, 0)
        assert weights[:end].sum() > min(stop, weights.sum() - 1)

import math

import mpmath
import pytest

from exactcp_studies.bootstrap.expectation import expected_samples

Q = 1 / math.e


@pytest.mark.parametrize(
    ("ensemble_size", "n", "expected"),
    [(2, 100, 17.018), (10, 1000, 56.580), (10, 100_000, 71.325), (100, 100_000, 380.360)],
)
def test_known_values(ensemble_size, n, expected):
    assert expected_samples(ensemble_size, n) == pytest.approx(expected, abs=5e-4)


@pytest.mark.parametrize("ensemble_size", [1, 7, 1000])
def test_one_slot_is_a_negative_binomial(ensemble_size):
    assert expected_samples(ensemble_size, 1, miss=Q) == pytest.approx(ensemble_size / Q, rel=1e-12)


def test_two_slots_are_the_larger_of_two_geometric_waits():
    assert expected_samples(1, 2, miss=Q) == pytest.approx((3 - 2 * Q) / (1 - (1 - Q) ** 2), rel=1e-12)


@pytest.mark.parametrize(("ensemble_size", "n"), [(3, 2), (10, 10**5), (5, 10**18)])
def test_float64_suffices_where_the_plain_formula_would_not(ensemble_size, n):
    with mpmath.workdps(60):
        q = (1 - mpmath.mpf(1) / n) ** n

        def unfinished(t):
            return sum(math.comb(t, j) * q**j * (1 - q) ** (t - j) for j in range(ensemble_size))

        exact = sum(1 - (1 - unfinished(t)) ** n for t in range(300))
    assert expected_samples(ensemble_size, n) == pytest.approx(float(exact), rel=1e-12)


@pytest.mark.parametrize(("arguments", "name"), [((0, 10), "ensemble_size"), ((2, 1), "n_slots")])
def test_impossible_arguments_are_named(arguments, name):
    with pytest.raises(ValueError, match=name):
        expected_samples(*arguments)

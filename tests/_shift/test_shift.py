"""Estimated likelihood ratios, and the test of whether two tables differ."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from cases import full
from exactcp import shift_weights
from exactcp._shift.differences import _of_categories, _of_numbers, differing_columns
from exactcp.measures import RidgeResidual
from identity import raw_table


def table(rng, n, mean=0.0, red=0.3, gaps=0.1):
    colour, size = np.where(rng.random(n) < red, "red", "blue"), np.where(rng.random(n) < gaps, np.nan, rng.random(n))
    return pd.DataFrame({"x": rng.normal(mean, size=n), "colour": colour, "size": size})


@pytest.mark.slow
def test_the_weights_are_near_the_true_ratios():
    errors = []
    # Even a fit of the true model errs by 0.04 to 0.12, depending on the sample.
    for rng in map(np.random.default_rng, range(5)):
        old, new = table(rng, 1500), table(rng, 700, 0.8, 0.6)
        for rows, weights in zip((old, new), shift_weights(old, new), strict=True):
            true = 0.8 * rows.x - 0.32 + np.log(np.where(rows.colour == "red", 2, 4 / 7))
            errors.append(np.abs(np.log(weights) - true).mean())
    assert np.mean(errors) < 0.15


def test_a_change_of_spread_is_found_too():
    old, new = (rng := np.random.default_rng(0)).normal(size=(1000, 2)), rng.normal(size=(1000, 2)) * [0.4, 1]
    assert np.average(old[:, 0] ** 2, weights=shift_weights(old, new)[0]) < 0.3


def test_alike_tables_get_equal_weights_though_rows_repeat():
    rows = raw_table(np.random.default_rng(0), 300).sample(frac=1, random_state=0)
    assert (np.concatenate(shift_weights(rows[:200], rows[200:])) == 1).all()


@pytest.mark.slow
@pytest.mark.parametrize("distance", [5, 9, 100])
def test_rows_outside_the_old_get_infinite_intervals_and_a_message(distance):
    old, new = (rng := np.random.default_rng(0)).normal(size=(300, 2)), rng.normal(distance, size=(50, 2))
    with pytest.warns(UserWarning, match="outside the old"):
        weights, new_weights = shift_weights(old, new)
    with pytest.warns(UserWarning, match="Some rows outweigh"):
        intervals = (
            full(RidgeResidual()).fit(old, old[:, 0], weights=weights).predict_interval(new, weights=new_weights)
        )
    assert np.isinf(intervals).all()
    with pytest.raises(ValueError, match="10 rows in each"):
        shift_weights(old, new[:3])


@pytest.mark.parametrize(
    ("change", "expected"),
    [({"mean": 1}, ["x"]), ({"red": 0.9, "gaps": 0.4}, ["colour", "size"]), ({"mean": 0.15}, [])],
)
def test_the_columns_that_clearly_differ(change, expected):
    assert differing_columns(table(rng := np.random.default_rng(0), 4000), table(rng, 3000, **change)) == expected


@pytest.mark.slow
def test_chance_names_no_column():
    rng = np.random.default_rng(0)
    for n_new in [1, 2, 5, 20, 60] * 6:
        rows = raw_table(rng, 100 + n_new).sample(frac=1, random_state=0)
        assert not differing_columns(rows[:100], rows[100:])


@pytest.mark.parametrize("n_values", [2, 3, 7])
def test_the_tests_of_a_column_agree_with_scipy(n_values):
    rng = np.random.default_rng(n_values)
    old, new = (rng.integers(n_values, size=size).astype(float) for size in (300, 120))
    counts = np.array([np.bincount(side.astype(int)) for side in (old, new)])
    assert _of_categories(old, new)[1] == pytest.approx(stats.chi2_contingency(counts).pvalue, rel=1e-12)
    assert _of_numbers(old, new)[0] == pytest.approx(stats.ks_2samp(old, new).statistic, rel=1e-12)

"""Unusual rows: at most 1% of ordinary ones, and those with a planted fault, by the right columns."""

from dataclasses import replace

import numpy as np
import pytest

from exactcp._conformal.bag import Bag
from exactcp._explain.unusual import Unusual, _Score

CATEGORICAL = np.array([False, False, False, True, False, False])
HEIGHT, WEIGHT, INCOME, CITY, TWO_MODES, CONSTANT = range(6)


def people(n, seed, n_cities=3):
    rng = np.random.default_rng(seed)
    height = rng.normal(size=n)
    weight = height + 0.15 * rng.normal(size=n)
    two_modes = 100.0 * rng.integers(2, size=n) + rng.normal(size=n)
    return np.column_stack(
        [height, weight, rng.lognormal(size=n), rng.integers(n_cities, size=n), two_modes, np.ones(n)]
    )


def fit(X, seed=0, clusters=None):
    return Unusual.fit(Bag(X, np.zeros(len(X)), seed=seed, categorical=CATEGORICAL, clusters=clusters))


def awkward(n, seed):
    """Long tails, ties, rare gaps and rare categories, so that many rows pass the least score."""
    rng = np.random.default_rng(seed)
    X = rng.standard_cauchy((n, 6))
    X[:, 1] = np.round(X[:, 1])
    X[:, 3] = rng.zipf(3, n)
    X[:, 5] *= rng.random(n) < 0.02
    X[rng.random(X.shape) < 0.004] = np.nan
    return X


@pytest.mark.slow
@pytest.mark.parametrize("n", [109, 450])
def test_at_most_one_in_a_hundred_ordinary_rows_is_marked(n):
    shares = [fit(awkward(n, seed), seed).cells(awkward(1000, 999 + seed)).any(axis=1).mean() for seed in range(80)]
    assert 0.002 < np.mean(shares) <= 0.01 + 2 * np.std(shares) / np.sqrt(len(shares))


def test_a_row_scores_as_in_the_joined_bag_and_the_ranked_examples_no_less():
    teaching, ranked = awkward(40, 0), awkward(30, 1)
    ranked[:5] = ranked[5:10]
    joined = replace(_Score.fit(teaching, ranked, CATEGORICAL), pairs=[])
    in_bag, _ = joined.of(ranked, are_ranked=True)
    assert (in_bag > 1).any()
    for row in range(len(ranked)):
        others = np.delete(ranked, row, axis=0)
        counts = [
            axis.counts(column) for axis, column in zip(joined.axes, np.vstack([teaching, others]).T, strict=True)
        ]
        without = replace(joined, counts=counts)
        assert without.of(ranked[[row]])[0] == in_bag[row]
        assert (without.of(others, are_ranked=True)[0] >= np.delete(in_bag, row)).all()


@pytest.mark.parametrize("n", [250, 3000])
@pytest.mark.parametrize(
    "cells",
    [
        {HEIGHT: 9},
        {INCOME: 1e300},
        {INCOME: np.nan},
        {CITY: 7},
        {CITY: np.nan},
        {CONSTANT: 2},
        {HEIGHT: 9, CITY: 7},
    ],
    ids=str,
)
def test_a_planted_cell_is_found_and_no_other(n, cells):
    row = np.array([[0, 0, 1, 1, 0, 1]], float)
    unusual = fit(people(n, 0))
    assert not unusual.cells(row).any()
    row[0, list(cells)] = list(cells.values())
    assert set(np.flatnonzero(unusual.cells(row))) == set(cells)


@pytest.mark.parametrize("cells", [{HEIGHT: 1.5, WEIGHT: -1.5}, {TWO_MODES: 50}], ids=str)
def test_common_cells_that_never_go_together_and_a_hole_are_found(cells):
    row = np.array([[0, 0, 1, 1, 0, 1]], float)
    row[0, list(cells)] = list(cells.values())
    assert set(np.flatnonzero(fit(people(1000, 0)).cells(row))) == set(cells)


def test_a_wild_example_and_a_gap_do_not_hide_a_far_number():
    X = people(1000, 0)
    X[:3, HEIGHT], X[3:200, HEIGHT] = -99999, np.nan
    assert fit(X).cells(np.array([[9, 0, 1, 1, 0, 1.0]]))[0, HEIGHT]


def test_a_new_category_is_ordinary_where_most_are_new():
    assert fit(people(500, 0, n_cities=10**6)).cells(people(500, 1, n_cities=10**6)).any(axis=1).mean() < 0.01


def test_too_few_examples_or_clusters_give_no_p_value():
    assert fit(people(108, 0)) is None
    assert fit(people(109, 0)) is not None
    assert fit(people(1000, 0), clusters=np.arange(1000) % 100) is None


@pytest.mark.slow
def test_rows_of_new_clusters_are_ordinary():
    shares = []
    for seed in range(30):
        X, clusters = np.repeat(awkward(150, seed), 8, axis=0), np.repeat(np.arange(150), 8)
        shares.append(fit(X, seed, clusters).cells(awkward(1000, 99 + seed)).any(axis=1).mean())
    assert np.mean(shares) <= 0.01 + 2 * np.std(shares) / np.sqrt(len(shares))


def test_neither_the_order_of_the_examples_nor_the_batch_matters():
    X, new = awkward(300, 0), awkward(2000, 1)
    marks = fit(X).cells(new)
    assert marks.any()
    assert np.array_equal(fit(X[::-1]).cells(new[::-1]), marks[::-1])

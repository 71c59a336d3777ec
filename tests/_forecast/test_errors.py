"""From the errors of backtests to quantiles."""

from fractions import Fraction

import numpy as np
from scipy.stats import expon

from exactcp._forecast.errors import Errors, Ranking

ENDS = [Fraction(1, 20), Fraction(19, 20)]


def ranking_of(values, ahead, planned=8):
    rows = np.arange(len(values))
    ahead = np.broadcast_to(ahead, rows.shape)
    return Ranking(Errors(values, ahead, np.ones(len(rows)), rows, rows.astype(float), 0 * rows), planned)


def ends(ranking, *ahead):
    return ranking.quantiles(np.array(ahead), np.ones(len(ahead)), ENDS)


def test_many_independent_errors_give_their_own_skewed_quantiles_at_each_distance():
    ahead = np.tile([1, 8], 20_000)
    ranking = ranking_of((np.random.default_rng(0).exponential(size=40_000) - 1) * ahead, ahead)
    np.testing.assert_allclose(ends(ranking, 1, 8), np.outer([1, 8], expon.ppf([0.05, 0.95]) - 1), rtol=0.04)


def test_the_same_errors_give_wider_ends_where_they_go_together():
    values = np.repeat([-1.5, -0.5, 0.5, 1.5], 100) + np.random.default_rng(0).normal(0, 0.1, 400)
    apart = np.random.default_rng(1).permutation(values)
    widths = [np.ptp(ends(ranking_of(each, 100, 100), 100)) for each in (values, apart)]
    assert widths[0] > 1.2 * widths[1]


def test_no_row_is_surer_than_the_next_one():
    ahead = np.tile([1, 8], 1000)
    near, far = ends(ranking_of(np.random.default_rng(0).normal(size=2000) / ahead, ahead), 1, 8)
    np.testing.assert_allclose(far, near)


def test_past_the_reach_errors_grow_as_a_random_walk_does():
    ranking = ranking_of(np.random.default_rng(0).normal(size=500), 8)
    tested, beyond = ends(ranking, 8, 32)
    np.testing.assert_allclose(beyond, 2 * tested)


def test_a_stray_far_error_tests_nothing():
    assert ranking_of(np.ones(100), np.append(np.full(99, 3), 50), planned=50).reach == 3


def test_the_level_needs_as_many_rows_as_an_exact_interval_does():
    assert np.isinf(ends(ranking_of(np.arange(8.0), 1), 1)).all()
    assert np.isfinite(ends(ranking_of(np.arange(9.0), 1), 1)).all()

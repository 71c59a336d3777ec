import numpy as np
import pandas as pd
import pytest

from exactcp._evaluation.chance import chance_band, coverage_interval, fall_short, worth_of_a_row
from exactcp._evaluation.folds import Outcome, draw_folds
from exactcp._findings.groups import coverage_by_group


def test_many_valid_groups_seldom_raise_an_alarm():
    rng = np.random.default_rng(0)
    rows = rng.integers(5, 300, size=80)
    alarms = [fall_short(rng.binomial(rows, 0.9), rows, 0.9, 1).any() for _ in range(1000)]
    assert 0 < np.mean(alarms) < 0.05


def test_a_shortfall_must_be_clearer_among_more_groups():
    assert fall_short([83], [100], 0.9, 1).tolist() == [True]
    assert fall_short([83, 70, *[90] * 20], [100] * 22, 0.9, 1).nonzero()[0].tolist() == [1]


def test_the_band_holds_an_exact_predictor_19_times_in_20():
    levels = np.array([0.5, 0.9])
    low, high = chance_band(levels, 1000, 1)
    shares = np.random.default_rng(0).binomial(1000, levels, size=(20_000, 2)) / 1000
    np.testing.assert_allclose(((low <= shares) & (shares <= high)).mean(axis=0), 0.955, atol=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(("n", "ranked_share"), [(1000, 1), (5000, 1), (5000, 0.25)])
def test_the_interval_holds_the_level_though_test_rows_share_their_examples(n, ranked_share):
    folds, rng, missed = draw_folds(n), np.random.default_rng(0), []
    ranked = [int(ranked_share * len(train)) for train, _ in folds]
    worth, tested = worth_of_a_row(folds, ranked), sum(len(test) for _, test in folds)
    for scores in (rng.random(n) for _ in range(1500)):
        covered = 0
        for (train, test), count in zip(folds, ranked, strict=True):
            threshold = np.sort(scores[rng.permutation(train)[:count]])[int(np.ceil(0.9 * (count + 1))) - 1]
            covered += np.sum(scores[test] <= threshold)
        low, high = coverage_interval(covered, tested, worth)
        missed.append(not low <= 0.9 <= high)
    assert np.mean(missed) <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / len(missed))


def test_many_small_groups_do_not_hide_a_large_ones_shortfall():
    codes = np.random.default_rng(0).integers(1500, size=1000)
    is_north, covered = np.arange(1000) < 300, np.arange(1000) >= 50
    outcome = Outcome(np.arange(1000), None, covered, np.ones(1000), covered, None, None, 0.0, 1.0)
    found = coverage_by_group(
        outcome, {"code": pd.Series(codes, dtype="category"), "north": pd.Series(is_north, dtype="category")}, 0.9
    )
    assert found.tested.sum() < 20 and found[found.short].value.tolist() == ["True"]

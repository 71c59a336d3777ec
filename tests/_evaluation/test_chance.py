import numpy as np

from exactcp._evaluation.chance import chance_band, fall_short


def test_many_valid_groups_seldom_raise_an_alarm():
    rng = np.random.default_rng(0)
    rows = rng.integers(5, 300, size=80)
    alarms = [fall_short(rng.binomial(rows, 0.9), rows, 0.9).any() for _ in range(1000)]
    assert 0 < np.mean(alarms) < 0.05


def test_a_shortfall_must_be_clearer_among_more_groups():
    assert fall_short([83], [100], 0.9, 1).tolist() == [True]
    assert fall_short([83, 70, *[90] * 20], [100] * 22, 0.9, 1).nonzero()[0].tolist() == [1]


def test_the_band_holds_an_exact_predictor_19_times_in_20():
    levels = np.array([0.5, 0.9])
    low, high = chance_band(levels, 1000, 1)
    shares = np.random.default_rng(0).binomial(1000, levels, size=(20_000, 2)) / 1000
    np.testing.assert_allclose(((low <= shares) & (shares <= high)).mean(axis=0), 0.955, atol=0.01)

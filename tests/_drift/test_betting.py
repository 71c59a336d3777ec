import numpy as np
import pytest
from scipy.integrate import quad_vec

from exactcp._drift.betting import Wealth, log_bets


def log_totals(p):
    wealth = Wealth()
    return np.array([(wealth := wealth.after(each)).log_total for each in p])


def test_every_bet_is_fair():
    # The substitution p = s²⁰ takes the poles at 0 away.
    areas, _ = quad_vec(lambda s: np.exp(log_bets(s**20)) * 20 * s**19, 0, 1)
    np.testing.assert_allclose(areas, 1)


def test_the_wealth_is_that_of_the_formula():
    p = np.random.default_rng(0).random(12) ** 2
    idle, factors = 1 / np.log(np.e + np.arange(13) / 100), np.exp(log_bets(p))
    staked = sum((idle[k] - idle[k + 1]) * factors[k:].prod(axis=0) for k in range(12))
    assert np.exp(log_totals(p)[-1]) == pytest.approx(idle[12] + staked.mean())


@pytest.mark.slow
def test_false_alarms_on_uniform_p_values():
    peaks = log_totals(1 - np.random.default_rng(1).random((1000, 1000))).max(axis=0)
    assert 0 < np.mean(peaks >= np.log(1 / 0.1)) <= 0.1


def test_a_long_calm_stretch_hardly_delays_the_alarm():
    rng, delays = np.random.default_rng(2), []
    for calm in (200, 5000):
        p = 1 - rng.random((calm + 100, 25))
        p[calm:] **= 3
        delays.append(np.median((log_totals(p)[calm:] >= np.log(100)).argmax(axis=0)))
    assert 0 < delays[0] < delays[1] < 2.5 * delays[0]


def test_overwhelming_evidence_does_not_overflow():
    assert 1e4 < log_totals(np.full(100, 1e-100))[-1] < np.inf

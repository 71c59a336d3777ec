"""The pool's rule: against Benjamini–Hochberg, and its rate worked out over every way to pick the examples."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest

from exactcp._conformal.selection import selected


def benjamini_hochberg(scores, is_hit, is_new, rate):
    nulls, n = scores[~is_new & ~is_hit], np.sum(~is_new)
    p = [Fraction(1 + int(np.sum(nulls >= score)), int(n) + 1) for score in scores[is_new]]
    last = max((each for k, each in enumerate(sorted(p), 1) if each <= rate * k / len(p)), default=0)
    return [each <= last for each in p]


@pytest.mark.parametrize("seed", range(40))
def test_with_one_model_it_is_benjamini_hochberg_within_each_group(seed):
    rng, rate = np.random.default_rng(seed), Fraction(1 + seed % 3, 10)
    is_hit, is_new, groups = rng.random(120) < 0.6, rng.random(120) < 0.4, rng.integers(1 + seed % 2, size=120)
    scores = np.round(2 * is_hit + rng.normal(size=120), seed % 4)
    found = selected(lambda pool: scores, is_new | ~is_hit, is_new, groups, rate, relearns=False)
    for rows in groups == np.unique(groups)[:, None]:
        assert found[rows & is_new].tolist() == benjamini_hochberg(scores[rows], is_hit[rows], is_new[rows], rate)
    assert not found[~is_new].any()


def exact_rate(x, is_hit, rate, cheats=False):
    """The model is the nearest known example, which memorises all that it is given."""
    shares, stages = [], []
    for new in combinations(range(len(x)), 3):
        is_new = np.isin(range(len(x)), new)

        def promise(pool, is_new=is_new):
            stages.append(is_new)
            known = ~is_new & (cheats | ~pool)
            distances = np.abs(x[:, None] - x)
            return np.subtract(*(distances.min(axis=1, where=known & kind, initial=99) for kind in (~is_hit, is_hit)))

        found = selected(promise, is_new | ~is_hit, is_new, np.zeros(len(x), int), rate, relearns=True)
        shares.append(np.sum(found & ~is_hit) / max(found.sum(), 1))
    assert cheats or len(stages) > len(shares)
    return np.mean(shares)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_the_rate_holds_though_the_model_learns_from_the_examples_that_leave(seed):
    rng = np.random.default_rng(seed)
    x, is_hit = rng.normal(size=15).round(1 + seed % 2), rng.permutation(15) < 6
    assert 0 < exact_rate(x, is_hit, Fraction(3, 10)) <= 0.3 < exact_rate(x, is_hit, Fraction(3, 10), cheats=True)

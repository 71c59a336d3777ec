import numpy as np
import pytest

from exactcp_studies.sensitivity.plan import draw_plan, draw_plans, sensitivity

SETTINGS = {"largest_k": 100, "segments": 10, "deltas": [2, 5, 10]}


def test_the_segments_cover_every_k_once():
    drawn = np.array([plan.drawn for plan in draw_plans(0, 300, **SETTINGS).values()])
    assert set(drawn.ravel()) == set(range(2, 101))
    assert list(drawn.min(axis=0)) == [2, 11, 21, 31, 41, 51, 60, 70, 80, 90]
    assert (drawn.max(axis=0)[:-1] < drawn.min(axis=0)[1:]).all()


def test_each_k_moves_by_delta_either_way_but_never_below_two():
    moves = set()
    for plan in draw_plans(0, 30, **SETTINGS).values():
        assert min(plan.ks) >= 2
        for delta, pairs in plan.pairs.items():
            assert {k for k in plan.drawn if k - delta >= 2} <= {k for k, _ in pairs}
            assert {k for pair in pairs for k in pair} <= set(plan.ks)
            moves |= {(delta, moved - k) for k, moved in pairs}
    assert moves == {(delta, sign * delta) for delta in (2, 5, 10) for sign in (-1, 1)}


def test_more_repeats_keep_the_first_ones():
    plans = draw_plans(3, 5, **SETTINGS)
    assert plans[1] == draw_plans(3, 2, **SETTINGS)[1]
    assert plans[0] != plans[1]
    assert plans[0] != draw_plan(4, 0, **SETTINGS)


def test_too_many_segments_are_refused():
    with pytest.raises(ValueError, match="segments"):
        draw_plan(0, 0, largest_k=5, segments=4, deltas=[2])


def test_sensitivity_by_hand():
    scores = {2: 0.6, 4: 0.4, 10: 0.0, 12: 0.0, 20: np.nan}
    assert sensitivity(scores, [(2, 4)]) == pytest.approx(0.2)
    assert sensitivity(scores, [(4, 2), (10, 12), (20, 2)]) == pytest.approx(0.1)
    assert np.isnan(sensitivity(scores, [(20, 2)]))

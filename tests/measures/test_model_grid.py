from itertools import pairwise

import numpy as np
import pytest

from exactcp.measures._model_grid import fixed_cells, learnt_cells

TARGETS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "whole": lambda rng, n: rng.integers(-8, 9, n).astype(float),
    "positive": lambda rng, n: rng.exponential(size=n) ** 3 - 0.01 * (rng.random(n) < 0.1),
    "heavy": lambda rng, n: rng.standard_cauchy(n) ** 3,
    "mostly zero": lambda rng, n: rng.permutation(np.append(np.zeros(n - (k := rng.integers(5))), rng.normal(size=k))),
    "last bits": lambda rng, n: 1 + rng.integers(0, 4, n) * 2.0**-52,
    "tiny": lambda rng, n: rng.normal(size=n) * 1e-310,
    "far": lambda rng, n: 1e100 - rng.random(n) * 1e90,
}


def cell_of(cells, target):
    (cell,) = [cell for cell in cells if cell.low <= target < cell.high]
    return cell


@pytest.mark.slow
@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize("n", [5, 7, 8, 20, 205])
def test_the_rounded_targets_are_the_same_whichever_is_the_candidate(kind, n):
    rng = np.random.default_rng(n)
    for _ in range(4):
        y, results = np.sort(TARGETS[kind](rng, n)), set()
        for i in {0, 1, 2, 3, n // 2, n - 3, n - 2, n - 1}:
            cells = learnt_cells(np.delete(y, i), 6)
            assert all(first.high == second.low for first, second in pairwise(cells))
            cell = cell_of(cells, y[i])
            results.add(np.insert(cell.rounding(np.delete(y, i)), i, cell.value).tobytes())
        assert len(results) == 1


def test_rounding_moves_all_but_the_extremes_by_half_a_step_at_most():
    y = np.random.default_rng(0).normal(size=100)
    cells = learnt_cells(y, 32)
    rounding = cell_of(cells, 0).rounding
    assert rounding.step == 0.25
    assert np.abs(rounding(y) - y)[np.argsort(y)[1:-1]].max() <= 0.125
    assert 16 <= len(cells) <= 34


def test_a_fixed_grid_rounds_to_the_nearest_value():
    cells = fixed_cells(np.array([4.0, 0, 1]))
    assert [(cell.low, cell.high, cell.value) for cell in cells] == [(-np.inf, 0.5, 0), (0.5, 2.5, 1), (2.5, np.inf, 4)]
    assert cells[0].rounding(np.array([-9, 0.5, 2.4, 9])).tolist() == [0, 1, 1, 4]


def test_positive_targets_stay_positive_whatever_the_candidate():
    y = np.exp(3 * np.random.default_rng(0).normal(size=50))
    assert all(cell.value > 0 and (cell.rounding(y) > 0).all() for cell in learnt_cells(y, 8))

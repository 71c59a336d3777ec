import numpy as np
import pytest

from exactcp._forest.bins import grid_with, piece_at, pieces_of

TARGETS = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: rng.lognormal(0, 2, n),
    "offset": lambda rng, n: 1e15 + rng.integers(0, 9, n),
    "tiny": lambda rng, n: rng.normal(size=n) * 1e-310,
    "two_clumps": lambda rng, n: np.arange(n) % 2 * 100 + rng.normal(size=n),
    "outliers": lambda rng, n: np.where(np.arange(n) < 2, 1e4, rng.normal(size=n)),
    "constant": lambda rng, n: np.zeros(n),
}


@pytest.mark.parametrize("n", [1, 6, 10, 45])
@pytest.mark.parametrize("kind", TARGETS)
def test_pieces_cover_the_axis_and_each_holds_one_grid_and_bin(kind, n):
    rng = np.random.default_rng(n)
    y = np.sort(TARGETS[kind](rng, n))
    pieces = pieces_of(y)
    ends = np.array([piece.high for piece in pieces[:-1]])
    assert [piece.low for piece in pieces] == [-np.inf, *ends]
    assert pieces[-1].high == np.inf
    for t in [*y, *ends, *np.nextafter(ends, -np.inf), *rng.uniform(y[0], y[-1], 200), -1e100, 1e100]:
        assert piece_at(y, t)[2:] == pieces[ends.searchsorted(t, "right")][2:]


@pytest.mark.parametrize("kind", TARGETS)
def test_the_grid_does_not_depend_on_which_target_is_the_candidate(kind):
    y = np.sort(TARGETS[kind](np.random.default_rng(0), 30))
    assert len({grid_with(np.delete(y, i), y[i]) for i in range(len(y))}) == 1


@pytest.mark.parametrize("n", [6, 7, 10, 20])
def test_no_number_of_ties_lets_the_step_shrink_without_end(n):
    for ties in range(n + 1):
        y = np.sort(np.append(np.zeros(ties), np.arange(1.0, n - ties + 1) * (-1) ** (np.arange(n - ties) % 3)))
        pieces = pieces_of(y)
        assert len(pieces) < 60
        assert piece_at(y, 0.0)[2:] == next(piece for piece in pieces if piece.high > 0)[2:]

import numpy as np
import pytest

from exactcp._evaluation.by_size import coverage_by_size, fifths
from exactcp._evaluation.folds import Outcome
from exactcp._findings.sizes import bands_of


def outcome(sizes, covered, kind=float, weights=None):
    n = len(sizes)
    found = np.zeros((n, 2), kind), np.array(covered, bool), np.array(sizes, float), np.zeros(n, bool)
    return Outcome(np.arange(n), *found, None, None, seconds=0, worth=1, weights=weights)


@pytest.mark.parametrize(
    ("widths", "expected"),
    [
        ([9, 8, 7, 6, 5, 4, 3, 2, 1, 0], [5, 5, 4, 4, 3, 3, 2, 2, 1, 1]),
        ([1e-30, 2e-30, 1, 1e200, 2e200], [1, 2, 3, 4, 5]),
        ([0, 0, 0, 0, 0, 0, 1, 2, 3, 4], [2, 2, 2, 2, 2, 2, 4, 4, 5, 5]),
        ([1, 2, np.inf, np.inf, np.inf], [1, 2, 4, 4, 4]),
        ([7], [3]),
    ],
)
def test_equal_widths_share_the_fifth_of_their_middle(widths, expected):
    assert fifths(np.array(widths, float)).tolist() == expected


@pytest.mark.parametrize("half", [0.3, 0.5])
def test_rounding_does_not_divide_one_width(half):
    centres = np.random.default_rng(0).normal(size=100) * np.geomspace(0.01, 100, 100)
    widths = (centres + half) - (centres - half)
    assert len(set(widths)) > 1
    assert set(fifths(widths)) == {3}


def test_weights_shape_the_fifths_and_their_coverage():
    found = outcome(range(7), [1, 0, 1, 1, 0, 1, 0], weights=np.array([3, 1, 4, 4, 4, 4, 0.0]))
    assert list(coverage_by_size(found).values()) == [0.75, 1, 1, 0, 1]


def test_sets_go_by_their_number_of_labels():
    found = outcome([0, 1, 1, 2, 5, 9, 9, 9], [0, 1, 0, 1, 1, 1, 1, 0], bool)
    np.testing.assert_array_equal(list(coverage_by_size(found).values()), [0.5, 1, np.nan, np.nan, 0.75])
    bands = bands_of(found, classifies=True)
    assert bands[0] == ("empty", 1, 0, 0, 0, 0)
    assert [band[:3] for band in bands[1:]] == [("1 label", 2, 0.5), ("2 labels", 1, 1), ("5 labels or more", 4, 0.75)]


@pytest.mark.parametrize(
    ("widths", "names"),
    [
        ([1, 1, 1, 1, 1, 1, 2, 3.14159, np.inf, np.inf], ["1", "2 to 3.14", "∞"]),
        ([16.101, 16.102, 16.103], ["16.101", "16.102", "16.103"]),
    ],
)
def test_bands_of_widths_are_named_by_ranges_that_differ(widths, names):
    assert [band.name for band in bands_of(outcome(widths, np.ones(len(widths))), classifies=False)] == names

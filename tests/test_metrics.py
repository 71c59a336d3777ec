import numpy as np
import pandas as pd
import pytest
from scipy import stats

from exactcp import metrics

CLASSES = ["cat", "dog", "eel"]
SETS = np.array([[1, 0, 0], [1, 1, 0], [0, 0, 0], [1, 1, 1]], dtype=bool)
Y = ["cat", "dog", "dog", "eel"]


def test_coverage_and_size_count_each_row():
    assert metrics.coverage(Y, SETS, CLASSES, average=False).tolist() == [1, 1, 0, 1]
    assert metrics.coverage([0, 1, 1, 2], SETS) == 0.75
    assert metrics.coverage_by_class(Y, SETS, CLASSES) == {"cat": 1, "dog": 0.5, "eel": 1}
    assert metrics.set_size(SETS, average=False).tolist() == [1, 2, 0, 3]


def test_a_series_is_read_by_position_and_classes_in_any_order():
    y = pd.Series(Y, index=[3, 2, 1, 0], dtype="category")
    assert metrics.coverage(y, SETS[:, ::-1], CLASSES[::-1], average=False).tolist() == [1, 1, 0, 1]


def test_a_label_never_trained_on_is_a_miss_even_in_a_full_set():
    assert metrics.coverage(["cat", "dog", "dog", "fox"], SETS, CLASSES) == 0.5
    assert metrics.error_rates(["cat", "fox"], np.ones((2, 3)), [0.9], CLASSES).tolist() == [0.5]


def test_a_p_value_equal_to_epsilon_is_an_error():
    assert metrics.error_rates([0], [[0.1, 1.0]], [0.9, 0.91]).tolist() == [1, 0]
    assert metrics.error_rates([3.5, 7.0], [0.1, 0.5], 0.9).tolist() == [0.5]


def test_fuzziness_leaves_out_one_largest_p_value():
    assert metrics.fuzziness([[1.0, 1.0, 0.5], [0.25, 0.5, 0.25]], average=False).tolist() == [0.75, 0.25]


def test_intervals_are_closed_and_may_be_unbounded():
    intervals = [[-np.inf, np.inf], [2, 2], [0, 1]]
    assert metrics.interval_coverage([1e300, 2, 1.5], intervals, average=False).tolist() == [1, 1, 0]
    assert metrics.interval_width(intervals, average=False).tolist() == [np.inf, 0, 1]


@pytest.mark.parametrize("alternative", ["less", "greater", "two-sided"])
def test_welch_agrees_with_scipy(alternative):
    rng = np.random.default_rng(0)
    a, b = rng.normal(0, 1, 30), rng.normal(1, 3, 12)
    expected = stats.ttest_ind(a, b, equal_var=False, alternative=alternative)
    assert metrics.welch_test(a, b, alternative) == pytest.approx((expected.statistic, expected.pvalue))


@pytest.mark.parametrize(("a", "b"), [([1], [1, 2]), ([1, 1], [2, 2]), ([1, np.inf], [1, 2])])
def test_welch_is_nan_where_undefined(a, b):
    assert np.isnan(metrics.welch_test(a, b)).all()


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (metrics.coverage, (Y, SETS), "pass classes="),
        (metrics.coverage, ([1, 2, 2, 3], SETS), "pass classes="),
        (metrics.coverage, ([1, 2, 2, 3], SETS, ["1", "2", "3"]), "No label in y"),
        (metrics.coverage, (Y[:3], SETS, CLASSES), "each of the 4 rows"),
        (metrics.coverage, (Y, SETS, CLASSES[:2]), "3 columns"),
        (metrics.set_size, (SETS * 0.5,), "bool array"),
        (metrics.set_size, (SETS[:, :, None],), "one level"),
        (metrics.fuzziness, ([[0.5, np.nan]],), "between 0 and 1"),
        (metrics.fuzziness, ([[0.5]],), "two or more"),
        (metrics.interval_width, ([[1, 0]],), "lower ≤ upper"),
        (metrics.interval_coverage, ([np.nan], [[0, 1]]), "NaN"),
        (metrics.welch_test, (0.1, 0.2), "average=False"),
    ],
)
def test_misuse_is_refused(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)


@pytest.mark.parametrize(
    ("y", "classes"), [([0, np.nan], [0, 1]), (["a", np.nan], ["a", "b"]), (["a", None], ["a", "b"])]
)
def test_a_missing_label_is_not_counted_as_a_miss(y, classes):
    with pytest.raises(ValueError, match="missing label"):
        metrics.coverage(y, [[True, False], [True, False]], classes)

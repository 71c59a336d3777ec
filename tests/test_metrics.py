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


def evenly(count):
    return (np.arange(count) + 0.5) / count


def test_the_interval_score_is_the_width_and_a_penalty_on_either_side():
    y, intervals = [2, 1, 3, 0.5, 5], [[1, 3]] * 5
    assert metrics.interval_score(y, intervals, average=False).tolist() == [2, 2, 2, 12, 42]
    assert metrics.interval_score(y, intervals, 0.5) == 4


def test_the_interval_score_of_a_normal_target_is_least_at_its_quantiles():
    y, z = stats.norm.ppf(evenly(20_000)), stats.norm.ppf(0.95)
    narrow, true, wide = (metrics.interval_score(y, np.tile([-end, end], (len(y), 1))) for end in (z - 0.1, z, z + 0.1))
    assert true == pytest.approx(4 * stats.norm.pdf(z) / 0.1, rel=1e-4)
    assert true < min(narrow, wide)


@pytest.mark.parametrize("levels", [evenly(1000), stats.norm.cdf(np.linspace(4, -4, 1000))], ids=["even", "uneven"])
def test_the_crps_of_a_normal_distribution(levels):
    z = np.array([-2.5, 0, 0.3, 6])
    expected = 3 * (z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z) - 1 / np.sqrt(np.pi))
    quantiles = np.tile(stats.norm.ppf(levels, 10, 3), (4, 1))
    np.testing.assert_allclose(metrics.crps(10 + 3 * z, quantiles, levels, average=False), expected, rtol=1e-4)


def test_at_even_levels_the_crps_is_exactly_that_of_the_quantiles_as_a_sample():
    sample = np.array([-1.0, 0, 0, 2, 7])
    expected = np.abs(sample - 1).mean() - np.abs(sample - sample[:, None]).mean() / 2
    assert metrics.crps([1], [sample], evenly(5)) == pytest.approx(expected)


def test_the_crps_of_a_point_is_the_absolute_error():
    assert metrics.crps([1, 7], [2, 4], 0.5) == 2
    assert metrics.crps([1, 7], [[2] * 3, [4] * 3], [0.9, 0.1, 0.5]) == pytest.approx(2)


@pytest.mark.filterwarnings("error")
def test_an_infinite_end_scores_infinity_in_its_own_row():
    ends = [[-np.inf, 1], [0, np.inf], [-np.inf, np.inf], [2, 2]]
    assert metrics.interval_score([2] * 4, ends, average=False).tolist() == [np.inf] * 3 + [0]
    assert metrics.crps([2] * 4, ends, [0.05, 0.95], average=False).tolist() == [np.inf] * 3 + [0]


@pytest.mark.parametrize(
    ("score", "arguments", "message"),
    [
        (metrics.interval_score, ([1], [[0, 1]], 90), "between 0 and 1"),
        (metrics.interval_score, ([1], [[0, 1]], [0.8, 0.9]), "must be a number"),
        (metrics.interval_score, ([1], [[[0, 1], [0, 2]]]), "for one level"),
        (metrics.interval_score, ([1], [[1, 0]]), "lower ≤ upper"),
        (metrics.interval_score, ([np.nan], [[0, 1]]), "y holds NaN"),
        (metrics.crps, ([1], [[0, 1]], [25, 75]), "between 0 and 1"),
        (metrics.crps, ([1], [[0, 1]], [0.5, 1]), "between 0 and 1"),
        (metrics.crps, ([1], [[0, 1]], [0.5, np.nan]), "between 0 and 1"),
        (metrics.crps, ([1], [[]], []), "between 0 and 1"),
        (metrics.crps, ([1], [[0, 1]], [0.5, 0.5]), "must differ"),
        (metrics.crps, ([1], [[0, 1]], [0.5]), "each of the 1 levels"),
        (metrics.crps, ([1], [0, 1], [0.25, 0.75]), "a row for each target"),
        (metrics.crps, ([1], [[0, np.nan]], [0.25, 0.75]), "quantiles holds NaN"),
        (metrics.crps, ([1, 2], [[0, 1]], [0.25, 0.75]), "each of the 1 rows"),
        (metrics.crps, ([np.inf], [[0, 1]], [0.25, 0.75]), "y holds NaN or infinity"),
    ],
)
def test_the_scores_refuse_bad_input(score, arguments, message):
    with pytest.raises(ValueError, match=message):
        score(*arguments)

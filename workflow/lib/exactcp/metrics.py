"""How valid and how informative conformal predictions are.

Each measure returns its mean over the rows or, with ``average=False``, the value of every row,
which is what `welch_test` compares.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, overload

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.metadata_routing import MetadataRequest

from exactcp._arrays import Bools, Floats, weighted_mean
from exactcp._checks import refusing_sample_weight
from exactcp._conformal.levels import in_set, significance
from exactcp._unwrap import unwrap

__all__ = [
    "WelchResult",
    "coverage",
    "coverage_by_class",
    "crps",
    "error_rates",
    "fuzziness",
    "interval_coverage",
    "interval_score",
    "interval_width",
    "interval_width_scorer",
    "set_size",
    "set_size_scorer",
    "welch_test",
]


@overload
def coverage(
    y: ArrayLike, sets: ArrayLike, classes: ArrayLike | None = ..., *, average: Literal[True] = ...
) -> float: ...
@overload
def coverage(y: ArrayLike, sets: ArrayLike, classes: ArrayLike | None = ..., *, average: Literal[False]) -> Floats: ...
def coverage(
    y: ArrayLike, sets: ArrayLike, classes: ArrayLike | None = None, *, average: bool = True
) -> float | Floats:
    """Return the share of rows whose set holds the true label.

    Parameters
    ----------
    y : array-like of shape (rows,)
        True labels. One that is not among `classes` is never covered.
    sets : bool array of shape (rows, classes)
        From ``predict_set``, for one level.
    classes : array-like, optional
        The label of each column: the estimator's ``classes_``. Without it, `y` holds column numbers.
    average : bool, default=True
        False returns 1.0 or 0.0 for each row.

    Examples
    --------
    >>> coverage(["cat", "dog"], [[True, False], [True, False]], classes=["cat", "dog"])
    0.5
    """
    return _summary(_at_true_label(y, _check_sets(sets), classes), average)


def coverage_by_class(y: ArrayLike, sets: ArrayLike, classes: ArrayLike | None = None) -> dict[Hashable, float]:
    """Return `coverage` among the rows of each label that occurs in `y`.

    Examples
    --------
    >>> coverage_by_class(["cat", "dog"], [[True, False], [True, False]], classes=["cat", "dog"])
    {'cat': 1.0, 'dog': 0.0}
    """
    covered = coverage(y, sets, classes, average=False)
    labels, label_of_row = np.unique(np.asarray(y), return_inverse=True)
    shares = np.bincount(label_of_row, weights=covered) / np.bincount(label_of_row)
    return dict(zip(labels.tolist(), shares.tolist(), strict=True))


def error_rates(y: ArrayLike, p: ArrayLike, confidence_levels: ArrayLike, classes: ArrayLike | None = None) -> Floats:
    """Return, for each level, the share of rows whose set misses the true label.

    `p` comes from ``predict_p``: a column for each class or, from a regressor, the one p-value
    of each row's true target.

    Examples
    --------
    >>> error_rates([0, 1], [[0.1, 0.7], [0.3, 0.6]], [0.95, 0.9]).tolist()
    [0.0, 0.5]
    """
    if np.ndim(p) == 1:
        p_true = _check_p(np.reshape(p, (-1, 1)))[:, 0]
        _check_y(y, len(p_true))
    else:
        p_true = _at_true_label(y, _check_p(p), classes)
    return np.array([np.mean(~in_set(p_true, level)) for level in np.atleast_1d(confidence_levels)])


@overload
def set_size(sets: ArrayLike, *, average: Literal[True] = ...) -> float: ...
@overload
def set_size(sets: ArrayLike, *, average: Literal[False]) -> Floats: ...
def set_size(sets: ArrayLike, *, average: bool = True) -> float | Floats:
    """Return the mean number of labels in a set.

    Examples
    --------
    >>> set_size([[True, True], [True, False]])
    1.5
    """
    return _summary(_check_sets(sets).sum(axis=1), average)


@overload
def fuzziness(p: ArrayLike, *, average: Literal[True] = ...) -> float: ...
@overload
def fuzziness(p: ArrayLike, *, average: Literal[False]) -> Floats: ...
def fuzziness(p: ArrayLike, *, average: bool = True) -> float | Floats:
    """Return the mean of a row's p-values without the largest. Smaller is more informative.

    It needs neither the true labels nor a confidence level.

    Examples
    --------
    >>> fuzziness([[0.25, 1.0, 0.5]])
    0.375
    """
    p = _check_p(p)
    if p.shape[1] < 2:
        raise ValueError("p needs a column for each of two or more classes to have a fuzziness.")
    return _summary(np.sort(p, axis=1)[:, :-1].mean(axis=1), average)


@overload
def interval_coverage(y: ArrayLike, intervals: ArrayLike, *, average: Literal[True] = ...) -> float: ...
@overload
def interval_coverage(y: ArrayLike, intervals: ArrayLike, *, average: Literal[False]) -> Floats: ...
def interval_coverage(y: ArrayLike, intervals: ArrayLike, *, average: bool = True) -> float | Floats:
    """Return the share of rows whose closed interval holds the target. (−∞, ∞) holds every target.

    Examples
    --------
    >>> interval_coverage([1.0, 5.0], [[0.0, 1.0], [0.0, 1.0]])
    0.5
    """
    lower, upper = _check_intervals(intervals).T
    targets = _check_targets(y, len(lower))
    return _summary((lower <= targets) & (targets <= upper), average)


@overload
def interval_width(intervals: ArrayLike, *, average: Literal[True] = ...) -> float: ...
@overload
def interval_width(intervals: ArrayLike, *, average: Literal[False]) -> Floats: ...
def interval_width(intervals: ArrayLike, *, average: bool = True) -> float | Floats:
    """Return the mean width of the intervals, which is infinite if one of them is.

    Examples
    --------
    >>> interval_width([[0.0, 1.0], [2.0, 4.0]])
    1.5
    """
    lower, upper = _check_intervals(intervals).T
    return _summary(upper - lower, average)


@overload
def interval_score(
    y: ArrayLike, intervals: ArrayLike, confidence_level: float = ..., *, average: Literal[True] = ...
) -> float: ...
@overload
def interval_score(
    y: ArrayLike, intervals: ArrayLike, confidence_level: float = ..., *, average: Literal[False]
) -> Floats: ...
def interval_score(
    y: ArrayLike, intervals: ArrayLike, confidence_level: float = 0.9, *, average: bool = True
) -> float | Floats:
    """Return the mean width of the intervals, with a penalty for each miss. Smaller is better.

    With ε = 1 − `confidence_level`, a row scores ``upper − lower + (2 / ε) · d``, where d is the distance from its
    target to its interval. The true quantiles at ε/2 and 1 − ε/2 have the least expected score, so unlike the width it
    cannot be won by letting the hard rows miss. An interval with an infinite end scores infinity.

    Parameters
    ----------
    y : array-like of shape (rows,)
        True targets.
    intervals : array of shape (rows, 2)
        From ``predict_interval``, for one level.
    confidence_level : float, default=0.9
        The level that the intervals were asked for.
    average : bool, default=True
        False returns each row's score.

    Examples
    --------
    >>> interval_score([0.5, 3.0], [[0.0, 1.0], [0.0, 1.0]], 0.9, average=False).tolist()
    [1.0, 41.0]
    """
    penalty = 2 / significance(confidence_level)
    lower, upper = _check_intervals(intervals).T
    targets = _check_targets(y, len(lower))
    distances = np.abs(targets - targets.clip(lower, upper))
    return _summary(upper - lower + penalty * distances, average)


@overload
def crps(y: ArrayLike, quantiles: ArrayLike, levels: ArrayLike, *, average: Literal[True] = ...) -> float: ...
@overload
def crps(y: ArrayLike, quantiles: ArrayLike, levels: ArrayLike, *, average: Literal[False]) -> Floats: ...
def crps(y: ArrayLike, quantiles: ArrayLike, levels: ArrayLike, *, average: bool = True) -> float | Floats:
    """Return the mean continuous ranked probability score, from each row's quantiles. Smaller is better.

    The score of a distribution F is ``∫ (F(t) − [y ≤ t])² dt``, in the target's units. That equals
    ``2 ∫ (τ − [y < q(τ)]) (y − q(τ)) dτ`` over its quantiles q(τ), which is summed here: each of `levels` stands for
    the part of (0, 1) that is nearest to it. So compare scores at the same levels, and take many, such as
    ``(np.arange(50) + 0.5) / 50``. An infinite quantile scores infinity, and quantiles that cross are scored as given.

    Parameters
    ----------
    y : array-like of shape (rows,)
        True targets.
    quantiles : array of shape (rows, levels), or (rows,) for a single number as `levels`
        From ``predict_quantiles(X, levels)``.
    levels : float or array-like of float
        The level of each column: different numbers between 0 and 1, in any order.
    average : bool, default=True
        False returns each row's score.

    Examples
    --------
    >>> crps([1.0, 4.0], [[0.0, 2.0], [0.0, 2.0]], [0.25, 0.75], average=False).tolist()
    [0.5, 2.5]
    """
    if np.ndim(levels) == 0 and np.ndim(quantiles) == 1:
        quantiles = np.reshape(quantiles, (-1, 1))
    levels = _check_levels(levels)
    quantiles = _check_quantiles(quantiles, len(levels))
    errors = _check_targets(y, len(quantiles))[:, None] - quantiles
    losses = np.maximum(levels * errors, (levels - 1) * errors)
    return _summary(2 * (losses * _nearest_shares(levels)).sum(axis=1), average)


class WelchResult(NamedTuple):
    """The t statistic and the p-value of `welch_test`."""

    statistic: float
    pvalue: float


def welch_test(a: ArrayLike, b: ArrayLike, alternative: str = "less") -> WelchResult:
    """Test whether the mean of `a` is less than that of `b`, without assuming equal variances.

    Parameters
    ----------
    a, b : array-like of shape (rows,)
        A value for each row, such as ``fuzziness(p, average=False)``.
    alternative : {"less", "greater", "two-sided"}, default="less"

    Returns
    -------
    WelchResult
        NaN twice where the test is undefined: a sample has fewer than two values or an infinite
        one, or neither sample varies.

    Examples
    --------
    >>> round(welch_test([1, 2, 3], [4, 5, 7]).pvalue, 3)
    0.021
    """
    if alternative not in ("less", "greater", "two-sided"):
        raise ValueError(f"alternative must be 'less', 'greater' or 'two-sided'; got {alternative!r}.")
    samples = [np.asarray(sample, dtype=np.float64) for sample in (a, b)]
    if any(sample.ndim != 1 for sample in samples):
        raise ValueError("a and b must each hold one value a row; pass average=False to a metric.")
    usable = all(len(sample) > 1 and np.isfinite(sample).all() for sample in samples)
    if not usable or all(np.ptp(sample) == 0 for sample in samples):
        return WelchResult(np.nan, np.nan)
    # From the moments, because ttest_ind warns of lost precision when one sample is constant.
    first, second = ((sample.mean(), sample.std(ddof=1), len(sample)) for sample in samples)
    result = scipy.stats.ttest_ind_from_stats(*first, *second, equal_var=False, alternative=alternative)
    return WelchResult(float(result.statistic), float(result.pvalue))


def set_size_scorer(
    confidence_level: float = 0.9, *, groups: bool | str = False, weights: bool | str = False
) -> Callable[..., float]:
    """Return a `scoring` for scikit-learn's searches and cross-validation: minus the mean size of the sets.

    It is negated because scikit-learn takes larger for better. It sees through a `Pipeline` or a search.

    Parameters
    ----------
    confidence_level : float, default=0.9
        The level of the sets.
    groups : bool or str, default=False
        For a model with groups: True, or their alias, requests them from scikit-learn's metadata routing.
    weights : bool or str, default=False
        The same for a model with weights. They weigh the mean too.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import cross_val_score
    >>> from exactcp import FullConformalClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = FullConformalClassifier(random_state=0)
    >>> cross_val_score(model, X, y, scoring=set_size_scorer(0.95)).mean().round(1).item()
    -1.0
    """
    return _SizeScorer("predict_set", set_size, confidence_level, groups, weights)


def interval_width_scorer(
    confidence_level: float = 0.9, *, groups: bool | str = False, weights: bool | str = False
) -> Callable[..., float]:
    """Return a `scoring` like `set_size_scorer`, for regression: minus the mean width of the intervals."""
    return _SizeScorer("predict_interval", interval_width, confidence_level, groups, weights)


@dataclass(frozen=True)
class _SizeScorer:
    method: str
    size: Callable[..., Any]
    confidence_level: float
    groups: bool | str
    weights: bool | str

    def __post_init__(self) -> None:
        significance(self.confidence_level)

    @refusing_sample_weight
    def __call__(self, model: Any, X: Any, y: Any = None, groups: Any = None, weights: Any = None) -> float:
        answers = getattr(unwrap(model), self.method)(X, self.confidence_level, groups=groups, weights=weights)
        sizes = self.size(answers, average=False)
        if weights is not None:
            weights = np.broadcast_to(np.ravel(weights).astype(float), sizes.shape)
        return -weighted_mean(sizes, weights)

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="groups", alias=self.groups)
        request.score.add_request(param="weights", alias=self.weights)
        return request


def _summary(per_row: NDArray, average: bool) -> float | Floats:
    return float(per_row.mean()) if average else per_row.astype(np.float64)


def _nearest_shares(levels: Floats) -> Floats:
    """Return, for each level, the length of the part of (0, 1) that is nearer to it than to any other."""
    rising = np.sort(levels)
    edges = np.r_[0, (rising[:-1] + rising[1:]) / 2, 1]
    return np.diff(edges)[rising.searchsorted(levels)]


def _at_true_label(y: ArrayLike, values: NDArray, classes: ArrayLike | None) -> NDArray:
    """Return each row's entry in the column of its label: zero, or False, if no column has it."""
    n_rows, n_columns = values.shape
    labels = _check_y(y, n_rows).tolist()
    if pd.isna(np.asarray(y, dtype=object)).any():
        raise ValueError("y holds NaN or another missing label.")
    names = list(range(n_columns)) if classes is None else np.asarray(classes).tolist()
    if len(names) != n_columns:
        raise ValueError(f"classes has {len(names)} labels, but there are {n_columns} columns.")
    column_of = {name: column for column, name in enumerate(names)}
    columns = np.array([column_of.get(label, -1) for label in labels])
    known = columns >= 0
    if classes is None and not known.all():
        raise ValueError(f"y holds labels other than 0…{n_columns - 1}; pass classes=estimator.classes_.")
    if not known.any():
        raise ValueError(f"No label in y, such as {labels[0]!r}, is among the classes {names}.")
    return values[np.arange(n_rows), columns] * known


def _check_y(y: ArrayLike, n_rows: int) -> NDArray:
    y = np.asarray(y)
    if y.shape != (n_rows,):
        raise ValueError(f"y must have one value for each of the {n_rows} rows; got shape {y.shape}.")
    return y


def _check_targets(y: ArrayLike, n_rows: int) -> Floats:
    targets = _check_y(y, n_rows).astype(np.float64)
    if not np.isfinite(targets).all():
        raise ValueError("y holds NaN or infinity.")
    return targets


def _check_matrix(values: ArrayLike, name: str) -> NDArray:
    values = np.asarray(values)
    if values.ndim != 2 or values.size == 0:
        raise ValueError(f"{name} must be a non-empty 2-D array, for one level; got shape {values.shape}.")
    return values


def _check_sets(sets: ArrayLike) -> Bools:
    sets = _check_matrix(sets, "sets")
    if sets.dtype != bool:
        raise ValueError(f"sets must be a bool array, as predict_set returns; got {sets.dtype}.")
    return sets


def _check_p(p: ArrayLike) -> Floats:
    p = _check_matrix(p, "p").astype(np.float64)
    if not ((p >= 0) & (p <= 1)).all():
        raise ValueError("p must hold p-values, between 0 and 1.")
    return p


def _check_intervals(intervals: ArrayLike) -> Floats:
    intervals = _check_matrix(intervals, "intervals").astype(np.float64)
    if intervals.shape[1] != 2 or not (intervals[:, 0] <= intervals[:, 1]).all():
        raise ValueError("intervals must have two columns, lower ≤ upper, as predict_interval returns.")
    return intervals


def _check_levels(levels: ArrayLike) -> Floats:
    given = np.atleast_1d(levels)
    are_numbers = given.ndim == 1 and given.size > 0 and given.dtype.kind == "f"
    if not are_numbers or not ((given > 0) & (given < 1)).all():
        raise ValueError(f"levels must be numbers between 0 and 1, such as [0.25, 0.5, 0.75]; got {levels!r}.")
    if len(np.unique(given)) < len(given):
        raise ValueError("levels must differ from each other.")
    return given.astype(np.float64)


def _check_quantiles(quantiles: ArrayLike, n_levels: int) -> Floats:
    quantiles = np.asarray(quantiles, dtype=np.float64)
    if quantiles.shape[1:] != (n_levels,) or quantiles.size == 0:
        raise ValueError(
            f"quantiles must have a row for each target and a column for each of the {n_levels} levels, "
            f"as predict_quantiles returns; got shape {quantiles.shape}."
        )
    if np.isnan(quantiles).any():
        raise ValueError("quantiles holds NaN.")
    return quantiles

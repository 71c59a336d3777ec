"""`evaluate`: how well does this work on my table?"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone, is_regressor

from exactcp._arrays import Ints
from exactcp._conformal.levels import exact_significance
from exactcp._estimators.classification import ConformalClassifier
from exactcp._estimators.clusters import check_several
from exactcp._estimators.full_classifier import FullConformalClassifier
from exactcp._estimators.full_regressor import FullConformalRegressor
from exactcp._estimators.inductive import InductiveEstimator
from exactcp._estimators.labels import check_labels, group_numbers, read_column, read_groups, read_without_gaps
from exactcp._estimators.regression import ConformalRegressor
from exactcp._evaluation.comparison import ADAPTIVE, Outcomes, compare, summarise
from exactcp._evaluation.folds import FOLDS, MAX_ROWS, copies_among, draw_folds
from exactcp._evaluation.forward import latest_fold, periods, read_times, walk_forward
from exactcp._frames.rows import count_rows, own_rows
from exactcp._unwrap import innermost

_FEW_VALUES = 20


def evaluate(
    model: Any,
    X: Any,
    y: ArrayLike,
    confidence_level: float = 0.9,
    *,
    groups: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    time: ArrayLike | None = None,
    folds: int = FOLDS,
    max_rows: int | None = MAX_ROWS,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Cross-validate coverage and size on a table, beside split conformal prediction with the same measure.

    The rows are dealt at random into folds, and each fold is predicted by a copy of the model fitted on the
    others. Coverage is ``#{i : y_i in set_i} / rows``. A label that a fold's training rows lack is a miss.
    Copies of a row that cannot be chance share its fold.

    Parameters
    ----------
    model : conformal classifier or regressor, dict of them by name, or None
        It is not changed, and may end a Pipeline or be tuned by a search.
        None is full conformal prediction with `Auto` for labels, and with `AutoResidual` for
        quantities; where `y` could be either, name the model.
    X : table of shape (rows, columns)
        Anything that the model takes. For None that includes frames with categories and gaps.
    y : array-like of shape (rows,)
    confidence_level : float, default=0.9
    groups : array-like of shape (rows,), optional
        The groups within which the level is to hold, as in `fit`. They do not shape the folds.
    clusters : array-like of shape (rows,), optional
        Such as a patient for each row. Whole clusters are held out, and the model is fitted with `clusters`.
    time : array-like of shape (rows,), optional
        Numbers or dates. There are then no folds: the later half of the rows is predicted from earlier ones only.
        "adaptive CP" is `AdaptiveConformal`, which learns as it goes, and the other methods are fitted once.
    folds : int, default=5
    max_rows : int or None, default=1000
        The most rows to predict; None is all. The others are still learnt from.
    random_state : int, RandomState or None, default=0
        Seeds the folds, and any model whose own `random_state` is None.

    Returns
    -------
    pandas.DataFrame
        A row for each measure and method ("full CP", "split CP"). `coverage` has its 95% interval in
        `coverage_low` and `coverage_high`. `mean_size` and `median_size` count a set's labels or measure an interval's
        width. `rows` were predicted, and all the folds took `seconds`.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from exactcp import FullConformalClassifier
    >>> from exactcp.measures import KNN
    >>> X, y = load_iris(return_X_y=True)
    >>> found = evaluate(FullConformalClassifier(KNN()), X, y)
    >>> found[["coverage", "mean_size"]].round(2)  # doctest: +NORMALIZE_WHITESPACE
                      coverage  mean_size
    measure method
    KNN     full CP       0.93       0.93
            split CP      0.93       1.04
    """
    exact_significance(confidence_level)
    X = own_rows(X)
    n = count_rows(X)
    targets = _read_targets(y, n)
    estimators = _named(_default_model(y, targets) if model is None else model, random_state)
    if not is_regressor(next(iter(estimators.values()))):
        targets = check_labels(targets)
    members = None if groups is None else read_groups(groups, n).to_numpy()
    if time is not None:
        if clusters is not None:
            raise ValueError("Pass clusters or time, and not both: one asks about new clusters, the other later rows.")
        return summarise(_over_time(estimators, X, targets, read_times(time, n), confidence_level, max_rows, members))
    numbers = None if clusters is None else read_clusters(clusters, n)
    together = copies_among(X, targets, estimators.values()) if numbers is None else numbers
    drawn, about = draw_folds(n, folds, max_rows, random_state, together), {"clusters": numbers, "together": together}
    return summarise(compare(estimators, X, targets, drawn, confidence_level, groups=members, **about))


def read_clusters(clusters: Any, n: int) -> Ints:
    names, numbers = np.unique(group_numbers(read_without_gaps(clusters, n, "clusters")), return_inverse=True)
    check_several(len(names))
    return numbers


def _over_time(
    estimators: dict[str, Any], X: Any, y: np.ndarray, times: Ints, level: float, max_rows: int | None, groups: Any
) -> Outcomes:
    fold, outcomes = latest_fold(times, max_rows), {}
    for name, estimator in estimators.items():
        if not isinstance(innermost(estimator), InductiveEstimator):
            outcomes[name, ADAPTIVE] = walk_forward(estimator, X, y, times, fold, level, groups=groups)[0]
        outcomes |= compare({name: estimator}, X, y, [fold], level, groups=groups, together=periods(times, fold))
    return outcomes


def _read_targets(y: ArrayLike, n: int) -> np.ndarray:
    column = read_column(y)
    if column.shape != (n,):
        raise ValueError(f"y must have one value for each of the {n:,} rows of X; got the shape {column.shape}.")
    if pd.isna(column).any():
        raise ValueError(f"y has a gap at position {pd.isna(column).argmax()}. Leave out such rows.")
    return column


def _default_model(y: Any, targets: np.ndarray) -> Any:
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype) or _are_labels(targets):
        return FullConformalClassifier()
    return FullConformalRegressor()


def _are_labels(y: np.ndarray) -> bool:
    if pd.api.types.infer_dtype(y) not in ("integer", "floating", "mixed-integer-float", "decimal"):
        return True
    values = np.unique(y.astype(np.float64))
    if (values != values.round()).any():
        return False
    if len(values) <= min(_FEW_VALUES, max(2, len(y) / 2)):
        return True
    if np.ptp(values) + 1 == len(values) or len(values) < len(y) / 10:
        raise ValueError(
            f"y has {len(values):,} different whole numbers in {len(y):,} rows, which could be classes or quantities. "
            "Name the model: FullConformalClassifier() or FullConformalRegressor()."
        )
    return False


def _named(model: Any, random_state: Any) -> dict[str, Any]:
    """Return seeded copies of the estimators, by the names given or else by that of the measure."""
    given = list(model.values()) if isinstance(model, Mapping) else [model]
    for estimator in map(innermost, given):
        if not isinstance(estimator, ConformalClassifier | ConformalRegressor):
            raise ValueError(
                "model must be a conformal classifier or regressor, such as FullConformalClassifier(Auto()), "
                f"a Pipeline or search around one, a dict of them, or None; got {estimator!r}."
            )
    if len({is_regressor(estimator) for estimator in given}) != 1:
        raise ValueError("model must hold at least one estimator, and either classifiers or regressors alone.")
    copies = [clone(each) for each in given]
    for estimator in map(innermost, copies):
        if estimator.random_state is None:
            estimator.set_params(random_state=random_state)
    if isinstance(model, Mapping):
        return dict(zip(model, copies, strict=True))
    kind = type(estimator._measure)
    return {kind.__name__: copies[0]}

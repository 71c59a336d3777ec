"""`evaluate`: how well does this work on my table?"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from exactcp._arrays import Ints
from exactcp._checks import refusing_sample_weight
from exactcp._conformal.levels import exact_significance
from exactcp._estimators.base import measure_of
from exactcp._estimators.classification import ConformalClassifier
from exactcp._estimators.full_classifier import FullConformalClassifier
from exactcp._estimators.full_regressor import FullConformalRegressor
from exactcp._estimators.label_order import in_order_of
from exactcp._estimators.labels import (
    check_labels,
    check_several,
    group_numbers,
    read_column,
    read_groups,
    read_weights,
    read_without_gaps,
)
from exactcp._estimators.regression import ConformalRegressor
from exactcp._evaluation.comparison import Outcomes, summarise
from exactcp._evaluation.folds import FOLDS, MAX_ROWS
from exactcp._evaluation.forecasters import can_forecast, forecasters_like, reads_any_table, with_time_column
from exactcp._evaluation.forward import latest_fold, periods, read_times
from exactcp._evaluation.trials import LATER, NEW_IDS, Trials, Tried, if_possible
from exactcp._forecast.forecaster import ConformalForecaster
from exactcp._forecast.layout import as_frame
from exactcp._frames.cells import kind_of
from exactcp._frames.dependence import is_id_name, repeating_id
from exactcp._frames.ids import cluster_numbers
from exactcp._frames.rows import as_pandas, count_rows, own_rows
from exactcp._frames.tasks import task_of_whole_numbers
from exactcp._frames.timelines import time_of
from exactcp._unwrap import innermost


@refusing_sample_weight
def evaluate(
    model: Any,
    X: Any,
    y: ArrayLike,
    confidence_level: float = 0.9,
    *,
    groups: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    clusters: ArrayLike | None = None,
    time: ArrayLike | None = None,
    horizon: int | None = None,
    folds: int = FOLDS,
    max_rows: int | None = MAX_ROWS,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Cross-validate coverage and size on a table, beside split conformal prediction with the same measure.

    The rows are dealt at random into folds, and each fold is predicted by a copy of the model fitted on the
    others. Coverage is ``#{i : y_i in set_i} / rows``. A label that a fold's training rows lack is a miss.
    Copies of a row that cannot be chance share its fold. Random folds flatter a table with an id that repeats, or
    with a date. In a frame, such columns are found as the command finds them, and new ids and later rows are tried too.
    Those of a regressor are forecast: a `ConformalForecaster` with its settings is fitted at up to three past origins,
    and answers the steps that follow each.

    Parameters
    ----------
    model : conformal classifier or regressor, ConformalForecaster, dict of them by name, or None
        It is not changed. A classifier or regressor may end a Pipeline or be tuned by a search. A forecaster is
        only backtested, and has its own `time`.
        None is full conformal prediction with `Auto` for labels, and with `AutoResidual` for
        quantities; where `y` could be either, name the model.
    X : table of shape (rows, columns)
        Anything that the model takes. For None that includes frames with categories and gaps.
    y : array-like of shape (rows,)
    confidence_level : float, default=0.9
    groups : array-like of shape (rows,), optional
        The groups within which the level is to hold, as in `fit`. They do not shape the folds.
    weights : array-like of shape (rows,), optional
        As in `fit`. They also weigh the held-out rows, so that the figures are for the population that they stand for.
    clusters : array-like of shape (rows,), optional
        Such as a patient for each row. Whole clusters are held out, and the model is fitted with `clusters`.
    time : array-like of shape (rows,), optional
        Numbers or dates. There are then no folds: the later half of the rows is predicted from earlier ones only.
        "adaptive CP" is `AdaptiveConformal`, which learns as it goes, and the other methods are fitted once.
        A regressor on a frame is also backtested as a forecaster.
    horizon : int, optional
        How many steps are forecast from each origin. None is a forecaster's own `horizon`, or a tenth of the times.
    folds : int, default=5
    max_rows : int or None, default=1000
        The most rows to predict; None is all. The others are still learnt from.
    random_state : int, RandomState or None, default=0
        Seeds the folds, and any model whose own `random_state` is None.

    Returns
    -------
    pandas.DataFrame
        A row for each measure and method: "full CP", "split CP", and those of other trials, such as "forecast".
        `coverage` has its 95% interval in `coverage_low` and `coverage_high`. `mean_size` and `median_size` count a
        set's labels or measure an interval's width. `rows` were predicted, and all the folds took `seconds`.
        `coverage_size_1` to `coverage_size_5` are the coverage in each fifth of the rows by width, from the narrowest,
        or that of the sets with one to five or more labels. Equal widths share a fifth, and one without rows is NaN.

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
    first = next(iter(estimators.values()))
    if _kind_of_model(first) == "classifier":
        targets = in_order_of(y, check_labels(targets))
    members = None if groups is None else read_groups(groups, n).to_numpy()
    shares = None if weights is None else read_weights(weights, n)
    trials = Trials(estimators, X, targets, confidence_level, folds, max_rows, random_state, members, shares)
    if _kind_of_model(first) == "forecaster":
        _refuse_for_forecasters(weights=weights, clusters=clusters, time=time)
        return summarise(_of_forecasters(trials, first.horizon if horizon is None else horizon))
    if horizon is not None and (weights is not None or not can_forecast(estimators, X)):
        raise ValueError(
            "horizon is for forecasts, which need a frame, no weights, and a ConformalForecaster or a regressor "
            "with one of the library's measures, outside any Pipeline or search."
        )
    if time is not None:
        if clusters is not None:
            raise ValueError("Pass clusters or time, and not both: one asks about new clusters, the other later rows.")
        if weights is not None:
            raise ValueError("Pass weights or time, and not both: with a time, rows are weighed by their age.")
        tried = Tried(outcomes=_over_time(trials, read_times(time, n)))
        if can_forecast(estimators, X):
            frame, column = with_time_column(X, time)
            # The rows of the stream stay in front, whichever method leads.
            tried = tried.also(_with_forecasts(trials, tried, frame, column, horizon).outcomes)
        return summarise(tried.outcomes)
    columns = _named_columns(X)
    name = time_of(pd.DataFrame(columns))
    if horizon is not None and name is None:
        raise ValueError("horizon needs a time, but X has no column of dates or years without gaps. Pass time= too.")
    if clusters is None:
        tried = _with_any_ids(trials, trials.of_random_rows(), columns)
    else:
        tried = trials.of_clusters(read_clusters(clusters, n))
    if name is None:
        return summarise(tried.outcomes)
    if weights is None and can_forecast(estimators, X):
        return summarise(_with_forecasts(trials, tried, as_pandas(X), name, horizon).outcomes)
    return summarise(if_possible(LATER, tried, trials.with_later_rows, name, read_times(columns[name], n)).outcomes)


def _refuse_for_forecasters(**given: Any) -> None:
    for name, value in given.items():
        if value is not None:
            raise ValueError(f"A ConformalForecaster takes no {name} here. Its own time and series name columns of X.")


def _of_forecasters(trials: Trials, horizon: int | None) -> Outcomes:
    frame = as_frame(trials.X)
    return trials.backtested(trials.estimators, frame, trials.origins(trials.estimators, frame, horizon))


def _with_forecasts(trials: Trials, tried: Tried, frame: pd.DataFrame, time: str, horizon: int | None) -> Tried:
    """Only a horizon asks for forecasts. Without one, a table that cannot be forecast keeps its other figures."""
    forecasters = forecasters_like(trials.estimators, time, horizon)
    if horizon is None:
        return if_possible(LATER, tried, trials.with_forecasts, forecasters, frame, None)
    return trials.with_forecasts(tried, forecasters, frame, horizon, is_asked=True)


def _named_columns(X: Any) -> dict[str, pd.Series]:
    frame = as_pandas(X)
    if not isinstance(frame, pd.DataFrame):
        return {}
    # A cell that is a list, say, is for the user's own model to read.
    return {name: cells for name, cells in frame.items() if isinstance(name, str) and kind_of(cells)}


def _with_any_ids(trials: Trials, tried: Tried, columns: dict[str, pd.Series]) -> Tried:
    name = repeating_id({name: cells for name, cells in columns.items() if is_id_name(name)})
    if name is None:
        return tried
    clusters = cluster_numbers(group_numbers(columns[name]))
    are_ours = all(map(reads_any_table, trials.estimators.values()))
    without_id = as_pandas(trials.X).drop(columns=name) if are_ours and len(columns) > 1 else trials.X
    tried = if_possible(NEW_IDS, tried, trials.with_new_ids, without_id, clusters)
    return if_possible(NEW_IDS, tried, trials.with_new_ids_as_fitted, clusters)


def read_clusters(clusters: Any, n: int) -> Ints:
    names, numbers = np.unique(group_numbers(read_without_gaps(clusters, n, "clusters")), return_inverse=True)
    check_several(len(names))
    return numbers


def _over_time(trials: Trials, times: Ints) -> Outcomes:
    fold, outcomes = latest_fold(times, trials.max_rows), Outcomes()
    for name, estimator in trials.estimators.items():
        alone = replace(trials, estimators={name: estimator})
        outcomes |= alone.walked(times, fold) | alone.compared([fold], together=periods(times, fold))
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
    values, counts = np.unique(y.astype(np.float64), return_counts=True)
    if (values != values.round()).any():
        return False
    if (task := task_of_whole_numbers(values, counts)) is None:
        raise ValueError(
            f"y has {len(values):,} different whole numbers in {len(y):,} rows, which could be classes or quantities. "
            "Name the model: FullConformalClassifier() or FullConformalRegressor()."
        )
    return task == "classification"


def _named(model: Any, random_state: Any) -> dict[str, Any]:
    """Return seeded copies of the estimators, by the names given or else by that of the measure."""
    given = list(model.values()) if isinstance(model, Mapping) else [model]
    if len(set(map(_kind_of_model, given))) != 1:
        raise ValueError(
            "model must hold at least one estimator, and either classifiers or regressors alone, or forecasters alone."
        )
    copies = [clone(each) for each in given]
    for estimator in map(innermost, copies):
        if estimator.random_state is None:
            estimator.set_params(random_state=random_state)
    if isinstance(model, Mapping):
        return dict(zip(model, copies, strict=True))
    namesake = estimator if isinstance(estimator, ConformalForecaster) else measure_of(estimator)
    return {type(namesake).__name__: copies[0]}


def _kind_of_model(model: Any) -> str:
    if isinstance(model, ConformalForecaster):
        return "forecaster"
    estimator = innermost(model)
    if isinstance(estimator, ConformalClassifier):
        return "classifier"
    if isinstance(estimator, ConformalRegressor):
        return "regressor"
    raise ValueError(
        "model must be a conformal classifier or regressor, such as FullConformalClassifier(Auto()), a Pipeline or "
        f"search around one, a ConformalForecaster, a dict of them, or None; got {estimator!r}."
    )

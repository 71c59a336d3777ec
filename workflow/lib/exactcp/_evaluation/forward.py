"""Evaluation over time: the latest rows are held out, and each is predicted from earlier ones only."""

import math
import warnings
from collections.abc import Callable, Collection
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from exactcp._adaptive.conformal import AdaptiveConformal
from exactcp._arrays import Floats, Ints
from exactcp._checks import TableWarning
from exactcp._estimators.label_order import classes_of
from exactcp._estimators.labels import read_without_gaps
from exactcp._evaluation.folds import Fold, Outcome, check_most_rows
from exactcp._frames.cells import kind_of
from exactcp._frames.rows import take_rows
from exactcp._frames.schema import DATE, DURATION, NUMBER
from exactcp._frames.times import in_days
from exactcp._unwrap import estimator_of, fitted_copy, transformed


def read_times(time: Any, n_rows: int) -> Ints:
    """Return the rank of each row's time among the distinct ones."""
    column = read_without_gaps(time, n_rows, "time")
    if (kind := kind_of(column)) not in (NUMBER, DATE, DURATION):
        raise ValueError(f"time must hold numbers or dates; got {column.tolist()[:3]}. Convert text with to_datetime.")
    return np.unique(column.to_numpy() if kind == NUMBER else in_days(column), return_inverse=True)[1]


def latest_fold(times: Ints, max_rows: int | None) -> Fold:
    """Return the rows in the order of time, with the later half held out, or the last `max_rows`.

    No time is on both sides. Where the last one alone has too many rows, a random sample of them is held out.
    """
    check_most_rows(max_rows)
    if not times.any():
        raise ValueError("All rows have the same time, so none can be predicted from earlier ones.")
    order, most = np.argsort(times, kind="stable"), min(max_rows or len(times), len(times) // 2)
    start = times[order].searchsorted(min(times[order[-most - 1]] + 1, times.max()))
    later = order[start:]
    return Fold(order[:start], later[np.sort(np.random.default_rng(0).permutation(len(later))[: max_rows or None])])


def periods(times: Ints, fold: Fold) -> Ints:
    """Number runs of about √T of the T held-out rows. Rows of one run tend to be missed together."""
    numbers = np.zeros(len(times), np.intp)
    numbers[fold.test] = np.arange(len(fold.test)) // math.isqrt(len(fold.test))
    return numbers


def walk_forward(
    estimator: Any,
    X: Any,
    y: np.ndarray,
    times: Ints,
    fold: Fold,
    level: float,
    *,
    groups: np.ndarray | None = None,
    details: Collection[str] = (),
    report: Callable[[int], object] = lambda rows: None,
) -> tuple[Outcome, AdaptiveConformal]:
    """Answer the rows of each time together, and then learn them. Return also the stream as it ends."""
    start, (train, test) = perf_counter(), fold
    model = fitted_copy(estimator, take_rows(X, train), y[train], groups=None if groups is None else groups[train])
    stream, later = AdaptiveConformal(estimator_of(model), level), transformed(model, take_rows(X, test))
    classes, answers, predictions, unseen = pd.Index(classes_of(y)), list[Floats](), [], []
    with warnings.catch_warnings():
        # A category is new at some time, but not to the user.
        warnings.simplefilter("ignore", TableWarning)
        for places in np.split(np.arange(len(test)), np.flatnonzero(np.diff(times[test])) + 1):
            rows, truth = take_rows(later, places), y[test[places]]
            within = None if groups is None else groups[test[places]]
            if is_regressor(estimator):
                answers.append(stream.predict_interval(rows, within))
                unseen.append(np.zeros(len(places), bool))
            else:
                answers.append(np.zeros((len(places), len(classes)), bool))
                answers[-1][:, classes.get_indexer(stream.classes_)] = stream.predict_set(rows, within)
                unseen.append(~np.isin(truth, stream.classes_))
            predictions += [stream.predict(rows, within)] if "prediction" in details else []
            stream.update(rows, truth, within)
            report(len(places))
    found = np.concatenate(answers), stream.covered_, stream.sizes_, np.concatenate(unseen)
    prediction = np.concatenate(predictions) if predictions else None
    return Outcome(test, *found, prediction, None, perf_counter() - start, worth=1.0), stream

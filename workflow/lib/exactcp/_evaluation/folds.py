"""Cross-validation that keeps each held-out row's answer."""

import warnings
from collections.abc import Callable, Collection
from dataclasses import dataclass
from numbers import Integral
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_regressor
from sklearn.utils import check_random_state

from exactcp._arrays import Bools, Floats, Ints, weighted_mean
from exactcp._checks import TableWarning
from exactcp._estimators.base import fitted_of
from exactcp._estimators.label_order import classes_of
from exactcp._estimators.split_fit import SplitFit
from exactcp._evaluation.chance import TiedErrors, fall_short, worth_in_clusters, worth_of_a_row
from exactcp._frames.rows import take_rows
from exactcp._unwrap import estimator_of, fitted_copy

FOLDS = 5
MAX_ROWS = 1000


class Fold(NamedTuple):
    train: Ints
    test: Ints


@dataclass(frozen=True)
class Outcome:
    """What one estimator said of the held-out rows. Every array has an entry for each of `rows`."""

    rows: Ints  # positions in the table
    answer: Any  # sets, with a column for each label of the whole table, or intervals
    covered: Bools
    size: Floats
    unseen: Bools  # the row's label was in none of its training rows
    prediction: Any
    p: Any  # of the true label or target
    seconds: float
    worth: float  # of each row, in independent rows
    weights: Floats | None = None  # with which the rows stand for another population
    steps: Ints | None = None  # how far ahead each row was forecast
    tied: TiedErrors | None = None
    importances: pd.Series | None = None  # of the last fold's model

    @property
    def coverage(self) -> float:
        return weighted_mean(self.covered, self.weights)

    @property
    def mean_size(self) -> float:
        return weighted_mean(self.size, self.weights)

    @property
    def median_size(self) -> float:
        if self.weights is None:
            return float(np.median(self.size))
        return float(np.quantile(self.size, 0.5, weights=self.weights, method="inverted_cdf"))

    def worth_within(self, rows: Bools) -> float:
        """In a part of a backtest, each row shares its luck with fewer others."""
        return self.worth if self.tied is None else self.tied.worth(self.covered, rows)

    def falls_short(self, level: float) -> bool:
        return bool(fall_short(self.coverage * len(self.rows), len(self.rows), level, self.worth)[0])


def check_most_rows(max_rows: int | None) -> None:
    if max_rows is not None and (not isinstance(max_rows, Integral) or max_rows < 1):
        raise ValueError(f"The most rows to predict must be a whole number from 1; got {max_rows!r}.")


def draw_folds(
    n: int, folds: int = FOLDS, max_rows: int | None = MAX_ROWS, random_state: Any = 0, together: Ints | None = None
) -> list[Fold]:
    """Return as many of the folds as it takes to hold out `max_rows` rows, or all of them.

    They are not stratified: a held-out row must be exchangeable with the rows that it is predicted from. Rows that
    have one number in `together`, which counts from 0, share a fold.
    """
    if not isinstance(folds, Integral) or folds < 2:
        raise ValueError(f"The number of folds must be a whole number from 2; got {folds!r}.")
    check_most_rows(max_rows)
    count, what = (n, "rows") if together is None else (int(together.max()) + 1, "clusters")
    if count < folds:
        raise ValueError(f"{folds} folds need at least {folds} {what}, and the table has {count}.")
    left, drawn, rng = max_rows or n, [], check_random_state(random_state)
    for part in np.array_split(rng.permutation(count), folds):
        if left:
            held_out = part[:left] if together is None else rng.permutation(np.flatnonzero(np.isin(together, part)))
            drawn.append(Fold(np.delete(np.arange(n), held_out), np.sort(held_out[:left])))
            left -= len(drawn[-1].test)
    return drawn


def cross_validate(
    estimator: Any,
    X: Any,
    y: np.ndarray,
    folds: list[Fold],
    level: float,
    *,
    groups: np.ndarray | None = None,
    weights: Floats | None = None,
    clusters: Ints | None = None,
    together: Ints | None = None,
    details: Collection[str] = (),
    report: Callable[[int], object] = lambda rows: None,
) -> Outcome:
    """Fit a copy of the estimator for each fold. `report` counts the rows done.

    `clusters` go to the fit, and rows with one number in `together` share their luck.
    A regressor's "prediction" and "p" each take another pass, so they are left None unless `details` names them.
    So are the "importances" of a measure that has them.
    """

    def about(rows: Ints, **more: Any) -> dict[str, Any]:
        given = {"groups": groups, "weights": weights, **more}
        return {name: values[rows] for name, values in given.items() if values is not None}

    start, parts, ranked = perf_counter(), [], list[float]()
    classes = None if is_regressor(estimator) else classes_of(y)
    for number, (train, test) in enumerate(folds, 1):
        rows, truth = take_rows(X, test), y[test]
        try:
            with warnings.catch_warnings():
                # A rare category is new to some fold, but not to the user.
                warnings.simplefilter("ignore", TableWarning)
                model = fitted_copy(estimator, take_rows(X, train), y[train], **about(train, clusters=clusters))
                if classes is None:
                    parts.append(_intervals(model, rows, truth.astype(np.float64), level, details, about(test)))
                else:
                    parts.append(_sets(model, rows, truth, classes, level, about(test)))
        except ValueError as error:
            # The error counts the fold's rows and classes, which are not the table's.
            raise ValueError(f"Within fold {number}, which learns from {len(train):,} rows: {error}") from error
        ranked.append(_worth_of_ranked(estimator_of(model)))
        report(len(test))
    joined: dict[str, Any] = {"prediction": None, "p": None}
    joined |= {field: np.concatenate([part[field] for part in parts]) for field in parts[0]}
    if "importances" in details:
        joined["importances"] = getattr(model, "feature_importances_", None)
    tested = np.concatenate([fold.test for fold in folds])
    if together is None:
        worth = worth_of_a_row(folds, ranked)
    else:
        worth = worth_in_clusters(joined["covered"], together[tested], [len(fold.test) for fold in folds], ranked)
    if weights is not None:
        joined["weights"] = held_out = weights[tested]
        if not held_out.any():
            raise ValueError("The weights of the held-out rows are all zero.")
        worth *= held_out.mean() ** 2 / np.mean(held_out**2)
    return Outcome(tested, seconds=perf_counter() - start, worth=worth, **joined)


def _worth_of_ranked(estimator: Any) -> float:
    """Return how many independent examples a new row is ranked among. The rows of a cluster count as one."""
    fitted = fitted_of(estimator)
    if isinstance(fitted, SplitFit) and fitted.calibration is not None and fitted.calibration.clusters is not None:
        return len(np.unique(fitted.calibration.clusters))
    return estimator.effective_size_


def _sets(
    model: Any, X: Any, truth: np.ndarray, classes: np.ndarray, level: float, options: dict[str, Any]
) -> dict[str, Any]:
    result = model.predict_all(X, level, **options)
    # A label that the training rows lack has no column: it is in no set, and its p-value counts as 0.
    labels = pd.Index(classes)
    known, true = labels.get_indexer(model.classes_), labels.get_indexer(truth)
    sets, p = np.zeros((len(truth), len(classes)), dtype=bool), np.zeros((len(truth), len(classes)))
    sets[:, known], p[:, known] = result.set, result.p
    rows = np.arange(len(truth))
    return {
        "answer": sets,
        "covered": sets[rows, true],
        "size": sets.sum(axis=1).astype(np.float64),
        "unseen": ~np.isin(true, known),
        "prediction": result.label,
        "p": p[rows, true],
    }


def _intervals(
    model: Any, X: Any, truth: Floats, level: float, details: Collection[str], options: dict[str, Any]
) -> dict[str, Any]:
    found = judged_intervals(model.predict_interval(X, level, **options), truth)
    if "prediction" in details:
        found["prediction"] = model.predict(X, **options)
    if "p" in details:
        found["p"] = model.predict_p(X, truth, **options)
    return found


def judged_intervals(intervals: Floats, truth: Floats) -> dict[str, Any]:
    """Return the fields of an `Outcome` that the intervals settle."""
    lower, upper = intervals.T
    return {
        "answer": intervals,
        "covered": (lower <= truth) & (truth <= upper),
        "size": np.fmax(upper - lower, 0),
        "unseen": np.zeros(len(truth), dtype=bool),
    }

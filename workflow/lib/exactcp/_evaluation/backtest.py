"""Evaluation of forecasts: a fresh fit at each origin answers the steps that follow, and learns none of them."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from exactcp._arrays import Floats
from exactcp._checks import RowsWarning, TableWarning
from exactcp._evaluation.chance import TiedErrors
from exactcp._evaluation.folds import Fold, Outcome, judged_intervals
from exactcp._evaluation.origins import Origins
from exactcp._frames.rows import take_rows


def backtest(
    forecaster: Any,
    X: pd.DataFrame,
    y: np.ndarray,
    origins: Origins,
    level: float,
    *,
    groups: np.ndarray | None = None,
    report: Callable[[int], object] = lambda rows: None,
) -> Outcome:
    """Fit a copy of the forecaster at each origin. `report` counts the rows done."""
    start, parts = perf_counter(), []
    for fold in origins.folds:
        try:
            parts.append(_forecasts(forecaster, X, y, fold, level, groups))
        except ValueError as error:
            # The error counts the rows up to the origin, which are not the table's.
            raise ValueError(f"At the origin that has {len(fold.train):,} rows to learn from: {error}") from error
        report(len(fold.test))
    joined: dict[str, Any] = {field: np.concatenate([part[field] for part in parts]) for field in parts[0]}
    tested = np.concatenate([fold.test for fold in origins.folds])
    outcome = Outcome(tested, p=None, seconds=perf_counter() - start, worth=1.0, **joined)
    return with_worth_in_time(outcome, y, origins)


def _forecasts(
    forecaster: Any, X: pd.DataFrame, y: np.ndarray, fold: Fold, level: float, groups: np.ndarray | None
) -> dict[str, Any]:
    past_groups, later_groups = (None, None) if groups is None else (groups[fold.train], groups[fold.test])
    later = take_rows(X, fold.test)
    with warnings.catch_warnings():
        # These speak of a history that was cut short here. What that costs shows in the widths.
        warnings.simplefilter("ignore", TableWarning)
        warnings.simplefilter("ignore", RowsWarning)
        fitted = clone(forecaster).fit(take_rows(X, fold.train), y[fold.train], groups=past_groups)
        answers = fitted.predict_frame(later, level, groups=later_groups)
    found = judged_intervals(answers[["lower", "upper"]].to_numpy(), y[fold.test].astype(np.float64))
    return found | {"prediction": answers.prediction.to_numpy(), "steps": fitted.steps_ahead(later)}


def with_worth_in_time(outcome: Outcome, y: np.ndarray, origins: Origins) -> Outcome:
    """Return an outcome of the origins' folds, with a worth that allows for errors that go together."""
    errors = _in_widths(y[outcome.rows].astype(np.float64) - outcome.prediction, outcome.size)
    tied = TiedErrors(errors, origins.ties(), origins.numbers, [len(fold.train) for fold in origins.folds])
    return replace(outcome, tied=tied, worth=tied.worth(outcome.covered, np.ones(len(errors), dtype=bool)))


def _in_widths(errors: Floats, widths: Floats) -> Floats:
    """Cut off at one width, so that no wild target speaks for all."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.nan_to_num(errors / widths).clip(-1, 1)

"""Run methods on a split, and judge them all in the same way."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from time import process_time
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

from exactcp.metrics import coverage
from exactcp_studies.efficiency.data import Split
from exactcp_studies.efficiency.fifths import coverage_by_fifth
from exactcp_studies.jobs import progress

LEVEL = 0.9
_LARGE_FROM, _MOST_CATEGORIES = 3000, 50


class Method(NamedTuple):
    # Fits and predicts. Returns intervals, or sets with a column for each label of the training rows, in order.
    predict: Callable[[Split], NDArray[Any]]
    reads_raw_table: bool = False


def run_trials(methods: Mapping[str, Method], splits: Sequence[Split], label: str) -> pd.DataFrame:
    """Return the rows of `run_methods` for each split."""
    found = []
    with progress(label, "splits", len(splits)) as state:
        for split in splits:
            found.append(run_methods(methods, split))
            state.done += 1
    return pd.concat(found, ignore_index=True)


def run_methods(methods: Mapping[str, Method], split: Split) -> pd.DataFrame:
    """Return a row for each method: its mean size, coverage, coverage by fifth, and CPU time on one thread."""
    rows = []
    with threadpool_limits(1):
        numbers = encoded(split)
        sureness = _largest_probabilities(numbers) if split.task == "classification" else None
        for name, method in methods.items():
            start = process_time()
            answer = method.predict(split if method.reads_raw_table else numbers)
            seconds = process_time() - start
            covered, sizes = judge(answer, split)
            predictions = _midpoints(answer) if sureness is None else sureness
            rows.append(
                {
                    "table": split.table,
                    "task": split.task,
                    "n": len(split.y_train),
                    "split": split.number,
                    "method": name,
                    "test_rows": len(covered),
                    "size": sizes.mean(),
                    "coverage": covered.mean(),
                    **coverage_by_fifth(covered, "prediction", predictions),
                    **coverage_by_fifth(covered, "size", sizes),
                    "cpu_seconds": seconds,
                }
            )
    return pd.DataFrame(rows)


def judge(answer: NDArray[Any], split: Split) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return whether each test row is covered, and its size. A label that the training rows lack is a miss."""
    if split.task == "classification":
        return coverage(split.y_test, answer, np.unique(split.y_train), average=False), answer.sum(axis=1)
    # Quantile regression can cross its ends. Such an interval is empty.
    lower, upper = answer.T
    return (lower <= split.y_test) & (split.y_test <= upper), np.fmax(upper - lower, 0)


def encoded(split: Split) -> Split:
    """Apply the usual encoding, learnt from the training rows: median fills with markers, scaling and one-hot."""
    numbers = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), StandardScaler())
    # On a large table, a column for each of thousands of categories would fill the memory.
    most = _MOST_CATEGORIES if len(split.X_train) >= _LARGE_FROM else None
    categories = OneHotEncoder(handle_unknown="ignore", sparse_output=False, max_categories=most)
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        (categories, make_column_selector(dtype_exclude="number")),
    )
    return replace(split, X_train=encoder.fit_transform(split.X_train), X_test=encoder.transform(split.X_test))


def linear_model(task: str) -> Any:
    return RidgeCV(np.logspace(-4, 4, 17)) if task == "regression" else LogisticRegression(max_iter=1000)


def _midpoints(intervals: NDArray[np.float64]) -> NDArray[np.float64]:
    """They stand in for point predictions. The whole line has none, and its NaN sorts last."""
    with np.errstate(invalid="ignore"):
        return intervals.mean(axis=1)


def _largest_probabilities(numbers: Split) -> NDArray[np.float64]:
    """A set has no midpoint, so one linear model ranks the rows for all methods."""
    model = linear_model(numbers.task).fit(numbers.X_train, numbers.y_train)
    return model.predict_proba(numbers.X_test).max(axis=1)

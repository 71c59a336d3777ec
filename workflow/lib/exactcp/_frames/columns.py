"""The columns that an estimator was fitted on, and the checks that later rows must pass."""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from exactcp._arrays import Bools, Floats
from exactcp._checks import check_magnitude
from exactcp._frames.categories import Categories, Keys
from exactcp._frames.cells import as_table, kinds_of, read_cells
from exactcp._frames.rows import as_pandas, count_rows, own_rows, unmasked
from exactcp._frames.schema import CATEGORY, DATE, DURATION, EMPTY, NUMBER
from exactcp._frames.times import in_days
from exactcp._jit.simd import aligned_copy

Reads = Literal["numbers", "table", "anything"]

_RAW_TABLE_ADVICE = "For a table with categories, dates or gaps, pass encode=True or use the measure Auto."


@dataclass(frozen=True)
class Columns:
    reads: Reads
    count: int | None  # None where rows have no columns, as texts do
    names: Any = None
    kinds: tuple[str, ...] = ()  # of a raw table, or of numbers among which are times
    keys: Keys = field(default_factory=dict)  # the spelling key of each category that has been read
    target_is_time: bool = False
    label_order: Any = None  # the categories of y, if it came as an ordered categorical
    categories: dict[int, Categories] = field(default_factory=dict)  # of the examples that the measure is fitted on

    @classmethod
    def of(cls, X: Any, reads: Reads, owner: str) -> tuple[Self, Any]:
        """Return the columns of training rows, and a copy of the rows as a measure that `reads` so takes them."""
        kinds: tuple[str, ...] = ()
        keys: Keys = {}
        if reads == "anything":
            rows = own_rows(X)
        elif reads == "table":
            table = as_table(as_pandas(X))
            rows, keys = read_cells(table, kinds := kinds_of(table, [EMPTY] * table.shape[1]))
        else:
            numbers, kinds = _numbers(X)
            rows = aligned_copy(numbers)
        count = rows.shape[1] if len(rows.shape) > 1 else None
        if count == 0:
            raise ValueError(f"X has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required.")
        noted = _stand_in(owner)
        validate_data(noted, as_pandas(X), skip_check_array=True, ensure_2d=False)
        columns = cls(reads, count, getattr(noted, "feature_names_in_", None), kinds, keys)
        return columns, columns._checked(rows, owner)

    @property
    def categorical(self) -> Bools | None:
        return np.equal(self.kinds, CATEGORY) if self.reads == "table" else None

    def with_categories_of(self, rows: Any) -> Self:
        positions = [position for position, kind in enumerate(self.kinds) if kind == CATEGORY]
        return replace(self, categories={position: Categories(rows[:, position], self.keys) for position in positions})

    def without(self, position: int) -> Self:
        """Return the columns less one. Their categories are yet to be counted."""
        return replace(
            self,
            count=None if self.count is None else self.count - 1,
            names=None if self.names is None else np.delete(self.names, position),
            kinds=self.kinds[:position] + self.kinds[position + 1 :],
            categories={},
        )

    def means_the_same(self, other: Self) -> bool:
        ours, theirs = ({place: each.respelt for place, each in side.categories.items()} for side in (self, other))
        return ours == theirs

    def standard(self, rows: Any) -> Any:
        """Return rows as a measure gets them: with one spelling for each category, and gaps in columns of no kind."""
        if not self.categories and EMPTY not in self.kinds:
            return rows
        rows = np.where(np.equal(self.kinds, EMPTY), np.nan, rows)
        for position, categories in self.categories.items():
            rows[:, position] = categories.standard(rows[:, position], self.keys)
        return rows

    def read(self, X: Any, owner: str, warn_of_new: bool = False) -> tuple[Self, Any]:
        """Return the columns with what later rows add to them, and those rows in the form of the training rows.

        The rows may be X itself, so must not be changed.
        """
        is_plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2
        # scikit-learn's checks take longer than the prediction of a row, and pass such an array anyway.
        if self.reads == "numbers" and is_plain and self.names is None:
            return self, self._checked(X, owner)
        frame = as_pandas(X)
        self._check_names(frame, owner)
        if self.reads == "anything":
            return self, self._checked(own_rows(X), owner)
        if self.reads == "numbers":
            rows, kinds = _numbers(frame)
            rows = self._checked(rows, owner)
            for position, kind in enumerate(kinds):
                if kind not in (NUMBER, fitted := self.kinds[position] if self.kinds else NUMBER):
                    raise ValueError(f"Column {position} of X held {fitted}s in fit, but now has {kind}s.")
            return self, rows
        self._check_count(table := as_table(frame), owner)
        rows, keys = read_cells(table, kinds := kinds_of(table, self.kinds))
        for position, categories in self.categories.items():
            categories.check(table.iloc[:, position], rows[:, position], keys, warn_of_new)
        known = self.keys if keys.keys() <= self.keys.keys() else {**self.keys, **keys}
        return replace(self, kinds=kinds, keys=known), self._checked(rows, owner)

    def _checked(self, rows: Any, owner: str) -> Any:
        self._check_count(rows, owner)
        if count_rows(rows) == 0:
            raise ValueError("X has no rows.")
        if self.reads != "numbers":
            return rows
        check_magnitude("X", rows, _RAW_TABLE_ADVICE)
        # Compiled loops want this layout, but never write to the rows.
        return np.require(rows, requirements=["C", "W", "A"])

    def _check_count(self, rows: Any, owner: str) -> None:
        if self.count is not None and len(rows.shape) < 2:
            raise ValueError(f"X must have rows of {self.count} features; got a 1D array. Reshape your data.")
        if self.count is not None and rows.shape[1] != self.count:
            raise ValueError(
                f"X has {rows.shape[1]} features, but {owner} is expecting {self.count} features as input."
            )

    def _check_names(self, X: Any, owner: str) -> None:
        fitted = _stand_in(owner)
        if self.names is not None:
            fitted.feature_names_in_, given, expected = self.names, list(getattr(X, "columns", ())), list(self.names)
            if given != expected and set(given) == set(expected) and len(given) == len(expected):
                raise ValueError(
                    "The feature names should match those that were passed during fit.\n"
                    "Feature names must be in the same order as they were in fit.\n"
                    f"Expected {expected}, got {given}."
                )
        validate_data(fitted, X, reset=False, skip_check_array=True, ensure_2d=False)


_STAND_INS: dict[str, type] = {}


def _stand_in(owner: str) -> Any:
    """Return a blank estimator of this name. scikit-learn's checks write to it, and name it in their messages."""
    if owner not in _STAND_INS:
        _STAND_INS[owner] = type(owner, (BaseEstimator,), {})
    return _STAND_INS[owner]()


def _numbers(X: Any) -> tuple[Floats, tuple[str, ...]]:
    """Return rows of numbers, with times as days, and the kinds of the columns if there are times among them."""
    X = unmasked(as_pandas(X))
    if isinstance(X, list | tuple) and len(X) and np.asarray(X[0]).dtype.kind in "Mm":
        X = np.asarray(X)
    if isinstance(X, np.ndarray) and X.dtype.kind in "Mm" and X.ndim == 2:
        X = pd.DataFrame(X)
    dtypes = list(X.dtypes.items()) if isinstance(X, pd.DataFrame) else []
    times = tuple(DATE if dtype.kind == "M" else DURATION for _, dtype in dtypes if dtype.kind in "Mm")
    others = [name for name, dtype in dtypes if dtype.kind not in "biufc"]
    refusal = ValueError(f"The columns {others} of X do not hold numbers. {_RAW_TABLE_ADVICE}")
    if times:
        # Days beside other units call for scaling, which `encode` does.
        if len(times) < len(dtypes):
            raise refusal
        X = np.column_stack([in_days(column) for _, column in X.items()])
    try:
        return check_array(X, dtype=np.float64, ensure_min_samples=0, ensure_all_finite=False, input_name="X"), times
    except (TypeError, ValueError) as error:
        if others:
            raise refusal from error
        raise

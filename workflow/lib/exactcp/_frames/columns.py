"""The columns that an estimator was fitted on, and the checks that later rows must pass."""

from dataclasses import dataclass
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from exactcp._arrays import Bools, Floats
from exactcp._checks import check_magnitude
from exactcp._frames.cells import CATEGORY, as_table, kinds_of, read_cells
from exactcp._frames.rows import as_pandas, count_rows, own_rows, unmasked

Reads = Literal["numbers", "table", "anything"]

_RAW_TABLE_ADVICE = "For a table with categories, dates or gaps, pass encode=True or use the measure Auto."


@dataclass(frozen=True)
class Columns:
    reads: Reads
    count: int | None  # None where rows have no columns, as texts do
    names: Any = None
    kinds: tuple[str, ...] = ()  # of a raw table

    @classmethod
    def of(cls, X: Any, reads: Reads, owner: str) -> tuple[Self, Any]:
        """Return the columns of training rows, and a copy of the rows as a measure that `reads` so takes them."""
        kinds: tuple[str, ...]
        if reads == "anything":
            rows, kinds = own_rows(X), ()
        elif reads == "table":
            table = as_table(as_pandas(X))
            rows = read_cells(table, kinds := kinds_of(table))
        else:
            rows, kinds = np.array(_numbers(X), order="C"), ()
        count = rows.shape[1] if len(rows.shape) > 1 else None
        if count == 0:
            raise ValueError(f"X has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required.")
        noted = _stand_in(owner)
        validate_data(noted, as_pandas(X), skip_check_array=True, ensure_2d=False)
        columns = cls(reads, count, getattr(noted, "feature_names_in_", None), kinds)
        return columns, columns._checked(rows, owner)

    @property
    def categorical(self) -> Bools | None:
        return np.equal(self.kinds, CATEGORY) if self.kinds else None

    def read(self, X: Any, owner: str) -> Any:
        """Return later rows in the form of the training rows. The result may be X itself, so must not be changed."""
        is_plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2
        # scikit-learn's checks take longer than the prediction of a row, and pass such an array anyway.
        if self.reads == "numbers" and is_plain and self.names is None:
            return self._checked(X, owner)
        self._check_names(frame := as_pandas(X), owner)
        if self.reads == "table":
            table = as_table(frame)
            self._check_count(table, owner)
            return self._checked(read_cells(table, self.kinds), owner)
        return self._checked(own_rows(X) if self.reads == "anything" else _numbers(frame), owner)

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


def _numbers(X: Any) -> Floats:
    X = unmasked(as_pandas(X))
    try:
        rows = check_array(X, dtype=np.float64, ensure_min_samples=0, ensure_all_finite=False, input_name="X")
    except (ValueError, np.exceptions.DTypePromotionError) as error:
        if isinstance(X, pd.DataFrame):
            others = [name for name, dtype in X.dtypes.items() if dtype.kind not in "biufc"]
            if others:
                raise ValueError(f"The columns {others} of X do not hold numbers. {_RAW_TABLE_ADVICE}") from error
        raise
    # A missing date or duration has just become the lowest 64-bit integer.
    if rows.size and rows.min() == np.iinfo(np.int64).min:
        return np.where(pd.isna(np.asarray(X)), np.nan, rows)
    return rows

"""The columns that an estimator was fitted on, and the checks that later rows must pass."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from exactcp._arrays import Bools, Floats, Ints
from exactcp._checks import check_magnitude
from exactcp._frames.categories import Categories, Keys
from exactcp._frames.cells import as_table, kinds_of, read_cells
from exactcp._frames.rows import as_pandas, count_rows, has_columns, own_rows, unmasked
from exactcp._frames.schema import CATEGORY, DATE, DURATION, EMPTY, NUMBER
from exactcp._frames.texts import Strings, is_text, telling_cells, with_lists_joined
from exactcp._frames.times import in_days
from exactcp._frames.words import N_WORD_COLUMNS, Wording, packed, wording_of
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
    strings: dict[int, Strings] = field(default_factory=dict)  # the categorical columns that may be text
    texts: tuple[int, ...] = ()  # those of them whose words the measure is given
    numbering: Any = None  # a frame's headings, if they are whole numbers. scikit-learn takes those for no names

    @classmethod
    def of(cls, X: Any, reads: Reads, owner: str) -> tuple[Self, Any]:
        """Return the columns of training rows, and a copy of the rows as a measure that `reads` so takes them."""
        kinds: tuple[str, ...] = ()
        keys: Keys = {}
        strings: dict[int, Strings] = {}
        if reads == "anything":
            rows = own_rows(X)
        elif reads == "table":
            given = as_table(as_pandas(X))
            table, unknown = with_lists_joined(given), [EMPTY] * given.shape[1]
            rows, keys = read_cells(table, kinds := kinds_of(table, unknown))
            strings = _new_strings(given, unknown, kinds)
        else:
            numbers, kinds = _numbers(X)
            rows = aligned_copy(numbers)
        count = rows.shape[1] if len(rows.shape) > 1 else None
        if count == 0:
            raise ValueError(f"X has 0 feature(s) (shape={rows.shape}) while a minimum of 1 is required.")
        noted = _stand_in(owner)
        validate_data(noted, as_pandas(X), skip_check_array=True, ensure_2d=False)
        names = getattr(noted, "feature_names_in_", None)
        is_numbered = isinstance(X, pd.DataFrame) and X.columns.dtype.kind in "iu"
        numbering = np.array(X.columns) if is_numbered else None
        columns = cls(reads, count, names, kinds, keys, strings=strings, numbering=numbering)
        return columns, columns._checked(rows, owner)

    @property
    def categorical(self) -> Bools | None:
        return np.equal(self.kinds, CATEGORY) if self.reads == "table" else None

    @property
    def headings(self) -> Any:
        """What the user calls the columns: their names, or else their numbers."""
        if self.names is not None:
            return self.names
        return np.arange(len(self.kinds)) if self.numbering is None else self.numbering

    @property
    def dates(self) -> tuple[int, ...]:
        return tuple(position for position, kind in enumerate(self.kinds) if kind == DATE)

    def with_categories_of(self, rows: Any) -> Self:
        """Return the columns with the categories of these examples. Which of them are text is yet to be found."""
        categories, strings = {}, dict(self.strings)
        for position in [position for position, kind in enumerate(self.kinds) if kind == CATEGORY]:
            keys = self.keys_of(position, rows[:, position])
            categories[position] = Categories(rows[:, position], keys)
            if self.is_worded(position):
                # Those of other rows stay, since a file has no other record of the rows that calibrate.
                strings[position] = strings[position]._replace(wordings={**(strings[position].wordings or {}), **keys})
        return replace(self, categories=categories, strings=strings, texts=())

    def with_texts_of(self, rows: Floats, deciding: Ints | slice = slice(None)) -> Self:
        """Return the columns with the texts that the user has declared, or that the `deciding` examples show."""
        if not self.strings:
            return self
        found = [position for position, cells in self.telling_cells(rows[deciding]).items() if is_text(cells)]
        declared = [position for position, each in self.strings.items() if each.is_declared]
        newly = {position: Strings(wordings={}) for position in found if not self.is_worded(position)}
        columns = replace(self, strings=self.strings | newly).with_categories_of(rows) if newly else self
        return replace(columns, texts=tuple(sorted(found + declared)))

    def telling_cells(self, rows: Floats) -> dict[int, set[Wording]]:
        """Return what the rule for text reads of these rows, for each column that is left to it."""
        cells = {}
        for position in (position for position, each in self.strings.items() if not each.is_declared):
            name = position if self.names is None else self.names[position]
            cells[position] = telling_cells(name, rows[:, position], partial(self.wording, position))
        return cells

    def is_worded(self, position: int) -> bool:
        """Tell whether a column's cells are known by their words, and not by their spellings."""
        return position in self.strings and self.strings[position].wordings is not None

    def wording(self, position: int, number: float) -> Wording:
        known = self.strings[position].wordings or {}
        return known.get(number) or wording_of(self.keys[number])

    def keys_of(self, position: int, numbers: Floats) -> Keys:
        """Return what tells the spellings of one category among these cells of a column."""
        if not self.is_worded(position):
            return self.keys
        return {number: self.wording(position, number) for number in np.unique(numbers[~np.isnan(numbers)]).tolist()}

    def words(self, position: int, numbers: Floats) -> Floats:
        """Return the word columns of some cells of a text. A gap has gaps in them."""
        codes, distinct = pd.factorize(numbers)
        of_distinct = packed([self.wording(position, number) for number in distinct.tolist()])
        return np.vstack([of_distinct, np.full(N_WORD_COLUMNS, np.nan)])[codes]

    def without(self, position: int) -> Self:
        """Return the columns less one. Their categories are yet to be counted."""
        return replace(
            self,
            count=None if self.count is None else self.count - 1,
            names=None if self.names is None else np.delete(self.names, position),
            numbering=None if self.numbering is None else np.delete(self.numbering, position),
            kinds=self.kinds[:position] + self.kinds[position + 1 :],
            categories={},
            strings={place - (place > position): each for place, each in self.strings.items() if place != position},
            texts=(),
        )

    def means_the_same(self, other: Self) -> bool:
        ours, theirs = ({place: each.respelt for place, each in side.categories.items()} for side in (self, other))
        return ours == theirs

    def standard(self, rows: Any) -> Any:
        """Return rows as a measure gets them: with one spelling for each category, and gaps in columns of no kind."""
        if not self.categories and EMPTY not in self.kinds:
            return rows
        rows = np.where(np.equal(self.kinds, EMPTY), np.nan, rows)
        for position in self.categories:
            rows[:, position] = self.standard_cells(position, rows[:, position])
        return rows

    def standard_cells(self, position: int, numbers: Floats) -> Floats:
        return self.categories[position].standard(numbers, self.keys_of(position, numbers))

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
        self._check_count(given := as_table(frame), owner)
        table = with_lists_joined(given)
        rows, keys = read_cells(table, kinds := kinds_of(table, self.kinds))
        for position, categories in self.categories.items():
            if not (self.is_worded(position) or categories.are_standard(rows[:, position])):
                categories.check(table.iloc[:, position], rows[:, position], keys, warn_of_new)
        known = self.keys if keys.keys() <= self.keys.keys() else {**self.keys, **keys}
        strings = self.strings | _new_strings(given, self.kinds, kinds)
        return replace(self, kinds=kinds, keys=known, strings=strings), self._checked(rows, owner)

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
        if has_columns(X, self.names):
            return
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


def _new_strings(table: pd.DataFrame, before: Sequence[str], kinds: Sequence[str]) -> dict[int, Strings]:
    """Return the columns that may be text, among those whose kind this table is the first to show."""
    positions = [position for position, kind in enumerate(kinds) if kind == CATEGORY != before[position]]
    found = {position: Strings.of(table.iloc[:, position]) for position in positions}
    return {position: each for position, each in found.items() if each is not None}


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

"""The fitted object: all that a fit knows. It is never changed, so whoever holds one may share it freely.

`Fitted` can be asked and reweighted. `FullFit` can also learn and forget, and `SplitFit` be calibrated. Each of those
returns a new object.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.exceptions import NotFittedError

from exactcp._arrays import Floats, Ints
from exactcp._conformal.bag import Bag
from exactcp._estimators.copies import Seen
from exactcp._estimators.departures import FEWEST_LATER_ROWS, KnownIds, LatestTime, warn_of_new_gaps
from exactcp._estimators.draw import Draw
from exactcp._estimators.examples import Asked, Examples
from exactcp._estimators.labels import group_numbers, read_groups, read_weights
from exactcp._estimators.query import Query
from exactcp._estimators.settings import Settings
from exactcp._estimators.source import Source
from exactcp._estimators.unfamiliar import Familiar
from exactcp._estimators.with_copies import WithCopies
from exactcp._frames.columns import Columns
from exactcp._frames.rows import as_pandas, count_rows, has_columns
from exactcp._recent import Recent
from exactcp.measures._base import Encoder


class WorkedOut(Recent):
    """An explained answer alone needs five entries, which must not push each other out."""

    size = 8


@dataclass(frozen=True, kw_only=True)
class Fitted(ABC):
    settings: Settings
    columns: Columns
    examples: Examples  # those that the measure is given, with any that the draw leaves out
    encoder: Encoder  # from rows as read to the points of `bag` and `model`
    bag: Bag  # what the measure is fitted on
    draw: Draw  # among the `compared` examples
    model: Any = None  # None until a split fit is calibrated
    strata: Any = None  # the `Strata` of the examples that the model scores, once there is a model
    seen: Seen | None = None  # if a copy of an example is never ruled out
    source: Source | None = None  # if the command has read the examples from a file
    recent: WorkedOut = field(default_factory=WorkedOut)  # from these examples for earlier calls

    @property
    @abstractmethod
    def compared(self) -> Examples | None:
        """The examples of which a new row is ranked among some or all."""

    @property
    @abstractmethod
    def parts(self) -> list[Examples]:
        """Every set of examples whose rows are at hand."""

    @property
    @abstractmethod
    def taught(self) -> Any:
        """What the model can store of what it has learnt, or None."""

    @property
    @abstractmethod
    def fixed_measure(self) -> Any:
        """What scores a row with no help from the compared examples, or None if every example is needed."""

    @property
    @abstractmethod
    def candidates(self) -> pd.DataFrame | None:
        """How each of the models does that the measure has chosen from, if it has."""

    @abstractmethod
    def with_columns(self, columns: Columns, n_jobs: int) -> Self:
        """Return the fit that takes rows which `columns` has read. They may show an empty column's kind."""

    @property
    def classes(self) -> Any:
        return self.bag.classes

    @property
    def all_examples(self) -> Examples:
        """The `parts`, one after the other."""
        return reduce(self.settings.joined, self.parts)

    @property
    def given_positions(self) -> Ints | None:
        """Where the first of `all_examples` stood among the rows that were given, if that is known."""
        return np.arange(len(self.examples.y))

    @property
    def familiar(self) -> Familiar:
        return self.recent.get(("familiar", self.columns.kinds), lambda: Familiar(self.bag))

    def check_calibrated(self) -> None:
        if self.model is None:
            raise NotFittedError("With calibration_size=None, call calibrate(X, y) before predicting.")

    def points_of(self, X: Any) -> Any:
        """Return the user's rows as points, with no warning."""
        return self.encoder(self.settings.quietly_seen(self.columns, self.in_order(X)))

    def points(self, rows: Any) -> Any:
        """Return rows that `columns` has read as the points that `model` takes."""
        return self.encoder(self.settings.seen_rows(self.columns, rows))

    def reweighted(self, weights: Floats) -> Self:
        """Return the fit with other weights for the examples that the model scores."""
        return replace(self, strata=replace(self.strata, given_weights=weights))

    def ask(self, X: Any, groups: Any, weights: Any, n_jobs: int, promises: bool = True) -> Query:
        """Put the user's rows to the model. An answer that `promises` nothing needs neither groups nor weights."""
        fitted, asked = self.read(X, groups, weights, n_jobs, promises)
        query = fitted.query(asked, n_jobs)
        if query.unfamiliar is not None:
            warn_of_new_gaps(fitted.bag, query.unfamiliar)
        if promises:
            fitted._warn_of_new_ids(asked.rows)
            fitted._warn_of_later_rows(asked.rows)
        return query

    def read(self, X: Any, groups: Any, weights: Any, n_jobs: int, promises: bool = True) -> tuple[Self, Asked]:
        """Return the fit that takes the user's rows, and those rows as it reads them."""
        self.check_calibrated()
        if groups is None and self.strata.groups is not None and promises:
            raise ValueError("The examples have groups, so pass groups for the rows to predict too.")
        weights = self._weights_to_ask_with(weights, promises)

        columns, rows = self.columns.read(self.in_order(X), self.settings.task.owner, warn_of_new=True)
        fitted = self.with_columns(columns, n_jobs)
        names = None if groups is None else read_groups(groups, count_rows(rows))
        numbers = None if names is None else group_numbers(names)
        weights = None if weights is None else read_weights(weights, count_rows(rows))
        return fitted, Asked(rows, numbers, weights, names)

    def query(self, asked: Asked, n_jobs: int) -> Query:
        points = self.points(asked.rows)
        familiar = self.familiar if self.settings.measure._widens else None
        parts = self.settings, self.draw, self.strata, self.model, self.bag, asked, points, n_jobs, familiar
        return Query(*parts) if self.seen is None else WithCopies(*parts, self.seen)

    def in_order(self, X: Any) -> Any:
        """The command chose the columns of its fits and their order, so a caller need not know either."""
        if self.source is None or self.columns.names is None or has_columns(X, self.columns.names):
            return X
        frame = as_pandas(X)
        has_all = set(self.columns.names) <= set(getattr(frame, "columns", ()))
        return frame[self.columns.names] if has_all else X

    def _weights_to_ask_with(self, weights: Any, promises: bool) -> Any:
        known = (self.compared or self.examples).weights
        if known is None and weights is not None:
            raise ValueError("weights is given, but the examples have none. Pass weights to fit or calibrate too.")
        if known is None or weights is not None:
            return weights
        if promises:
            raise ValueError("The examples have weights, so pass weights for the rows to predict too.")
        return known.mean()

    def _warn_of_new_ids(self, rows: Any) -> None:
        known = self.recent.get("ids", lambda: KnownIds.of(self.columns, self.parts))
        if known is not None:
            known.warn_of_new(self.columns, rows)

    def _warn_of_later_rows(self, rows: Any) -> None:
        remedy = self.settings.task.for_later_rows
        if remedy is None or count_rows(rows) < FEWEST_LATER_ROWS:
            return
        latest = self.recent.get("time", lambda: LatestTime.of(self.columns, self.parts))
        if latest is not None:
            latest.warn_of_later(rows, remedy)

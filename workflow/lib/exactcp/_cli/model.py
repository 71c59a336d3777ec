"""What the commands learn from a table: a model for the rows of known ids, and one for those of new ids."""

from argparse import Namespace
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from exactcp._adaptive.conformal import AdaptiveConformal
from exactcp._arrays import Bools, Floats
from exactcp._cli import shared, timeline
from exactcp._cli.terminal import Tell, progress
from exactcp._estimators.copies import Seen
from exactcp._frames.schema import Column, Schema
from exactcp._tabular import LoadedTable


@dataclass
class TableModel:
    schema: Schema
    ids: NDArray | None  # of the training rows, if they share some
    clusters: Any  # a number for each of those
    last_time: float | None
    of_known_ids: Any = None  # an estimator or, for rows in time, a stream. Without ids, it answers all rows
    of_new_ids: Any = None

    @classmethod
    def blank(cls, train: LoadedTable) -> Self:
        clusters = None if train.ids is None else train.clusters
        return cls(train, train.ids, clusters, None if train.times is None else float(train.times.max()))

    @property
    def stream(self) -> AdaptiveConformal | None:
        return self.of_known_ids if isinstance(self.of_known_ids, AdaptiveConformal) else None

    @property
    def estimator(self) -> Any:
        """The one for known ids, or that inside its stream."""
        return self.of_known_ids if self.stream is None else self.stream._present().model

    def are_new(self, table: LoadedTable) -> Bools:
        if self.ids is None or table.ids is None:
            return np.full(len(table.row_numbers), self.ids is not None)
        return ~pd.Index(table.ids).isin(set(self.ids) - {""})

    def fit_for_known_ids(
        self, estimator: Any, train: LoadedTable, options: Namespace, tell: Tell, weights: Floats | None = None
    ) -> None:
        X = shared.features(train, options)
        if train.times is None:
            with progress("Learning"):
                self.of_known_ids = clone(estimator).fit(X, train.y, train.groups, weights=weights)
        else:
            self.of_known_ids = timeline.start(estimator, X, train, options.level, tell)
        self._tell_of_copies(tell)

    def fit_for_new_ids(
        self, estimator: Any, train: LoadedTable, options: Namespace, weights: Floats | None = None
    ) -> None:
        X = shared.features(train.without_id(), options)
        with progress("Learning"):
            self.of_new_ids = clone(estimator).fit(X, train.y, train.groups, weights=weights, clusters=train.clusters)

    def learn(self, more: LoadedTable, options: Namespace, tell: Tell) -> None:
        X = shared.features(more, options)
        if self._has_all(X, more.y):
            tell(
                f"warning: the model had every row of {more.source} already. Rows that stand twice weaken its guarantee"
            )
        if self.stream is None:
            with progress("Learning"):
                self.of_known_ids.partial_fit(X, more.y, groups=more.groups)
        else:
            self.last_time = timeline.go_on(self.stream, X, more, self.last_time, tell)
        self._tell_of_copies(tell)
        if self.ids is not None and more.ids is not None:
            known = {each: number for each, number in zip(self.ids, self.clusters, strict=True) if each}
            clusters = np.array(list(map(known.get, more.ids, self.clusters.max() + 1 + more.clusters)))
            X = shared.features(more.without_id(), options)
            with progress("Learning"):
                self.of_new_ids.partial_fit(X, more.y, groups=more.groups, clusters=clusters)
            self.ids, self.clusters = np.append(self.ids, more.ids), np.append(self.clusters, clusters)
        columns = [_counting(column, more.values.get(column.name)) for column in self.schema.columns]
        group = self.schema.group and _counting(self.schema.group, more.groups)
        self.schema = replace(self.schema, columns=columns, group=group)

    def _has_all(self, X: Any, y: Any) -> bool:
        state = self.estimator._state
        seen = Seen.of(state.examples.X, state.examples.y).outcomes(state.columns.read(X, "the model")[1])
        return all(outcome in seen.get(row, ()) for row, outcome in enumerate(y))

    def _tell_of_copies(self, tell: Tell) -> None:
        if (members := self.estimator._state.members) is not None:
            n_copies = self.estimator.n_examples_ - len(members)
            tell(f"{n_copies:,} rows are copies of others, beyond chance, and are left out")


def _counting(column: Column, cells: Any) -> Column:
    """Return a column that knows the categories of some more cells too."""
    if column.kind != "category" or cells is None:
        return column
    return replace(column, spellings=dict(Counter(column.spellings) + Counter(pd.Series(cells).dropna())))


def learnt_and_new(estimator: Any, X: Any, names: list[str]) -> list[pd.DataFrame]:
    """Return the estimator's examples and the rows of X, coded alike. A saved model has the former in no other form."""
    state = estimator._fitted()
    columns, rows = state.columns.read(X, type(estimator).__name__)
    kinds = {name: "category" for name, kind in zip(names, columns.kinds, strict=False) if kind == "category"}
    return [pd.DataFrame(columns.standard(part), columns=names).astype(kinds) for part in (state.examples.X, rows)]

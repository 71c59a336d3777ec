"""What the commands learn from a table: a model for the rows of known ids, and one for those of new ids."""

from argparse import Namespace
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from exactcp._adaptive.conformal import AdaptiveConformal
from exactcp._arrays import Floats, Ints
from exactcp._cli import shared, timeline
from exactcp._cli.terminal import Tell, progress
from exactcp._estimators.copies import Copies, Seen
from exactcp._estimators.ids import for_new_clusters
from exactcp._frames.dependence import repeating_id
from exactcp._frames.ids import count_mates, hashed_ids
from exactcp._frames.schema import Column, Schema
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import listed, quoted


@dataclass
class TableModel:
    """Both models have their examples in the order of the `id_columns`."""

    schema: Schema
    last_time: float | None
    #: The hashes in each column that may hold an id, whether that repeats yet or not. NaN where it was not read.
    id_columns: dict[str, Floats] = field(default_factory=dict)
    of_known_ids: Any = None  # an estimator or, for rows in time, a stream. Without ids, it answers all rows
    of_new_ids: Any = None

    @classmethod
    def blank(cls, train: LoadedTable, to_update: bool = False) -> Self:
        if to_update:
            id_columns = {name: hashed_ids(cells) for name, cells in train.id_cells.items()}
        else:
            id_columns = {} if train.ids is None else {str(train.cluster): train.ids}
        return cls(train, None if train.times is None else float(train.times.max()), id_columns)

    @property
    def stream(self) -> AdaptiveConformal | None:
        return self.of_known_ids if isinstance(self.of_known_ids, AdaptiveConformal) else None

    @property
    def estimator(self) -> Any:
        """The one for known ids, or that inside its stream."""
        return self.of_known_ids if self.stream is None else self.stream._present().model

    @property
    def ids(self) -> Floats | None:
        """Those of the examples, if they share some."""
        return None if self.schema.cluster is None else self.id_columns[self.schema.cluster]

    def mates(self, table: LoadedTable) -> Ints:
        """Return for each row how many examples have its id."""
        if self.ids is None or table.ids is None:
            return np.zeros(len(table.row_numbers), np.intp)
        return count_mates(table.ids, self.ids)

    def are_new(self, table: LoadedTable) -> np.ndarray:
        return (self.mates(table) == 0) & (self.ids is not None)

    def fit_for_known_ids(
        self, estimator: Any, train: LoadedTable, options: Namespace, tell: Tell, weights: Floats | None = None
    ) -> None:
        X = shared.features(train, options)
        if train.times is None:
            with progress("Learning"):
                self.of_known_ids = clone(estimator).fit(X, train.y, train.groups, weights=weights)
        else:
            self.of_known_ids, order = timeline.start(estimator, X, train, options.level, tell)
            self.id_columns = {name: ids[order] for name, ids in self.id_columns.items()}
        self._tell_of_copies(tell)

    def fit_for_new_ids(
        self, estimator: Any, train: LoadedTable, options: Namespace, weights: Floats | None = None
    ) -> None:
        """Fit it from the model for known ids, or from the table if no row needs that one."""
        if self.of_known_ids is not None:
            self.refit_for_new_ids()
            return
        X = shared.features(train.without_id(), options)
        with progress("Learning"):
            self.of_new_ids = clone(estimator).fit(X, train.y, train.groups, weights=weights, clusters=train.clusters)

    def refit_for_new_ids(self) -> None:
        features, name = self.schema.features, self.schema.cluster
        position = features.index(name) if name in features and len(features) > 1 else None
        with progress("Learning"):
            self.of_new_ids = None if self.ids is None else for_new_clusters(self.estimator, self.ids, position)

    def learn(self, more: LoadedTable, options: Namespace, tell: Tell) -> None:
        X = shared.features(more, options)
        order: Ints = np.arange(len(more.row_numbers))
        if self._has_all(X, more.y):
            tell(
                f"warning: the model had every row of {more.source} already. Rows that stand twice weaken its guarantee"
            )
        labels = self.schema.labels
        if labels and (new_labels := np.setdiff1d(np.asarray(more.y), labels).tolist()):
            tell(f"warning: {more.source} brings the new label(s) {listed(new_labels)}, beside {listed(labels)}")
        if self.stream is None:
            with progress("Learning"):
                self.of_known_ids.partial_fit(X, more.y, groups=more.groups)
        else:
            order = timeline.go_on(self.stream, X, more, self.last_time, tell)
            self.last_time = float(np.max(np.asarray(more.times)))
        self._tell_of_copies(tell)
        self._learn_ids(more, order, is_settled=options.cluster is not None, tell=tell)
        columns = [_counting(column, more.values.get(column.name)) for column in self.schema.columns]
        group = self.schema.group and _counting(self.schema.group, more.groups)
        self.schema = replace(self.schema, columns=columns, group=group)

    def _learn_ids(self, more: LoadedTable, order: Ints, is_settled: bool, tell: Tell) -> None:
        """Look for the id in all rows, as one fit on them would, unless the user has named it."""
        for name, ids in self.id_columns.items():
            added = hashed_ids(more.id_cells[name])[order] if name in more.id_cells else np.full(len(order), np.nan)
            self.id_columns[name] = np.append(ids, added)
        before = self.schema.cluster
        if not is_settled:
            found = repeating_id({name: pd.Series(ids[ids >= 0]) for name, ids in self.id_columns.items()})
            self.schema = replace(self.schema, cluster=found)
        self.refit_for_new_ids()
        if self.ids is None or self.schema.cluster == before:
            return
        tell(f"the rows now share values of {quoted(str(self.schema.cluster))}, so a new one counts as a new cluster")
        if n_unread := int(np.isnan(self.ids).sum()):
            tell(f"{n_unread:,} rows were learnt without that id, and cannot serve new ones. To use them, fit again")

    def _has_all(self, X: Any, y: Any) -> bool:
        state = self.estimator._state
        seen = Seen.of(state.examples.X, state.examples.y).outcomes(state.columns.read(X, "the model")[1])
        return all(outcome in seen.get(row, ()) for row, outcome in enumerate(y))

    def _tell_of_copies(self, tell: Tell) -> None:
        """Say how many copies there are, and which option settles what they are."""
        state = self.estimator._state
        if state.settings.copies != "auto":
            if state.n_copies:
                tell(f"{state.n_copies:,} rows are copies of others, and are left out")
        elif state.n_copies:
            said = f"{state.n_copies:,} rows are copies of others, beyond chance, and are left out"
            if state.seen.twin_weight is None:
                tell(f"{said}. If they are independent rows that happen to be equal, add --copies keep")
            else:
                tell(f"{said}. The features fix the target here, so a row with known features gets theirs")
        elif n_copies := Copies.among(state.examples.X, state.bag.y, state.examples.groups).n_rows:
            tell(f"{n_copies:,} rows are copies of others, and are kept. If a join has made them, add --copies drop")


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

"""What the commands learn from a table: a model for the rows of known ids, one for new ids, and one for later rows."""

from argparse import Namespace
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone

from exactcp._adaptive.conformal import AdaptiveConformal
from exactcp._arrays import Bools, Floats, Ints
from exactcp._cli import shared, stream
from exactcp._cli.history import History
from exactcp._cli.terminal import Tell, progress
from exactcp._estimators.base import fitted_of
from exactcp._estimators.ids import ByIds, for_new_clusters
from exactcp._estimators.source import Source
from exactcp._frames.dependence import repeating_id
from exactcp._frames.ids import hashed_ids
from exactcp._frames.schema import Column, Schema
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import listed, quoted


@dataclass
class TableModel:
    """The models have their examples in the order of the source's ids. One that no row needs may be None."""

    source: Source
    history: History
    of_known_ids: Any = None  # an estimator or, for classes in time, a stream, which answers new ids too
    of_new_ids: Any = None

    @classmethod
    def blank(cls, train: LoadedTable, options: Namespace, options_to_save: dict[str, Any] | None = None) -> Self:
        """A model that is to be saved keeps each column that may hold an id, whether that repeats yet or not."""
        id_columns = {}
        if options_to_save is not None:
            id_columns = {name: hashed_ids(cells) for name, cells in train.id_cells.items()}
        elif train.ids is not None:
            id_columns = {str(train.cluster): train.ids}
        source = Source(
            train,
            options_to_save or {},
            id_columns=id_columns,
            row_numbers=train.row_numbers.astype(np.float64),
            updates=np.zeros(len(train.row_numbers)),
        )
        if train.task == "regression":
            series = {name: hashed_ids(cells) for name, cells in train.series_cells.items()}
            source = replace(source, times=train.times, series=series)
        elif train.times is not None:
            source = replace(source, last_time=float(train.times.max()))
        return cls(source, History.of_table(train, options, hides_ids=True))

    @property
    def schema(self) -> Schema:
        return self.source.schema

    @property
    def is_stream(self) -> bool:
        return self.source.last_time is not None

    @property
    def forecaster(self) -> Any:
        return self.source.forecaster

    @property
    def stream(self) -> AdaptiveConformal | None:
        return self.of_known_ids if isinstance(self.of_known_ids, AdaptiveConformal) else None

    @property
    def estimator(self) -> Any:
        """The one for known ids, or a copy of that inside its stream."""
        return self.of_known_ids if self.stream is None else self.stream.model_

    def by_ids(self) -> ByIds | None:
        """Return what answers each row by its id, if the examples share some."""
        if self.source.ids is None:
            return None
        return ByIds(str(self.schema.cluster), self.source.ids, self._id_position, self.estimator, self.of_new_ids)

    def are_new(self, table: LoadedTable) -> Bools:
        by_ids = self.by_ids()
        n_rows = len(table.row_numbers)
        return np.zeros(n_rows, bool) if by_ids is None else by_ids.are_new(table.ids, n_rows)

    def fit_for_known_ids(
        self, estimator: Any, train: LoadedTable, options: Namespace, tell: Tell, weights: Floats | None = None
    ) -> None:
        X = shared.features(train, options)
        if not self.is_stream:
            with progress("Learning"):
                self.of_known_ids = clone(estimator).fit(X, train.y, train.groups, weights=weights)
        else:
            self.of_known_ids, order = stream.start(estimator, X, train, options.level, tell)
            self.source = self.source.mapped(lambda values: values[order])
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
        self.of_new_ids = None
        if self.source.ids is not None and not self.is_stream:
            with progress("Learning"):
                lessons = self.source.of_new_ids
                self.of_new_ids = for_new_clusters(self.estimator, self.source.ids, self._id_position, lessons)

    def fit_for_later_rows(self, options: Namespace) -> None:
        self.source = replace(self.source, forecaster=shared.fitted_forecaster(self.history, options))

    def fit_again_for(self, later: LoadedTable, others: LoadedTable, options: Namespace) -> None:
        """Fit what a saved model lacks for these rows."""
        if len(later.row_numbers) and self.forecaster is None:
            self.fit_for_later_rows(options)
        if self.are_new(others).any():
            self.refit_for_new_ids()

    def learn(self, more: LoadedTable, options: Namespace, tell: Tell) -> None:
        X = shared.features(more, options)
        self._warn_of_surprises(X, more, tell)
        last_time = self.source.last_time
        order: Ints = np.arange(len(more.row_numbers))
        if self.stream is None:
            with progress("Learning"):
                self.of_known_ids.partial_fit(X, more.y, groups=more.groups)
        else:
            order = stream.go_on(self.stream, X, more, last_time)
            last_time = float(np.max(np.asarray(more.times)))
        self._tell_of_copies(tell)

        id_columns = {name: np.append(ids, _ids_in(more, name)[order]) for name, ids in self.source.id_columns.items()}
        before = self.schema.cluster
        # The id is looked for in all rows, as one fit on them would, unless the user has named it.
        cluster = before
        if options.cluster is None:
            cluster = repeating_id({name: pd.Series(ids[ids >= 0]) for name, ids in id_columns.items()})
        schema = replace(_counting_categories(self.schema, more), cluster=cluster)
        times = None if self.source.times is None else np.append(self.source.times, np.asarray(more.times))
        series = {name: np.append(old, hashed_ids(more.series_cells[name])) for name, old in self.source.series.items()}
        self.source = Source(
            schema,
            self.source.options,
            last_time,
            id_columns,
            times=times,
            series=series,
            row_numbers=np.append(self.source.row_numbers, more.row_numbers[order]),
            updates=np.append(self.source.updates, np.full(len(order), self.source.last_update + 1)),
        )
        self.history = History.of_model(fitted_of(self.estimator), self.source, options)
        self.refit_for_new_ids()
        if options.time and self.history.time is not None:
            self.fit_for_later_rows(options)
        if cluster != before:
            self._tell_of_new_id(tell)

    @property
    def _id_position(self) -> int | None:
        """Where the id stands among the features, if it does and is not the only one."""
        features, name = self.schema.features, self.schema.cluster
        return features.index(name) if name in features and len(features) > 1 else None

    def _warn_of_surprises(self, X: Any, more: LoadedTable, tell: Tell) -> None:
        if fitted_of(self.estimator).has_all(X, more.y):
            tell(
                f"warning: the model had every row of {more.source} already. Rows that stand twice weaken its guarantee"
            )
        labels = self.schema.labels
        new_labels = np.setdiff1d(np.asarray(more.y), labels).tolist() if labels else []
        if new_labels:
            tell(f"warning: {more.source} brings the new label(s) {listed(new_labels)}, beside {listed(labels)}")

    def _tell_of_new_id(self, tell: Tell) -> None:
        if self.source.ids is None or self.is_stream:
            return
        tell(f"the rows now share values of {quoted(str(self.schema.cluster))}, so a new one counts as a new cluster")
        n_unread = int(np.isnan(self.source.ids).sum())
        if n_unread:
            tell(f"{n_unread:,} rows were learnt without that id, and cannot serve new ones. To use them, fit again")

    def _tell_of_copies(self, tell: Tell) -> None:
        """Say how many copies there are, and which option settles what they are."""
        fitted = fitted_of(self.estimator)
        n_left_out = fitted.draw.n_copies
        said = f"{n_left_out:,} rows are copies of others"
        if fitted.settings.copies != "auto":
            if n_left_out:
                tell(f"{said}, and are left out")
        elif n_left_out:
            if fitted.seen.twin_weight is None:
                advice = "If they are independent rows that happen to be equal, add --copies keep"
            else:
                advice = "The features fix the target here, so a row with known features gets theirs"
            tell(f"{said}, beyond chance, and are left out. {advice}")
        elif n_kept := fitted.copies.n_rows:
            tell(f"{n_kept:,} rows are copies of others, and are kept. If a join has made them, add --copies drop")


def _ids_in(table: LoadedTable, name: str) -> Floats:
    if name not in table.id_cells:
        return np.full(len(table.row_numbers), np.nan)
    return hashed_ids(table.id_cells[name])


def _counting_categories(schema: Schema, more: LoadedTable) -> Schema:
    """Return a schema that knows the categories of another table too."""
    columns = [_counting(column, more.values.get(column.name)) for column in schema.columns]
    group = None if schema.group is None else _counting(schema.group, more.groups)
    return replace(schema, columns=columns, group=group)


def _counting(column: Column, cells: Any) -> Column:
    if column.kind != "category" or cells is None:
        return column
    return replace(column, spellings=dict(Counter(column.spellings) + Counter(pd.Series(cells).dropna())))

"""The command's record of the table that a model was read from. It is a member of the archive."""

from typing import Any

import numpy as np
import pandas as pd

from exactcp._arrays import Ints
from exactcp._estimators.base import fitted_of
from exactcp._estimators.copy_signs import keys_of
from exactcp._estimators.examples import Examples
from exactcp._estimators.source import Source
from exactcp._frames.dependence import is_id_name
from exactcp._frames.ids import hashed_ids
from exactcp._frames.schema import Schema
from exactcp._storage.lessons import Record, lessons_record, restored_lessons

_PLAIN = ("options", "last_time", "id_columns", "times", "series", "forecaster", "row_numbers", "updates")


def source_record(source: Source) -> Record:
    return {
        "schema": source.schema.record(),
        "of_new_ids": None if source.of_new_ids is None else lessons_record(source.of_new_ids),
        **{name: getattr(source, name) for name in _PLAIN},
    }


def restored_source(record: Record) -> Source:
    of_new_ids = None if record["of_new_ids"] is None else restored_lessons(record["of_new_ids"])
    schema = Schema.from_record(record["schema"])
    return Source(schema, of_new_ids=of_new_ids, **{name: record[name] for name in _PLAIN})


def source_of_format_1(record: Record, examples: Examples) -> Source:
    """That format has only ids that repeat, as text in the table's order, and a whole estimator for new ids."""
    schema = Schema.from_record(record["schema"])
    options: dict[str, Any] = {"copies": "auto", "number": [], "text": [], "series": [], "horizon": None}
    options |= record["options"]
    id_columns = {}
    if not options["cluster"]:
        names = [*(column.name for column in schema.columns), *options["ignore"], *options["keep"]]
        taken = options["group"], options["time"]
        id_columns = {name: np.empty(0) for name in names if is_id_name(name) and name not in taken}
    if schema.cluster is not None:
        ids = hashed_ids(pd.Series(record["ids"]).replace("", None))
        if record["last_time"] is not None and len(ids) == len(examples.y):
            ids = ids[_places_in(fitted_of(record["of_new_ids"]).examples, examples, schema)]
        id_columns[schema.cluster] = ids
    return Source(schema, options, record["last_time"], id_columns)


def _places_in(table: Examples, stream: Examples, schema: Schema) -> Ints:
    """Return where each of a stream's examples stands in the table, which may lack the id's column."""
    X = stream.X
    if X.shape != table.X.shape:
        X = np.delete(X, schema.features.index(str(schema.cluster)), axis=1)
    ranks = np.argsort(np.lexsort([stream.y, keys_of(X)]))
    return np.lexsort([table.y, keys_of(table.X)])[ranks]

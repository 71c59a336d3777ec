"""What a fit keeps of the file that `exactcp fit` read it from, so that the commands can go on with it."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from exactcp._arrays import Floats, Ints
from exactcp._estimators.draw import Draw
from exactcp._estimators.examples import Examples
from exactcp._estimators.labels import group_numbers
from exactcp._frames.schema import Column, Schema


class Lessons(NamedTuple):
    """What a fit takes back, so that it need neither draw nor learn again."""

    draw: Draw | None = None
    taught: Any = None  # a model's `taught`


@dataclass(frozen=True)
class Source:
    schema: Schema
    options: dict[str, Any] = field(default_factory=dict)  # of the command, as plain values
    last_time: float | None = None  # if the fit is that of a stream
    #: The hashes in each column that may hold an id, for the first examples. NaN where it was not read.
    id_columns: dict[str, Floats] = field(default_factory=dict)
    of_new_ids: Lessons | None = None  # of the fit for rows of new ids, while the examples stay as they are
    times: Floats | None = None  # of the first examples, if the schema has a time and the fit is no stream's
    series: dict[str, Floats] = field(default_factory=dict)  # the hashes in those of its series that are no features
    forecaster: Any = None  # fitted on the first examples. It is only a cache
    #: Where each of the first examples stood in its file, and which update added it: 0 is the fit. NaN if not known.
    row_numbers: Floats = field(default_factory=lambda: np.empty(0))
    updates: Floats = field(default_factory=lambda: np.empty(0))

    @property
    def ids(self) -> Floats | None:
        """Those of the examples, if they share some."""
        return None if self.schema.cluster is None else self.id_columns[self.schema.cluster]

    @property
    def last_update(self) -> int:
        return int(np.fmax.reduce(self.updates, initial=0))

    def keeping(self, kept: Ints, examples: Examples, names: Any) -> Self:
        """Return the source of these examples, which were at `kept`. Nothing is left of the others."""
        cells = {} if names is None else dict(zip(names, examples.X.T, strict=False))
        columns = [_recounted(column, cells.get(column.name)) for column in self.schema.columns]
        group = None if self.schema.group is None else _recounted(self.schema.group, examples.groups)
        schema = replace(self.schema, columns=columns, group=group, labels=[])
        return replace(
            self.mapped(lambda values: values[kept[kept < len(values)]]),
            schema=schema,
            of_new_ids=None,
            forecaster=None,
        )

    def mapped(self, change: Callable[[Floats], Floats]) -> Self:
        """Return the source with a change to each array that has a value for an example."""
        return replace(
            self,
            id_columns={name: change(ids) for name, ids in self.id_columns.items()},
            times=None if self.times is None else change(self.times),
            series={name: change(hashes) for name, hashes in self.series.items()},
            row_numbers=change(self.row_numbers),
            updates=change(self.updates),
        )


def _recounted(column: Column, numbers: Floats | None) -> Column:
    """Return a column that knows just the categories among these numbers."""
    if numbers is None or not column.spellings:
        return replace(column, gaps=0, spellings={})
    counts = Counter(np.asarray(numbers).tolist())
    spellings = zip(column.spellings, group_numbers(pd.Series(list(column.spellings))).tolist(), strict=True)
    return replace(column, gaps=0, spellings={text: counts[number] for text, number in spellings if counts[number]})

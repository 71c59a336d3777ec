"""What the column `similar` calls an example: its kept value, or where its row stood in a table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from exactcp._arrays import Floats
from exactcp._explain.phrases import item
from exactcp._tabular import LoadedTable
from exactcp._tabular.errors import quoted

_BETWEEN = ", "


@dataclass(frozen=True)
class ExampleNames:
    """The arrays are those of a `Source`."""

    row_numbers: Floats
    updates: Floats
    train: LoadedTable | None = None  # a saved model has none

    def of(self, similar: pd.Series) -> list[str]:
        """Return the library's lists of positions as lists of names."""
        return [_BETWEEN.join(self._name(int(word)) for word in text.split(_BETWEEN) if word) for text in similar]

    @property
    def meaning(self) -> str:
        said = "'similar' names the examples by"
        if self.train is not None and self.train.kept:
            return f"{said} their {quoted(next(iter(self.train.kept)))} in {self.train.source}"
        if self.train is not None:
            return f"{said} their row numbers in {self.train.source}"
        said += " their row numbers in the table of `exactcp fit`, since a saved model holds no kept values"
        if (self.updates > 0).any():
            said += ". '14 of update 2' is row 14 of the table that the second update added"
        if np.isnan(self.row_numbers).any():
            said += ". 'example 14' is the 14th row that the model holds, and came from Python or an earlier release"
        return said

    def _name(self, position: int) -> str:
        number, update = self.row_numbers[position], self.updates[position]
        if np.isnan(number):
            return f"example {position + 1}"
        if update:
            return f"{number:.0f} of update {update:.0f}"
        if self.train is None or not self.train.kept:
            return f"{number:.0f}"

        # A stream holds its examples in another order than the table.
        row = self.train.row_numbers.searchsorted(int(number))
        text = next(iter(self.train.kept.values()))[row].as_py()
        return item(text) if text else f"row {number:.0f}"

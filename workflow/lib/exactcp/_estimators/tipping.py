"""Test rows that change which columns are text.

Without a pilot that is apart, the rule for text reads rows that are ranked. So it must read the test row too. Nearly
always no row could change what it says. One that does is answered by a fit that reads the columns as the rule then has
them, so each p-value is that of the rule on the joined bag.
"""

from collections import defaultdict
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._frames.columns import Columns
from exactcp._frames.texts import is_text, may_tip
from exactcp._frames.words import Wording


class Tipping(NamedTuple):
    cells: dict[int, set[Wording]]  # what the rule has read, of each column that one more row might tip

    @classmethod
    def of(cls, columns: Columns, rows: Floats) -> Self:
        return cls({position: cells for position, cells in columns.telling_cells(rows).items() if may_tip(cells)})

    def rows_by_texts(self, columns: Columns, rows: Floats) -> dict[tuple[int, ...], Ints]:
        """Return the positions of the rows with which the texts are others than those of `columns`."""
        found = defaultdict(list)
        for place, row in enumerate(rows if self.cells else []):
            tipped = {position for position in self.cells if self._tips(columns, position, row[position])}
            if tipped:
                found[tuple(sorted(tipped.symmetric_difference(columns.texts)))].append(place)
        return {texts: np.array(places) for texts, places in found.items()}

    def _tips(self, columns: Columns, position: int, number: float) -> bool:
        cells = self.cells[position]
        if np.isnan(number) or (cell := columns.wording(position, number)) in cells:
            return False
        return is_text(cells | {cell}) != (position in columns.texts)

"""How often each row of a stream has occurred.

Where a table has few distinct rows, each soon has many copies. Every distance to a neighbour is then 0, all scores tie,
and no change in the rows' shares can move a p-value. So a *common* row, one with many copies, is scored by their number
instead: it conforms better than every row with fewer. The number is taken in the bag with the new row in it, so this is
a nonconformity measure like any other, and the p-values stay uniform.
"""

from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Bools, Ints
from exactcp._estimators.state import Examples
from exactcp.measures._model_keys import Keys, paired_keys, row_keys

# Up to this many copies, their number is mostly noise, and the measure knows better how strange a row is.
MOST_COPIES_OF_A_RARE_ROW = 10


def example_keys(examples: Examples) -> Keys:
    """Return keys that are equal where the features, the label or target, and the group all are."""
    return reduce(paired_keys, (row_keys(part) for part in examples if part is not None))


class Copies(NamedTuple):
    keys: Keys
    counts: Ints  # of the rows with each row's key, itself included

    @classmethod
    def of(cls, keys: Keys) -> Self:
        _, kinds, counts = np.unique(keys, return_inverse=True, return_counts=True)
        return cls(keys, counts[kinds])

    def followed_by(self, key: np.uint64) -> Self:
        is_copy = self.keys == key
        return type(self)(np.append(self.keys, key), np.append(self.counts + is_copy, is_copy.sum() + 1))

    @property
    def is_common(self) -> Bools:
        return self.counts > MOST_COPIES_OF_A_RARE_ROW

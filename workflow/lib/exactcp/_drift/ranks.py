"""The smoothed p-value of each row of a stream among the earlier ones. On exchangeable rows, these are independent.

Where a table has few distinct rows, each soon has many copies. Every distance to a neighbour is then 0, all scores tie,
and no change in the rows' shares can move a p-value. So a *common* row, one with many copies, is scored by their number
instead: it conforms better than every row with fewer. The number is taken in the bag with the new row in it, so this is
a nonconformity measure like any other, and the p-values stay uniform.
"""

from dataclasses import replace
from functools import reduce
from typing import NamedTuple, Self

import numpy as np

from exactcp._arrays import Ints
from exactcp._conformal.ties import Tolerance
from exactcp._estimators.examples import Examples
from exactcp._estimators.stream import Step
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


def p_value(step: Step, copies: Copies, tau: float) -> float:
    """Return the smoothed p-value of the row that `copies` ends with."""
    fitted, n_jobs = step.fitted, step.n_jobs
    ((_, model, X, reference),) = fitted.query(step.asked, n_jobs).batches()
    scored = fitted.draw.scored
    counts = copies.counts if scored is None else copies.counts[np.append(scored, -1)]
    is_rare = counts <= MOST_COPIES_OF_A_RARE_ROW
    has_labels = fitted.classes is not None
    if is_rare[-1]:
        # No common row is as strange as a rare one.
        rare = reference if is_rare.all() else replace(reference, strata=reference.strata.only(is_rare[:-1]))
        y = np.array([step.outcome])
        tally = model.tally(X, rare, n_jobs) if has_labels else rare.tally(model.scores_at(X, y, n_jobs))
    else:
        tally = reference.tally([(-counts[None].astype(float), Tolerance(relative=0.0))])
    return float(reference.p_values(tally.at_least, tally.above, tau)[0, step.outcome if has_labels else 0])

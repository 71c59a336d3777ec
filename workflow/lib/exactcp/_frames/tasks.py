"""Whether a target of whole numbers holds the codes of classes, or counts. Python and the command both go by this."""

import numpy as np

from exactcp._arrays import Floats, Ints

FEW_VALUES = 20
# The standard deviation of the codes' shares, over their mean, up to which they are even. Counts tail off far more.
_MOST_SCATTER = 0.35


def task_of_whole_numbers(values: Floats, counts: Ints) -> str | None:
    """Codes are few, or fill a range evenly. The latter could be quantities too, so they give None."""
    if len(values) <= min(FEW_VALUES, max(2, counts.sum() / 2)):
        return "classification"
    fills_a_range = np.ptp(values) + 1 == len(values)
    # Chance alone gives a count a variance as large as its mean. Twice that is allowed.
    is_even = counts.var() <= 2 * counts.mean() + (_MOST_SCATTER * counts.mean()) ** 2
    return None if fills_a_range and is_even else "regression"

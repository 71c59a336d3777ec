"""A model's intervals at any ε, from a reference whose weights fall with age.

The proof of the long-run rate needs only two ends: a whole answer once ε is low enough, and an empty one from ε = 1.
Its bound is the same for any low end down to target − max(target, 1 − target). So an interval need not be infinite at
ε = 0. Below a *floor*, it is that of the floor, stretched about its middle by a factor that grows without limit.
"""

import numpy as np

from exactcp._arrays import Floats
from exactcp._conformal.regions import hulls
from exactcp._estimators.full_fit import FullFit
from exactcp._estimators.query import Query

# Over the target, the power of the stretch. At the floor, widths then grow with −ε about as they do just above it.
_STRETCH = 0.3
_NEAR = 1e-9


def weighted_by_age(fitted: FullFit, decay: float) -> FullFit:
    """An example's age is its place from the last of its stratum, so that a rare class or group keeps its weight."""
    strata = fitted.strata
    ages = np.empty(len(strata.y))
    ages[strata.order] = np.repeat(strata.ends[1:], np.diff(strata.ends)) - np.arange(len(ages))
    return fitted.reweighted(decay**ages)


def intervals(query: Query, epsilon: float, target: float) -> Floats:
    """An empty interval is written as the point in the middle of the narrowest one."""
    if epsilon <= (end := target - max(target, 1 - target)):
        return np.tile(query.settings.scale.clipped(np.array([-np.inf, np.inf])), (query.size, 1))
    # No p-value is below the row's own share of the weight.
    floors = (query.reference.p_values(at_least=0)[:, 0] + _NEAR).clip(target / 2, target)
    thresholds = np.empty((query.size, 1), np.int64)
    for floor in np.unique(floors).tolist():
        level = 1 - min(max(epsilon, floor), 1 - _NEAR)
        thresholds[floors == floor, 0] = query.reference.take(floors == floor).thresholds(round(level, 12))
    low, high = hulls(query.regions(thresholds))[:, 0].T
    with np.errstate(over="ignore", invalid="ignore"):
        stretch = ((floors - end) / (epsilon - end)).clip(1) ** (_STRETCH / target) * (epsilon < 1)
        added = np.nan_to_num((stretch - 1) * (high - low) / 2, posinf=np.inf, neginf=0)
    least, most = query.limits_as_given
    low, high = np.fmax(low - added, np.fmin(low, least)), np.fmin(high + added, np.fmax(high, most))
    return np.column_stack([low, np.fmax(low, high)])

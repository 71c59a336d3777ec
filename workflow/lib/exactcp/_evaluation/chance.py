"""What chance allows a share of covered rows. The rows count as independent, which in folds they nearly are."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binom, binomtest

from exactcp._arrays import Bools, Floats

FALSE_ALARMS = 0.05


def coverage_interval(covered: int, rows: int) -> tuple[float, float]:
    """Return Clopper and Pearson's 95% interval."""
    low, high = binomtest(covered, rows).proportion_ci(1 - FALSE_ALARMS)
    return float(low), float(high)


def chance_band(levels: Floats, rows: int) -> tuple[Floats, Floats]:
    """Return, for each level, the shares between which an exact predictor's coverage lies 95 times in 100."""
    low, high = binom.interval(1 - FALSE_ALARMS, rows, levels)
    return low / rows, high / rows


def fall_short(covered: ArrayLike, rows: ArrayLike, level: float) -> Bools:
    """Return which groups are covered less than chance allows, by Holm's rule.

    If every group has the level, the chance that any is picked out is at most `FALSE_ALARMS`, however many they are.
    """
    p = np.atleast_1d(binom.cdf(covered, rows, level))
    order = np.argsort(p, kind="stable")
    short = np.empty(len(p), dtype=bool)
    short[order] = np.logical_and.accumulate(p[order] <= FALSE_ALARMS / np.arange(len(p), 0, -1))
    return short

"""A straight line beside `AutoResidual`, for series that move on to values they have not had before.

`AutoResidual` picks what fills in best between the examples, and trees and kernels cannot follow a trend beyond them.
Only the stream sees that. So it averages the model's interval with that of ridge regression on the latest examples, by
exponential weights on their recent interval scores. The long-run rate asks nothing of how an interval is made.
"""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from exactcp._arrays import Floats
from exactcp._estimators.full_fit import FullFit
from exactcp.measures import AutoResidual, RidgeResidual

#: The *lead* is the log odds of the line's share. It starts here, and fades towards 0.
FIRST_LEAD = -2.0
_RATE, _MEMORY = 0.3, 0.99
_LATEST, _MOST_COLUMNS = 1000, 200


def line_of(fitted: FullFit, n_jobs: int) -> FullFit | None:
    """Return the line's fit, unless the user has named another measure or the encoded table would be wide."""
    columns = fitted.columns
    width = (columns.count or 0) + sum(len(each.counts) for each in columns.categories.values())
    if type(fitted.settings.measure) is not AutoResidual or width > _MOST_COLUMNS:
        return None
    settings = replace(fitted.settings, measure=RidgeResidual(rho=0.01), encode=True)
    latest = np.arange(max(fitted.n_examples - _LATEST, 0), fitted.n_examples)
    return FullFit.of(settings, columns, fitted.examples.take(latest), n_jobs)


def blended(own: Floats, of_line: Floats, lead: float) -> Floats:
    """Each has a row for each test row. Where one is infinite, as for a group that the line lacks, `own` stands."""
    both = (np.isfinite(own) & np.isfinite(of_line)).all(axis=-1, keepdims=True)
    return own + expit(lead) * np.subtract(of_line, own, out=np.zeros_like(own), where=both)


def lead_after(lead: float, intervals: Floats, truth: float, target: float) -> float:
    """`intervals` has the model's and the line's. A score is the width, and 2/target times the distance of a miss."""
    if not np.isfinite(intervals).all():
        return lead
    low, high = intervals.T
    own, of_line = high - low + 2 / target * np.fmax(low - truth, truth - high).clip(0)
    return float(_MEMORY * lead + _RATE * (own - of_line) / ((own + of_line) / 2 or 1))

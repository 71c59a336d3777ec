"""One row of results for some intervals."""

from typing import Any

import numpy as np

from exactcp_studies.dependence.catalogue import LEVEL
from exactcp_studies.dependence.data import Floats


def judged(method: str, intervals: Floats, y: Floats, known: Floats) -> dict[str, Any]:
    """The score is Winkler's: the width, and 2/ε times the distance of a target outside.

    One infinite end would make it infinite, so for widths and scores such an end is cut to the range of the `known`
    targets. Ends that cross make an empty interval.
    """
    lower, upper = np.where(np.isinf(intervals), intervals.clip(known.min(), known.max()), intervals).T
    widths, beyond = np.fmax(upper - lower, 0), np.fmax(intervals[:, 0] - y, y - intervals[:, 1]).clip(0)
    return {
        "method": method,
        "rows": len(y),
        "coverage": np.mean(beyond == 0),
        "width": widths.mean(),
        "median_width": np.median(np.diff(intervals)),
        "score": np.mean(widths + 2 / (1 - LEVEL) * beyond),
        "infinite": np.isinf(intervals).any(axis=1).mean(),
    }

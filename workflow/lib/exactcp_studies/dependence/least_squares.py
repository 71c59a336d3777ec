"""The three methods of Barber, Candès, Ramdas and Tibshirani (2023), whose residuals are those of a fit on all rows.

Our ridge regression leaves each example out, and never weighs its fit, so these are written out here.
"""

from collections.abc import Iterator

import numpy as np

from exactcp_studies.dependence.catalogue import ELEC2_PUBLISHED, LEVEL
from exactcp_studies.dependence.data import Floats, Stream

DECAY = 0.99


def as_published(stream: Stream, rng: np.random.Generator) -> Iterator[tuple[str, Floats]]:
    for name, decays in zip(ELEC2_PUBLISHED, [(1, 1), (DECAY, 1), (DECAY, DECAY)], strict=True):
        steps = range(stream.start, len(stream.y))
        yield name, np.array([_interval(stream.X[: n + 1], stream.y[:n], *decays, rng) for n in steps])


def _interval(X: Floats, y: Floats, of_ranks: float, of_fit: float, rng: np.random.Generator) -> list[float]:
    """The last row of X is the test row. Its weight in the fit is swapped with that of a row drawn by the ranks'."""
    ages = np.arange(len(y), -1, -1.0)
    weights, tags = of_ranks**ages / np.sum(of_ranks**ages), of_fit**ages
    swapped = [rng.choice(len(ages), p=weights), -1]
    tags[swapped] = tags[swapped[::-1]]
    # The residuals are linear in the targets: a column for those known, and one for each unit of the candidate.
    targets = np.column_stack([np.append(y, 0), ages == 0])
    known, slopes = (targets - X @ np.linalg.solve((X.T * tags) @ X, (X.T * tags) @ targets)).T
    # An example's residual is the larger between the two candidates at which it is ± the test row's.
    meetings = np.array([(sign * known[:-1] - known[-1]) / (slopes[-1] - sign * slopes[:-1]) for sign in (-1, 1)])
    ends = []
    for side in (1, -1):
        order = np.argsort(starts := (side * meetings).min(axis=0))
        ends.append(side * starts[order[np.argmax(weights[-1] + weights[order].cumsum() > 1 - LEVEL)]])
    return ends

"""Coverage and width by how far ahead the rows were forecast."""

import numpy as np

from exactcp._evaluation.by_size import BANDS
from exactcp._evaluation.folds import Outcome
from exactcp._findings.sizes import Band


def bands_by_steps(outcome: Outcome) -> list[Band]:
    """Divide the steps that have rows into runs of about equal length, from the nearest."""
    steps = np.asarray(outcome.steps)
    distinct = np.unique(steps)
    bands = []
    for run in np.array_split(distinct, min(BANDS, len(distinct))):
        name = f"{run[0]:,}" if len(run) == 1 else f"{run[0]:,} to {run[-1]:,}"
        bands.append(Band.of(name, outcome, np.isin(steps, run)))
    return bands

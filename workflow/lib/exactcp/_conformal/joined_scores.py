"""A regression model's scores at one target, counted with their ties."""

from typing import Any

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._conformal.models import RegressionModel
from exactcp._conformal.p_values import count_against
from exactcp._conformal.regions import Lines
from exactcp._conformal.scan import TOLERANCE, ScannedRegression
from exactcp._conformal.ties import compare


def tie_widths(lines: Lines) -> Floats:
    """Return how far each line of one row may lie from the row's own score and still tie with it, as in `regions`."""
    targets = lines.targets
    return targets.tolerance * (
        np.abs(lines.own) + np.abs(lines.intercepts) + abs(lines.predictions[0]) + targets.spread
    )


def count_at(model: RegressionModel, X: Any, target: float, members: Ints | None, n_jobs: int) -> tuple[int, int]:
    """Return how many examples score above the one row of X with this target, and how many above or level."""
    if isinstance(model, ScannedRegression):
        scores = model.scores(X[0], target)
        return count_against(scores[:-1] if members is None else scores[members], scores[-1], TOLERANCE)
    (stretches,) = model.stretches(X, n_jobs, np.array([target]))
    lines = next(each for each in stretches if each.low <= target < each.high).lines(model.targets, members)
    u, widths = target - model.targets.offset - lines.predictions[0], tie_widths(lines)
    above, at_least = compare(np.abs(lines.intercepts + lines.slopes * u), abs(u) - widths, abs(u) + widths)
    return int(above.sum()), int(at_least.sum())

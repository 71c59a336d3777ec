"""The scale on which a regressor works. Each is fixed and increasing, so it changes no rank among the targets."""

from collections.abc import Sequence

import numpy as np

from exactcp._arrays import Floats, Ints
from exactcp._estimators.state import Settings


class OwnScale:
    def forth(self, y: Floats) -> Floats:
        return y

    def back(self, values: Floats) -> Floats:
        return values

    def regions_back(self, rows: list[Sequence[Floats]]) -> list[Sequence[Floats]]:
        return rows

    def bounds_back(self, bounds: Floats, sides: Ints) -> Floats:
        """Return bounds in the target's own units. A side is −1 for a lower bound and 1 for an upper."""
        return bounds


class LogScale(OwnScale):
    def forth(self, y: Floats) -> Floats:
        if y.min() <= 0:
            raise ValueError(f"target_transform='log' needs positive targets, but y has {y.min():g}.")
        return np.log(y)

    def back(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.exp(values)

    def regions_back(self, rows: list[Sequence[Floats]]) -> list[Sequence[Floats]]:
        return [[self.bounds_back(region, np.array([-1, 1])) for region in row] for row in rows]

    def bounds_back(self, bounds: Floats, sides: Ints) -> Floats:
        # exp(log(y)) may miss y by a rounding error, so the ends move out by as much.
        return self.back(bounds + sides * 2.0**-51 * (np.abs(np.nan_to_num(bounds)) + 2))


def scale_of(settings: Settings) -> OwnScale:
    if settings.target_transform not in (None, "log"):
        raise ValueError(f"target_transform must be None or 'log'; got {settings.target_transform!r}.")
    return LogScale() if settings.target_transform else OwnScale()

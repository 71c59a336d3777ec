"""The scale on which a regressor works, and the range of its targets.

A scale is fixed and increasing, so it changes no rank among the targets. No target lies outside the range, so an answer
that is cut to it covers as often as before.
"""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from exactcp._arrays import Floats

UNLIMITED = (-np.inf, np.inf)
# For each transform: itself, its inverse, and the number that targets must lie above.
_TRANSFORMS: dict[Any, Any] = {
    None: (np.asarray, np.asarray, -np.inf),
    "log": (np.log, np.exp, 0),
    "log1p": (np.log1p, np.expm1, -1),
}


class TargetScale(NamedTuple):
    transform: str | None
    low: float
    high: float

    def of_examples(self, y: Floats) -> Floats:
        """Return `forth` of targets that were observed, and so must lie in the range."""
        if (self.low, self.high) != UNLIMITED and not self.holds(y).all():
            outside = y[~self.holds(y)][0]
            raise ValueError(
                f"y has {outside:.15g}, which is outside target_range=({self.low:.15g}, {self.high:.15g})."
            )
        return self.forth(y)

    def forth(self, y: Floats) -> Floats:
        if self.transform and not self.takes(y).all():
            wanted = "positive targets" if self.transform == "log" else "targets above -1"
            raise ValueError(f"target_transform={self.transform!r} needs {wanted}, but y has {y.min():g}.")
        return _TRANSFORMS[self.transform][0](y)

    def takes(self, y: Floats) -> np.ndarray:
        return y > _TRANSFORMS[self.transform][2]

    def holds(self, y: Floats) -> np.ndarray:
        """Tell which targets lie in the range."""
        return (self.low <= y) & (y <= self.high)

    def clipped(self, values: Floats) -> Floats:
        return values.clip(self.low, self.high)

    def back(self, values: Floats, sides: Any = 0) -> Floats:
        """Return values in the target's own units and range. A side is −1 for a lower bound and 1 for an upper."""
        if self.transform:
            # The inverse may miss a target by a rounding error, so bounds move out by as much.
            values = values + sides * 2.0**-51 * (np.abs(np.nan_to_num(values)) + 2)
        with np.errstate(over="ignore"):
            return self.clipped(_TRANSFORMS[self.transform][1](values))

    def regions_back(self, rows: list[Sequence[Floats]]) -> list[Sequence[Floats]]:
        return rows if self == (None, *UNLIMITED) else [list(map(self._region_back, row)) for row in rows]

    def _region_back(self, region: Floats) -> Floats:
        """A region that lies wholly outside the range becomes the nearest end of that."""
        region = type(self)(self.transform, *UNLIMITED).back(region, np.array([-1, 1]))
        inside = region[(region[:, 1] >= self.low) & (region[:, 0] <= self.high)]
        return self.clipped(inside if len(inside) else region[:1])


def checked_scale(transform: Any, target_range: Any) -> TargetScale:
    if transform not in tuple(_TRANSFORMS):
        raise ValueError(f"target_transform must be None, 'log' or 'log1p'; got {transform!r}.")
    ends = (None, None) if target_range is None else target_range
    if isinstance(ends, tuple | list | np.ndarray) and np.shape(np.array(ends, object)) == (2,):
        low, high = (unlimited if end is None else end for end, unlimited in zip(ends, UNLIMITED, strict=True))
        if isinstance(low, Real) and isinstance(high, Real) and float(low) < float(high):
            return TargetScale(transform, float(low), float(high))
    raise ValueError(
        "target_range must be a lower and a higher number, with None for no limit, such as (0, None); "
        f"got {target_range!r}."
    )

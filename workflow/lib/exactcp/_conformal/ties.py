"""What counts as a tie, for arrays and for compiled loops alike."""

from typing import Any, NamedTuple

import numpy as np

from exactcp._arrays import Floats
from exactcp._jit.compiler import shared_kernel


class Tolerance(NamedTuple):
    """Scores within `relative · |α| + absolute` of the test score α tie with it."""

    relative: float
    absolute: float | Floats = 0.0

    def band(self, scores: Floats) -> tuple[Floats, Floats]:
        margin = np.where(np.isinf(scores), 0, np.abs(scores)) * self.relative + self.absolute
        return scores - margin, scores + margin


@shared_kernel
def compare(scores: Any, low: Any, high: Any) -> tuple[Any, Any]:
    """Return whether scores lie above the test score whose band runs from `low` to `high`, and above or tied."""
    return scores > high, scores >= low

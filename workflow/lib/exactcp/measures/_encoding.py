"""The step from a caller's rows to the points that a measure's definition works on."""

import numpy as np
from numpy.typing import ArrayLike

from exactcp._arrays import Floats
from exactcp.measures._base import Measure


def encode_pair(measure: Measure, X: ArrayLike, x: ArrayLike) -> tuple[Floats, Floats]:
    """Return the points of the examples `X` and of the row `x`, after a feature map or the cosine's scaling."""
    rows = np.ascontiguousarray(X, dtype=float)
    encode = measure._encoder(rows)
    return encode(rows), encode(np.array(x, dtype=float, ndmin=2))[0]

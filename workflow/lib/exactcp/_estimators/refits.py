"""The refits behind one prediction, for a study that times a few of them in place of all."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from exactcp._arrays import Floats
from exactcp._estimators.base import fitted_of


def refits_of(estimator: Any, x: Floats) -> Sequence[Callable[[], object]]:
    """Return the refits that a fitted estimator makes to predict the row `x`: none, for most."""
    query = fitted_of(estimator).ask(np.array(x, ndmin=2), None, None, n_jobs=1, promises=False)
    _, model, points, _ = next(query.batches())
    return model.refits(points[0]) if hasattr(model, "refits") else ()

"""A random forest as a measure for regression."""

from typing import Any

import numpy as np

from exactcp._checks import check_count
from exactcp._conformal.bag import Bag
from exactcp._forest.regression import InductiveMeans, JoinedRegression, RegrownRegression
from exactcp.measures._base import RegressionMeasure
from exactcp.measures._forest import read_table


class ForestResidual(RegressionMeasure):
    """The residual of a random forest, in units of how much the targets around the example vary.

    The score is ``|y − ŷ| / (s + s₀)``. The trees that were grown without the example give ŷ, the mean target in its
    leaves, and s, the spread of the targets there. s₀ is a quarter of the mean s. So intervals are wide where the
    target is hard to predict. Cuts and spreads see the target rounded to one of a few bins, which makes the regions
    exact. The optimized form regrows only what a test row changes, and `partial_fit` and `forget` update the trees.

    It takes a raw frame, with categories, gaps, dates and any scales. The estimator's `random_state` seeds the trees.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees. At least two are grown, since an example needs one that lacks it and one that has it.

    Examples
    --------
    >>> from exactcp import FullConformalRegressor
    >>> X, y = [[i] for i in range(200)], [i % 2 * (1 if i < 100 else 10) for i in range(200)]
    >>> model = FullConformalRegressor(ForestResidual(), random_state=0).fit(X, y)
    >>> calm, noisy = (upper - lower for lower, upper in model.predict_interval([[50.5], [150.5]]))
    >>> bool(noisy > 2 * calm)
    True
    """

    _reads = "table"
    _leaves_out_copies = True

    def __init__(self, n_estimators: int = 100) -> None:
        self.n_estimators = n_estimators

    def _check(self) -> None:
        check_count("n_estimators", self.n_estimators)

    def score(self, X: Any, y: Any, x: Any, target: float) -> float:
        """Return the scaled residual of (x, target), in the forest of (X, y) and that example, with seed 0."""
        bag, row = read_table(X, x, self)
        return self._standard(bag._replace(y=np.asarray(y, float)), 1).own_score(row[None], target)

    def _standard(self, bag: Bag, n_jobs: int) -> RegrownRegression:
        return RegrownRegression(bag, self.n_estimators)

    def _optimized(self, bag: Bag, n_jobs: int) -> JoinedRegression:
        return JoinedRegression(bag, self.n_estimators, n_jobs)

    def _inductive(self, bag: Bag, n_jobs: int) -> InductiveMeans:
        return InductiveMeans(bag, self.n_estimators, n_jobs)

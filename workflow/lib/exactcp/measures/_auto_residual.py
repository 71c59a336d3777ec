"""The measure for regression that chooses its own model."""

from typing import Any

import numpy as np

from exactcp._arrays import Floats
from exactcp._choice.candidates import N_TREES
from exactcp._choice.regression import BestRegressor, ChosenRegression, target_column
from exactcp._choice.smoothers import RefittedSmoothers, Smoothers
from exactcp._choice.viewed import Viewed
from exactcp._conformal.bag import Bag
from exactcp._conformal.ends import WithEnds
from exactcp._forest.regression import JoinedRegression, RegrownRegression
from exactcp._pilot.ranked import RefittedRows
from exactcp._pilot.regression import PilotRegression
from exactcp._pilot.target_blend import TargetBlend
from exactcp.measures._base import RegressionMeasure
from exactcp.measures._forest import read_table


class AutoResidual(RegressionMeasure):
    """How far a target lies from what is likely for its own row. It takes a raw frame as it is, and has no settings.

    From 300 examples, most are a random *pilot*. It gives each row a distribution F, about a blend of boosting, neural
    networks, a Gaussian process, ridge regression and local kriging. With the normal score ``v = Φ⁻¹(F(y))``, the score
    is ``|v − m − c|``. Here m is what the nearby ranked examples predict of v, and c leans the intervals away from a
    long tail. A test row is ranked among the examples that are not in the pilot.

    Below that, ŷ is the prediction of a random forest, of linear or kernel ridge regression, or of a blend. With the
    residual r = (y − ŷ)/s − c, the score is ``max(r/ρ, −r·ρ)``. The spread s follows the row's difficulty, and the
    shift c and the skew ρ follow noise that leans to one side. For each test row and target, all is chosen on the bag
    with that example, so the tuning is inside the guarantee.

    At any size, the target's scale is chosen from the data, and a few wild targets teach nothing. A bag's only negative
    target scores infinity, as does its only one beyond a value that many share. The regions are exact. They are then
    widened for a row that lies far beyond the examples, or has a gap or a category that those never had.

    The words of a column of short texts are features too.

    The fitted estimator's `candidates_` shows how each candidate does, and its `ranked_` which examples are ranked.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from exactcp import FullConformalRegressor
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> model = FullConformalRegressor(AutoResidual(), random_state=0).fit(X[1:250], y[1:250])
    >>> lower, upper = model.predict_interval(X[:1])[0]
    >>> bool(lower < y[0] < upper)
    True
    """

    _reads = "table"
    _leaves_out_copies = True
    _widens = True
    _takes_derived = True
    _pilot_from = 300

    def score(self, X: Any, y: Any, x: Any, target: float) -> float:
        """Return the score of (x, target) under the best candidate for (X, y) and that example, with seed 0."""
        bag, row = read_table(X, x, self)
        return self._optimized(bag._replace(y=np.asarray(y, float)), 1).own_score(row[None], target)

    def _standard(self, bag: Bag, n_jobs: int) -> WithEnds:
        if bag.in_pilot is not None:
            return WithEnds(PilotRegression(_blend_of(bag, n_jobs), bag, n_jobs, RefittedRows), bag)
        return WithEnds(Viewed(bag, _chosen_by_definition, n_jobs), bag)

    def _optimized(self, bag: Bag, n_jobs: int) -> WithEnds:
        if bag.in_pilot is not None:
            return WithEnds(PilotRegression(_blend_of(bag, n_jobs), bag, n_jobs), bag)
        return WithEnds(Viewed(bag, _chosen, n_jobs), bag)

    def _inductive(self, bag: Bag, n_jobs: int) -> TargetBlend | BestRegressor:
        # As many rows as the smallest pilot has.
        if 3 * len(bag.y) >= 2 * self._pilot_from:
            return _blend_of(bag, n_jobs)
        return BestRegressor(Smoothers(bag, target_column(bag)), n_jobs)

    def _calibrated(self, fitted: TargetBlend | BestRegressor, X: Floats, y: Floats, n_jobs: int) -> WithEnds:
        is_large = isinstance(fitted, TargetBlend)
        model = PilotRegression(fitted, Bag(X, y), n_jobs) if is_large else super()._calibrated(fitted, X, y, n_jobs)
        # To the ends, the examples that were fitted on are as a pilot is.
        targets = np.append(fitted.all_targets, y)
        return WithEnds(model, Bag(None, targets, in_pilot=np.arange(len(targets)) < len(fitted.all_targets)))


def _chosen(bag: Bag, n_jobs: int) -> ChosenRegression:
    return ChosenRegression(Smoothers(bag, target_column(bag)), JoinedRegression(bag, N_TREES, n_jobs))


def _chosen_by_definition(bag: Bag, n_jobs: int) -> ChosenRegression:
    return ChosenRegression(RefittedSmoothers(bag, target_column(bag)), RegrownRegression(bag, N_TREES))


def _blend_of(bag: Bag, n_jobs: int) -> TargetBlend:
    return bag.taught if isinstance(bag.taught, TargetBlend) else TargetBlend.fit(bag, n_jobs)

"""Full conformal regression."""

from typing import Any, Self

from numpy.typing import ArrayLike

from exactcp._conformal.standard import StandardRegression
from exactcp._estimators.full import FullEstimator
from exactcp._estimators.regression import ConformalRegressor


class FullConformalRegressor(ConformalRegressor, FullEstimator):
    """Prediction regions and intervals from exact full conformal prediction.

    A test row joins the n training examples with a candidate target t, and each of the n + 1 is scored
    against the other n: ``p(t) = (#{i : α_i(t) ≥ α(t)} + 1) / (n + 1)``. Every score is ``|a + b·t|``, so
    the region ``{t : p(t) > ε}`` is found exactly, with no grid. If the rows are exchangeable, it misses
    the true target with probability at most ε.

    Parameters
    ----------
    measure : measure, default=None
        A regression measure from `exactcp.measures`. None is ``KNNResidual()``.
    algorithm, n_jobs
        As for `FullConformalClassifier`.
    random_state : int, RandomState or None, default=None
        For measures that draw random numbers. The built-in regression measures draw none.

    Attributes
    ----------
    measure_ : measure
        A copy of the measure in use.
    n_examples_ : int
        The number of training examples.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> FullConformalRegressor().fit(X[1:], y[1:]).predict_interval(X[:1]).round()
    array([[111., 307.]])
    """

    _standard_model = StandardRegression

    def __init__(
        self,
        measure: Any = None,
        algorithm: str = "optimized",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.measure = measure
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def _n_scores(self) -> int:
        return self.n_examples_

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn the examples, in place of any earlier ones."""
        with self._all_or_nothing():
            self._fit(X, y)
        return self

    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Add examples after the present ones. The results are then those of a fresh fit on all."""
        with self._all_or_nothing():
            self._learn(X, y)
        return self

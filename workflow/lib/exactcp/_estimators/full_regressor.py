"""Full conformal regression."""

from typing import Any, Self

from numpy.typing import ArrayLike

from exactcp._checks import refusing_sample_weight
from exactcp._estimators.examples import About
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
        A regression measure from `exactcp.measures`. None is ``AutoResidual()``.
    algorithm, n_jobs, encode, copies
        As for `FullConformalClassifier`.
    random_state : int, RandomState or None, default=None
        Seeds the random choices of the measure.
    target_transform : {None, "log", "log1p"}, default=None
        The measure works on log(y), or on log(1 + y), which takes zeros. Results are in the target's own units.
    target_range : (low, high), default=None
        What a target can be, with None for no limit. Every answer is cut to it, and an example outside is an error.

    Attributes
    ----------
    measure_ : measure
        A copy of the measure in use.
    n_examples_ : int
        The number of training examples.
    ranked_ : ndarray of bool
        Which of them a test row is ranked among. A pilot, clusters and copies leave some out.
    effective_size_ : float
        How many equal examples those are worth, given their weights.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> FullConformalRegressor(random_state=0).fit(X[1:250], y[1:250]).predict_interval(X[:1]).round(-2)
    array([[100., 300.]])
    """

    def __init__(
        self,
        measure: Any = None,
        algorithm: str = "optimized",
        n_jobs: int | None = None,
        random_state: Any = None,
        encode: bool = False,
        target_transform: str | None = None,
        target_range: tuple[float | None, float | None] | None = None,
        copies: str = "auto",
    ) -> None:
        self.measure = measure
        self.algorithm = algorithm
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.encode = encode
        self.target_transform = target_transform
        self.target_range = target_range
        self.copies = copies

    @refusing_sample_weight
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
    ) -> Self:
        """Add examples after the present ones. The results are then those of a fresh fit on all, given any pilot."""
        return self._learn(X, y, About(groups, weights, clusters))

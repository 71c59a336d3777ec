"""Full conformal classification."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from exactcp._checks import refusing_sample_weight
from exactcp._estimators.classification import ConformalClassifier
from exactcp._estimators.examples import About
from exactcp._estimators.full import FullEstimator
from exactcp._estimators.holding import taking_turns
from exactcp._estimators.labels import check_labels, distinct_labels, read_column


class FullConformalClassifier(ConformalClassifier, FullEstimator):
    """Prediction sets from exact full conformal prediction.

    A test row joins the n training examples under each label in turn, and each of the n + 1 is scored
    against the other n. With α the test row's score, ``p = (#{i : α_i ≥ α} + 1) / (n + 1)``. If the rows
    are exchangeable, the set ``{label : p > ε}`` misses the true label with probability at most ε.

    Parameters
    ----------
    measure : measure, default=None
        A classification measure from `exactcp.measures`. None is ``Auto()``.
    algorithm : {"optimized", "standard"}, default="optimized"
        "standard" refits for every left-out example. "optimized" gives the same p-values by updates.
    mondrian : bool, default=False
        Compare with the examples of the candidate label alone, so that the guarantee holds in each class.
    smoothed : bool, default=False
        Weigh ties by a random τ, ``p = (#{α_i > α} + τ (#{α_i = α} + 1)) / (n + 1)``, so that the error
        rate is exactly ε.
    n_jobs : int, default=None
        The number of threads: None is one, and -1 is all cores. The standard algorithm uses processes.
    random_state : int, RandomState or None, default=None
        Seeds τ and the random choices of the measure.
    encode : bool, default=False
        Take a raw table: scale its numbers, fill and mark its gaps, and give each category a column. All of that is
        learnt with the test row in the bag, so the guarantee stays exact.
    copies : {"auto", "keep", "drop"}, default="auto"
        What rows that are equal in features and label are: independent rows to "keep", or the work of a join, to
        "drop". With "auto", `Auto` and the forests drop them where they cannot be chance.

    Attributes
    ----------
    classes_ : ndarray
        The labels of the columns of p-values and sets. They are sorted, unless y is an ordered categorical. They then
        keep its order, and no set has a hole.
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
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> FullConformalClassifier().fit(X[1:], y[1:]).predict_set(X[:1], confidence_level=0.95)
    array([[ True, False, False]])
    """

    def __init__(
        self,
        measure: Any = None,
        algorithm: str = "optimized",
        mondrian: bool = False,
        smoothed: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        encode: bool = False,
        copies: str = "auto",
    ) -> None:
        self.measure = measure
        self.algorithm = algorithm
        self.mondrian = mondrian
        self.smoothed = smoothed
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.encode = encode
        self.copies = copies

    @refusing_sample_weight
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        weights: ArrayLike | None = None,
        clusters: ArrayLike | None = None,
    ) -> Self:
        """Add examples after the present ones. The results are then those of a fresh fit on all, given any pilot.

        New labels may come at any time. Those in `classes` keep a column even while no example has them.
        """
        about = About(groups, weights, clusters)
        if classes is None:
            return self._learn(X, y, about)
        declared = check_labels(read_column(np.ravel(classes) if np.ndim(classes) != 1 else classes))
        with taking_turns(self):
            earlier = self._state.declared if self.__sklearn_is_fitted__() else None
            return self._learn(X, y, about, declared if earlier is None else distinct_labels(earlier, declared))

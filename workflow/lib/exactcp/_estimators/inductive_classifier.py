"""Inductive conformal classification."""

from typing import Any

from exactcp._estimators.classification import ConformalClassifier
from exactcp._estimators.inductive import InductiveEstimator


class InductiveConformalClassifier(ConformalClassifier, InductiveEstimator):
    """Prediction sets from inductive (split) conformal prediction.

    The measure is fitted on one part of the examples and scores the other m once. With α the test row's
    score, ``p = (#{i : α_i ≥ α} + 1) / (m + 1)``. The guarantee is that of `FullConformalClassifier`.

    Parameters
    ----------
    measure : measure, default=None
        A classification measure from `exactcp.measures`. None is ``Auto()``.
    calibration_size : float, int or None, default=0.5
        The share or number of examples that `fit` sets aside at random. With None, call `calibrate`.
    mondrian, smoothed, n_jobs, copies
        As for `FullConformalClassifier`.
    random_state : int, RandomState or None, default=None
        Seeds the split, τ and the random choices of the measure.
    encode : bool, default=False
        Take a raw table. Its scales, fill values and categories are learnt from the part that the measure is fitted on.

    Attributes
    ----------
    classes_ : ndarray
        The labels of both parts. They are sorted, unless y is an ordered categorical. They then keep its order, and no
        set has a hole.
    measure_ : measure
        A copy of the measure in use.
    n_calibration_ : int
        The number of calibration examples.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> InductiveConformalClassifier(random_state=0).fit(X[1:], y[1:]).predict_set(X[:1])
    array([[ True, False, False]])
    """

    def __init__(
        self,
        measure: Any = None,
        calibration_size: float | int | None = 0.5,
        mondrian: bool = False,
        smoothed: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        encode: bool = False,
        copies: str = "auto",
    ) -> None:
        self.measure = measure
        self.calibration_size = calibration_size
        self.mondrian = mondrian
        self.smoothed = smoothed
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.encode = encode
        self.copies = copies
